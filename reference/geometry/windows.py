"""How a window of global memory lines up with a tile (rulings 1, 6 and 12)."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ptoir.types import Arch, Extent, Scalar, Tile
from reference.geometry.tiles import BLOCK, TileLayout, is_boxed, is_scale_row, is_scale_tile, layout

GmLayout = Literal["ND", "DN", "NZ", "ZZ", "NN"]
SCALE_LAYOUTS: tuple[GmLayout, ...] = ("ZZ", "NN")
"""The scales of a left and of a right factor, which lie in gm in boxes of 16 lines by 2 groups."""
RANK = 5

FOLDS: dict[GmLayout, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "ND": ((0, 1, 2, 3), (4,)),
    "DN": ((3,), (0, 1, 2, 4)),
    "NZ": ((2, 3), (0, 1, 4)),
    "ZZ": ((0, 1, 3), (2, 4)),
    "NN": ((2, 4), (0, 1, 3)),
}
"""The axes over which a tile's rows run, then its columns, outermost first."""

EXPLICIT: dict[str, GmLayout] = {"nd": "ND", "dn": "DN", "nz": "NZ", "mx_a_zz": "ZZ", "mx_b_nn": "NN"}
"""By the word in a `layout` attribute."""
LAYOUT_WORDS = {gm: word for word, gm in EXPLICIT.items()}

REBOXING_LOADS: dict[Arch, frozenset[tuple[GmLayout, TileLayout]]] = {
    "a3": frozenset({("ND", "NZ"), ("DN", "ZN")}),
    "a5": frozenset({("ND", "NZ"), ("DN", "ZN"), ("DN", "NZ")}),
}
"""The loads that cut a plain matrix into boxes, and so need a window of two axes."""


class Axes(NamedTuple):
    """The extents and strides, in elements, of a view or a window."""

    shape: tuple[Extent, ...]
    strides: tuple[Extent, ...]


def product(factors: Sequence[Extent]) -> Extent:
    total = 1
    for factor in factors:
        if factor is None:
            return None
        total *= factor
    return total


def right_aligned(shape: Sequence[Extent], strides: Sequence[Extent]) -> Axes:
    """Five axes from one to five, with unit axes added in front."""
    added = RANK - len(shape)
    extent, stride = shape[0], strides[0]
    outer = None if extent is None or stride is None else extent * stride
    return Axes((1,) * added + tuple(shape), (outer,) * added + tuple(strides))


def preferred_layout(tile: Tile) -> GmLayout:
    return "DN" if layout(tile) in ("DN", "ZN") else "ND"


def fitting_layouts(view: Axes) -> tuple[GmLayout, ...]:
    """Which of ND and DN describe a view of five axes; the stride of a single column is immaterial."""
    (*_, d3, d4), (*_, s3, s4) = view
    columns_apart = s4 != 1 if s4 is None or d3 is None else s4 >= d3
    if s3 != 1 or not (d4 == 1 or columns_apart):
        return ("ND",)
    return ("ND", "DN") if 1 in (s4, d4) else ("DN",)


def is_fractal(view: Axes, element: Scalar) -> bool:
    """Whether the last two of five axes are a dense box of 16 rows."""
    width = BLOCK // element.size
    return view.shape[3:] == (16, width) and view.strides[3:] == (width, 1)


def gm_layout(view: Axes, element: Scalar, explicit: str | None, tile: Tile) -> GmLayout:
    """The layout of a view, given at its own rank, in a transfer with `tile` (ruling 12)."""
    if explicit is not None:
        return EXPLICIT[explicit]
    if is_scale_tile(tile) and not is_scale_row(tile):
        return "ZZ" if layout(tile) == "ZZ" else "NN"
    if len(view.shape) == RANK and layout(tile) == "NZ" and is_fractal(view, element):
        return "NZ"
    fitting = fitting_layouts(right_aligned(*view))
    return fitting[0] if len(fitting) == 1 else preferred_layout(tile)


def as_scale_boxes(rows: Extent, cols: Extent, gm: GmLayout) -> Axes:
    """Return the five axes that a dense matrix of scales stands for, whose bytes already lie in boxes."""
    lines, groups = (rows, cols) if gm == "ZZ" else (cols, rows)
    shape = (1, lines and lines // 16, groups and groups // 2, 16, 2)
    return Axes(shape, tuple(product(shape[axis + 1 :]) for axis in range(RANK)))


def is_line(tile: Tile) -> bool:
    """Whether it is a vec or mat tile of one row or one column, which may be stored to any layout."""
    return tile.loc in ("vec", "mat") and 1 in tile.shape


def store_layout(view_layout: GmLayout, tile: Tile) -> GmLayout:
    """The layout that a store follows: pto-isa walks a line by the tile's, whatever the view's."""
    if is_line(tile) and not is_boxed(tile) and view_layout in ("ND", "DN"):
        return preferred_layout(tile)
    return view_layout


def singleton_order(shape: Sequence[Extent]) -> tuple[int, ...] | None:
    """The order of five axes after ruling 6 moves the unit ones first; None if they are to stay.

    `shape` is what is known statically, also in a run.
    """
    real = tuple(axis for axis in range(RANK) if shape[axis] != 1)
    if not 1 <= len(real) <= 2 or real[0] > 2:
        return None
    return tuple(axis for axis in range(RANK) if axis not in real) + real


def reordered(window: Axes, order: Sequence[int]) -> Axes:
    return Axes(tuple(window.shape[axis] for axis in order), tuple(window.strides[axis] for axis in order))


def fold(shape: Sequence[Extent], gm: GmLayout) -> tuple[Extent, Extent]:
    """The rows and columns that five axes amount to."""
    row_axes, col_axes = FOLDS[gm]
    return product([shape[axis] for axis in row_axes]), product([shape[axis] for axis in col_axes])
