"""The state of a program while it is written. What to write is up to the recipes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate.estimates import Estimate
from ptofuzz.programs.generate.profile import Due, Profile
from ptofuzz.programs.generate.weights import CHANCES, EVERY_TOGGLE, FAVOUR, TOGGLES
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.generations import Syntax
from ptoir.ir import Block, Function, Op, Value, make_op
from ptoir.types import INDEX, Pointer, Scalar, Type
from reference.inputs import Style
from reference.inputs.bindings import Given
from reference.numerics.formats import Array


class DeadEndError(Exception):
    """The program needs an excluded op, a missing form or more memory than there is. It is begun again."""


class Size(NamedTuple):
    """An index from `low` to `high`: a constant, or else `value`. Equal sizes are equal in every run."""

    low: int
    high: int
    value: Value | None = None

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(number: int) -> Size:
        return Size(number, number)

    @property
    def static(self) -> int | None:
        return None if self.value else self.low


Valid = tuple[Size, Size]
Gate = tuple[Value, bool]
"""A bound or a condition, and whether a region runs when it is taken or when it is not."""
ZERO, ONE = Size.of(0), Size.of(1)


def whole(shape: tuple[int, int]) -> Valid:
    return Size.of(shape[0]), Size.of(shape[1])


@dataclass(slots=True, eq=False)
class Storage:
    """The bytes behind a tile and its sub-tiles."""

    loc: str
    start: int
    end: int
    estimate: Estimate
    loops: int
    """How many loops are open around its allocation."""
    is_shared: bool = False
    """Whether it has several names, so that a write through one may leave old numbers in another."""
    is_frozen: bool = False
    read_in: set[Scope] = field(default_factory=set)
    """The loops whose bodies rely on `estimate`."""


@dataclass(slots=True, eq=False)
class Live:
    """A tile whose valid region holds defined numbers."""

    value: Value
    valid: Valid
    storage: Storage
    parent: Live | None = None
    """The tile that it was cut from."""
    is_unread: bool = False
    """Whether it holds a result that has yet to reach an output."""

    @property
    def element(self) -> Scalar:
        return self.value.tile.element

    @property
    def estimate(self) -> Estimate:
        return self.storage.estimate


@dataclass(slots=True, eq=False)
class Scope:
    """A stretch of ops, and what lives until its end."""

    ops: list[Op]
    slot: Size = ZERO
    """A number that differs in each trip of the enclosing loops."""
    tiles: list[Live] = field(default_factory=list)
    storage: list[Storage] = field(default_factory=list)
    gate: Gate | None = None
    counter: Value | None = None
    """Of the loop whose body this is, as an index."""
    windows: dict[object, Any] = field(default_factory=dict)


class Switch(NamedTuple):
    """A loop's bound or a condition, which arguments of its own decide."""

    arguments: Sequence[Value]
    outcomes: Sequence[int]
    """The trips, or whether it holds, by run."""
    gates: Sequence[Gate]
    """The switches of the regions around it."""


