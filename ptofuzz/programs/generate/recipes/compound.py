"""Recipes for the elementwise ops of several steps, and for the partial ones."""

from ptofuzz.programs.generate import operands, scalars, scratch, sizes, tiles
from ptofuzz.programs.generate.builder import Builder, Live, Size
from ptofuzz.programs.generate.data import MILD
from ptofuzz.programs.generate.estimates import Estimate, roundoff
from ptofuzz.programs.generate.recipes.elementwise import FORMULAS, elements_of, scalar_type
from ptoir.dialect import OPS
from ptoir.ir import Value
from ptoir.op_table import RECIPE_OPS, USAGE
from ptoir.types import F32, Scalar

_LARGEST_QUOTIENT = 200


def _remainder(element: Scalar, lhs: Estimate, rhs: Estimate, *, is_floored: bool) -> Estimate | None:
    """A float quotient that is nearly whole leaves the result open, so it is kept small and ragged."""
    if lhs.error or rhs.error or not rhs.excludes_zero or max(lhs.magnitude, rhs.magnitude) > 1 << 20:
        return None
    if not element.is_float:
        is_settled = not is_floored or (lhs.low >= 0 and rhs.low > 0) or element.bits == 32
        low = 0 if element.is_unsigned else -rhs.magnitude
        return Estimate(low, rhs.magnitude, is_integral=True) if is_settled else None
    if lhs.is_integral or lhs.magnitude > _LARGEST_QUOTIENT * min(abs(rhs.low), abs(rhs.high)):
        return None
    return Estimate(-rhs.magnitude, rhs.magnitude).widened(2 * roundoff(element))


def _forecast(name: str, element: Scalar, *estimates: Estimate) -> Estimate | None:
    """Return the range of an op's result; None if it may be undefined or vague."""
    if name in FORMULAS:
        return FORMULAS[name].apply(element, *estimates)
    return _remainder(element, *estimates, is_floored="rem" in name)


def _scalar_type(b: Builder, name: str, element: Scalar) -> Scalar:
    if name == "pto.tlrelu":
        return F32
    return scalar_type(b, element) if name in ("pto.taddsc", "pto.tsubsc") else element


def compound(b: Builder) -> None:
    """Write an op of several steps on tiles of one type. Each operand lets the later ones be mild numbers."""
    name = b.pick_op(RECIPE_OPS["compound"])
    read = [each.role for each in OPS[name].operands if each.role not in ("tmp", "dst")]
    read += ["dst"] * (USAGE[name].effect == "updates")
    known: list[Estimate] = []

    def accepts(estimate: Estimate, element: Scalar) -> bool:
        return bool(_forecast(name, element, *known, estimate, *[MILD] * (len(read) - len(known) - 1)))

    # ptoas takes no signed or unsigned scalar.
    elements = [e for e in elements_of(b, name) if "scalar" not in read or e.kind in ("float", "signless")]
    first = operands.source(b, elements, accepts)
    element, sources = first.element, dict[str, Live]()
    given: dict[str, Value | None] = {}
    for role in read:
        if role == "scalar":
            known.append(operands.pick_range(b, element, accepts))
            given[role] = scalars.within(b, _scalar_type(b, name, element), known[-1], element)
        else:
            sources[role] = operands.fill(b, tiles.new_like(b, first), accepts) if known else first
            known.append(sources[role].estimate)
            given[role] = tiles.read(b, sources[role])
    result = _forecast(name, element, *known)
    assert result is not None
    last = [*sources.values()][-1]
    may_overwrite = "rem" not in name and "fmod" not in name and tiles.can_write(b, last, result)
    is_in_place = "dst" in read or (may_overwrite and b.uses("in-place", "same_type"))
    given["dst"] = tiles.write(b, last if is_in_place else tiles.new_like(b, first), result)
    b.emit(name, **given, tmp=scratch.optional(b, name, first) if "rem" in name else None)


def tprelu(b: Builder) -> None:
    # ptoas gives all four tiles one shape, and a3 keeps bytes in `tmp`, a row more than is valid.
    element, valid = operands.pick_element(b, elements_of(b, "pto.tprelu")), operands.pick_valid(b)
    formula = FORMULAS["pto.tprelu"]
    shape = valid[0].high + 1, sizes.round_up(valid[1].high, 32)
    tile = operands.fill(b, tiles.new_exact(b, element, shape, valid), formula.accepts_first)
    slopes = operands.fill(b, tiles.new_like(b, tile), formula.accepts_second(tile))
    result = formula.result(tile, slopes)
    src0, src1, tmp = tiles.read(b, tile), tiles.read(b, slopes), scratch.optional(b, "pto.tprelu", tile)
    b.emit("pto.tprelu", src0=src0, src1=src1, tmp=tmp, dst=tiles.write(b, tiles.new_like(b, tile), result))


def partial_op(b: Builder) -> None:
    name = b.pick_op(RECIPE_OPS["partial"])
    formula = FORMULAS[name]
    full = operands.source(b, elements_of(b, name), formula.accepts_first)
    rows, cols = (
        Size.of(sizes.edge(b, size.low)) if b.chance("smaller-partial-axis") else size for size in full.valid
    )
    part = tiles.new_exact(b, full.element, full.value.tile.shape, (rows, cols))
    operands.fill(b, part, formula.accepts_second(full))
    result = formula.result(full, part).join(full.estimate)
    src0, src1 = b.choices.shuffled([tiles.read(b, full), tiles.read(b, part)])
    b.emit(name, src0=src0, src1=src1, dst=tiles.write(b, tiles.new_like(b, full), result))
