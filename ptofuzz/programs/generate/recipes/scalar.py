"""Recipes for `arith`: expression trees that are defined for all the values their leaves take."""

import math
from collections.abc import Callable

from ptofuzz.programs.generate import scalars, weights
from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.estimates import Estimate
from ptoir.dialect import FLOAT_BINARY, FLOAT_PREDICATES, INT_BINARY, INT_PREDICATES
from ptoir.ir import Block, Function, Value
from ptoir.types import BF16, F16, F32, F64, I1, I8, I16, I32, I64, INDEX, Scalar

Form = Callable[[Builder, str, Scalar, int], Value]
"""Writes the named op with a result of a type, over subtrees of a depth."""

_INTEGERS = (I32, I64, I16, I8)


def _floats(b: Builder) -> list[Scalar]:
    return [F32, *([F16, BF16] if b.uses("half-scalars") else []), *([F64] if b.uses("f64-scalars") else [])]


def _edge_integer(b: Builder, of: Scalar) -> int:
    half = 1 << of.bits - 1
    small = {"positive": b.choices.between(1, 20), "negative": -b.choices.between(1, 20), "zero": 0}
    large = {"ragged": int(b.rng.integers(-half, half)), "least": -half, "greatest": half - 1}
    return (small | large)[b.choices.pick(weights.EDGE_INTEGERS)]


def _leaf(b: Builder, of: Scalar) -> Value:
    if of.is_float:
        signs = [b.choices.pick((1, -1)) for _ in range(RUNS)]
        return scalars.among(b, of, [sign * scalars.number(b, of, Estimate(0.25, 4)) for sign in signs])
    return scalars.among(b, of, [_edge_integer(b, of) for _ in range(RUNS)])


def expression(b: Builder, of: Scalar, depth: int) -> Value:
    if depth <= 0:
        return _leaf(b, of)
    forms = _FLOAT_FORMS if of.is_float else _INDEX_FORMS if of == INDEX else _INTEGER_FORMS
    name = b.pick_op(name for name in forms if name not in _RESIZES or _sources(b, name, of))
    return forms[name](b, name, of, depth - 1)


def _binary(b: Builder, name: str, of: Scalar, depth: int) -> Value:
    lhs = expression(b, of, depth)
    if name.startswith("arith.sh"):
        rhs = scalars.among(b, of, [b.choices.below(of.bits) for _ in range(RUNS)])
    elif of.is_float or not ("div" in name or "rem" in name):
        rhs = expression(b, of, 0 if name == "arith.divf" else depth - 1)
    else:
        # Neither 0 nor -1, by which the least number cannot be divided.
        rhs = scalars.among(b, of, [b.choices.between(2, 9) * b.choices.pick((1, -1)) for _ in range(RUNS)])
    return b.define(name, of, "x", lhs=lhs, rhs=rhs)


def _negate(b: Builder, name: str, of: Scalar, depth: int) -> Value:
    return b.define(name, of, "x", src=expression(b, of, depth))


_RESIZES = {"arith.extsi": -1, "arith.extui": -1, "arith.trunci": 1, "arith.extf": -1, "arith.truncf": 1}
"""Whether the source is narrower or wider."""


def _sources(b: Builder, name: str, of: Scalar) -> list[Scalar]:
    kind = (F32, F16, BF16, *[F64] * b.uses("f64-scalars")) if of.is_float else _INTEGERS
    return [source for source in kind if (source.bits - of.bits) * _RESIZES[name] > 0]


def _resize(b: Builder, name: str, of: Scalar, depth: int) -> Value:
    source = b.choices.pick(_sources(b, name, of))
    is_computable = not source.is_float or source in _floats(b)
    return b.define(name, of, "x", src=expression(b, source, depth if is_computable else 0))


def _through_index(b: Builder, name: str, of: Scalar, depth: int) -> Value:
    if b.uses("wide-index"):
        return b.define(name, of, "x", src=expression(b, INDEX, depth + 1))
    index = b.define(name, INDEX, "x", src=expression(b, b.choices.pick((I16, I8)), depth))
    return b.define("arith.index_cast", of, "x", src=index)


