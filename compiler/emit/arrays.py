"""Local arrays, and the counts that a merge fills in."""

from compiler.emit.cpp import scalar_type
from compiler.emit.writer import Emitter, Writer
from ptoir.dialect import DENSE_CONSTANT
from ptoir.ir import Op


def _declare(writer: Writer, op: Op) -> None:
    array, name = op.result.array, writer.fresh()
    writer.line(f"{scalar_type(array.element)} {name}{''.join(f'[{size}]' for size in array.shape)}{{}};")
    writer.expressions[op.result] = name


def _element(writer: Writer, op: Op, role: str) -> str:
    return writer[op[role]] + "".join(f"[{writer[index]}]" for index in op.all("indices"))


def _get(writer: Writer, op: Op) -> None:
    writer.define(op.result, _element(writer, op, "src"))


def _set(writer: Writer, op: Op) -> None:
    writer.line(f"{_element(writer, op, 'dst')} = {writer[op['value']]};")


def _counts(writer: Writer, op: Op) -> None:
    # No op reads a vector, so its first values do not matter.
    writer.expressions[op.result] = writer.variable("pto::MrgSortExecutedNumList")


EMITTERS: dict[str, Emitter] = {
    "pto.declare_local_array": _declare,
    "pto.local_array_get": _get,
    "pto.local_array_set": _set,
    DENSE_CONSTANT: _counts,
}
