"""Rules on scalar casts and loops."""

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


@RULES.add("loop-step", "scf.for")
def _step(flow: Flow, op: Op) -> str | None:
    step = flow.constant(op["step"])
    return f"expects a positive step, but got {step}" if step is not None and step < 1 else None
