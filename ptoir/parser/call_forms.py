"""The custom syntax of the casts, the queries, the structs and the branches."""

from collections.abc import Callable

from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoir.ir import Value
from ptoir.parser.pto_forms import result_type
from ptoir.parser.reader import Reader
from ptoir.parser.written import Written
from ptoir.types import INDEX


def _source_type(reader: Reader, op: Written) -> None:
    op.attrs |= reader.read_attrs()
    reader.need(":")
    position = reader.here
    reader.declare(op.operands[0], reader.read_pointer_type(), position)


def _derived(reader: Reader, op: Written) -> None:
    op.operands += reader.separated(reader.read_value)
    _source_type(reader, op)
    result_type(reader, op)
    op.attrs |= reader.read_attrs()


def _get_validshape(reader: Reader, op: Written) -> None:
    op.operands.append(reader.read_value())
    _source_type(reader, op)
    op.results += [Value(INDEX), Value(INDEX)]


def _field(reader: Reader, op: Written) -> None:
    op.operands.append(reader.read_value())
    op.attrs["path"] = tuple(reader.enclosed("[]", reader.parse_integer))


def _struct_get(reader: Reader, op: Written) -> None:
    _field(reader, op)
    _source_type(reader, op)
    result_type(reader, op)


def _struct_set(reader: Reader, op: Written) -> None:
    _field(reader, op)
    reader.need(",")
    op.operands.append(reader.read_value())
    _source_type(reader, op)
    reader.need(",")
    reader.read_types_of(op.operands[1:])


def read_label(reader: Reader) -> str:
    return reader.take(Kind.CARET_IDENT, "a block's label")


def _target(reader: Reader, op: Written, role: str) -> None:
    op.attrs["targets"] = (*op.attrs.get("targets", ()), read_label(reader))
    if reader.accept("("):
        values = reader.separated(reader.read_value)
        reader.need(":")
        reader.read_types_of(values)
        reader.need(")")
        op.add(role, *values)


def _br(reader: Reader, op: Written) -> None:
    _target(reader, op, "values")
    reader.read_attrs()


def _cond_br(reader: Reader, op: Written) -> None:
    op.add("condition", reader.read_value())
    for role in ("values", "others"):
        reader.need(",")
        _target(reader, op, role)
    reader.read_attrs()


FORMS: dict[str, Callable[[Reader, Written], None]] = {
    **dict.fromkeys(("pto.castptr", "pto.ptrtoint", "pto.inttoptr", "pto.tile_buf_addr"), _derived),
    **dict.fromkeys(("pto.get_tensor_view_dim", "pto.get_tensor_view_stride"), _derived),
    **dict.fromkeys(("pto.tile_valid_rows", "pto.tile_valid_cols"), _derived),
    "pto.get_validshape": _get_validshape,
    "pto.declare_struct": result_type,
    "pto.struct_get": _struct_get,
    "pto.struct_set": _struct_set,
    "cf.br": _br,
    "cf.cond_br": _cond_br,
}
