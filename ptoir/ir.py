"""A program as immutable values. A transformation builds a new one and shares what it left alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar, dataclass_transform

from ptoir.pairs import pairs
from ptoir.types import Arch, LocalArray, MultiTile, Pointer, Record, Scalar, Struct, Tile, Type, View

T = TypeVar("T")


class Position(NamedTuple):
    line: int
    column: int


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def _node(cls: type[T]) -> type[T]:
    """Frozen for mypy alone: a frozen dataclass is several times as slow to make, and these are many."""
    return dataclass(slots=True, eq=False)(cls)


@_node
class Value(Record):
    """An SSA value, compared by identity. The name is a hint without `%`, and may be a user's text."""

    type: Type
    name: str = ""

    @property
    def tile(self) -> Tile:
        assert isinstance(self.type, Tile)
        return self.type

    @property
    def slots(self) -> MultiTile:
        assert isinstance(self.type, MultiTile)
        return self.type

    @property
    def view(self) -> View:
        assert isinstance(self.type, View)
        return self.type

    @property
    def pointer(self) -> Pointer:
        assert isinstance(self.type, Pointer)
        return self.type

    @property
    def array(self) -> LocalArray:
        assert isinstance(self.type, LocalArray)
        return self.type

    @property
    def struct(self) -> Struct:
        assert isinstance(self.type, Struct)
        return self.type

    @property
    def scalar(self) -> Scalar:
        assert isinstance(self.type, Scalar)
        return self.type


@_node
class Op(Record):
    """One operation. `ptoir.dialect` lists the roles and attributes of each."""

    name: str
    operands: tuple[Value, ...] = ()
    roles: tuple[str, ...] = ()
    """What each operand is for; the operands of a list share one role."""
    results: tuple[Value, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    regions: tuple[Block, ...] = ()
    position: Position | None = None

    def __getitem__(self, role: str) -> Value:
        return self.operands[self.roles.index(role)]

    def get(self, role: str) -> Value | None:
        return self.operands[self.roles.index(role)] if role in self.roles else None

    def all(self, role: str) -> tuple[Value, ...]:
        """The operands of a list, which stand together."""
        count = self.roles.count(role)
        start = self.roles.index(role) if count else 0
        return self.operands[start : start + count]

    @property
    def result(self) -> Value:
        return self.results[0]


@dataclass(frozen=True, eq=False)
class Block(Record):
    """The one block of a region. Those of `scf` ops end in `scf.yield`, `scf.condition` or a branch."""

    ops: tuple[Op, ...]
    args: tuple[Value, ...] = ()

    def walk(self) -> Iterator[Op]:
        """Every op, each before those nested in it."""
        return iter(self._all_ops)

    @cached_property
    def _all_ops(self) -> list[Op]:
        found: list[Op] = []
        for op in self.ops:
            found.append(op)
            if op.regions:
                found += chain.from_iterable(map(Block.walk, op.regions))
        return found


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    name: str
    body: Block
    """Its arguments are the function's. It ends in `func.return`, or has no ops in a declaration."""
    result_types: tuple[Type, ...] = ()
    is_private: bool = False
    is_entry: bool = False
    """Whether it is marked `pto.entry`, or by an alias of that."""
    kernel_kind: Literal["vector", "cube"] | None = None
    position: Position | None = None
    block_arg: int | None = None
    """The position of an argument in which the host gives each block its own number. No text says this."""

    @property
    def args(self) -> tuple[Value, ...]:
        return self.body.args

    @property
    def is_declaration(self) -> bool:
        return not self.body.ops


@dataclass(frozen=True, slots=True, eq=False)
class Module:
    functions: tuple[Function, ...]
    arch: Arch = "a3"

    def walk(self) -> Iterator[Op]:
        return chain.from_iterable([function.body.walk() for function in self.functions])

    def function(self, name: str) -> Function:
        return next(function for function in self.functions if function.name == name)

    @property
    def kernels(self) -> tuple[Function, ...]:
        """The functions that can be launched: every public one with a body. A pair goes by its cube's."""
        public = tuple(f for f in self.functions if not f.is_declaration and not f.is_private)
        partners = {pair.vector for pair in pairs(self)} if len(public) > 1 else ()
        return tuple(f for f in public if f not in partners) if partners else public


def make_op(
    name: str,
    /,
    results: Sequence[Value] = (),
    attrs: Mapping[str, Any] | None = None,
    regions: Sequence[Block] = (),
    **operands: Value | Sequence[Value] | None,
) -> Op:
    """An op from its operands by role, as in `make_op("pto.tadd", src0=a, src1=b, dst=c)`."""
    values: list[Value] = []
    roles: list[str] = []
    for role, given in operands.items():
        for value in (given,) if isinstance(given, Value) else given or ():
            values.append(value)
            roles.append(role)
    return Op(name, tuple(values), tuple(roles), tuple(results), attrs or {}, tuple(regions))
