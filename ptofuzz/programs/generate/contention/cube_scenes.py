"""Scenes on the cube core."""

from dataclasses import replace

from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.contention.cube import BIAS, SCALING, SIDE, CubeWalk
from ptofuzz.programs.generate.contention.turnover import Turnover
from ptofuzz.programs.generate.weights import contention as weights
from ptofuzz.programs.tile_types import product_tiles, whole
from ptoir.types import F16, Arch, Tile
from reference.geometry.tiles import USABLE

_LONGEST_TURNOVER = 6


def _types(arch: Arch) -> list[Tile]:
    return [whole("mat", F16, (SIDE, SIDE), "NZ"), *product_tiles(F16, SIDE, arch).values()]


def traffic(b: Builder) -> None:
    """One or two tiles in each of the cube's spaces, at times with tables, slots or tiles handed on."""
    walk = CubeWalk(b, b.choices.pick(weights.CUBE_STEPS), b.choices.pick(weights.DEEP))
    types = _types(b.arch)
    for tile in types:
        for _ in range(b.choices.pick(weights.UNIT_COUNTS)):
            walk.pool.allocate(tile)
    if b.chance("tables-too"):
        walk.pool.allocate(b.choices.pick((BIAS, SCALING)))
        walk.steps |= weights.TABLE_STEPS
        walk.fill_table()
    if b.syntax.has("multi-tiles") and b.chance("slots-too"):
        walk.add_slots(b.choices.pick(types[:-1]), 2)
    elif b.chance("handed-on-cube"):
        walk.steps |= weights.HANDING_STEPS
    if b.chance("filled-first"):
        walk.multiply()
    walk.play(b.choices.pick(weights.WALK_LENGTHS))
    if not walk.pool.readable(types[-1].__eq__):
        walk.multiply()
    walk.finish()


def _stretched(arch: Arch, loc: str) -> list[Tile]:
    """Return the types with so many more boxes along M or N that a tile takes 3/8 of that space."""
    mat, left, right, acc = _types(arch)
    length = USABLE[arch][loc] * 3 // 8 // SIDE // (acc if loc == "acc" else mat).element.size
    shape = (length, SIDE) if loc == "left" else (SIDE, length)
    grown = [mat] if loc == "mat" else [mat, left if loc == "left" else right, acc]
    return [replace(tile, shape=shape) if tile in grown else tile for tile in (mat, left, right, acc)]


def turnover(b: Builder) -> None:
    """Tiles come and go until one of the cube's spaces has overflowed."""
    b.toggles -= {"addresses"}
    walk = CubeWalk(b, weights.CUBE_TURNOVER_STEPS, b.choices.pick(weights.SHALLOW))
    loc = b.choices.pick(("left", "right", "mat", "acc"))
    walk.pool = pool = Turnover(b, walk.drain, _stretched(b.arch, loc), 3 / 4)
    walk.multiply()
    for _ in range(_LONGEST_TURNOVER):
        if not pool.has_overflowed({loc: min(weights.OVERFLOWS)}):
            walk.play(b.choices.between(1, 3))
    walk.finish()
