"""Tiles whose bytes are chosen at run time: slots, selections and rebound handles."""

from typing import Any, NoReturn

from ptoir.dialect import TILE_SELECT
from ptoir.ir import Op
from reference.geometry.slots import slot_pitch
from reference.interpreter.cells import Cells
from reference.interpreter.errors import Undefined, Unsettled
from reference.interpreter.handles import TileRef, index_map
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.views import claim_bytes, stated_valid


class _NoBytes(Cells):
    """What a handle names before its first `tassign`, and what its old names do after any.

    The sources leave open whether an old name follows the handle or keeps its address.
    """

    __slots__ = ("successor",)

    def __init__(self, successor: TileRef | None = None) -> None:
        super().__init__()
        self.successor = successor
        """A later name of the same handle."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        if self.successor:
            raise Unsettled("it uses an old name of a tile that tassign has since moved")
        raise Undefined("it uses a declared tile that has no address")

    read = write = forget = keep_low_bits = read_bits = _refuse


def _alloc_multi_tile(machine: Machine, op: Op) -> None:
    slot, count = op.result.slots.slot, op.result.slots.count
    (cells, address), valid = claim_bytes(machine, op), stated_valid(machine, op, slot)
    starts = ((address + number * slot_pitch(slot)) // slot.element.size for number in range(count))
    machine.env[op.result] = [TileRef(slot, cells, index_map(slot, start), valid) for start in starts]


def _multi_tile_get(machine: Machine, op: Op) -> None:
    slots: list[TileRef] = machine.env[op["src"]]
    number = machine.integer(op["slot"])
    machine.require_range(number, 0, len(slots) - 1, "there is no slot {} among {}", number, len(slots))
    # The handle is a new one, so that resizing or rebinding it leaves the slot alone.
    machine.env[op.result] = slots[number].with_valid(slots[number].valid)


def _select(machine: Machine, op: Op) -> None:
    is_second = not machine.integer(op["condition"])
    machine.paths.add((op, is_second))
    machine.env[op.result] = machine.env[op["rhs" if is_second else "lhs"]]


def _declare_tile(machine: Machine, op: Op) -> None:
    tile = op.result.tile
    machine.env[op.result] = TileRef(tile, _NoBytes(), index_map(tile), stated_valid(machine, op, tile))


def _tassign(machine: Machine, op: Op) -> None:
    named = latest = machine.tile(op, "src")
    machine.require_settled(not named.is_part, "it is open which strides a moved sub-tile has")
    cells, address = claim_bytes(machine, op)
    moved = TileRef(named.type, cells, index_map(named.type, address // named.element.size), named.valid)
    while isinstance(latest.cells, _NoBytes) and latest.cells.successor:
        latest = latest.cells.successor
    named.cells = latest.cells = _NoBytes(moved)
    machine.env[op.result] = moved


OPS: dict[str, Handler] = {
    "pto.alloc_multi_tile": _alloc_multi_tile,
    "pto.multi_tile_get": _multi_tile_get,
    TILE_SELECT: _select,
    "pto.declare_tile": _declare_tile,
    "pto.tassign": _tassign,
}
