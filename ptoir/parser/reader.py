"""The words of the grammar: types, attributes and values. xDSL lexes, and knows aliases and builtins."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn, TypeVar

from xdsl.dialects import builtin
from xdsl.ir import Attribute
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoir.errors import ParseError, blamed
from ptoir.ir import Position, Value
from ptoir.parser.bounded import BoundedParser
from ptoir.parser.type_bodies import SCALARS_BY_SPELLING, builtin_type, dialect_type
from ptoir.types import Arch, MultiTile, Tile, Type

T = TypeVar("T")

# Nearly every type of a kernel: with no string, comment or bracket inside, it needs no scan by xDSL.
_PLAIN_TYPE = re.compile(r"!(pto\.\w+)<([\w=,? ]*+)>")
_FLAT_MEMREF = re.compile(r"memref<(?:\?|\d+)x([a-z]+\d+), *#pto\.address_space<gm>>")


class Name(NamedTuple):
    text: str
    position: Position


class Reader(BoundedParser):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self.arch: Arch = "a3"
        self._values: dict[str, Sequence[Value]] = {}
        self._untyped: set[Value] = set()
        self.named_in_locations: dict[str, int] = {}
        """The aliases that locations use, each with the offset of its first use."""

    def position_of(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        return Position(line, offset - self._line_starts[line - 1] + 1)

    @property
    def here(self) -> Position:
        return self.position_of(self.pos)

    @property
    def next_text(self) -> str:
        return self._current_token.text

    @property
    def next_kind(self) -> Kind:
        return self._current_token.kind

    def fail(self, message: str, position: Position | None = None) -> NoReturn:
        raise ParseError(message, position or self.here)

    def expected(self, what: str) -> NoReturn:
        found = "the end of the file" if self.next_kind == Kind.EOF else f"'{self.next_text[:40]}'"
        raise self.error_at(self.pos, f"expected {what}, not {found}")

    def error_at(self, offset: int, message: str) -> ParseError:
        if self._text.startswith(("...", "…"), offset):
            message = "'...' stands in for part of the program; write it out in full"
        elif (character := self._text[offset : offset + 1]) and not character.isascii():
            name = unicodedata.name(character, f"U+{ord(character):04X}")
            message = f"the character {name} can stand only in a comment or a string"
        return ParseError(message, self.position_of(offset))

    def accept(self, text: str) -> bool:
        return self.parse_optional_characters(text) is not None

    def need(self, *texts: str) -> None:
        for text in texts:
            if not self.accept(text):
                self.expected(f"'{text}'")

    def take(self, kind: Kind, what: str) -> str:
        if self.next_kind != kind:
            self.expected(what)
        return self._consume_token().text

    def separated(self, read: Callable[[], T]) -> list[T]:
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def enclosed(self, brackets: str, read: Callable[[], T]) -> list[T]:
        self.need(brackets[0])
        items = [] if self.next_text == brackets[1] else self.separated(read)
        self.need(brackets[1])
        return items

    def skip_location(self) -> bool:
        """Unread, since a location may name an alias that is defined further down."""
        if not self.accept("loc"):
            return False
        self.need("(")
        depth = 1
        while depth:
            if self.next_kind == Kind.EOF:
                self.expected("')'")
            if self.next_kind == Kind.HASH_IDENT and "." not in self.next_text:
                self.named_in_locations.setdefault(self.next_text, self.pos)
            depth += {"(": 1, ")": -1}.get(self._consume_token().text, 0)
        return True

    def read_type(self) -> Type:
        if self.next_text in SCALARS_BY_SPELLING:
            return SCALARS_BY_SPELLING[self._consume_token().text]
        position = self.here
        if plain := _PLAIN_TYPE.match(self._text, self.pos):
            self._resume_from(plain.end())
            return self._dialect_type(plain[1], plain[2], position)
        return self.convert_type(self.parse_optional_type() or self.expected("a type"), position)

    def read_pointer_type(self) -> Type:
        """Where only a pointer can stand, MLIR lets `<f32>` stand for `!pto.ptr<f32>`."""
        if self.next_kind != Kind.LESS:
            return self.read_type()
        position = self.here
        return self._dialect_type("pto.ptr", self._parse_dialect_symbol_body(), position)

    def read_area_type(self) -> Type:
        """Read a type where a ring's slots may be passed, which older files do as a flat `memref` in GM."""
        if flat := _FLAT_MEMREF.match(self._text, self.pos):
            position = self.here
            self._resume_from(flat.end())
            return self._dialect_type("pto.ptr", flat[1], position)
        return self.read_type()

    def read_attributed_type(self) -> Type:
        found = self.read_area_type()
        self.read_attrs()
        return found

    def convert_type(self, written: Attribute, position: Position) -> Type:
        if isinstance(written, builtin.UnregisteredAttr):
            body = written.value.data
            if written.is_opaque.data:
                body = body.strip().removeprefix("<").removesuffix(">")
            return self._dialect_type(written.attr_name.data, body, position)
        with blamed("", position):
            return builtin_type(str(written))

    def _dialect_type(self, name: str, body: str, position: Position) -> Type:
        with blamed("", position):
            found = dialect_type(name, self.without_aliases(body) if self._alias_sizes else body)
        if isinstance(found, MultiTile):
            return replace(found, slot=self._as_read(found.slot))
        return self._as_read(found) if isinstance(found, Tile) else found

    def _as_read(self, tile: Tile) -> Tile:
        """Every ptoas since 0.11 ignores the written blayout of a left tile."""
        if tile.loc != "left":
            return tile
        return replace(tile, blayout="row_major" if self.arch == "a3" else "col_major")

    def read_result_types(self) -> list[Type]:
        return self.enclosed("()", self.read_attributed_type) if self.next_text == "(" else [self.read_type()]

    def read_attribute(self) -> Any:
        return _plain(self.parse_attribute())

    def read_attrs(self) -> dict[str, Any]:
        """An optional dictionary, with plain Python values where there is one to give."""
        if self.next_kind != Kind.L_BRACE:
            return {}
        written = self.parse_optional_dictionary_attr_dict()
        return {key: _plain(value) for key, value in written.items()}

    def read_properties(self) -> dict[str, Any]:
        if not self.accept("<"):
            return {}
        attrs = self.read_attrs()
        self.need(">")
        return attrs

    def read_name(self) -> Name:
        position = self.here
        return Name(self.take(Kind.PERCENT_IDENT, "a value")[1:], position)

    def read_value(self) -> Value:
        name, position = self.read_name()
        index = self._consume_token().text[1:] if self.next_kind == Kind.HASH_IDENT else "0"
        if name not in self._values:
            self.fail(f"%{name} is not defined here", position)
        if not index.isdecimal() or len(index) > 9 or int(index) >= len(self._values[name]):
            self.fail(f"%{name} has no result #{index}", position)
        return self._values[name][int(index)]

    def read_types_of(self, values: Sequence[Value]) -> None:
        for index, value in enumerate(values):
            if index:
                self.need(",")
            position = self.here
            self.declare(value, self.read_pointer_type(), position)

    def declare(self, value: Value, declared: Type, position: Position) -> None:
        """Check the type that a use gives for a value."""
        if value in self._untyped:
            self._untyped.remove(value)
            object.__setattr__(value, "type", declared)
        elif value.type != declared:
            self.fail(f"%{value.name} is used as {declared}, but its type is {value.type}", position)

    def typed_by_uses(self, fallback: Type) -> Value:
        value = Value(fallback)
        self._untyped.add(value)
        return value

    def define(self, name: Name, values: Sequence[Value]) -> None:
        if name.text in self._values:
            self.fail(f"%{name.text} is defined twice", name.position)
        for index, value in enumerate(values):
            object.__setattr__(value, "name", name.text if len(values) == 1 else f"{name.text}_{index}")
        self._values[name.text] = values

    @contextmanager
    def scope(self) -> Iterator[None]:
        outer = len(self._values)
        yield
        while len(self._values) > outer:
            self._values.popitem()


def _plain(attribute: Attribute) -> Any:
    match attribute:
        case builtin.UnregisteredAttr():
            return attribute.value.data.strip().removeprefix("<").removesuffix(">")
        case builtin.StringAttr():
            return attribute.data
        case builtin.IntegerAttr() | builtin.FloatAttr():
            return attribute.value.data
        case builtin.ArrayAttr():
            return tuple(map(_plain, attribute.data))
        case builtin.DenseArrayBase():
            return tuple(attribute.iter_values())
        case builtin.DenseIntOrFPElementsAttr() if len(attribute) < 10:
            return tuple(attribute.iter_values())
        case builtin.SymbolRefAttr():
            return attribute.root_reference.data
    return attribute
