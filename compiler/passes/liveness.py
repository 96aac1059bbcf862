"""When each allocation holds data, in terms of the ops' places in the text."""

from collections.abc import Iterator
from typing import NamedTuple

from compiler.flow import ALLOCATIONS, DATA_OPS, Flow
from compiler.passes.open_arguments import IS_ARGUMENT
from compiler.scales import BIND, lies_beside_operand
from ptoir.blocks import BRANCHES
from ptoir.dialect import OPS, TILE_SELECT
from ptoir.ir import Block, Op, Value
from ptoir.types import MultiTile, Tile


class Lifetime(NamedTuple):
    first: int
    last: int
    holders: tuple[Value, ...] = ()
    """The loop arguments that may still name what the allocation gave in an earlier iteration."""

    def meets(self, other: "Lifetime") -> bool:
        return self.first <= other.last and other.first <= self.last


class _Loop(NamedTuple):
    first: int
    last: int
    args: tuple[Value, ...]


def _tiles(op: Op) -> Iterator[Value]:
    return (value for value in op.operands if isinstance(value.type, Tile | MultiTile))


def _with_loops(
    block: Block, places: dict[Op, int], loops: tuple[_Loop, ...]
) -> Iterator[tuple[Op, tuple[_Loop, ...]]]:
    """Every op with the loops around it, outermost first."""
    for op in block.ops:
        yield op, loops
        for region in op.regions:
            inner = loops
            if op.name in ("scf.for", "scf.while"):
                inner += (_Loop(places[op], places[op.regions[-1].ops[-1]], region.args),)
            elif op.name in BRANCHES:
                # Any of its blocks may run after any other, as if in a loop within a loop.
                last = places[op] + sum(1 for block in op.regions for _ in block.walk())
                inner += (_Loop(places[op], last, region.args), _Loop(places[op], last, ()))
            yield from _with_loops(region, places, inner)


def _holders(flow: Flow, root: Value, place: int, loops: tuple[_Loop, ...]) -> Iterator[Value]:
    for depth, loop in enumerate(loops):
        # What follows the allocation in this iteration includes the whole of an inner loop around it.
        since = min((inner.first for inner in loops[depth + 1 :]), default=place)
        tiles = {tile for op in flow.ops[since : loop.last + 1] for tile in _tiles(op)}
        needed = {ancestor for tile in tiles for ancestor in flow.ancestors(tile)}
        yield from (arg for arg in loop.args if arg in needed and root in flow.roots(arg))


def _owners(flow: Flow) -> dict[Value, list[Value]]:
    """Map each tile of MX scales, which needs no room of its own, to the operands that it may lie beside."""
    owners: dict[Value, list[Value]] = {}
    for op in flow.ops:
        if op.name == "pto.alloc_tile" and lies_beside_operand(op.result):
            owners[op.result] = []
        elif op.name == BIND:
            for root in flow.roots(op["dst"]):
                owners.get(root, []).extend(flow.roots(op["src"]))
    return owners


def lifetimes(flow: Flow) -> dict[Value, Lifetime]:
    """From first use to last, for each allocation that a data op uses, in the order of the allocations."""
    places = {op: place for place, op in enumerate(flow.ops)}
    around = dict(_with_loops(flow.function.body, places, ()))
    allocations = (op for op in flow.ops if op.name in ALLOCATIONS and IS_ARGUMENT not in op.attrs)
    uses: dict[Value, list[int]] = {op.result: [] for op in allocations}
    merged: set[Value] = set()
    owners = _owners(flow)
    for op, loops in around.items():
        named = (root for tile in _tiles(op) for root in flow.roots(tile))
        for root in (owner for each in named for owner in owners.get(each, (each,)) if owner in uses):
            if OPS[op.name].family == "control" or op.name == TILE_SELECT:
                merged.add(root)
            elif op.name == "pto.tile_buf_addr":
                uses[root] += (0, len(places))  # The pointer may be used anywhere.
            elif op.name in DATA_OPS:
                # What one iteration leaves in a tile from outside the loop, the next may read.
                own = {loop.first for loop in around[flow.definitions[root]]}
                outer = next((loop for loop in loops if loop.first not in own), None)
                uses[root] += (places[op],) if outer is None else (outer.first, outer.last)

    def lifetime(root: Value) -> Lifetime:
        if root not in merged:
            return Lifetime(min(uses[root]), max(uses[root]))
        alloc = flow.definitions[root]
        return Lifetime(0, len(places), tuple(_holders(flow, root, places[alloc], around[alloc])))

    return {root: lifetime(root) for root in uses if uses[root]}
