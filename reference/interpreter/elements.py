"""Single elements of tiles and of local arrays."""

import numpy as np

from ptoir.dialect import DENSE_CONSTANT
from ptoir.ir import Op
from reference.interpreter.cells import Index
from reference.interpreter.errors import DATA_OP_WORK
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.operands import require_packed
from reference.interpreter.scalar import as_element, bind_element


def _place(machine: Machine, op: Op, tile: TileRef) -> Index:
    offset, count = machine.integer(op["offset"]), tile.index.size
    require_packed(machine, tile)
    machine.require_range(offset, 0, count - 1, "the offset {} leaves a tile of {} elements", offset, count)
    machine.spend(DATA_OP_WORK)
    return np.full((1, 1), tile.index.item(0) + offset)


def _get_value(machine: Machine, op: Op) -> None:
    tile = machine.tile(op, "src")
    bind_element(machine, op.result, tile.cells.read(_place(machine, op, tile), tile.element))
    if machine.is_dry and machine.env[op.result] is None:
        # A dry run loads no tile, so it goes on with the number that suits most uses.
        machine.env[op.result] = 0.0 if tile.element.is_float else 0


def _set_value(machine: Machine, op: Op) -> None:
    tile = machine.tile(op, "dst")
    tile.cells.write(_place(machine, op, tile), as_element(machine, op["value"], tile.element))


def _declare(machine: Machine, op: Op) -> None:
    """An array holds the elements that were set, by their indices. Nothing reads a vector."""
    machine.env[op.result] = {}


def _indices(machine: Machine, op: Op) -> tuple[int, ...]:
    indices = machine.integers(op, "indices")
    for index, extent in zip(indices, op.operands[0].array.shape, strict=True):
        machine.require_range(index, 0, extent - 1, "the index {} leaves an axis of {}", index, extent)
    return indices


def _array_get(machine: Machine, op: Op) -> None:
    machine.env[op.result] = machine.env[op["src"]].get(_indices(machine, op))


def _array_set(machine: Machine, op: Op) -> None:
    machine.env[op["dst"]][_indices(machine, op)] = machine.env[op["value"]]


OPS: dict[str, Handler] = {
    "pto.tgetval": _get_value,
    "pto.tsetval": _set_value,
    "pto.declare_local_array": _declare,
    "pto.local_array_get": _array_get,
    "pto.local_array_set": _array_set,
    DENSE_CONSTANT: _declare,
}
