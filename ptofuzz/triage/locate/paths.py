"""What holds of two steps and of the path between them, in words that suit any program."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from compiler.journal import Call, TileArgument, space_of
from ptoir.dialect import TILE_SELECT
from ptoir.ir import Op
from ptoir.op_table.columns import WRITTEN_ROLES
from ptoir.rings import STEP
from reference.recording import Recording, Step, TileOperand

GLOBAL_MEMORY = "global memory"
ACROSS_BLOCKS = "across blocks"
THROUGH_A_SLOT, THROUGH_A_RING = "through a slot", "through a popped tile"

_CROSSINGS = {
    **dict.fromkeys(("scf.for", "scf.while"), "into or out of a loop"),
    **dict.fromkeys(("pto.section.cube", "pto.section.vector"), "into or out of a section"),
    "func.call": "across a call",
    "scf.execute_region": ACROSS_BLOCKS,
}
_WAYS = {
    **dict.fromkeys(("pto.subview", "pto.subset", "pto.treshape", "pto.bitcast"), "through a view"),
    **dict.fromkeys(
        ("scf.if", "scf.for", "scf.while", "scf.execute_region", TILE_SELECT), "through a chosen tile"
    ),
    "pto.multi_tile_get": THROUGH_A_SLOT,
    "pto.tassign": "through a moved tile",
}
_SPACES = ("vec", "mat", "left", "right", "acc", "bias", "scaling")


def of_path(recording: Recording, first: Step, second: Step) -> Iterator[str]:
    """Yield what control flow does between two steps."""
    if first.core != second.core:
        return
    first, second = sorted((first, second), key=lambda step: step.number)
    shared = 0
    for one, other in zip(first.frames, second.frames, strict=False):
        if one.visit != other.visit:
            break
        shared += 1
        if one.trip != other.trip:
            yield "across a back edge"
        if one.holder.name == "scf.execute_region" and one != other:
            yield ACROSS_BLOCKS
    for frame in (*first.frames[shared:], *second.frames[shared:]):
        if frame.holder.name in _CROSSINGS:
            yield _CROSSINGS[frame.holder.name]
    arms = [
        {frame.block for frame in step.frames if frame.holder.name == "scf.if"} for step in (first, second)
    ]
    if arms[0] != arms[1]:
        yield "across a branch"
    start, end = (bisect_left(recording.skipped_loops, step.moment) for step in (first, second))
    if any(recording.cores[moment] == first.core for moment in recording.skipped_loops[start:end]):
        yield "across a skipped loop"


def of_tiles(*sides: Sequence[TileOperand]) -> Iterator[str]:
    """Yield how ops reach the same bytes, given the operands through which each does."""
    for tile in (tile for side in sides for tile in side):
        yield from (_WAYS[name] for name in tile.lineage.through if name in _WAYS)
        yield from [THROUGH_A_RING] * _is_popped(tile)
    allocations = [{tile.lineage.allocation for tile in side} for side in sides]
    if len(sides) == 2 and all(allocations) and allocations[0].isdisjoint(allocations[1]):
        yield "two allocations"


def operands_of(step: Step, calls: Sequence[Call]) -> list[tuple[TileArgument, TileOperand | None]]:
    """Return the tiles that calls were given, each with its operand, or None if the compiler added it.

    A call has its destination first, and then the operands in the IR's order.
    """
    arguments = list(calls[0].tiles)
    arguments += [each for call in calls[1:] for each in call.tiles if each not in calls[0].tiles]
    pairs: dict[int, TileOperand] = {}
    left = sorted(step.tiles, key=lambda tile: (tile.role != "dst", tile.role == "tmp"))
    for is_strict in (True, False):
        for tile in list(left):
            free = (
                position
                for position, each in enumerate(arguments)
                if position not in pairs and _fits(tile, each, is_strict)
            )
            if (position := next(free, None)) is not None:
                pairs[position] = tile
                left.remove(tile)
    return [(argument, pairs.get(position)) for position, argument in enumerate(arguments)]


def is_written(tile: TileOperand | None) -> bool:
    return tile is None or tile.role in WRITTEN_ROLES


def as_facts(phrases: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(phrases)))


def _is_popped(tile: TileOperand) -> bool:
    maker = tile.lineage.allocation
    return isinstance(maker, Op) and STEP.get(maker.name) == "pop"


def _fits(tile: TileOperand, argument: TileArgument, is_strict: bool) -> bool:
    is_same_space = tile.space in _SPACES and _SPACES.index(tile.space) == space_of(argument.memory)
    return not is_strict or (is_same_space and tile.element_size == argument.element_size)
