"""Scenes that are made of the ordinary recipes."""

from ptofuzz.programs.edit.ballast import ballast_ops, ballast_type
from ptofuzz.programs.generate import recipes, transfers
from ptofuzz.programs.generate.builder import Builder, DeadEndError
from ptofuzz.programs.generate.recipes import pipelines
from ptofuzz.programs.generate.weights import contention as weights
from ptoir.ir import Block, Function

_PLAIN = frozenset({"contention", "sections", "kernel-kind", "f32", "f16", "int32", "int16", "int8", "slack"})
"""The toggles that stay on. Without the others, windows are plain and each op writes a new tile."""


def pipeline(b: Builder) -> None:
    """Double buffering or prefetch, with no other op whose flags could stand in for a missing one."""
    b.toggles &= _PLAIN | {"addresses", "odd-turns", "strided-loops", "early-slots"}
    (pipelines.cube if b.core == "cube" else pipelines.vector)(b)


def crowded(b: Builder) -> None:
    """A few recipes beside a tile that leaves them little room, so that any op meets a planner's reuse."""
    b.toggles = b.toggles & _PLAIN | {*b.choices.shuffled(weights.CROWDED_GROUPS)[:2], "optional-tmp"}
    for _ in range(b.choices.between(2, 4)):
        recipes.step(b)
    transfers.flush(b)
    if tile := ballast_type(Function("", Block(tuple(b.scope.ops))), b.arch, b.choices):
        first, last = ballast_ops(tile, b.pointer(tile.element, None, "ballast"), b.constant)
        if b.profile.excluded.intersection(op.name for op in (*first, *last)):
            raise DeadEndError
        b.scope.ops[:] = [*first, *b.scope.ops, *last]
