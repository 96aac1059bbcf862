"""Which cores run C++ that has no IR, as far as its guards and calls tell."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from compiler.runner.entries import Kind
from compiler.runner.standalone.marking import BETWEEN_CORES, TILE_OP
from compiler.runner.standalone.tokens import Site

_RING_OPS = ("TPUSH", "TPOP", "TALLOC", "TFREE", "record", "allocate")


@dataclass(frozen=True, slots=True)
class Cores:
    """What runs for each block of a launch."""

    kinds: tuple[Kind, ...] = ("both",)
    has_both_lanes: bool = False
    has_stale_mask: bool = False
    """Whether the lanes start with whatever vector mask the kernel before them left."""
    lanes_entry: str | None = None
    """Where the lanes start, if not at the launch's kernel."""
    lanes_arguments: tuple[int | Literal["lane"] | None, ...] = ()
    """For each parameter of that entry: the position of an argument, the lane, or None for a zero."""


def cores_for(
    sites: Sequence[Site], on_cube: set[int], on_lanes: set[int], functions: Collection[Collection[int]]
) -> Cores:
    """Return the cores, given the sites that an entry has on each kind and those of each of its functions."""
    ops = {number for number in on_cube | on_lanes if TILE_OP.fullmatch(sites[number].call)}
    shared, of_cube, of_lanes = ops & on_cube & on_lanes, ops - on_lanes, ops - on_cube
    calls = [sites[number].call for number in on_cube | on_lanes]
    meets = any(map(BETWEEN_CORES.fullmatch, calls))
    has_rings = any(call in _RING_OPS for call in calls)
    # Ops that stand beside guarded ones are on no core. Those of a helper may be on either.
    is_unplaced = any(
        shared.intersection(each) and (of_cube | of_lanes).intersection(each) for each in functions
    )
    if of_cube and of_lanes and (meets or has_rings or not is_unplaced):
        return Cores(("cube", "vector"), has_both_lanes=True)
    if shared:
        return Cores()
    kind: Kind = "cube" if of_cube else "vector"
    others = on_lanes - on_cube if of_cube else on_cube - on_lanes
    if any(BETWEEN_CORES.fullmatch(sites[number].call) for number in others):
        return Cores(("cube", "vector"), has_both_lanes=True)
    return Cores((kind,), has_both_lanes=meets and kind == "vector")
