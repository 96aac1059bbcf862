"""What a rule is, and the vocabulary that rules share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from compiler.flow import Flow
from compiler.windows import differ
from ptoir.dialect import OPS, Family
from ptoir.ir import Op, Value
from ptoir.types import SCALARS, Extent, Scalar, Tile, element_of

Check = Callable[[Flow, Op], str | None]
"""Gives the complaint, if there is one."""

C = TypeVar("C", bound=Check)

AXES = ("rows", "columns")


@dataclass(frozen=True, slots=True)
class Rule:
    ops: tuple[str, ...]
    check: Check
    reads_as_written: bool = False
    """Whether it sees functions before inlining, which would show it more than the text of each does."""


class Rules(dict[str, Rule]):
    """Rules by name, in the order of checking: each may assume that those before it hold."""

    def add(self, name: str, *ops: str, reads_as_written: bool = False) -> Callable[[C], C]:
        def register(check: C) -> C:
            self[name] = Rule(ops, check, reads_as_written)
            return check

        return register


def pto(names: str) -> tuple[str, ...]:
    return tuple(f"pto.{name}" for name in names.split())


def family(*families: Family) -> tuple[str, ...]:
    return tuple(name for name, spec in OPS.items() if spec.family in families)


@cache
def elements(words: str) -> frozenset[Scalar]:
    """Return the types that the words name.

    `iN` includes `siN`, a bare width includes every signedness, `f8` is every 8-bit float, and `narrow` is
    every type of 8 to 32 bits.
    """
    words = words.replace("narrow", "8 16 32 f8 f16 bf16 f32")

    def names(word: str) -> tuple[str, ...]:
        if word.isdigit():
            return f"i{word}", f"si{word}", f"ui{word}"
        return (
            ("e4m3", "e5m2", "hif8")
            if word == "f8"
            else (word, f"s{word}")
            if word.startswith("i")
            else (word,)
        )

    return frozenset(SCALARS[name] for word in words.split() for name in names(word))


def tiles(op: Op) -> list[tuple[str, Tile]]:
    """The tile operands with their roles, without `tmp`."""
    pairs = zip(op.roles, op.operands, strict=True)
    return [(role, value.type) for role, value in pairs if isinstance(value.type, Tile) and role != "tmp"]


def shown(extents: tuple[Extent, ...]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in extents)


def mismatch(op: Op, first: str, second: str, what: str) -> str:
    types = f"{op[first].type} and {op[second].type}"
    return f"expects {first} and {second} to have the same {what}, but got {types}"


def valid_differs(a: Value, b: Value, axes: tuple[int, ...] = (0, 1)) -> bool:
    return any(differ(a.tile.valid[axis], b.tile.valid[axis]) for axis in axes)


def are_one_type(a: Value, b: Value) -> bool:
    """Return whether the elements of two values are one type in C++, where `iN` and `siN` are."""
    return element_of(a.type).name.removeprefix("s") == element_of(b.type).name.removeprefix("s")
