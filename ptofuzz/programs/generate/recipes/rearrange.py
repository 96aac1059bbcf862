"""Recipes that transpose, join, gather and scatter."""

from ptofuzz.programs.generate import operands, scratch, sizes, tiles, transfers, windows
from ptofuzz.programs.generate.builder import Builder, Live, Size
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.estimates import Estimate
from ptofuzz.programs.generate.recipes.elementwise import elements_of
from ptoir.dialect import MASK_PATTERNS
from ptoir.types import I16, I32, UI32, Scalar
from reference.geometry.tiles import BLOCK, REPEAT
from reference.inputs import OneOf
from reference.numerics import dtype_of

_ZERO = Estimate(0, 0, is_integral=True)
_WIDEST_PART = 64


def ttrans(b: Builder) -> None:
    tile = operands.source(b, elements_of(b, "pto.ttrans"))
    src, tmp = tiles.read(b, tile), scratch.optional(b, "pto.ttrans", tile)
    dst = operands.destination(b, tile.element, tile.valid[::-1], tile.estimate, apart=(tile,))
    b.emit("pto.ttrans", src=src, tmp=tmp, dst=tiles.write(b, dst, tile.estimate))


def tconcat(b: Builder) -> None:
    first = operands.source(b, elements_of(b, "pto.tconcat"))
    rows, cols = first.valid
    more = (
        cols if b.chance("equal-concat-widths") and cols.high <= _WIDEST_PART else Size.of(sizes.edge(b, 33))
    )
    second = operands.partner(b, first, (rows, more))
    total = b.arith("addi", b.index(cols), b.index(more), "cols") if cols.value else None
    dst = tiles.new_vec(b, first.element, (rows, Size(cols.low + more.low, cols.high + more.high, total)))
    src0, src1 = b.choices.shuffled([tiles.read(b, first), tiles.read(b, second)])
    b.emit("pto.tconcat", src0=src0, src1=src1, dst=tiles.write(b, dst, first.estimate.join(second.estimate)))


def valid_places(tile: Live) -> list[int]:
    """Where in its storage a tile has an element that is valid in every run."""
    (rows, cols), pitch = tile.valid, tile.value.tile.shape[1]
    return [row * pitch + col for row in range(rows.low) for col in range(cols.low)]


def _among(places: list[int]) -> Data:
    return Data(Estimate(0, places[-1], is_integral=True), OneOf(tuple(places)))


def _index_type(element: Scalar) -> Scalar:
    return I32 if element.size == 4 else I16


def tgather(b: Builder) -> None:
    tile = operands.owner(b, elements_of(b, "pto.tgather"))
    element = tile.element
    is_long = b.arch == "a3" or (element.size == 2 and b.chance("long-gather-indices"))
    shape = sizes.edge(b, 5), BLOCK // element.size * b.choices.between(1, 3)
    valid = sizes.up_to(b, shape[0], "rows"), Size.of(shape[1])
    indices = tiles.new_exact(b, I32 if is_long else _index_type(element), shape, valid)
    transfers.load(b, indices, _among(valid_places(tile)))
    src, tmp = tiles.read(b, tile), scratch.needed(b, "pto.tgather", indices)
    dst = tiles.write(b, tiles.new_exact(b, element, shape, valid), tile.estimate)
    b.emit("pto.tgather", src=src, indices=tiles.read(b, indices), tmp=tmp, dst=dst)


def tscatter(b: Builder) -> None:
    """Scatter each element to a place of its own, since of several at one place any may stay."""
    element = operands.pick_element(b, elements_of(b, "pto.tscatter"))
    rows, cols, index = sizes.edge(b, 8), sizes.edge(b, 33), _index_type(element)
    valid = Size.of(rows), Size.of(cols)
    tile = operands.fill(b, tiles.new_vec(b, element, valid))
    dst = tiles.new_vec(b, element, (Size.of(rows + b.choices.below(2)), Size.of(cols + b.choices.below(9))))
    places = b.rng.permutation(valid_places(dst))[: rows * cols].astype(dtype_of(index))
    numbers = Data(Estimate(0, int(places.max()), is_integral=True), places)
    indices = transfers.load(b, tiles.new_vec(b, index, valid), numbers, windows.dense(rows, cols))
    src, result = tiles.read(b, tile), tile.estimate.join(_ZERO)
    b.emit("pto.tscatter", src=src, indices=tiles.read(b, indices), dst=tiles.write(b, dst, result))


def by_pattern(b: Builder) -> None:
    """A dense tile is every second or fourth element of a sparse one."""
    name = b.pick_op(("pto.tgather", "pto.tscatter")[: 2 if b.syntax.has("mask-scatter") else 1])
    element = operands.pick_element(b, elements_of(b, name))
    attrs = {"maskPattern": b.choices.pick(MASK_PATTERNS)}
    step = 4 // attrs["maskPattern"].count("1")
    rows, cols = sizes.edge(b, 5), BLOCK // element.size * b.choices.between(1, 3)
    if b.syntax.has("mask-axis") and b.chance("pattern-by-column"):
        attrs["axis"] = "col"
    spread = (rows * step, cols) if "axis" in attrs else (rows, cols * step)
    with transfers.episode(b):
        sparse = tiles.new_exact(b, element, spread)
        dense = tiles.new_exact(b, element, (spread[0], cols), (Size.of(rows), Size.of(cols)))
        src, dst = (sparse, dense) if name == "pto.tgather" else (dense, sparse)
        result = operands.fill(b, src).estimate.join(_ZERO)
        b.emit(name, (), attrs, src=tiles.read(b, src), dst=tiles.write(b, dst, result))


def tgatherb(b: Builder) -> None:
    element = operands.pick_element(b, elements_of(b, "pto.tgatherb"))
    line, rows, lines = BLOCK // element.size, sizes.edge(b, 4), sizes.edge(b, 9)
    blocks = REPEAT // BLOCK if b.arch == "a3" else sizes.edge(b, 9)
    with transfers.episode(b):
        tile = operands.fill(b, tiles.new_exact(b, element, (lines, 2 * line)))
        offsets = tiles.new_vec(b, UI32, (Size.of(rows), Size.of(blocks)))
        transfers.load(b, offsets, _among(list(range(0, 2 * lines * BLOCK, BLOCK))))
        dst = tiles.write(b, tiles.new_exact(b, element, (rows, blocks * line)), tile.estimate)
        b.emit("pto.tgatherb", src=tiles.read(b, tile), offsets=tiles.read(b, offsets), dst=dst)
