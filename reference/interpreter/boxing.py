"""The moves from vec into an NZ tile that a5 does not lay out as the tile's type says."""

from ptoir.ir import Op
from reference.geometry.tiles import box, layout
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import Machine
from reference.interpreter.operands import require_packed
from reference.rules.rule import rounded_up

_FLAT = "it copies ND rows into an NZ mat tile without boxing them"
_PACKED = "it packs the boxes of an NZ tile by its valid rows, and not by its shape"


def check_boxing(machine: Machine, op: Op) -> None:
    """Leave open the result of a move out of vec whose elements do not land where readers look."""
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    if layout(destination.type) != "NZ":
        return
    (box_rows, box_cols), (rows, cols) = box(destination.type), destination.valid
    if destination.type.loc == "mat" and layout(source.type) == "ND":
        widths = {width for tile in (source, destination) for width in (tile.valid[1], tile.owner.shape[1])}
        if widths != {box_cols}:  # Rows of one block lie alike in ND and in NZ.
            _leave_open(machine, destination, _FLAT, 1)
    elif op.name != "pto.tinsert" and cols > box_cols:
        pitch = destination.owner.shape[0]
        if rounded_up(rows, box_rows) != pitch:
            _leave_open(machine, destination, _PACKED, pitch - rows)


def _leave_open(machine: Machine, destination: TileRef, reason: str, miss: int) -> None:
    require_packed(machine, destination)  # Else the misplaced elements land outside it.
    machine.leave_open(reason, reason, miss=miss)
