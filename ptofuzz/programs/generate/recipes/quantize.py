"""Recipes that quantize tiles by row or by group, convert fp4 pairs, and lay MX exponents out in boxes."""

import math
import operator
from dataclasses import replace

from ptofuzz.programs.generate import data, operands, sizes, tiles, transfers, weights
from ptofuzz.programs.generate.builder import ONE, Builder, Live, Size, whole
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.estimates import ANYTHING, Estimate, propagate, whole_range
from ptoir.dialect import BOX_EXPONENTS
from ptoir.types import BF16, E2M1X2, E8M0, F16, F32, FP4_PAIRS, HIF8, I8, I16, UI8, Scalar, Tile
from reference.geometry.tiles import BLOCK, LAYOUTS, REPEAT, TileLayout
from reference.inputs import Edges, OneOf
from reference.numerics.mx import GROUP

_TYING_SCALES = Data(Estimate(-1.5, 37.5), OneOf((0.5, 1.5, -0.5, 2.5, -1.5, 12.5, 37.5)))
"""Times a whole number, half of their products are ties."""
_SCALES = data.uniform(Estimate(0.1, 40))
_ZERO_POINTS = data.uniform(Estimate(0, 255, is_integral=True))
_BYTES = data.uniform(whole_range(UI8))
_FRACTAL = 512


def _is_exact(estimate: Estimate, _element: Scalar) -> bool:
    return not estimate.error and estimate.magnitude < 1e6


def _parameters(b: Builder, rows: Size, layout: TileLayout, *numbers: Data) -> list[Live]:
    """Load columns that share one type, as pto-isa wants."""
    tile = tiles.vec_type(b, F32, (rows, ONE), layout)
    if layout == "DN":
        tile = replace(tile, shape=(tile.shape[0], 1))
    return [transfers.load(b, tiles.allocate(b, tile, (rows, ONE)), each) for each in numbers]


