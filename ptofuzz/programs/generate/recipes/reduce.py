"""Recipes for the reductions of rows and columns."""

from functools import partial

from ptofuzz.programs.generate import operands, scratch, tiles, transfers
from ptofuzz.programs.generate.builder import ONE, Builder, Live
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.estimates import ANYTHING, Estimate, roundoff, summed
from ptofuzz.programs.generate.recipes.elementwise import elements_of
from ptoir.op_table import RECIPE_OPS, USAGE
from ptoir.types import I32, UI32, Scalar
from reference import numerics
from reference.inputs import OneOf

_LONGEST_ROW = 128


def _seldom_ties(estimate: Estimate, _element: Scalar) -> bool:
    """Whether equal elements are rare. Of those any may be named, and the position is then not compared."""
    is_varied = not estimate.is_integral or estimate.high - estimate.low >= 1000
    return is_varied and not estimate.error and estimate != ANYTHING


def _factors(b: Builder, name: str, axis: int) -> tuple[Live, Estimate]:
    """Whole numbers so small that their product is exact, and that product."""
    tile = operands.fresh(b, elements_of(b, name))
    element, count = tile.element, tile.valid[axis].high
    limit = 1 / roundoff(element) if element.is_float else numerics.largest(element)
    most = min(7, int(limit ** (1 / count)))
    numbers = tuple(each for each in range(1 if element.is_unsigned else -most, most + 1) if each)
    transfers.load(b, tile, Data(Estimate(numbers[0], most, is_integral=True), OneOf(numbers)))
    return tile, Estimate(0 if element.is_unsigned else -(most**count), most**count, is_integral=True)


def _folded(b: Builder, name: str, axis: int) -> tuple[Live, Scalar, Estimate]:
    """A source, and the element type and the numbers that it gives."""
    elements = elements_of(b, name)
    if "arg" in name:
        tile = operands.source(b, elements, _seldom_ties)
        return tile, b.choices.pick((UI32, I32)), Estimate(0, tile.valid[axis].high, is_integral=True)
    if name.endswith("prod"):
        tile, result = _factors(b, name, axis)
    elif name.endswith("sum"):
        tile = operands.source(b, elements, lambda its, of: summed(its, _LONGEST_ROW, of).fits(of))
        result = summed(tile.estimate, tile.valid[axis].high, tile.element)
    else:
        tile = operands.source(b, elements, lambda its, _: its != ANYTHING)
        result = tile.estimate
    return tile, tile.element, result


def row_reduce(b: Builder, recipe: str = "row-reduce") -> None:
    name = b.pick_op(RECIPE_OPS[recipe])
    tile, element, result = _folded(b, name, axis=1)
    src, tmp = tiles.read(b, tile), scratch.optional(b, name, tile)
    layout = b.choices.pick(tiles.UNBOXED[::-1])
    dst = operands.destination(b, element, (tile.valid[0], ONE), result, apart=(tile,), layout=layout)
    b.emit(name, src=src, tmp=tmp, dst=tiles.write(b, dst, result))


other_row_reduce = partial(row_reduce, recipe="other-row-reduce")


def column_reduce(b: Builder) -> None:
    name = b.pick_op(RECIPE_OPS["column-reduce"])
    tile, element, result = _folded(b, name, axis=0)
    tmp = scratch.optional(b, name, tile) if USAGE[name].tmp != "none" else None
    attrs = {"isBinary": b.chance("pairwise-column-sum")} if tmp and name == "pto.tcolsum" else {}
    src = tiles.read(b, tile)
    dst = operands.destination(b, element, (ONE, tile.valid[1]), result, apart=(tile,))
    b.emit(name, (), attrs, src=src, tmp=tmp, dst=tiles.write(b, dst, result))
