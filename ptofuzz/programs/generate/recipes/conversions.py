"""Recipes for `tcvt`: as a link in a chain, and on data aimed at ties and overflow."""

import math
from dataclasses import replace

from ptofuzz.programs.generate import operands, scratch, tiles, transfers, weights
from ptofuzz.programs.generate.builder import Builder, Live
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.estimates import Estimate, rounded, whole_range
from ptoir.types import E4M3, E5M2, HIF8, SCALARS, Scalar
from reference.geometry.tiles import is_aligned
from reference.inputs import Edges
from reference.numerics import TCVT_PAIRS, roundings, signless
from reference.numerics.tcvt import Pair

_F8 = (E4M3, E5M2, HIF8)


def _pairs(b: Builder) -> list[Pair]:
    """Return the conversions to try. No tile holds 4-bit elements, and not every build has 8-bit floats."""
    return [
        pair
        for pair in TCVT_PAIRS[b.arch]
        if all(side.bits > 4 and (side not in _F8 or b.syntax.has("narrow-types")) for side in pair)
    ]


def _converted(estimate: Estimate, source: Scalar, target: Scalar) -> Estimate | None:
    if not estimate.magnitude < math.inf:
        return None
    if target.is_float and target != source:
        result = rounded(estimate, target)
    elif estimate.error:
        return None
    else:
        result = Estimate(math.floor(estimate.low), math.ceil(estimate.high), is_integral=True)
    return result if result.fits(target) else None


def chained(b: Builder) -> None:
    pairs = _pairs(b)
    options = {
        tile: targets
        for tile in b.tiles
        if tiles.is_plain(tile)
        if (targets := [to for of, to in pairs if of == signless(tile.element) and _can_become(tile, to)])
    }
    if not options:
        aimed(b)
        return
    tile = b.pick_tile(list(options))
    target = operands.pick_element(b, options[tile])
    result = _converted(tile.estimate, tile.element, target)
    assert result is not None
    _convert(b, tile, target, result, _saturation(b))


def _can_become(tile: Live, target: Scalar) -> bool:
    fits = is_aligned(replace(tile.value.tile, element=target))
    return fits and _converted(tile.estimate, tile.element, target) is not None


def aimed(b: Builder) -> None:
    source, target = (_respelled(b, side) for side in b.choices.pick(_pairs(b)))
    saturation, valid = _saturation(b), operands.pick_valid(b)
    # Where saturation is left to the library, or a3's ignores it, little is known of overflow.
    is_tame = saturation is None or (
        saturation == "OFF" and b.arch == "a3" and b.chance("tame-unsaturated-data")
    )
    narrower = tiles.vec_type(b, min(source, target, key=lambda side: side.size), valid)
    tile = tiles.allocate(b, replace(narrower, element=source), valid)
    edges = Data(whole_range(source), Edges(target, is_tame))
    _convert(b, transfers.load(b, tile, edges), target, whole_range(target), saturation)


def _respelled(b: Builder, element: Scalar) -> Scalar:
    return SCALARS[f"s{element.name}"] if element.kind == "signless" and b.uses("signed", "tcvt") else element


def _has_settings(b: Builder) -> bool:
    """Whether to give a `tcvt` a tmp and a `sat_mode`. Builds without `optional-tmp` get neither."""
    return b.syntax.has("sat-mode") and b.syntax.has("optional-tmp")


def _saturation(b: Builder) -> str | None:
    return b.choices.pick(weights.SAT_MODES) if _has_settings(b) else None


def _convert(b: Builder, tile: Live, target: Scalar, result: Estimate, saturation: str | None) -> None:
    modes: list[str | None] = [*roundings(tile.element, target)] * weights.STATED_ROUNDING
    if "RINT" in modes:
        # The sources disagree on what NONE does from float to integer.
        modes += [None, "CAST_RINT", *["NONE"] * (target.is_float and target != tile.element)]
    settings = {"rmode": b.choices.pick(modes), "sat_mode": saturation}
    src = tiles.read(b, tile)
    dst = tiles.allocate(b, replace(src.tile, element=target), tile.valid)
    tmp = scratch.needed(b, "pto.tcvt", tile) if _has_settings(b) and b.uses("optional-tmp") else None
    attrs = {key: word for key, word in settings.items() if word}
    b.emit("pto.tcvt", (), attrs, src=src, tmp=tmp, dst=tiles.write(b, dst, result))