class Builder:
    def __init__(self, choices: Choices, profile: Profile, syntax: Syntax, toggles: frozenset[str]) -> None:
        self.choices = choices
        self.profile = profile
        self.arch = profile.arch
        self.syntax = syntax
        self.toggles = toggles
        self._seed = choices.below(1 << 24)
        self.core = "vector"
        self.depth = 0
        """How many regions lie around the next recipe."""
        self.arguments: dict[Value, Sequence[Given] | None] = {}
        """The value or the data of each, by run. None leaves them to the reference."""
        self.switches: dict[Value, Switch] = {}
        self.launch: dict[str, Sequence[int]] = {}
        """By run, the answers to those queries about blocks and ranks that the program relies on."""
        self.callees: list[Function] = []
        self.constants: dict[tuple[Scalar, int | str], Op] = {}
        self.scopes = [Scope([])]
        self.loops: list[Scope] = []
        self.data_ops = 0
        self.due: list[Due] = []
        self.sought = ""
        """The op that the recipe under way is followed for."""
        self.offered: set[str] = set()
        """The ops that recipes outside any region could have picked."""
        self._names: dict[str, int] = {}

    def for_callee(self) -> Builder:
        """Return a builder for another function, whose values are named apart from those of this one."""
        inner = Builder(self.choices, self.profile, self.syntax, self.toggles)
        inner._names = self._names
        return inner

    @cached_property
    def rng(self) -> np.random.Generator:
        """The source of wide numbers, which would take too many choices."""
        return np.random.default_rng(self._seed)

    @property
    def scope(self) -> Scope:
        return self.scopes[-1]

    @property
    def tiles(self) -> list[Live]:
        return [tile for scope in self.scopes for tile in scope.tiles]

    def uses(self, toggle: str, place: str = "usual") -> bool:
        """Whether to use a toggle at this place: never if it is off in this program."""
        if toggle not in self.toggles:
            return False
        percent = EVERY_TOGGLE[toggle].places[place]
        return percent == 100 or self.choices.chance(percent)

    def chance(self, name: str) -> bool:
        return name not in self.profile.shunned and self.choices.chance(CHANCES[name])

    def pick_tile(self, tiles: Sequence[Live]) -> Live:
        """Pick a tile, mostly an unread result, so that ops form chains."""
        unread = [tile for tile in tiles if tile.is_unread]
        return self.choices.pick(unread if unread and not self.chance("any-tile-over-unread") else tiles)

    def pick_op(self, names: Iterable[str]) -> str:
        """Pick an op by the profile's weights. One that is also a toggle is picked only where that is on."""
        weights = {
            name: self.profile.weight(name, FAVOUR if name in self.profile.favoured else 1)
            for name in names
            if name in self.toggles or name not in TOGGLES
        }
        if not any(weights.values()):
            raise DeadEndError
        if not self.depth:
            self.offered.update(weights)
        return self.sought if weights.get(self.sought) else self.choices.weighted(weights)

    def value(self, of: Type, hint: str) -> Value:
        number = self._names[hint] = self._names.get(hint, -1) + 1
        return Value(of, f"{hint}{number}")

    def emit(
        self,
        name: str,
        results: Sequence[Value] = (),
        attrs: Mapping[str, Any] | None = None,
        regions: Sequence[Block] = (),
        /,
        **operands: Value | Sequence[Value] | None,
    ) -> None:
        self._add(make_op(name, results, attrs, regions, **operands))

    def define(
        self,
        name: str,
        of: Type,
        hint: str,
        attrs: Mapping[str, Any] | None = None,
        /,
        **operands: Value | Sequence[Value] | None,
    ) -> Value:
        """Emit an op that has one result."""
        result = self.value(of, hint)
        self._add(make_op(name, (result,), attrs, (), **operands))
        return result

    def arith(self, name: str, lhs: Value, rhs: Value | int, hint: str = "n") -> Value:
        rhs = rhs if isinstance(rhs, Value) else self.constant(rhs, lhs.scalar)
        return self.define(f"arith.{name}", lhs.type, hint, lhs=lhs, rhs=rhs)

    def constant(self, number: int | float, of: Scalar = INDEX) -> Value:
        # The text of a float tells the zeros apart, and is the same for every NaN.
        key = of, number if isinstance(number, int) else repr(number)
        if (op := self.constants.get(key)) is None:
            digits = str(number).replace("-", "m") if abs(number) < 1 << 20 and not of.is_float else "st"
            result = Value(of, f"c{digits}" if of == INDEX else f"c{digits}_{of.name}")
            op = self.constants[key] = self._allowed(
                Op("arith.constant", (), (), (result,), {"value": number})
            )
        return op.results[0]

    def index(self, size: Size) -> Value:
        return size.value or self.constant(size.low)

    def argument(self, of: Type, runs: Sequence[Given] | None, hint: str) -> Value:
        value = self.value(of, hint)
        self.arguments[value] = runs
        return value

    def pointer(self, element: Scalar, runs: Sequence[Style | Array] | None, hint: str) -> Value:
        return self.argument(Pointer(element), runs, hint)

    def switch(self, outcomes: Sequence[int], define: Callable[[], Value]) -> Value:
        known = len(self.arguments)
        value = define()
        gates = [scope.gate for scope in self.scopes if scope.gate and scope.gate[0] in self.switches]
        self.switches[value] = Switch(list(self.arguments)[known:], outcomes, gates)
        return value

    @contextmanager
    def entering(self, scope: Scope, *, is_loop: bool = False) -> Iterator[None]:
        self.scopes.append(scope)
        self.loops += [scope] * is_loop
        yield
        self.scopes.pop()
        if is_loop:
            self.loops.pop()

    def _add(self, op: Op) -> None:
        self.scopes[-1].ops.append(self._allowed(op))
        self.data_ops += OPS[op.name].family in DATA_FAMILIES

    def _allowed(self, op: Op) -> Op:
        if op.name in self.profile.excluded:
            raise DeadEndError
        return op
