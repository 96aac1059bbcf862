"""Tiles of fp4 pairs. They are moved as bytes, and only an op that reads the numbers is told their type."""

from dataclasses import replace

from compiler.emit.cpp import NIBBLES, dot
from compiler.emit.tiles import declare, name_of
from compiler.emit.writer import TileRef, Writer
from compiler.storage import pitch_axis
from ptoir.ir import Value


def _in_nibbles(writer: Writer, ref: TileRef) -> TileRef:
    """Return a tile of pairs as the ISA counts it: twice as long on its contiguous axis."""
    tile = ref.type
    axis = {"row_major": 1, "col_major": 0}.get(tile.slayout, pitch_axis(tile))
    rows, cols = 2 - axis, 1 + axis
    type = replace(
        tile,
        element=NIBBLES[tile.element],
        shape=(tile.shape[0] * rows, tile.shape[1] * cols),
        valid=(tile.valid[0] and tile.valid[0] * rows, tile.valid[1] and tile.valid[1] * cols),
    )
    # As a constructor's only argument, a cast of a name would declare a function.
    valid = writer.settle(dot((ref.valid[0], rows))), writer.settle(dot((ref.valid[1], cols)))
    return TileRef(type, ref.address, valid, dot((ref.pitch, 2 if axis == pitch_axis(tile) else 1)))


def numbers_of(writer: Writer, value: Value) -> str:
    """Return the C++ tile through which an op reads or writes a tile's numbers."""
    if value.tile.element in NIBBLES:
        return declare(writer, _in_nibbles(writer, writer.tiles[value]))
    return name_of(writer, value)