def _to_float(b: Builder, name: str, of: Scalar, depth: int) -> Value:
    # An f16 would overflow, here or in a later product.
    source = I8 if of == F16 else b.choices.pick(_INTEGERS)
    return b.define(name, of, "x", src=expression(b, source, depth))


def _to_integer(b: Builder, name: str, of: Scalar, _depth: int) -> Value:
    span = Estimate(0, 250) if name == "arith.fptoui" else Estimate(-120, 120)
    return b.define(name, of, "x", src=scalars.within(b, b.choices.pick(_floats(b)), span))


def _bitcast(b: Builder, name: str, of: Scalar, depth: int) -> Value:
    """Write a bitcast of a leaf. A computed float may be a NaN, whose bits are unknown."""
    if of.is_float:
        bits = next(integer for integer in _INTEGERS if integer.bits == of.bits)
        one_or_so = Estimate(0x3C << of.bits - 8, 0x40 << of.bits - 8, is_integral=True)
        return b.define(name, of, "x", src=scalars.within(b, bits, one_or_so))
    sources = [source for source in _floats(b) if source.bits == of.bits]
    if not sources:
        return expression(b, of, depth)
    return b.define(name, of, "x", src=_leaf(b, b.choices.pick(sources)))


def _select(b: Builder, name: str, of: Scalar, depth: int) -> Value:
    lhs, rhs = expression(b, of, depth), _leaf(b, of)
    return b.define(name, of, "x", condition=comparison(b), lhs=lhs, rhs=rhs)


def comparison(b: Builder) -> Value:
    """Write a comparison whose operands are equal in one run, and if floats, may be unordered in another."""
    name = b.pick_op(("arith.cmpi", "arith.cmpf"))
    of = b.choices.pick(_INTEGERS if name == "arith.cmpi" else _floats(b))
    lhs, rhs = ([_comparand(b, of) for _ in range(RUNS)] for _ in range(2))
    rhs[0] = lhs[0]
    if of.is_float and b.chance("nan-comparand"):
        lhs[1] = math.nan
    attrs = {"predicate": b.choices.pick(FLOAT_PREDICATES if of.is_float else INT_PREDICATES)}
    return b.define(name, I1, "cond", attrs, lhs=b.argument(of, lhs, "x"), rhs=scalars.among(b, of, rhs))


def _comparand(b: Builder, of: Scalar) -> int | float:
    return scalars.number(b, of, Estimate(-4, 4)) if of.is_float else _edge_integer(b, of)


def _forms(form: Form, *names: str) -> dict[str, Form]:
    return {f"arith.{name}": form for name in names}


_INDEX_FORMS = _forms(_binary, *INT_BINARY) | _forms(_select, "select")
_INTEGER_FORMS = (
    _INDEX_FORMS
    | _forms(_resize, "extsi", "extui", "trunci")
    | _forms(_through_index, "index_cast", "index_castui")
    | _forms(_to_integer, "fptosi", "fptoui")
    | _forms(_bitcast, "bitcast")
)
_FLOAT_FORMS = (
    _forms(_binary, *FLOAT_BINARY)
    | _forms(_negate, "negf")
    | _forms(_resize, "extf", "truncf")
    | _forms(_to_float, "sitofp", "uitofp")
    | _forms(_bitcast, "bitcast")
    | _forms(_select, "select")
)


def arithmetic(b: Builder) -> None:
    of = b.choices.pick(_floats(b) if b.chance("float-expression") else _INTEGERS)
    scalars.store(b, expression(b, of, b.choices.between(2, 3)))


def logic(b: Builder) -> None:
    result = comparison(b)
    if b.chance("joined-comparisons"):
        name = b.pick_op(("arith.andi", "arith.ori", "arith.xori"))
        result = b.define(name, I1, "cond", lhs=result, rhs=comparison(b))
    scalars.store(b, result)


def call(b: Builder) -> None:
    values = [_leaf(b, b.choices.pick((I32, F32, I64))) for _ in range(b.choices.between(0, 2))]
    callee = f"external{len(b.callees)}"
    parameters = tuple(Value(value.type) for value in values)
    b.callees.append(Function(callee, Block((), parameters), is_private=True))
    b.emit("func.call", (), {"callee": callee}, values=values)
