"""What a rule is, and the words that rules share. A test gives its message if the rule is broken."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ptoir.dialect import DATA_FAMILIES, OPS, Family
from ptoir.ir import Op
from ptoir.types import Extent, Tile
from reference.results import Grade
from reference.rules.facts import Facts

INVALIDATING: frozenset[Grade] = frozenset({"hard", "hard-rt", "ruling"})
"""The grades that make a program invalid."""

Breach = tuple[str, Op | None]
OpTest = Callable[[Op, Facts], str | None]
TileTest = Callable[[Tile], str | None]
FunctionTest = Callable[[Facts], Breach | None]


@dataclass(frozen=True)
class Rule:
    name: str
    grade: Grade
    summary: str


@dataclass(frozen=True)
class OpRule(Rule):
    ops: tuple[str, ...]
    test: OpTest


@dataclass(frozen=True)
class TileRule(Rule):
    test: TileTest


@dataclass(frozen=True)
class FunctionRule(Rule):
    test: FunctionTest


def op_rule(name: str, grade: Grade, summary: str, ops: Iterable[str]) -> Callable[[OpTest], OpRule]:
    return lambda test: OpRule(name, grade, summary, tuple(ops), test)


def first_of(faults: Callable[[Op, Facts], Iterator[str]]) -> OpTest:
    """Make a test of a generator of messages. Once it has yielded one, the rest of it does not run."""
    return lambda op, facts: next(faults(op, facts), None)


def tile_rule(name: str, grade: Grade, summary: str) -> Callable[[TileTest], TileRule]:
    return lambda test: TileRule(name, grade, summary, test)


def function_rule(name: str, grade: Grade, summary: str) -> Callable[[FunctionTest], FunctionRule]:
    return lambda test: FunctionRule(name, grade, summary, test)


def pto(names: str) -> tuple[str, ...]:
    return tuple(f"pto.{name}" for name in names.split())


def family(*families: Family) -> tuple[str, ...]:
    return tuple(name for name, spec in OPS.items() if spec.family in families)


DATA_OPS = frozenset(family(*DATA_FAMILIES))
AXES = ("rows", "columns")


def differ(first: Extent, second: Extent) -> bool:
    """Whether two numbers are known, and not equal."""
    return first is not None and second is not None and first != second


def shapes_differ(first: tuple[Extent, Extent], second: tuple[Extent, Extent]) -> bool:
    return differ(first[0], second[0]) or differ(first[1], second[1])


def exceeds(number: Extent, limit: int) -> bool:
    return number is not None and number > limit


def is_larger(first: Extent, second: Extent) -> bool:
    return second is not None and exceeds(first, second)


def overhangs(shape: tuple[Extent, Extent], room: tuple[Extent, Extent]) -> bool:
    return is_larger(shape[0], room[0]) or is_larger(shape[1], room[1])


def scaled(number: Extent, factor: int) -> Extent:
    return None if number is None else number * factor


def rounded_up(number: int, step: int) -> int:
    return -(-number // step) * step


def is_below(number: Extent, limit: int) -> bool:
    return number is not None and number < limit


def is_off_grid(number: Extent, step: int) -> bool:
    return number is not None and number % step != 0


def spelled(shape: Iterable[Extent]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape)


def types_of(op: Op, *roles: str) -> str:
    """Some operands with their types in full, to end a message."""
    return " and ".join(f"{role} is {op[role].type}" for role in roles)


def tile_operands(op: Op) -> list[tuple[str, Tile]]:
    """Each tile operand by its role, leaving out `tmp`."""
    return [
        (role, value.type)
        for role, value in zip(op.roles, op.operands, strict=True)
        if isinstance(value.type, Tile) and role != "tmp"
    ]


def is_idle(op: Op) -> bool:
    """Whether every tile is statically 0 x 0, which is how ptoas marks an op that is to do nothing."""
    return all(tile.valid == (0, 0) for _, tile in tile_operands(op))
