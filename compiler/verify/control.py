"""Rules on scalar casts, loops and calls."""

from collections.abc import Callable

from compiler.flow import Flow
from compiler.verify.rule import Rules
from ptoir.dialect import CASTS
from ptoir.ir import Op
from ptoir.types import INDEX, Scalar

RULES = Rules()

_CASTS: dict[str, Callable[[Scalar, Scalar], bool]] = {
    name: fits
    for names, fits in (
        ("index_cast index_castui", lambda a, b: {a.kind, b.kind} == {"index", "signless"}),
        ("extsi extui", lambda a, b: a.kind == b.kind == "signless" and a.bits < b.bits),
        ("trunci", lambda a, b: a.kind == b.kind == "signless" and a.bits > b.bits),
        ("extf", lambda a, b: a.is_float and b.is_float and a.bits < b.bits),
        ("truncf", lambda a, b: a.is_float and b.is_float and a.bits > b.bits),
        ("sitofp uitofp", lambda a, b: a.kind == "signless" and b.is_float),
        ("fptosi fptoui", lambda a, b: a.is_float and b.kind == "signless"),
        ("bitcast", lambda a, b: a.bits == b.bits and INDEX not in (a, b)),
    )
    for name in names.split()
}


@RULES.add("arith-cast", *(f"arith.{name}" for name in CASTS))
def _cast(flow: Flow, op: Op) -> str | None:
    source, target = op["src"].scalar, op.result.scalar
    return (
        None
        if _CASTS[op.name.removeprefix("arith.")](source, target)
        else f"cannot cast {source} to {target}"
    )


@RULES.add("arith-signless", "scf.for")
def _bounds(flow: Flow, op: Op) -> str | None:
    bound = op["lower"].scalar
    return f"expects signless bounds, but got {bound}" if bound.kind in ("signed", "unsigned") else None


@RULES.add("loop-step", "scf.for")
def _step(flow: Flow, op: Op) -> str | None:
    step = flow.constant(op["step"])
    return f"expects a positive step, but got {step}" if step is not None and step < 1 else None


@RULES.add("call-signature", "func.call")
def _call(flow: Flow, op: Op) -> str | None:
    name = op.attrs["callee"]
    callee = next((function for function in flow.module.functions if function.name == name), None)
    if callee is None:
        return f"calls {name!r}, which does not exist"
    arguments_match = [value.type for value in op.operands] == [value.type for value in callee.args]
    results_match = tuple(value.type for value in op.results) == callee.result_types
    return None if arguments_match and results_match else f"does not match the signature of {name!r}"
