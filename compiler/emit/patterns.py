"""Ops that fill a tile from scalars."""

from compiler.emit.tiles import name_of, type_of
from compiler.emit.writer import Emitter, Writer
from ptoir.ir import Op


def _triangle(writer: Writer, op: Op) -> None:
    template = [type_of(writer, op["dst"]), str(op.attrs.get("upperOrLower", 0))]
    writer.call("TTRI", (name_of(writer, op["dst"]), writer[op["scalar"]]), template)


def _words(writer: Writer, op: Op, role: str, count: int) -> str:
    words = ", ".join(f"uint32_t({writer[op[f'{role}{position}']]})" for position in range(count))
    return writer.variable(f"TRandom{role.title()}", f"{{{words}}}")


def _random(writer: Writer, op: Op) -> None:
    arguments = name_of(writer, op["dst"]), _words(writer, op, "key", 2), _words(writer, op, "counter", 4)
    writer.call("TRANDOM", arguments, [str(op.attrs.get("rounds", 10))])


EMITTERS: dict[str, Emitter] = {"pto.ttri": _triangle, "pto.trandom": _random}
