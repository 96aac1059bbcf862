"""Recipes that compare tiles into packed masks, and select by those."""

from ptofuzz.programs.generate import data, operands, scalars, scratch, sizes, tiles, transfers
from ptofuzz.programs.generate.builder import Builder, Live, Size, Valid
from ptofuzz.programs.generate.estimates import Estimate, whole_range
from ptofuzz.programs.generate.recipes.elementwise import elements_of, scalar_type
from ptoir.dialect import COMPARE_MODES
from ptoir.types import I8, UI8, Scalar
from reference.geometry.tiles import BLOCK

_EQUALITIES = ("eq", "ne")


def _bytes_for(b: Builder, valid: Valid) -> Valid:
    rows, (low, high, value) = valid
    count = value and b.arith("divsi", b.arith("addi", value, 7), 8, "bytes")
    return rows, Size(-(-low // 8), -(-high // 8), count)


def _has_equals(estimate: Estimate, _element: Scalar) -> bool:
    return estimate.is_integral and not estimate.error and estimate.high - estimate.low <= 22


def _is_exact(estimate: Estimate, _element: Scalar) -> bool:
    return not estimate.error and estimate.magnitude <= 60_000


def compare(b: Builder) -> None:
    """Compare into a mask. Both sides come from one range, so that each outcome occurs."""
    name, mode = b.pick_op(("pto.tcmp", "pto.tcmps")), b.choices.pick(COMPARE_MODES)
    elements = [
        each for each in elements_of(b, name) if each.is_float or b.arch == "a5" or mode in _EQUALITIES
    ]
    accepts = _has_equals if mode in _EQUALITIES or b.chance("narrow-comparands") else _is_exact
    tile = operands.source(b, elements, accepts)
    (rows, cols), element, valid = tile.value.tile.shape, tile.element, tile.valid
    shape = rows, sizes.round_up(valid[1].high, 8 * BLOCK) // 8
    if (name, b.arch) == ("pto.tcmp", "a5"):  # ptoas gives all three tiles one shape.
        shape = rows, sizes.round_up(cols, BLOCK)
        if cols % BLOCK or tile.parent:
            tile = operands.fill(b, tiles.new_exact(b, element, shape, valid), accepts)
    if name == "pto.tcmp":
        other = transfers.load(b, tiles.new_like(b, tile), data.uniform(tile.estimate))
        given = {"src0": tiles.read(b, tile), "src1": tiles.read(b, other)}
    else:
        scalar = scalars.within(b, scalar_type(b, element), tile.estimate, element)
        given = {"src": tiles.read(b, tile), "scalar": scalar}
    mask = tiles.new_exact(b, b.choices.pick((UI8, I8)), shape, _bytes_for(b, valid))
    attrs = {} if mode == "eq" and b.chance("implied-cmp-mode") else {"cmpMode": mode}
    # a3 leaves the spare bits of a row's last byte open, so only a selection can use such a mask.
    is_whole = b.arch == "a5" or (valid[1].static or 1) % 8 == 0
    dst = tiles.write(b, mask, whole_range(mask.element)) if is_whole else mask.value
    b.emit(name, (), attrs, **given, dst=dst)
    if not is_whole or b.chance("select-after-compare"):
        _select(b, mask, valid)


def select(b: Builder) -> None:
    valid, element = operands.pick_valid(b), b.choices.pick((UI8, I8))
    mask = tiles.new_vec(b, element, _bytes_for(b, valid))
    _select(b, transfers.load(b, mask, data.uniform(whole_range(element))), valid)


def _select(b: Builder, mask: Live, valid: Valid) -> None:
    name = b.pick_op(("pto.tsel", "pto.tsels"))
    elements = elements_of(b, name)
    if found := [tile for tile in tiles.live(b, elements) if tile.valid == valid and tile is not mask]:
        first = b.pick_tile(found)
    else:
        first = operands.fill(b, tiles.new_vec(b, operands.pick_element(b, elements), valid))
    element, sources = first.element, [first]
    if name == "pto.tsel":
        sources.append(operands.partner(b, first, valid))
        span, given = sources[1].estimate, {"src0": tiles.read(b, first), "src1": tiles.read(b, sources[1])}
    else:
        span = operands.pick_range(b, element)
        given = {"src": tiles.read(b, first), "scalar": scalars.within(b, element, span)}
    result, tmp = first.estimate.join(span), scratch.optional(b, name, first)
    bits = tiles.read(b, mask)
    dst = operands.destination(b, element, valid, result, apart=(mask,), in_place=sources)
    b.emit(name, mask=bits, **given, tmp=tmp, dst=tiles.write(b, dst, result))
