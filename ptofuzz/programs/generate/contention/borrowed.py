"""Scenes that are made of the ordinary recipes."""

from ptofuzz.programs.edit.ballast import ballast_ops, ballast_type
from ptofuzz.programs.generate import recipes, transfers
from ptofuzz.programs.generate.builder import Builder, DeadEndError
from ptofuzz.programs.generate.recipes import pipelines
from ptoir.ir import Block, Function


def pipeline(b: Builder) -> None:
    """Double buffering or prefetch, with no other op whose flags could stand in for a missing one."""
    (pipelines.cube if b.core == "cube" else pipelines.vector)(b)


def crowded(b: Builder) -> None:
    """A few recipes beside a tile that leaves them little room, so that any op meets a planner's reuse."""
    b.toggles -= {
        "addresses",
        "slots",
        "subtiles",
        "aliases",
        "fusable-chains",
        "yielded-tiles",
        "tile-helpers",
        "tile-arguments",
    }
    for _ in range(b.choices.between(2, 3)):
        recipes.step(b)
    transfers.flush(b)
    if tile := ballast_type(Function("", Block(tuple(b.scope.ops))), b.arch, b.choices):
        first, last = ballast_ops(tile, b.pointer(tile.element, None, "ballast"), b.constant)
        if b.profile.excluded.intersection(op.name for op in (*first, *last)):
            raise DeadEndError
        b.scope.ops[:] = [*first, *b.scope.ops, *last]
