"""xDSL's lexer and its reader of attributes, held to time and memory that are linear in the text."""

import math
import re
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser, ParserState
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

MAX_FILE_BYTES = 16 << 20

_MAX_INTEGER_DIGITS = 100
_BYTES_OF_AN_ELEMENT = 16
_HUGE_INTEGER_TYPE = re.compile(r"[su]?i\d{4}")
_ALIAS_OR_COMMENT = re.compile(r"[!#][\w$.-]+|//.*")


class _Lexer(MLIRLexer):
    # Possessive: xDSL's own patterns take exponential time on a string that is not closed.
    _whitespace_regex = re.compile(r"(?://[^\n]*+|\s++)*+", re.ASCII)
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')

    def _lex_string_literal(self, start_pos: int) -> MLIRToken:
        """xDSL takes a string with escaped non-ASCII text for bytes, which no name or key may be."""
        try:
            return Token(Kind.STRING_LIT, super()._lex_string_literal(start_pos).span)
        except ParseError as error:
            raise ParseError(error.span, "this string is not closed, or has a bad escape") from None

    def _lex_number(self, start_pos: int) -> MLIRToken:
        token = super()._lex_number(start_pos)
        if token.kind == Kind.INTEGER_LIT and token.span.len > _MAX_INTEGER_DIGITS:
            raise ParseError(token.span, f"this integer has over {_MAX_INTEGER_DIGITS} digits")
        return token


@irdl_attr_definition(init=False)
class _Unregistered(UnregisteredAttr, TypeAttribute):
    pass


class _Context(Context):
    """One class stands for every dialect's types and attributes, where xDSL makes and keeps one a name."""

    def get_optional_type(self, name: str) -> type[TypeAttribute]:
        return _Unregistered

    def get_optional_attr(self, name: str) -> type[Attribute]:
        return _Unregistered


class BoundedParser(AttrParser):
    """Aliases and splats can stand for far more text than they take, so they count as file size."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._alias_sizes: dict[str, int] = {}
        self._implied_size = 0

    def start(self) -> None:
        """Apart from __init__, because lexing the first token can fail."""
        super().__init__(ParserState(_Lexer(Input(self._text, "<input>"))), _Context())

    def define_alias(self, name: str) -> None:
        before = self.pos + self._implied_size
        self.attribute_aliases[name] = self.parse_attribute()
        self._alias_sizes[name] = self.pos + self._implied_size - before

    def without_aliases(self, body: str) -> str:
        """xDSL keeps the body of a dialect's type as text, so the aliases in it are left to us."""
        return _ALIAS_OR_COMMENT.sub(lambda found: self._spelled_out(found[0]), body)

    def _spelled_out(self, name: str) -> str:
        if (meant := self.attribute_aliases.get(name)) is None:
            return name
        self._imply(self._alias_sizes[name])
        if not isinstance(meant, UnregisteredAttr):
            return str(meant)
        body = meant.value.data.strip().removeprefix("<").removesuffix(">")
        return name[0] + meant.attr_name.data + (body and f"<{body}>")

    def _imply(self, size: int) -> None:
        self._implied_size += size
        if self._implied_size > MAX_FILE_BYTES:
            limit = f"the limit of {MAX_FILE_BYTES >> 20} MiB"
            self.raise_error(f"with its aliases and constants written out, the file is over {limit}")

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        self._imply(self._alias_sizes.get("#!"[is_type] + attr_or_dialect_name, 0))
        return super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)  # type: ignore[call-overload]

    def _parse_dense_literal_type(self) -> Any:
        found = super()._parse_dense_literal_type()
        self._imply(_BYTES_OF_AN_ELEMENT * math.prod(max(extent, 1) for extent in found.get_shape()))
        return found

    def _parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        if _HUGE_INTEGER_TYPE.match(self._current_token.text):
            self.raise_error("this integer type is over the limit of 999 bits")
        return super()._parse_optional_integer_or_float_type()
