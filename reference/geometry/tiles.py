"""How a tile is stored, what a sub-tile takes from its parent, and how much each space holds."""

from dataclasses import replace
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ptoir.types import E8M0, FP4_PAIRS, LOCS, Arch, Extent, Tile

TileLayout = Literal["ND", "DN", "NZ", "ZN", "ZZ", "NN"]
Index = TypeVar("Index", int, NDArray[np.int64])

BLOCK = 32
"""The bytes in which data moves, and to which addresses are aligned."""
REPEAT = 256
"""The bytes that one vector instruction takes at a time."""
KIB = 1024

LAYOUTS: dict[TileLayout, tuple[str, str]] = {
    "ND": ("row_major", "none_box"),
    "DN": ("col_major", "none_box"),
    "NZ": ("col_major", "row_major"),
    "ZN": ("row_major", "col_major"),
    "ZZ": ("row_major", "row_major"),
    "NN": ("col_major", "col_major"),
}
"""The blayout and slayout behind each name."""
_NAMES = {parts: name for name, parts in LAYOUTS.items()}

CAPACITY: dict[Arch, dict[str, int]] = {
    "a3": dict(zip(LOCS, (kib * KIB for kib in (192, 512, 64, 64, 128, 1, 2)), strict=True)),
    "a5": dict(zip(LOCS, (kib * KIB for kib in (256, 512, 64, 64, 256, 4, 4)), strict=True)),
}
USABLE: dict[Arch, dict[str, int]] = {"a3": CAPACITY["a3"], "a5": CAPACITY["a5"] | {"vec": 248 * KIB}}
"""ptoas keeps the top of a5's vector memory back."""
PLANNING_ALIGNMENT = dict.fromkeys(LOCS, BLOCK) | dict.fromkeys(("left", "right", "acc"), 512)


def layout(tile: Tile) -> TileLayout:
    return _NAMES[tile.blayout, tile.slayout]


def is_boxed(tile: Tile) -> bool:
    return tile.slayout != "none_box"


def is_left_vector(tile: Tile) -> bool:
    """The one row that `tgemv` multiplies, which lies unbroken whatever its boxes."""
    return tile.loc == "left" and tile.shape[0] == 1 and tile.slayout == "row_major"


def is_scale_tile(tile: Tile) -> bool:
    """Whether it holds the scales of an MX product, on their way to the matrix unit or beside it."""
    is_placed = tile.fractal == 32 and tile.loc in ("mat", "scaling")
    return is_placed and tile.element == E8M0 and layout(tile) in ("ZZ", "NN")


def is_scale_row(tile: Tile) -> bool:
    """Whether it is the scales of the row that `tgemv.mx` multiplies, which also lie unbroken."""
    return tile.fractal == 32 and tile.shape[0] == 1 and tile.slayout == "row_major"


def scaled_space(scales: Tile) -> str:
    """Return the space of the factors that a scale tile serves."""
    return "left" if scales.slayout == "row_major" else "right"


def unpacked(tile: Tile) -> Tile:
    """Return a row_major tile with its columns counted in numbers, of which an fp4 pair has two."""
    if tile.element not in FP4_PAIRS:
        return tile
    (rows, cols), (valid_rows, valid_cols) = tile.shape, tile.valid
    return replace(tile, shape=(rows, 2 * cols), valid=(valid_rows, valid_cols and 2 * valid_cols))


def byte_size(tile: Tile) -> int:
    return tile.shape[0] * tile.shape[1] * tile.element.size


def box(tile: Tile) -> tuple[int, int]:
    """The height and width of the boxes that a tile is cut into."""
    if not is_boxed(tile):
        return 1, 1
    if tile.fractal == 1024:
        return 16, 16
    line = 2 if tile.fractal == 32 else BLOCK // tile.element.size
    return (16, line) if tile.slayout == "row_major" else (line, 16)


def is_aligned(tile: Tile) -> bool:
    """Whether pto-isa accepts the shape for this layout."""
    rows, cols = tile.shape
    if not is_boxed(tile):
        return (cols if tile.blayout == "row_major" else rows) * tile.element.size % BLOCK == 0
    height, width = box(tile)
    rows_are_free = tile.loc == "vec" or tile.fractal == 32 or rows == 1
    return cols % width == 0 and (rows_are_free or rows % height == 0)


def storage_offset(tile: Tile, row: Index, col: Index) -> Index:
    """The element at which (row, col) is stored; arrays broadcast.

    A sub-tile keeps its parent's strides, so pass the type of the tile that owns the storage. A
    sub-tile starts at the offset of its corner.
    """
    rows, cols = tile.shape
    if not is_boxed(tile) or is_left_vector(tile) or is_scale_row(tile):
        return row * cols + col if tile.blayout == "row_major" else col * rows + row
    height, width = box(tile)
    box_row, inner_row, box_col, inner_col = row // height, row % height, col // width, col % width
    inner = inner_col * height + inner_row if tile.slayout == "col_major" else inner_row * width + inner_col
    if tile.blayout == "row_major":
        return box_row * cols * height + box_col * height * width + inner
    return box_col * rows * width + box_row * height * width + inner


def clipped_valid(parent_valid: int, offset: int, size: int) -> int:
    """How much of a window lies in its parent's valid region, along one axis."""
    return max(0, min(parent_valid - offset, size))


def subset_valid(parent_valid: Extent, offset: Extent, size: int) -> Extent:
    """The valid size that the type of a `subset` has along one axis (ruling 3)."""
    if parent_valid is None:
        return None
    return clipped_valid(parent_valid, offset or 0, size)
