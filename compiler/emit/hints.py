"""Prefetching and printing."""

import string

from compiler.emit.tiles import name_of
from compiler.emit.views import global_tensor
from compiler.emit.writer import Emitter, Writer
from ptoir.ir import Op, Value
from ptoir.types import Tile

_PLAIN_BYTES = frozenset(f"{string.ascii_letters}{string.digits} %.,:=+-".encode())


def _operand(writer: Writer, value: Value) -> str:
    return name_of(writer, value) if isinstance(value.type, Tile) else global_tensor(writer, value, "nd")[1]


def _prefetch(writer: Writer, op: Op) -> None:
    writer.call("TPREFETCH", (_operand(writer, op["dst"]), _operand(writer, op["src"])))


def _print_tile(writer: Writer, op: Op) -> None:
    template = [f"pto::PrintFormat::{op.attrs['printFormat'].title()}"] if "printFormat" in op.attrs else []
    writer.call("TPRINT", [_operand(writer, value) for value in (op["src"], *op.all("scratch"))], template)


def _quoted(text: str) -> str:
    """Return a C++ string literal in which nothing can be taken for code, by a compiler or by a search."""
    data = text.encode(errors="surrogateescape")
    return '"' + "".join(chr(byte) if byte in _PLAIN_BYTES else f"\\{byte:03o}" for byte in data) + '"'


def _print(writer: Writer, op: Op) -> None:
    writer.call("cce::printf", (_quoted(op.attrs.get("format") or "%f"), writer[op["scalar"]]))


EMITTERS: dict[str, Emitter] = {"pto.tprefetch": _prefetch, "pto.tprint": _print_tile, "pto.print": _print}
