"""Recipes for the two further ways in which ptoas 0.27 pads a tile."""

from dataclasses import replace

from ptofuzz.programs.generate import operands, tiles
from ptofuzz.programs.generate.builder import Builder, Size
from ptofuzz.programs.generate.recipes.memory import padding
from ptoir.types import PADS


def expand(b: Builder) -> None:
    tile, pad = operands.source(b), b.choices.pick(PADS[1:])
    src = tiles.read(b, tile)
    rows, cols = (
        size + unit * b.choices.below(3)
        for size, unit in zip(src.tile.shape, tiles.units(src.tile), strict=True)
    )
    larger = replace(src.tile, shape=(rows, cols), valid=(rows, cols), pad=pad)
    dst = tiles.allocate(b, larger, (Size.of(rows), Size.of(cols)))
    result = tile.estimate.join(padding(pad, tile.element))
    b.emit("pto.tfillpad_expand", src=src, dst=tiles.write(b, dst, result))


def in_place(b: Builder) -> None:
    """The valid region then grows over the padding, so that a store shows it."""
    valid, pad = operands.pick_valid(b), b.choices.pick(PADS[1:])
    like = tiles.vec_type(b, operands.pick_element(b, operands.ELEMENTS), valid)
    tile = operands.fill(b, tiles.allocate(b, replace(like, valid=(None, None), pad=pad), valid))
    dst = tiles.write(b, tile, tile.estimate.join(padding(pad, tile.element)))
    b.emit("pto.tfillpad_inplace", src=dst, dst=dst)
    rows, cols = tile.valid = Size.of(like.shape[0]), Size.of(like.shape[1])
    b.emit("pto.set_validshape", src=dst, valid_row=b.index(rows), valid_col=b.index(cols))


RECIPES = {"pto.tfillpad_expand": expand, "pto.tfillpad_inplace": in_place}
