"""Ops that go by indices: transfers to and from a table in global memory, and those within vec."""

from dataclasses import replace

from compiler.emit.cpp import camel, text
from compiler.emit.tiles import declare, name_of
from compiler.emit.views import global_tensor
from compiler.emit.writer import Emitter, TileRef, Writer
from compiler.storage import BLOCK, round_up
from compiler.tables import table_operands, unit_of
from ptoir.ir import Op, Value
from ptoir.types import Extent, Tile


def _with_valid(writer: Writer, value: Value, valid: tuple[Extent, Extent]) -> str:
    """Name the tile by a C++ type that fixes only these valid sizes."""
    ref = writer.tiles[value]
    if valid == ref.type.valid:
        return name_of(writer, value)
    return declare(writer, ref._replace(type=replace(ref.type, valid=valid)))


def _element_operands(writer: Writer, table: Value, data: Value, indices: Value) -> tuple[str, str, str]:
    rows, cols = (a if a == b else None for a, b in zip(data.tile.valid, indices.tile.valid, strict=True))
    tensor = global_tensor(writer, table, "nd")[1]
    return tensor, _with_valid(writer, data, (rows, cols)), _with_valid(writer, indices, (rows, cols))


def _row_operands(writer: Writer, table: Value, data: Value, indices: Value) -> tuple[str, str, str]:
    (rows, cols), view = data.tile.valid, writer.views[table]
    if not cols or view.sizes[-1] != cols:
        cols, table = None, Value(table.type)
        writer.views[table] = view._replace(sizes=(*view.sizes[:-1], text(view.sizes[-1])))
    # A column of indices has the bytes of a row, which is the form that both archs take.
    element = indices.tile.element
    width = round_up(data.tile.shape[0], BLOCK // element.size)
    row = Tile("vec", element, (1, width), (1, rows))
    listed = TileRef(row, writer.tiles[indices].address, (1, writer.tiles[data].valid[0]), width)
    tensor = global_tensor(writer, table, "nd")[1]
    return tensor, _with_valid(writer, data, (rows, cols)), declare(writer, listed)


def _table_operands(writer: Writer, op: Op) -> tuple[str, str, str]:
    """Name the table, the data and the indices. a5 builds only if sizes that match are both static or not."""
    name = _row_operands if unit_of(op) == "row" else _element_operands
    return name(writer, *table_operands(op), op["indices"])


def _modes(op: Op, *enums: tuple[str, str, str]) -> list[str]:
    """Return the template arguments, given each enum after the first with its attribute and its default."""
    words = [("Coalesce", unit_of(op)), *((enum, op.attrs.get(key, word)) for enum, key, word in enums)]
    return [f"pto::{enum}::{camel(word)}" for enum, word in words]


def _gather(writer: Writer, op: Op) -> None:
    modes = _modes(op, ("GatherOOB", "gatherOob", "undefined"))
    if op["dst"].tile.loc == "mat":
        windows = (op["src"], op["indices"], *op.all("scratch"))
        tensors = [global_tensor(writer, window, "nd")[1] for window in windows]
        writer.call("MGATHER", (name_of(writer, op["dst"]), *tensors), modes)
    else:
        table, data, indices = _table_operands(writer, op)
        writer.call("MGATHER", (data, table, indices), modes)


def _scatter(writer: Writer, op: Op) -> None:
    enums = [("ScatterAtomicOp", "scatterAtomicOp", "none"), ("ScatterOOB", "scatterOob", "undefined")]
    if writer.flow.arch == "a5":
        enums.append(("ScatterConflict", "scatterConflict", "last"))
    writer.call("MSCATTER", _table_operands(writer, op), _modes(op, *enums))


def _names(writer: Writer, op: Op, roles: str) -> list[str]:
    return [name_of(writer, op[role]) for role in roles.split()]


def _histogram(writer: Writer, op: Op) -> None:
    byte = f"HistByte::BYTE_{op.attrs.get('byte', 1)}"
    writer.call("THISTOGRAM", _names(writer, op, "dst src indices"), [byte])


def _concatenate(writer: Writer, op: Op) -> None:
    writer.call("TCONCAT", _names(writer, op, "dst src0 src1 indices0 indices1"))


def _choose(writer: Writer, op: Op) -> None:
    callee = op.name.removeprefix("pto.").upper()
    writer.call(callee, _names(writer, op, "dst src0 src1 dst_indices indices0 indices1"))


EMITTERS: dict[str, Emitter] = {
    "pto.mgather": _gather,
    "pto.mscatter": _scatter,
    "pto.thistogram": _histogram,
    "pto.tconcatidx": _concatenate,
    "pto.tpartargmax": _choose,
    "pto.tpartargmin": _choose,
}
