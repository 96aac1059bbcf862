"""Tiles whose bytes are chosen at run time: slots, selections, and handles that get their address later."""

from compiler.emit.control import Slots
from compiler.emit.cpp import dot
from compiler.emit.tiles import NOWHERE
from compiler.emit.views import free_address, new_tile, valid_operands
from compiler.emit.writer import Emitter, TileRef, Writer
from compiler.storage import dense_pitch, slot_of, slot_stride
from ptoir.dialect import TILE_SELECT
from ptoir.ir import Op


def _alloc(writer: Writer, op: Op) -> None:
    slot, address = slot_of(op.result), writer.settle(free_address(writer, op))
    rows, cols = map(writer.settle, valid_operands(writer, op))
    writer.tiles[op.result] = TileRef(slot, address, (rows, cols), dense_pitch(slot))


def _slot(writer: Writer, op: Op) -> None:
    first = writer.tiles[op["src"]]
    address = dot((first.address, 1), (writer.quantity(op["slot"]), slot_stride(first.type)))
    new_tile(writer, op, address, first.valid)


def _select(writer: Writer, op: Op) -> None:
    chosen = Slots(writer, op.results)
    for opening, role in ((f"if ({writer[op['condition']]})", "lhs"), ("else", "rhs")):
        with writer.scope(opening):
            chosen.store([op[role]])
    chosen.load(op.results)


def _declare(writer: Writer, op: Op) -> None:
    new_tile(writer, op, NOWHERE, valid_operands(writer, op))


def _assign(writer: Writer, op: Op) -> None:
    new_tile(writer, op, writer.quantity(op["addr"]), writer.tiles[op["src"]].valid)


EMITTERS: dict[str, Emitter] = {
    "pto.alloc_multi_tile": _alloc,
    "pto.multi_tile_get": _slot,
    TILE_SELECT: _select,
    "pto.declare_tile": _declare,
    "pto.tassign": _assign,
}
