"""The text of one C++ function, and what each value of the IR has become in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from types import MappingProxyType
from typing import NamedTuple

from compiler.emit.cpp import Quantity, text, value_type
from compiler.emit.surfaces import Surface
from compiler.flow import DATA_OPS, Flow
from ptoir.ir import Op, Value
from ptoir.types import Pointer, Scalar, Tile

Emitter = Callable[["Writer", Op], None]


class TileRef(NamedTuple):
    type: Tile
    address: Quantity
    valid: tuple[Quantity, Quantity]
    pitch: Quantity
    """See `storage.pitch_axis`. A sub-tile has its parent's."""
    identity: Quantity = 0
    """Equal for the copies that control flow makes of one tile, where set_validshape must tell."""
    objects: Mapping[int, str] = MappingProxyType({})
    """The C++ `Tile` for each pitch that it may have; none if no data op uses it."""


class ViewRef(NamedTuple):
    """A view or a window, on five axes."""

    pointer: str
    sizes: tuple[Quantity, ...]
    strides: tuple[Quantity, ...]


class Writer:
    def __init__(self, flow: Flow, emitters: Mapping[str, Emitter], surface: Surface) -> None:
        self.flow = flow
        self.surface = surface
        self.expressions: dict[Value, str] = {}
        """Scalars and pointers."""
        self.tiles: dict[Value, TileRef] = {}
        """Those in scope."""
        self.views: dict[Value, ViewRef] = {}
        self.aliases: dict[str, str] = {}
        self.lines: list[str] = []
        self.data_operands = {value for op in flow.ops if op.name in DATA_OPS for value in op.operands}
        self.identities: str | None = None
        """The counter behind `TileRef.identity`, in a function that needs one."""
        self._resized = {origin for tile in flow.resized for origin in flow.origins(tile)}
        self._emitters = emitters
        self._numbers = count(1)
        self._indent = "  "

    def __getitem__(self, value: Value) -> str:
        return self.expressions[value]

    def quantity(self, value: Value) -> Quantity:
        known = self.flow.constant(value)
        return self[value] if known is None else known

    def quantities(self, values: Iterable[Value]) -> tuple[Quantity, ...]:
        return tuple(map(self.quantity, values))

    def is_resizable(self, tile: Value) -> bool:
        """Whether an op may change the tile's valid shape."""
        return bool(self._resized) and not self._resized.isdisjoint(self.flow.origins(tile))

    def fresh(self) -> str:
        return f"v{next(self._numbers)}"

    def alias(self, spelling: str) -> str:
        return self.aliases.setdefault(spelling, f"T{len(self.aliases) + 1}")

    def line(self, statement: str) -> None:
        self.lines.append(statement if statement.startswith("#") else self._indent + statement)

    def call(self, callee: str, arguments: Iterable[Quantity], template: Sequence[str] = ()) -> None:
        listed = f"<{', '.join(template)}>" if template else ""
        self.line(f"{callee}{listed}({', '.join(map(text, arguments))});")

    def variable(self, type: str, initial: Quantity | None = None) -> str:
        name = self.fresh()
        self.line(f"{type} {name}{'{}' if initial is None else f' = {text(initial)}'};")
        return name

    def settle(self, quantity: Quantity) -> Quantity:
        """The value that an expression has at this point."""
        return quantity if isinstance(quantity, int) else self.variable("int64_t", quantity)

    def define(self, value: Value, expression: str) -> None:
        assert isinstance(value.type, Scalar | Pointer)
        self.expressions[value] = self.variable(value_type(value.type), expression)

    @contextmanager
    def scope(self, opening: str = "") -> Iterator[None]:
        self.line(f"{opening} {{".lstrip())
        indent, outer_tiles = self._indent, len(self.tiles)
        self._indent += "  "
        yield
        self._indent = indent
        while len(self.tiles) > outer_tiles:
            self.tiles.popitem()
        self.line("}")

    def emit(self, ops: Iterable[Op]) -> None:
        for op in ops:
            self._emitters[op.name](self, op)
