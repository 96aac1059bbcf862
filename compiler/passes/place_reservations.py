"""Give each reservation its base, and make each import the same number."""

from dataclasses import replace

from compiler.diagnostics import Rejection
from compiler.passes.plan_memory import first_fit
from compiler.rings import RESERVATION_UNIT
from compiler.storage import capacity
from ptoir.cores import guarded_ops
from ptoir.ir import Function, Module, Op
from ptoir.rewrite import map_functions, rewrite
from ptoir.rings import RESERVATIONS, reservation_name


def _bases(module: Module, reservations: list[Op]) -> dict[Op, int]:
    """Those that one launch can reach lie apart, since a producer may run ahead into its peer's next call."""
    reaches = [{op for op, _ in guarded_ops(module, function)} for function in module.functions]
    bases = {op: op.attrs["base"] for op in reservations if not op.attrs["auto"]}
    for op in (op for op in reservations if op not in bases):
        loc, size = op.attrs["location"], op.attrs["size"]
        taken = (
            (base, other.attrs["size"])
            for other, base in bases.items()
            if other.attrs["location"] == loc and any({op, other} <= reach for reach in reaches)
        )
        bases[op] = first_fit(taken, size, RESERVATION_UNIT)
        if (end := bases[op] + size) > (limit := capacity(module.arch, loc)):
            raise Rejection(op, f"{loc} overflow: needs {end} bytes of {limit}")
    return bases


def place_reservations(module: Module) -> Module:
    named = {
        reservation_name(function, op): op
        for function in module.functions
        for op in function.body.walk()
        if op.name == "pto.reserve_buffer"
    }
    if not named:
        return module
    bases = _bases(module, list(named.values()))

    def placed(function: Function, op: Op) -> Op:
        if op.name not in RESERVATIONS:
            return op
        base = bases[named[reservation_name(function, op)]]
        if op in bases:
            return replace(op, attrs={**op.attrs, "base": base})
        return replace(op, name="arith.constant", attrs={"value": base})

    return map_functions(module, lambda function: rewrite(function, lambda op: [placed(function, op)]))
