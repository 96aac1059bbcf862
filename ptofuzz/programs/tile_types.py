"""Legal tile types, and small changes that keep them legal."""

from dataclasses import replace
from typing import TypeVar

from ptoir.types import BF16, F16, F32, I8, I16, I32, I64, UI8, UI16, UI32, Arch, Extent, Scalar, Tile
from reference.geometry.tiles import BLOCK, LAYOUTS, TileLayout, box, is_boxed
from reference.rules.rule import rounded_up

T = TypeVar("T")

ELEMENTS = (F32, F16, I32, I16, BF16, I8, UI8, UI16, UI32, I64)
"""The element types that every release reads."""


def along(pair: tuple[T, T], axis: int, value: T) -> tuple[T, T]:
    return (value, pair[1]) if axis == 0 else (pair[0], value)


def granules(tile: Tile) -> tuple[int, int]:
    """Return what the shape of a tile, and the corner of a sub-tile, are multiples of."""
    if is_boxed(tile):
        return box(tile)
    line = BLOCK // tile.element.size
    return (1, line) if tile.blayout == "row_major" else (line, 1)


def side(element: Scalar) -> int:
    """Return the side of a square that is whole boxes in every layout, and so can be transposed."""
    return max(16, BLOCK // element.size)


def fitted(tile: Tile) -> Tile:
    """Return the tile with its shape rounded up until it is aligned and holds the valid shape."""
    axes = zip(tile.shape, tile.valid, granules(tile), strict=True)
    rows, cols = (rounded_up(max(size, valid or 0), granule) for size, valid, granule in axes)
    return replace(tile, shape=(rows, cols))


def extents(tile: Tile) -> tuple[int, int]:
    """The valid shape, with the whole of each `?` axis."""
    return tile.valid[0] or tile.shape[0], tile.valid[1] or tile.shape[1]


def with_valid(tile: Tile, axis: int, valid: Extent) -> Tile:
    return fitted(replace(tile, valid=along(tile.valid, axis, valid)))


def with_element(tile: Tile, element: Scalar) -> Tile:
    return fitted(replace(tile, element=element))


def with_layout(tile: Tile, name: TileLayout) -> Tile:
    blayout, slayout = LAYOUTS[name]
    return fitted(replace(tile, blayout=blayout, slayout=slayout))


def with_loc(tile: Tile, loc: str) -> Tile:
    return fitted(replace(tile, loc=loc, fractal=1024 if loc == "acc" and is_boxed(tile) else 512))


def grown(tile: Tile, axis: int) -> Tile:
    return replace(tile, shape=along(tile.shape, axis, tile.shape[axis] + granules(tile)[axis]))


def whole(loc: str, element: Scalar, shape: tuple[int, int], name: TileLayout = "ND") -> Tile:
    return Tile(loc, element, shape, shape, *LAYOUTS[name], 1024 if loc == "acc" else 512)


def unit_layout(loc: str, arch: Arch) -> TileLayout:
    """Return the layout in which the matrix unit takes a left, right or acc tile."""
    return "ZN" if loc == "right" else "ZZ" if (loc, arch) == ("left", "a3") else "NZ"


def accumulator(element: Scalar) -> Scalar:
    """Return the type in which products of this element type are summed."""
    return F32 if element.is_float else I32


def product_tiles(element: Scalar, size: int, arch: Arch) -> dict[str, Tile]:
    """Return the tiles of a product of two squares, by role."""
    spaces = ("lhs", "left", element), ("rhs", "right", element), ("dst", "acc", accumulator(element))
    return {role: whole(loc, of, (size, size), unit_layout(loc, arch)) for role, loc, of in spaces}
