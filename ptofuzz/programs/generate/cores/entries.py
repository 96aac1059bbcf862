"""The matrices that cores hand each other, and each lane's share of one."""

from dataclasses import replace
from typing import NamedTuple

from ptofuzz.programs.generate import operands, sizes
from ptofuzz.programs.generate.builder import Size, Valid, whole
from ptofuzz.programs.generate.cores.builder import SpanBuilder
from ptofuzz.programs.generate.tiles import Shape
from ptofuzz.programs.generate.weights import cores as weights
from ptofuzz.programs.tile_types import along, fitted, side
from ptofuzz.programs.tile_types import whole as whole_tile
from ptoir.rings import Direction
from ptoir.types import BF16, F16, F32, I8, I32, Scalar, Tile
from reference.geometry.rings import ODD_SPLITS, split_axis
from reference.geometry.tiles import BLOCK, TileLayout


class Entry(NamedTuple):
    source: Scalar
    element: Scalar
    """As the consumer gets it. Only a fixpipe push makes it differ from the producer's `source`."""
    shape: Shape
    valid: Valid
    split: int
    share: Valid
    """What one lane has of it."""

    @property
    def axis(self) -> int:
        return split_axis(self.split)

    @property
    def share_shape(self) -> Shape:
        return along(self.shape, self.axis, self.shape[self.axis] // 2) if self.split else self.shape

    @property
    def byte_size(self) -> int:
        return self.shape[0] * self.shape[1] * self.element.size


def pick_element(b: SpanBuilder, direction: Direction) -> Scalar:
    return operands.pick_element(b, (F32, I32) if direction == "c2v" else (F16, BF16, F32, I8))


def plan(
    b: SpanBuilder,
    direction: Direction,
    elements: tuple[Scalar, Scalar],
    split: int,
    like: Entry | None,
    *,
    is_whole: bool,
    layout: TileLayout = "ND",
) -> Entry:
    """Pick an entry's sizes. They are mostly those of an earlier one, so that what comes can be sent on."""
    is_alike = like is not None and b.chance("like-the-last-entry")
    wished = like.shape if like and is_alike else [16 * b.choices.pick(weights.ENTRY_BOXES) for _ in range(2)]
    rows, cols = map(sizes.round_up, wished, _units(b, direction, *elements, split))
    rows = sizes.round_up(rows, BLOCK // elements[1].size if layout == "DN" else 1)
    valid = whole((rows, cols))
    if split in ODD_SPLITS or not (is_whole or is_alike):
        valid = _ragged(b, direction, elements[1], (rows, cols), split)
    return Entry(*elements, (rows, cols), valid, split, _share(b, valid, split))


def _units(b: SpanBuilder, direction: Direction, source: Scalar, element: Scalar, split: int) -> Shape:
    """Return what the rows and the columns must be multiples of."""
    by_columns = split and split_axis(split) == 1
    if direction == "c2v":
        # Integers are products of i8, and a5 splits whole groups of 32 columns.
        return 16, 32 if not source.is_float or element.size == 1 or (by_columns and b.arch == "a5") else 16
    # Each lane has whole blocks, and on a5 whole boxes.
    rows = 16 if b.arch == "a3" else 32 if split and not by_columns else side(element)
    return rows, max(side(element), 2 * BLOCK // element.size if by_columns else 0)


def _ragged(b: SpanBuilder, direction: Direction, element: Scalar, shape: Shape, split: int) -> Valid:
    """Return a valid shape that ends in the last box, and that the split divides as it must."""
    found = []
    for axis, size in enumerate(shape):
        is_split = bool(split) and axis == split_axis(split)
        box = min(16, BLOCK // element.size) if (direction, axis) == ("v2c", 1) else 16
        # On a5 the lanes write whole boxes, and on no arch may two of them share a block.
        is_fixed = (b.arch == "a5" and direction == "v2c") or (
            is_split and axis == 1 and (b.arch == "a5" or direction == "v2c")
        )
        high = size if is_fixed or not b.uses("tails", "extent") else size - box + sizes.edge(b, box)
        if is_split:
            found.append(Size.of(max(high - 1 | 1, 3) if split in ODD_SPLITS else sizes.round_up(high, 2)))
        else:
            found.append(Size.of(high) if is_fixed else sizes.up_to(b, high, "valid", least=size - box + 1))
    return found[0], found[1]


def _share(b: SpanBuilder, valid: Valid, split: int) -> Valid:
    if not split:
        return valid
    axis = split_axis(split)
    half = valid[axis].high // 2
    if split not in ODD_SPLITS:
        return along(valid, axis, Size.of(half))
    return along(valid, axis, Size(half, half + 1, b.arith("subi", b.constant(half + 1), b.lane, "share")))


def popped_type(b: SpanBuilder, entry: Entry, direction: Direction, layout: TileLayout = "ND") -> Tile:
    """Return the type that a pop gives. It states both valid sizes or neither."""
    if direction == "c2v":
        tile, valid = fitted(whole_tile("vec", entry.element, entry.share_shape, layout)), entry.share
    else:
        tile, valid = whole_tile("mat", entry.element, entry.shape, "NZ"), entry.valid
    shown = valid[0].static, valid[1].static
    return replace(tile, valid=(None, None) if None in shown or b.uses("hidden-valid") else shown)
