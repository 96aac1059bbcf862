"""Moves between unboxed tiles, one row at a time.

These ISA calls take a tile's Cols for its width, but a sub-tile's Cols is its parent's. One row has no
stride to keep, so its type can have the width that the call needs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from compiler.emit.cpp import Quantity, minimum, text
from compiler.emit.tiles import address_of, declare
from compiler.emit.writer import TileRef, Writer
from compiler.storage import dense_pitch
from ptoir.ir import Op


@contextmanager
def _each_row(writer: Writer, count: Quantity) -> Iterator[str]:
    row = writer.fresh()
    with writer.scope(f"for (int64_t {row} = 0; {row} < {text(count)}; ++{row})"):
        yield row


def _row(writer: Writer, ref: TileRef, row: str, width: int, height: Quantity = 1) -> str:
    tile = replace(ref.type, shape=(1, width), valid=(1 if height == 1 else None, ref.type.valid[1]))
    return declare(writer, TileRef(tile, address_of(ref, row, 0), (height, ref.valid[1]), width))


def move(writer: Writer, op: Op) -> None:
    source, target = writer.tiles[op["src"]], writer.tiles[op["dst"]]
    width = max(dense_pitch(source.type), dense_pitch(target.type))
    with _each_row(writer, minimum(source.valid[0], target.valid[0])) as row:
        writer.call("TMOV", (_row(writer, target, row, width), _row(writer, source, row, width)))


def move_part(writer: Writer, op: Op) -> None:
    """textract or tinsert: the part is at an offset in the whole."""
    extracts = op.name == "pto.textract"
    part, whole = (writer.tiles[op[role]] for role in (("dst", "src") if extracts else ("src", "dst")))
    width = dense_pitch(part.type)
    # The call checks that the part fits by its rounded width.
    room = dense_pitch(whole.type) + (width if width != part.type.shape[1] else 0)
    with _each_row(writer, part.valid[0]) as row:
        small = _row(writer, part, row, width)
        large = _row(writer, whole, f"{row} + {writer[op['row']]}", room)
        operands = (small, large) if extracts else (large, small)
        writer.call("TEXTRACT" if extracts else "TINSERT", (*operands, 0, writer[op["col"]]))


def fill_pad(writer: Writer, op: Op) -> None:
    source, target = writer.tiles[op["src"]], writer.tiles[op["dst"]]
    width = dense_pitch(target.type)
    with _each_row(writer, target.type.shape[0]) as row:
        kept = _row(writer, source, row, width, height=f"{row} < {source.valid[0]} ? 1 : 0")
        writer.call("TFILLPAD", (_row(writer, target, row, width), kept))


def dequantize(writer: Writer, op: Op) -> None:
    """TDEQUANT steps through the scales and the zero points by one pitch."""
    refs = [writer.tiles[op[role]] for role in ("dst", "src", "scale", "zero_point")]
    with _each_row(writer, refs[0].valid[0]) as row:
        writer.call("TDEQUANT", [_row(writer, ref, row, dense_pitch(ref.type)) for ref in refs])
