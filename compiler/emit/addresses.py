"""Casts between pointers and integers, and what may be asked of a view or a tile."""

from compiler.emit.cpp import camel, element_type, text, value_type
from compiler.emit.scalar import wrapped
from compiler.emit.writer import Emitter, Writer
from compiler.windows import RANK
from ptoir.ir import Op, Value
from ptoir.types import Pointer, Scalar, View


def _define_pointer(writer: Writer, result: Value, address: str) -> None:
    pointer = result.pointer
    if pointer.space == "gm":
        writer.define(result, f"reinterpret_cast<{value_type(pointer)}>({address})")
    else:
        loc = f"TileType::{camel(pointer.space)}"
        writer.define(result, f"CASTPTR<{loc}, {element_type(pointer.element)}>({address})")


def _cast(writer: Writer, op: Op) -> None:
    source, type = op["src"], op.result.type
    if isinstance(source.type, View):
        writer.define(op.result, writer.views[source].pointer)
    elif isinstance(type, Scalar):
        writer.define(op.result, wrapped(f"reinterpret_cast<int64_t>({writer[source]})", type))
    elif isinstance(source.type, Pointer):
        writer.define(op.result, f"({value_type(op.result.pointer)}){writer[source]}")
    else:
        _define_pointer(writer, op.result, writer[source])


def _tile_address(writer: Writer, op: Op) -> None:
    _define_pointer(writer, op.result, text(writer.tiles[op["src"]].address))


def _axis(writer: Writer, op: Op) -> None:
    view = writer.views[op["src"]]
    entries = view.sizes if op.name == "pto.get_tensor_view_dim" else view.strides
    entries = entries[RANK - len(op["src"].view.shape) :]
    axis = writer.quantity(op["axis"])
    if isinstance(axis, int) and 0 <= axis < len(entries):
        writer.define(op.result, text(entries[axis]))
    else:
        choices = "".join(
            f"{writer[op['axis']]} == {at} ? {text(each)} : " for at, each in enumerate(entries)
        )
        writer.define(op.result, f"{choices}-1")


def _valid_sizes(writer: Writer, op: Op) -> None:
    sizes = writer.tiles[op["src"]].valid[op.name == "pto.tile_valid_cols" :]
    for result, size in zip(op.results, sizes, strict=False):
        writer.define(result, text(size))


EMITTERS: dict[str, Emitter] = {
    "pto.castptr": _cast,
    "pto.ptrtoint": _cast,
    "pto.inttoptr": _cast,
    "pto.tile_buf_addr": _tile_address,
    "pto.get_tensor_view_dim": _axis,
    "pto.get_tensor_view_stride": _axis,
    "pto.get_validshape": _valid_sizes,
    "pto.tile_valid_rows": _valid_sizes,
    "pto.tile_valid_cols": _valid_sizes,
}
