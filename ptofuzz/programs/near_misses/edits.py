"""Small changes to a tile type that keep it a legal type."""

from dataclasses import replace
from typing import TypeVar

from ptofuzz.programs.choices import Choices
from ptoir.types import BF16, F16, F32, I8, I16, I32, I64, UI8, UI16, UI32, Extent, Scalar, Tile
from reference.geometry.tiles import BLOCK, LAYOUTS, TileLayout, box, is_boxed

T = TypeVar("T")

ELEMENTS = (F32, F16, I32, I16, BF16, I8, UI8, UI16, UI32, I64)
"""The element types that every release reads."""


def along(pair: tuple[T, T], axis: int, value: T) -> tuple[T, T]:
    return (value, pair[1]) if axis == 0 else (pair[0], value)


def granule(tile: Tile, axis: int) -> int:
    """The step by which the shape can change along an axis."""
    if is_boxed(tile):
        return box(tile)[axis]
    is_contiguous = axis == (tile.blayout == "row_major")
    return BLOCK // tile.element.size if is_contiguous else 1


def fitted(tile: Tile) -> Tile:
    """Return the tile with its shape rounded up until it is aligned and holds the valid shape."""
    rows, cols = (
        -(-max(size, valid or 0) // granule(tile, axis)) * granule(tile, axis)
        for axis, (size, valid) in enumerate(zip(tile.shape, tile.valid, strict=True))
    )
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
    return replace(tile, shape=along(tile.shape, axis, tile.shape[axis] + granule(tile, axis)))


def whole(loc: str, element: Scalar, shape: tuple[int, int], name: TileLayout = "ND") -> Tile:
    return Tile(loc, element, shape, shape, *LAYOUTS[name], 1024 if loc == "acc" else 512)


def nearby(choices: Choices, number: int) -> int:
    """Another positive number, most often by one."""
    others = (number + 1, number - 1, number + 1, number - 1, number * 2, number // 2)
    return choices.pick([other for other in others if other > 0 and other != number] or [1])
