"""Recipes for the elementwise ops, but for `tcvt`."""

import math
from collections.abc import Callable
from dataclasses import replace

from ptofuzz.programs.generate import operands, scalars, scratch, tiles
from ptofuzz.programs.generate.builder import ONE, Builder, Live, Size
from ptofuzz.programs.generate.data import MILD
from ptofuzz.programs.generate.estimates import Estimate, propagate, rounded, roundoff
from ptoir.dialect import OPS
from ptoir.op_table import RECIPE_OPS, TABLE
from ptoir.op_table.columns import Forecast
from ptoir.types import F32, I32, I64, SCALARS, Scalar
from reference.rules.dtypes import vector_elements

_DOMAINS: dict[str, Callable[[Estimate], bool]] = {
    "any": lambda operand: True,
    "nonzero": lambda operand: operand.excludes_zero,
    "positive": lambda operand: operand.is_positive,
    "small": lambda operand: operand.magnitude <= 9,
}


class Formula(Forecast):
    """An op's forecast, applied to ranges of numbers."""

    def apply(self, element: Scalar, *estimates: Estimate) -> Estimate | None:
        """Return the range of the result; None if it may be undefined, or too vague to compare."""
        is_finite = all(estimate.magnitude < math.inf for estimate in estimates)
        if not (is_finite and _DOMAINS[self.domain](estimates[-1])):
            return None
        result = propagate(self.function, *estimates)
        if self.tolerance and element.is_float:
            result = result.widened(self.tolerance + roundoff(element))
        elif self.tolerance:
            result = result._replace(low=math.floor(result.low), high=math.ceil(result.high))
        result = rounded(result, element)
        return result if result.fits(element) else None

    def accepts_first(self, estimate: Estimate, element: Scalar) -> bool:
        return self.apply(element, estimate, MILD) is not None

    def accepts_second(self, first: Live) -> operands.Accepts:
        return lambda estimate, element: self.apply(element, first.estimate, estimate) is not None

    def result(self, *sources: Live) -> Estimate:
        """Return the range of the result, for sources that were accepted."""
        result = self.apply(sources[0].element, *(source.estimate for source in sources))
        assert result is not None
        return result


FORMULAS = {name: Formula(*row.recipe.forecast) for name, row in TABLE.items() if row.recipe.forecast}

_ELEMENT_TOGGLES: dict[str, tuple[str, Callable[[Scalar], bool]]] = {
    "pto.tmaxs": ("integer-bounds", lambda element: not element.is_float),
    "pto.tmins": ("integer-bounds", lambda element: not element.is_float),
    "pto.texpands": ("bf16-texpands", lambda element: element.name == "bf16"),
    "pto.tci": ("unsigned-tci", lambda element: element.is_unsigned),
}
"""Element types of an op that need a toggle."""


def elements_of(b: Builder, name: str) -> tuple[Scalar, ...]:
    elements = vector_elements(name, b.arch)
    if name not in _ELEMENT_TOGGLES:
        return elements
    toggle, needs_it = _ELEMENT_TOGGLES[name]
    return tuple(filter(needs_it, elements) if b.uses(toggle) else (e for e in elements if not needs_it(e)))


def tile_tile(b: Builder) -> None:
    name = b.pick_op(RECIPE_OPS["tile-tile"])
    formula = FORMULAS[name]
    lhs = operands.source(b, elements_of(b, name), formula.accepts_first)
    rhs = operands.partner(b, lhs, lhs.valid, formula.accepts_second(lhs))
    if b.chance("swapped-operands") and formula.apply(lhs.element, rhs.estimate, lhs.estimate):
        lhs, rhs = rhs, lhs
    result = formula.result(lhs, rhs)
    src0, src1 = tiles.read(b, lhs), tiles.read(b, rhs)
    dst = operands.destination(b, lhs.element, lhs.valid, result, in_place=(lhs, rhs))
    b.emit(name, src0=src0, src1=src1, dst=tiles.write(b, dst, result))


