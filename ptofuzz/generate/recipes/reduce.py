"""Recipes for the row reductions."""

from ptofuzz.generate import operands, tiles
from ptofuzz.generate.builder import ONE, Builder
from ptofuzz.generate.estimates import ANYTHING, summed
from ptofuzz.generate.recipes.elementwise import elements_of

_LONGEST_ROW = 128


def row_reduce(b: Builder) -> None:
    name = b.pick_op(("pto.trowsum", "pto.trowmax"))
    elements = elements_of(b, name)
    if name == "pto.trowsum":
        tile = operands.source(b, elements, lambda its, of: summed(its, _LONGEST_ROW, of).fits(of))
        result = summed(tile.estimate, tile.valid[1].high, tile.element)
    else:
        tile = operands.source(b, elements, lambda its, _: its != ANYTHING)
        result = tile.estimate
    src, valid = tiles.read(b, tile), (tile.valid[0], ONE)
    tmp = tiles.scratch(b, src.tile) if b.syntax == "april" or b.choices.chance(60) else None
    layout = b.choices.pick(tiles.UNBOXED[::-1])
    dst = operands.destination(b, tile.element, valid, result, apart=(tile,), layout=layout)
    b.emit(name, src=src, tmp=tmp, dst=tiles.write(b, dst, result))


RECIPES = {"row-reduce": row_reduce}
