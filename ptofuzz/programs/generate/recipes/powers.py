"""Recipes for powers and `taddrelu`, and the choice of `high_precision` for any op that has it."""

from collections.abc import Iterator

from ptofuzz.programs.edit.editor import with_attrs
from ptofuzz.programs.generate import data, operands, scalars, scratch, tiles, transfers
from ptofuzz.programs.generate.builder import Builder, Live
from ptofuzz.programs.generate.estimates import Estimate, propagate, roundoff
from ptofuzz.programs.generate.recipes.elementwise import FORMULAS, elements_of
from ptoir.dialect import OPS
from ptoir.ir import Block, Op
from ptoir.rewrite import rewrite_block
from ptoir.types import BF16, Scalar
from reference.rules.precision import POWERS

_LARGEST_BASE = 11
_TOLERANCE = 5e-4
_FRACTIONS = (Estimate(-2, 2), Estimate(0.25, 3))
_WHOLE_EXPONENTS = tuple(
    Estimate(low, high, is_integral=True) for low, high in ((0, 2), (-1, 2), (1, 3), (0, 4))
)


def _power_range(base: Estimate, exponent: Estimate, element: Scalar) -> Estimate | None:
    """Return the range of a power; None if it may be undefined or leave the type."""
    if base.magnitude > _LARGEST_BASE or not exponent.fits(element):
        return None
    if element.is_float and base.low >= 0.25:
        result = propagate(pow, base, exponent)
    elif exponent.is_integral and not base.error and (exponent.low >= 0 or not element.is_float):
        most = max(base.magnitude, 1) ** exponent.high
        result = Estimate(0 if base.low >= 0 else -most, most, is_integral=True)
    else:
        return None
    result = result.widened(_TOLERANCE + roundoff(element)) if element.is_float else result
    return result if result.fits(element) else None


def _exponents(base: Estimate, element: Scalar) -> list[tuple[Estimate, Estimate]]:
    """Return the ranges of exponents that suit a base, each with the range of the power."""
    offered = (*_FRACTIONS, *_WHOLE_EXPONENTS) if element.is_float else _WHOLE_EXPONENTS
    return [(each, result) for each in offered if (result := _power_range(base, each, element))]


def power(b: Builder) -> None:
    name = b.pick_op(POWERS)
    # The scalar has the tile's type, and ptoas takes no signed or unsigned one.
    elements = [
        each for each in elements_of(b, name) if name == "pto.tpow" or each.kind in ("float", "signless")
    ]
    base = operands.source(b, elements, lambda its, element: bool(_exponents(its, element)))
    element, (span, result) = base.element, b.choices.pick(_exponents(base.estimate, base.element))
    sources: list[Live] = [base]
    if name == "pto.tpow":
        sources.append(transfers.load(b, tiles.new_vec(b, element, base.valid), data.uniform(span)))
        read = {"src0": tiles.read(b, base), "src1": tiles.read(b, sources[1])}
    else:
        read = {"src": tiles.read(b, base), "scalar": scalars.within(b, element, span)}
    must_part = b.arch == "a3" and element.is_float
    dst = operands.destination(b, element, base.valid, result, apart=sources * must_part, in_place=sources)
    tmp = scratch.optional(b, name, dst) if element.is_float else None
    attrs = {"precisionType": "high_precision"} if element == BF16 else {}
    b.emit(name, (), attrs, **read, tmp=tmp, dst=tiles.write(b, dst, result))


def taddrelu(b: Builder) -> None:
    formula = FORMULAS["pto.tadd"]
    lhs = operands.source(b, elements_of(b, "pto.taddrelu"), formula.accepts_first)
    rhs = operands.partner(b, lhs, lhs.valid, formula.accepts_second(lhs))
    result = propagate(lambda total: max(total, 0), formula.result(lhs, rhs))
    src0, src1 = tiles.read(b, lhs), tiles.read(b, rhs)
    dst = operands.destination(b, lhs.element, lhs.valid, result, in_place=(lhs, rhs))
    b.emit("pto.taddrelu", src0=src0, src1=src1, dst=tiles.write(b, dst, result))


def _may_be_precise(b: Builder, op: Op) -> bool:
    if "precisionType" not in OPS[op.name].attrs:
        return False
    if op.name in POWERS:
        return b.arch == "a5" and op["dst"].tile.element.is_float
    return "tmp" in op.roles or op.name not in ("pto.trsqrt", "pto.trowexpanddiv")


def made_precise(b: Builder, body: Block) -> Block:
    """Return a body in which some ops ask for `high_precision`. No estimate depends on it."""

    def rewritten(op: Op) -> Iterator[Op]:
        is_chosen = _may_be_precise(b, op) and b.chance("precise-op")
        yield with_attrs(op, precisionType="high_precision") if is_chosen else op

    return rewrite_block(body, rewritten)