def _spent_source(b: Builder) -> Live:
    """Return a source that no later op reads, since a3 works in its bytes. An earlier store still may."""
    valid = operands.pick_valid(b, F32)
    tile = tiles.vec_type(b, F32, valid)
    # Its tmp has its type, and must hold a block for each row in whole repeats.
    tile = replace(tile, shape=(sizes.round_up(tile.shape[0], REPEAT // BLOCK), tile.shape[1]))
    source = operands.fill(b, tiles.allocate(b, tile, valid), _is_exact)
    if b.chance("stored-before-tquant"):
        transfers.store(b, source)
    b.scope.tiles.remove(source)
    return source


def tquant(b: Builder) -> None:
    source = _spent_source(b) if b.arch == "a3" else operands.source(b, (F32,), _is_exact)
    src, is_asymmetric = tiles.read(b, source), b.chance("asymmetric-tquant")
    numbers = b.choices.pick((_TYING_SCALES, _SCALES)), *[_ZERO_POINTS] * is_asymmetric
    scale, *zero_point = (tiles.read(b, each) for each in _parameters(b, source.valid[0], "DN", *numbers))
    wants_tmp = b.chance("explicit-tmp") if b.arch == "a3" else b.uses("optional-tmp")
    tmp = tiles.new_like(b, source).value if wants_tmp else None
    element, kind = (UI8, "INT8_ASYM") if is_asymmetric else (I8, "INT8_SYM")
    dst = tiles.write(b, tiles.new_vec(b, element, source.valid), whole_range(element))
    b.emit(
        "pto.tquant", (), {"quant_type": kind}, src=src, scale=scale, zero_point=zero_point, tmp=tmp, dst=dst
    )


def tdequant(b: Builder) -> None:
    source = operands.source(b, (I8, I16), _is_exact)
    src, layout = tiles.read(b, source), b.choices.pick(tiles.UNBOXED)
    scale, zero_point = _parameters(b, source.valid[0], layout, _SCALES, _ZERO_POINTS)
    tile, lanes = tiles.vec_type(b, F32, source.valid), REPEAT // F32.size
    if b.arch == "a5" and source.valid[1].high > lanes:  # It then writes whole instructions.
        tile = replace(tile, shape=(tile.shape[0], sizes.round_up(tile.shape[1], lanes)))
    shifted = propagate(operator.sub, source.estimate, _ZERO_POINTS.estimate)
    dst = tiles.write(
        b, tiles.allocate(b, tile, source.valid), propagate(operator.mul, shifted, _SCALES.estimate)
    )
    b.emit("pto.tdequant", src=src, scale=tiles.read(b, scale), zero_point=tiles.read(b, zero_point), dst=dst)


def _static(b: Builder, element: Scalar, valid: tiles.Shape, shape: tiles.Shape | None = None) -> Live:
    """Allocate a vec tile whose type shows its valid shape, in the least whole blocks that hold `shape`."""
    rows, cols = shape or valid
    tile = Tile("vec", element, (rows, sizes.round_up(cols, BLOCK // element.size)), valid)
    return tiles.allocate(b, tile, whole(valid))


def _show_pairs(b: Builder, pairs: Live) -> None:
    """Let a tile of pairs reach an output. No other recipe may take it, since few ops can."""
    tile, (rows, cols) = pairs.value.tile, pairs.valid
    if b.uses("fp4-transfers"):
        transfers.store(b, pairs)
        return
    valid = rows.low, 2 * cols.low
    numbers = _static(b, BF16, valid, (tile.shape[0], 2 * tile.shape[1]))
    b.emit("pto.tcvt", src=pairs.value, dst=tiles.write(b, numbers, Estimate(-6, 6)))


def fp4_tcvt(b: Builder) -> None:
    rows, cols = sizes.edge(b, 9), sizes.edge(b, 65)
    pairs = _static(b, b.choices.pick(FP4_PAIRS), (rows, cols))
    if b.uses("fp4-transfers"):
        b.emit("pto.tload", src=transfers.window(b, pairs, pairs.element, _BYTES, "in"), dst=pairs.value)
    else:
        source = _static(b, BF16, (rows, 2 * cols), (rows, 2 * pairs.value.tile.shape[1]))
        eighths = OneOf([number / 8 for number in range(-56, 57)])
        transfers.load(b, source, Data(Estimate(-7, 7), eighths))
        attrs = {"rmode": b.choices.pick(("RINT", "ROUND", "FLOOR", "CEIL", "TRUNC"))}
        b.emit("pto.tcvt", (), attrs, src=tiles.read(b, source), dst=pairs.value)
    _show_pairs(b, pairs)


def _along_rows(b: Builder, element: Scalar, attrs: dict[str, str | bool]) -> tuple[Live, dict[str, Live]]:
    """Return the source and the tiles for its groups, whose exponents are one row or a row for each."""
    rows, cols = sizes.edge(b, 17), 2 * GROUP * b.choices.between(1, 2)
    is_flat = element != F32 or rows == 1 or not b.chance("rows-of-exponents")
    groups = rows * cols // GROUP
    if element != F32:
        attrs.pop("quantScaleAlg", None)
    source = _static(
        b, element, (rows, cols), (rows, cols + (0 if is_flat else 2 * GROUP * b.choices.below(2)))
    )
    return source, {
        "group_exp": _static(b, UI8, (1, groups) if is_flat else (rows, cols // GROUP)),
        "group_max": _static(b, element, (1, groups)),
        "group_scale": _static(b, element, (1, groups), (1, sizes.round_up(2 * groups, 128))),
    }


def _down_columns(b: Builder, element: Scalar, attrs: dict[str, str | bool]) -> tuple[Live, dict[str, Live]]:
    """Return the source and the tiles for its groups. A 16-bit source with padding is written too."""
    lines, width = b.choices.between(1, 2), 2 * GROUP
    cols = 2 * sizes.edge(b, GROUP) if b.uses("slack") else width
    attrs["grpAxis"] = "axis0"
    exponents = (lines, cols), (lines, width)
    if lines == 2 and element != F32 and b.chance("interleaved-exponents"):
        attrs["interleave"], exponents = True, ((1, 2 * cols), (1, 2 * width))
    scratch = {
        role: _static(b, element, (lines, cols), (lines, width)) for role in ("group_max", "group_scale")
    }
    source = _static(b, element, (lines * GROUP, cols), (lines * GROUP, width))
    return source, {"group_exp": _static(b, UI8, *exponents), **scratch}


def tquant_mx(b: Builder) -> None:
    is_fp4 = b.chance("mxfp4")
    element = b.choices.pick((BF16, F16) if is_fp4 else (F32, BF16, F16))
    attrs: dict[str, str | bool] = {"quant_type": "MXFP4_E2M1" if is_fp4 else "MXFP8"}
    if algorithm := b.choices.pick(weights.SCALE_ALGORITHMS):
        attrs["quantScaleAlg"] = algorithm
    source, groups = b.choices.pick((_along_rows, _down_columns))(b, element, attrs)
    if b.chance("mx-edge-values"):
        transfers.load(b, source, Data(ANYTHING, Edges(tame=True)))
    else:
        operands.fill(b, source)
    (rows, width), cols, packing = source.value.tile.shape, source.valid[1].low, 1 + is_fp4
    target = E2M1X2 if is_fp4 else b.choices.pick((UI8, I8))
    result = _static(b, target, (rows, cols // packing), (rows, width // packing))
    src, dst = tiles.read(b, source), result.value if is_fp4 else tiles.write(b, result, whole_range(target))
    tiles.write(b, groups["group_exp"], whole_range(UI8))
    b.emit(
        "pto.tquant.mx", (), attrs, src=src, dst=dst, **{role: each.value for role, each in groups.items()}
    )
    if is_fp4:
        _show_pairs(b, result)


def box_exponents(b: Builder) -> None:
    """No op stores a ZZ vec tile, so the boxes are seen by their address, or as the bytes of an NZ tile."""
    element = b.choices.pick((UI8, E8M0, HIF8)) if b.uses("addresses") else UI8
    lines = b.choices.pick((32, 64))
    shape = lines, _FRACTAL // lines * b.choices.between(1, 2)
    is_down = b.choices.pick((False, True))
    valid = (lines if is_down or not b.uses("slack") else lines - sizes.edge(b, 15)), shape[1]
    with transfers.episode(b):
        flat = (1, math.prod(valid)), (1, math.prod(shape))
        source = _static(b, element, (shape[1], lines)) if is_down else _static(b, element, *flat)
        transfers.load(b, source, _BYTES if element != HIF8 else data.uniform(data.MILD))
        if b.chance("stored-before-tquant"):
            transfers.store(b, source)
        tmp = _static(b, element, (1, 2 * BLOCK + math.prod(shape) // 16)).value
        boxes = tiles.allocate(b, Tile("vec", element, shape, valid, *LAYOUTS["ZZ"], BLOCK), whole(valid))
        attrs = {"grpAxis": "axis0"} if is_down else b.choices.pick(({}, {"grpAxis": "axis1"}))
        b.emit(BOX_EXPONENTS, (), attrs, src=tiles.read(b, source), tmp=tmp, dst=boxes.value)
        seen = 16, math.prod(shape) // 16
        if b.uses("addresses"):
            alias = tiles.declare(b, Tile("vec", UI8, seen, seen), whole(seen), boxes.storage.start)
        else:
            alias = b.define(
                "pto.treshape", Tile("vec", UI8, seen, seen, *LAYOUTS["NZ"]), "t", src=boxes.value
            )
        transfers.store(b, Live(alias, whole(seen), boxes.storage, boxes))
