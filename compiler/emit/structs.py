"""Structs, which never leave the scope that declares them."""

from compiler.emit.cpp import scalar_type
from compiler.emit.writer import Emitter, Writer
from ptoir.ir import Op, Value
from ptoir.types import Scalar, Struct


def _spelling(type: Struct | Scalar) -> str:
    if isinstance(type, Scalar):
        return scalar_type(type)
    return f"struct {{ {''.join(f'{_spelling(field)} f{at}; ' for at, field in enumerate(type.fields))}}}"


def _declare(writer: Writer, op: Op) -> None:
    writer.expressions[op.result] = writer.variable(writer.alias(_spelling(op.result.struct)))


def _field(writer: Writer, struct: Value, path: tuple[int, ...]) -> str:
    return writer[struct] + "".join(f".f{at}" for at in path)


def _get(writer: Writer, op: Op) -> None:
    writer.define(op.result, _field(writer, op["src"], op.attrs["path"]))


def _set(writer: Writer, op: Op) -> None:
    writer.line(f"{_field(writer, op['dst'], op.attrs['path'])} = {writer[op['value']]};")


EMITTERS: dict[str, Emitter] = {
    "pto.declare_struct": _declare,
    "pto.struct_get": _get,
    "pto.struct_set": _set,
}
