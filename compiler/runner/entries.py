"""The cores of a kernel's launch, and the function at which each of them starts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from compiler.runner.unit import Unit
from ptoir.cores import placement
from ptoir.ir import Function, Module
from ptoir.launch import Launch
from ptoir.pairs import Pair

Kind = Literal["cube", "vector", "both"]
"""A core of both kinds runs a kernel that the IR places on no core, or of which there is no IR."""

PARTS: tuple[Kind, ...] = ("cube", "vector", "vector", "both")
"""The kind of each core that a block can have, as the shim numbers them."""


class Block(NamedTuple):
    """What runs for each block of a launch."""

    kinds: tuple[Kind, ...]
    has_both_lanes: bool = False
    pair: Pair | None = None


class Entry(NamedTuple):
    """A call that starts the cores of one kind."""

    unit: int
    """Its position in the batch."""
    kernel: str
    arity: int
    kind: Kind


def function_named(module: Module, name: str) -> Function | None:
    return next((function for function in module.functions if function.name == name), None)


@lru_cache(maxsize=256)  # A whole batch is asked about several times over.
def block_of(module: Module, kernel: str) -> Block:
    function = function_named(module, kernel)
    if function is None or (placed := placement(module, function)).is_unplaced:
        return Block(("both",))
    if placed.pair and function is placed.pair.vector:  # A pair is launched by its cube function's name.
        return Block(("vector",))
    return Block(placed.kinds, placed.has_both_lanes, placed.pair)


def entries_of(units: Sequence[Unit]) -> Iterator[Entry]:
    """Yield the entries of a batch, in the order in which they are numbered."""
    for index, unit in enumerate(units):
        for kernel, arity in dict.fromkeys((launch.kernel, len(launch.args)) for launch in unit.launches):
            yield from (Entry(index, kernel, arity, kind) for kind in block_of(unit.module, kernel).kinds)


def starts_of(launch: Launch, index: int, unit: Unit, numbers: dict[Entry, int]) -> list[int]:
    """Return the number of the entry for each of the `PARTS`, or -1 where the launch lacks that core."""
    starts = [numbers.get(Entry(index, launch.kernel, len(launch.args), kind), -1) for kind in PARTS]
    if not block_of(unit.module, launch.kernel).has_both_lanes:
        starts[2] = -1
    return starts
