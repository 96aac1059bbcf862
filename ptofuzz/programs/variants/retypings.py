"""Changes to the type of a tile. Each keeps the type legal in itself, so that only its op can object."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Site
from ptofuzz.programs.tile_types import along, extents, fitted, granules
from ptoir.types import (
    E2M1X2,
    E4M3,
    E5M2,
    E8M0,
    F32,
    HIF8,
    I32,
    LOCS,
    PADS,
    SI8,
    SI32,
    UI64,
    Tile,
)
from reference.geometry.tiles import LAYOUTS

ELEMENTS = (*tile_types.ELEMENTS, F32, I32, UI64, SI8, SI32, E4M3, E5M2, HIF8, E8M0, E2M1X2)

Retyping = Callable[[Tile], Tile]
"""A change whose choices are made, so that several tiles can take it alike."""


def to_element(site: Site, like: Tile) -> Retyping:
    return partial(tile_types.with_element, element=site.other_than(like.element, ELEMENTS))


def _to_space(site: Site, like: Tile) -> Retyping:
    return partial(tile_types.with_loc, loc=site.other_than(like.loc, (*LOCS, "vec", "mat")))


def _to_layout(site: Site, like: Tile) -> Retyping:
    blayout, slayout = site.other_than((like.blayout, like.slayout), [*LAYOUTS.values(), LAYOUTS["DN"]])
    return lambda tile: fitted(replace(tile, blayout=blayout, slayout=slayout))


def _to_valid_size(site: Site, like: Tile) -> Retyping:
    axis = site.pick((0, 1))
    size = site.pick((*[site.nearby(extents(like)[axis])] * 3, 1, 0))
    return lambda tile: tile_types.with_valid(tile, axis, size)


def _to_least(site: Site, like: Tile) -> Retyping:
    """Make it one block or box, or else empty."""
    if site.choices.chance(25):
        return lambda tile: replace(tile, valid=(0, 0))
    return lambda tile: replace(tile, shape=granules(tile), valid=granules(tile))


def _to_run_time_size(site: Site, like: Tile) -> Retyping:
    axis = site.pick((0, 1))
    return lambda tile: replace(tile, valid=along(tile.valid, axis, None))


def _to_shape(site: Site, like: Tile) -> Retyping:
    """Make an axis a step longer, as short as it can be, or longer than an instruction counts."""
    axis = site.pick((0, 1))
    step = granules(like)[axis]
    size = site.pick((like.shape[axis] + step, like.shape[axis] + step, step, step, 4096 + step))

    def resized(tile: Tile) -> Tile:
        valid = tile.valid[axis]
        valid = size if valid == tile.shape[axis] and size != like.shape[axis] + step else valid
        valid = valid and min(valid, size)
        return fitted(
            replace(tile, shape=along(tile.shape, axis, size), valid=along(tile.valid, axis, valid))
        )

    return resized


def to_setting(site: Site, like: Tile) -> Retyping:
    key, options = site.pick((("fractal", (512, 1024, 32)), ("pad", PADS), ("compact", (0, 1, 2))))
    setting = {key: site.other_than(getattr(like, key), options)}
    return lambda tile: fitted(replace(tile, **setting))


RETYPINGS = (to_element, _to_valid_size, _to_layout, _to_space, _to_least, _to_shape, _to_run_time_size)
