"""How tiles lie in the on-chip memories."""

from ptoir.ir import Value
from ptoir.types import Arch, MultiTile, Tile

BLOCK = 32
"""Bytes: the unit in which every pipe moves data."""

_KIB = {
    "a3": {"vec": 192, "mat": 512, "left": 64, "right": 64, "acc": 128, "bias": 1, "scaling": 2},
    "a5": {"vec": 256, "mat": 512, "left": 64, "right": 64, "acc": 256, "bias": 4, "scaling": 4},
}

_FORMATS = {
    ("row_major", "none_box"): "nd",
    ("col_major", "none_box"): "dn",
    ("col_major", "row_major"): "nz",
    ("row_major", "col_major"): "zn",
    ("row_major", "row_major"): "zz",
    ("col_major", "col_major"): "nn",
}


def capacity(arch: Arch, loc: str) -> int:
    return _KIB[arch][loc] * 1024


def unreserved(arch: Arch, loc: str) -> int:
    """The capacity without the top of a5's vec, which ptoas never hands out."""
    return capacity(arch, loc) - (8 * 1024 if (arch, loc) == ("a5", "vec") else 0)


def tile_format(tile: Tile) -> str:
    return _FORMATS[tile.blayout, tile.slayout]


def is_boxed(tile: Tile) -> bool:
    return tile.slayout != "none_box"


def byte_size(tile: Tile) -> int:
    return tile.shape[0] * tile.shape[1] * tile.element.size


def alignment(loc: str) -> int:
    """Return the number of bytes of which a planned address is a multiple."""
    return 512 if loc in ("left", "right", "acc") else BLOCK


def slot_of(value: Value) -> Tile:
    """Return the type of a tile, or of each slot of a multi-tile."""
    return value.type.slot if isinstance(value.type, MultiTile) else value.tile


def slot_stride(slot: Tile) -> int:
    return round_up(byte_size(slot), alignment(slot.loc))


def footprint(value: Value) -> int:
    """Return the bytes from the start of a tile or multi-tile to its end."""
    if isinstance(value.type, MultiTile):
        return (value.type.count - 1) * slot_stride(value.type.slot) + byte_size(value.type.slot)
    return byte_size(value.tile)


def box(tile: Tile) -> tuple[int, int]:
    """The rows and columns of one box; a tile without boxes has 1x1."""
    if not is_boxed(tile):
        return 1, 1
    if tile.fractal == 1024:
        return 16, 16
    across = 2 if tile.fractal == 32 else BLOCK // tile.element.size
    return (16, across) if tile.slayout == "row_major" else (across, 16)


def pitch_axis(tile: Tile) -> int:
    """The axis whose extent, the pitch, is the distance between neighbours on the other axis."""
    return 1 if tile.blayout == "row_major" else 0


def round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def dense_pitch(tile: Tile) -> int:
    """The pitch of a tile without gaps between its lines."""
    extent = tile.shape[pitch_axis(tile)]
    return extent if is_boxed(tile) else round_up(extent, BLOCK // tile.element.size)


def is_one_line(tile: Tile) -> bool:
    """Whether it is a single row or column, of elements or of boxes, so that its pitch does not matter."""
    across = 1 - pitch_axis(tile)
    return tile.shape[across] <= box(tile)[across]
