"""Parameters, calls and results. A tile or a view crosses by value, as the type that ptoas 0.60 gives it."""

from compiler.emit.cpp import element_type, text, value_type
from compiler.emit.tiles import declare, spelling
from compiler.emit.writer import Emitter, TileRef, ViewRef, Writer
from compiler.storage import dense_pitch
from compiler.symbols import cpp_symbol
from compiler.windows import RANK, padded
from ptoir.ir import Op, Value
from ptoir.types import Pointer, Scalar, Tile, Type, Vector, View


def signature_type(type: Type) -> str:
    match type:
        case Scalar() | Pointer():
            return value_type(type)
        case Tile():
            return spelling(type, dense_pitch(type))
        case View():
            shape = ", ".join(str(-1 if extent is None else extent) for extent in padded(type.shape, 1))
            axes = f"pto::Shape<{shape}>, pto::Stride<-1, -1, -1, -1, -1>"
            return f"GlobalTensor<{element_type(type.element)}, {axes}, pto::Layout::ND>"
    assert isinstance(type, Vector)
    return "pto::MrgSortExecutedNumList"


def receive(writer: Writer, value: Value, name: str) -> None:
    """Make a value stand for the C++ parameter of this name."""
    if isinstance(value.type, Tile):
        address = f"reinterpret_cast<int64_t>({name}.data())"
        valid = f"{name}.GetValidRow()", f"{name}.GetValidCol()"
        writer.tiles[value] = TileRef(value.type, address, valid, dense_pitch(value.type))
    elif isinstance(value.type, View):
        sizes, strides = (
            tuple(f"{name}.Get{part}({axis})" for axis in range(RANK)) for part in ("Shape", "Stride")
        )
        writer.views[value] = ViewRef(f"{name}.data()", sizes, strides)
    else:
        writer.expressions[value] = name


def _handed_over(writer: Writer, value: Value) -> str:
    if isinstance(value.type, Tile):
        return declare(writer, writer.tiles[value]._replace(pitch=dense_pitch(value.type)))
    if isinstance(value.type, View):
        view = writer.views[value]
        sizes, strides = (", ".join(map(text, axes)) for axes in (view.sizes, view.strides))
        return f"{writer.alias(signature_type(value.type))}{{{view.pointer}, {{{sizes}}}, {{{strides}}}}}"
    return writer[value]


def _return(writer: Writer, op: Op) -> None:
    writer.line(f"return {_handed_over(writer, op.operands[0])};" if op.operands else "return;")


def _call(writer: Writer, op: Op) -> None:
    callee, arguments = cpp_symbol(op.attrs["callee"]), [_handed_over(writer, value) for value in op.operands]
    if op.results:
        writer.define(op.result, f"{callee}({', '.join(arguments)})")
    else:
        writer.call(callee, arguments)


EMITTERS: dict[str, Emitter] = {"func.return": _return, "func.call": _call}
