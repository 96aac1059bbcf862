"""`tfillpad`, and the padding that a3 leaves to `tload`."""

import numpy as np

from ptoir.ir import Op
from reference.arithmetic.values import Values, union, unknown
from reference.geometry.tiles import BLOCK, layout
from reference.interpreter.conversions import scalar_values
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, require_apart_or_in_place
from reference.numerics import integer_range
from reference.rules.dtypes import F8
from reference.rules.padding import FILLPADS


def _pad_value(tile: TileRef) -> Values:
    if tile.element in F8 and tile.type.pad != "zero":  # pto-isa pads these with 0, whatever it is asked.
        return unknown(tile.element, (1, 1))
    least, greatest = (-np.inf, np.inf) if tile.element.is_float else integer_range(tile.element)
    return scalar_values({"zero": 0, "min": least, "max": greatest}[tile.type.pad], tile.element)


def _tail(tile: TileRef, valid: tuple[int, int]) -> TileRef | None:
    """Return the rest of the 32-byte block in which each row of a valid shape ends, if there is any."""
    rows, cols = valid
    width = min(-cols % (BLOCK // tile.element.size), tile.index.shape[1] - cols)
    return tile.part((0, cols), (rows, width)) if width else None


def pad_after_load(tile: TileRef) -> None:
    """Pad the last block of each row, as a3 does when it loads an ND vec tile that has a pad value."""
    is_padded = tile.type.pad != "null" and (tile.type.loc, layout(tile.type)) == ("vec", "ND")
    if is_padded and tile.element.size <= 4 and (tail := _tail(tile, tile.valid)):
        tail.write(_pad_value(tile))


def _check(machine: Machine, op: Op) -> None:
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    machine.require_settled(destination.is_contiguous, "it pads a sub-tile whose lines lie apart")
    machine.require(source.valid[0] <= destination.valid[0], "src has more valid rows than dst")
    require_apart_or_in_place(machine, source, destination.part((0, 0), source.type.shape, source.valid))
    if source.cells is not destination.cells or source.address != destination.address:
        machine.require_settled(
            op.name != "pto.tfillpad_inplace", "src is not dst, and the NPU does not copy it"
        )
        require_apart_or_in_place(machine, source, destination.whole())


def _where_equal(values: Values, pad: Values) -> Values:
    """Return the values, left undefined wherever they are not known to have the bits of `pad`."""
    word = f"u{values.element.size}"
    differs = values.data.view(word) != pad.data.view(word)
    return Values(values.element, values.data).masked(union(differs, values.inexact))


def _fillpad(machine: Machine, op: Op) -> None:
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    values, pad, shape = source.read(), _pad_value(destination), destination.type.shape
    # Under one pad value a3 trusts the last block of each row and copies it, where the manual pads it.
    is_trusted = machine.arch == "a3" and source.type.pad == destination.type.pad
    tail = _tail(source, source.valid) if is_trusted else None
    copied = tail and _where_equal(tail.read(), pad)
    # The NPU pads only the valid rows, and the simulator all of them.
    destination.part((0, 0), shape, (destination.valid[0], shape[1])).replace(pad)
    destination.part((0, 0), source.valid).write(values)
    if tail and copied:
        destination.part((0, source.valid[1]), tail.valid).write(copied)


OPS: dict[str, Handler] = dict.fromkeys(FILLPADS, handler(DataOp(_check, _fillpad)))
