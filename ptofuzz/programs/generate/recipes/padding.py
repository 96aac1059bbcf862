"""Recipes for the ops that pad a tile."""

import math
from dataclasses import replace

from ptofuzz.programs.generate import operands, tiles
from ptofuzz.programs.generate.builder import Builder, Live, whole
from ptofuzz.programs.generate.estimates import Estimate, whole_range
from ptofuzz.programs.tile_types import granules
from ptoir.types import PADS


def _padded(tile: Live, pad: str) -> Estimate:
    limits = whole_range(tile.element)
    number = {"zero": 0, "max": limits.high, "min": limits.low}[pad]
    return tile.estimate.join(Estimate(number, number, is_integral=math.isfinite(number)))


def tfillpad(b: Builder, name: str = "pto.tfillpad") -> None:
    tile, pad = operands.source(b), b.choices.pick(PADS[1:])
    src = tiles.read(b, tile)
    rows, cols = (
        size + (unit * b.choices.below(3) if name == "pto.tfillpad_expand" else 0)
        for size, unit in zip(src.tile.shape, granules(src.tile), strict=True)
    )
    dst = tiles.allocate(b, replace(src.tile, shape=(rows, cols), valid=(rows, cols), pad=pad))
    b.emit(name, src=src, dst=tiles.write(b, dst, _padded(tile, pad)))


def expand(b: Builder) -> None:
    tfillpad(b, "pto.tfillpad_expand")


def in_place(b: Builder) -> None:
    """Pad a tile in place, and then grow its valid region over the padding so that a store shows it."""
    valid, pad = operands.pick_valid(b), b.choices.pick(PADS[1:])
    like = tiles.vec_type(b, operands.pick_element(b), valid)
    tile = operands.fill(b, tiles.allocate(b, replace(like, valid=(None, None), pad=pad), valid))
    dst = tiles.write(b, tile, _padded(tile, pad))
    b.emit("pto.tfillpad_inplace", src=dst, dst=dst)
    tiles.set_valid(b, tile, whole(like.shape))
