"""Moves of other passes that keep a kernel's two sides in step only if both make them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ptofuzz.programs.edit.sides import Sides
from ptofuzz.reduce.moves import Draft, Move, Pass, Reducible, short
from ptofuzz.reduce.passes import operations, shapes
from ptofuzz.reduce.passes.cores import on_both, twin_regions
from ptofuzz.reduce.passes.regions import plain_ways_to_inline
from ptoir.ir import Function, Op

_OF_WHOLE_FUNCTIONS = (
    operations.drop_details,
    operations.simplify_types,
    shapes.simplify_valid_shapes,
    shapes.shrink_sizes,
)


def at_both_ends(
    sides: Sides, reduction_pass: Pass, reducibles: Mapping[Function, Reducible]
) -> Iterator[Move]:
    """Make a move at both ends, where a pass offers each one with the same words."""
    if sides.ends and reduction_pass in _OF_WHOLE_FUNCTIONS:
        cube, vector = (reducibles[end] for end in sides.ends.functions)
        offered = {move.words for move in reduction_pass(vector)}
        for move in (move for move in reduction_pass(cube) if move.words in offered):
            yield Move(f"{move.words}, at both ends", partial(_then, move, reduction_pass, vector))


def _then(first: Move, reduction_pass: Pass, other: Reducible) -> Draft | None:
    draft = first.build()
    moves = reduction_pass(other.within(draft.module)) if draft else ()
    return next((move.build() for move in moves if move.words == first.words), None)


def inline(sides: Sides) -> Iterator[Move]:
    for twins in twin_regions(sides):
        for words in plain_ways_to_inline(twins[0]):
            change = partial(_inline, twins, words)
            yield on_both(sides, f"{short(twins[0])} -> {words}, on both cores", change, twins[0])


def _inline(twins: Sequence[Op], words: str, sides: Sides) -> None:
    for op in twins:
        plain_ways_to_inline(op)[words](sides.editor(op))