def tile_scalar(b: Builder) -> None:
    name = b.pick_op(RECIPE_OPS["tile-scalar"])
    formula, is_scalar_first = FORMULAS[name], "scalar_first" in OPS[name].attrs and b.chance("scalar-first")

    def apply(tile: Estimate, scalar: Estimate, element: Scalar) -> Estimate | None:
        return formula.apply(element, *((scalar, tile) if is_scalar_first else (tile, scalar)))

    tile = operands.source(b, elements_of(b, name), lambda its, element: bool(apply(its, MILD, element)))
    element = tile.element
    span = _scalar_range(b, tile, formula, lambda its, element: bool(apply(tile.estimate, its, element)))
    result = apply(tile.estimate, span, element)
    assert result is not None
    scalar, src = scalars.within(b, scalar_type(b, element), span, element), tiles.read(b, tile)
    dst = operands.destination(b, element, tile.valid, result, in_place=(tile,))
    attrs = {"scalar_first": True} if is_scalar_first else {}
    b.emit(name, (), attrs, src=src, scalar=scalar, dst=tiles.write(b, dst, result))


def scalar_type(b: Builder, element: Scalar) -> Scalar:
    """Return the type of a scalar operand, which the op converts. ptoas takes no signed or unsigned one."""
    if element.is_float:
        return F32 if b.uses("f32-scalars") else element
    if element.is_unsigned:
        return I32 if element.bits < 32 else I64
    return SCALARS[f"i{element.bits}"]


def _scalar_range(b: Builder, tile: Live, formula: Formula, accepts: operands.Accepts) -> Estimate:
    """A bound is taken from the middle of the tile's range, or it would replace all elements or none."""
    low, high, is_integral, _ = tile.estimate
    quarter = (high - low) // 4 if is_integral else (high - low) / 4
    middle = Estimate(low + quarter, high - quarter, is_integral)
    if formula.function in (max, min) and accepts(middle, tile.element):
        return middle
    return operands.pick_range(b, tile.element, accepts)


def unary(b: Builder) -> None:
    name = b.pick_op(RECIPE_OPS["unary"])
    formula = FORMULAS[name]
    tile = operands.source(b, elements_of(b, name), lambda its, element: bool(formula.apply(element, its)))
    result, src = formula.result(tile), tiles.read(b, tile)
    must_part = name == "pto.trsqrt" or (name == "pto.trecip" and b.arch == "a3")
    dst = operands.destination(
        b, tile.element, tile.valid, result, apart=(tile,) * must_part, in_place=(tile,)
    )
    has_tmp = TABLE[name].usage.tmp != "none" and b.uses("optional-tmp", "elementwise")
    tmp = scratch.like(b, src.tile) if has_tmp else None
    b.emit(name, src=src, tmp=tmp, dst=tiles.write(b, dst, result))


def texpands(b: Builder) -> None:
    # The scalar has the tile's type, and ptoas takes no signed or unsigned one.
    elements = [each for each in elements_of(b, "pto.texpands") if each.kind in ("float", "signless")]
    element = operands.pick_element(b, elements)
    span = operands.pick_range(b, element)
    scalar = scalars.within(b, element, span)
    dst = operands.destination(b, element, operands.pick_valid(b, element), span)
    b.emit("pto.texpands", scalar=scalar, dst=tiles.write(b, dst, span))


def tci(b: Builder) -> None:
    element = operands.pick_element(b, elements_of(b, "pto.tci"))
    cols, is_descending = operands.pick_valid(b)[1], b.chance("descending-tci")
    valid = ONE, Size.of(cols.high + 1) if cols == ONE else cols

    def run_from(start: Estimate) -> Estimate:
        down, up = (valid[1].high, 0) if is_descending else (0, valid[1].high)
        return start._replace(low=start.low - down, high=start.high + up)

    start = operands.pick_range(b, element, lambda its, _: run_from(its).fits(element))
    scalar, tile = scalars.within(b, element, start), tiles.vec_type(b, element, valid)
    dst = tiles.allocate(b, replace(tile, shape=(1, tile.shape[1])), valid)
    has_tmp = b.syntax.has("optional-tmp") and b.uses("optional-tmp", "elementwise")
    tmp = scratch.like(b, scratch.scratch_type("pto.tci", tile)) if has_tmp else None
    attrs = {"descending": is_descending}
    b.emit("pto.tci", (), attrs, scalar=scalar, tmp=tmp, dst=tiles.write(b, dst, run_from(start)))
