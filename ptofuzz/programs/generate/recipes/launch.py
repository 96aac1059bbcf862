"""Recipes for what surrounds the work of a real kernel: its block, helper functions, casts and caches."""

from ptofuzz.programs.generate import data, scalars, weights
from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.estimates import whole_range
from ptofuzz.programs.generate.recipes.scalar import expression
from ptoir.ir import Block, Function, Value, make_op
from ptoir.rewrite import substitute
from ptoir.types import F32, I32, I64, SCALARS, Pointer

_QUERIES = [f"pto.get_{unit}_{what}" for unit in ("block", "subblock") for what in ("idx", "num")]


def block_index(b: Builder) -> None:
    first, second = (b.define(b.pick_op(_QUERIES), I64, "block") for _ in range(2))
    scaled = b.arith("muli", first, scalars.within(b, I64, data.MILD))
    scalars.store(b, b.arith("subi", scaled, second))


def helper(b: Builder) -> None:
    """A function with a body, which returns or stores a number. The kernel passes its arguments on."""
    inner, of = b.for_callee(), b.choices.pick((I32, F32, I64))
    returned = [expression(inner, of, 2)]
    if b.chance("helper-stores"):
        scalars.store(inner, returned.pop())
    ops = (*inner.constants.values(), *inner.scope.ops, make_op("func.return", values=returned))
    body, types = Block(ops, tuple(inner.arguments)), tuple(value.type for value in returned)
    callee = Function(f"helper{len(b.callees)}", body, types, is_private=True)
    own = {argument: Value(argument.type, argument.name) for argument in inner.arguments}
    b.callees.append(substitute(callee, own, definitions=True))
    b.arguments |= inner.arguments
    results = [b.value(each, "x") for each in types]
    b.emit("func.call", results, {"callee": callee.name}, values=body.args)
    for result in results:
        scalars.store(b, result)


def sign_cast(b: Builder) -> None:
    bits, sign = b.choices.pick((32, 16, 8)), b.choices.pick(weights.CAST_SIGNS)
    source, result = b.choices.shuffled([SCALARS[f"i{bits}"], SCALARS[f"{sign}i{bits}"]])
    value = scalars.within(b, source, whole_range(source))
    scalars.store(b, b.define("builtin.unrealized_conversion_cast", result, "x", src=value))


def cache(b: Builder) -> None:
    if b.pick_op(("pto.fence.barrier_all", "pto.cmo.cacheinvalid")) == "pto.fence.barrier_all":
        scope = b.choices.pick(weights.FENCE_SCOPES)
        b.emit("pto.fence.barrier_all", (), {"scope": scope})
        return
    pointers = [each for each in b.arguments if isinstance(each.type, Pointer)]
    line = b.choices.pick(pointers) if pointers and b.chance("one-cache-line") else None
    b.emit("pto.cmo.cacheinvalid", (), {"space": "gm"}, src=line)
