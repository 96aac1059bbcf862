"""The builtin verifier: the hard, hard-rt and ruling rows of docs/reference/rules.md, under their names."""

from collections.abc import Iterable, Mapping
from itertools import product

from compiler.diagnostics import Rejection
from compiler.flow import ALLOCATIONS, Flow
from compiler.passes.inline_calls import has_cpp_signature
from compiler.passes.open_arguments import IS_ARGUMENT
from compiler.verify import (
    calls,
    control,
    cube,
    entries,
    epilogues,
    indexed,
    matrix_pitch,
    move_modes,
    moves,
    quantization,
    quantize,
    rearrange,
    rings,
    scalars,
    scales,
    signals,
    slots,
    steps,
    subtiles,
    tables,
    tiles,
    transfers,
    vector,
    views,
)
from compiler.verify.rule import Rule
from ptoir.blocks import BRANCHES
from ptoir.ir import Module
from ptoir.query import op_names
from ptoir.types import EventArray, LocalArray, MultiTile, RingHandle, Vector

RULES: Mapping[str, Rule] = {
    name: rule
    for part in (
        calls,
        *(slots, tiles, subtiles, views, moves, quantization),
        *(rearrange, vector, steps, cube, matrix_pitch, scalars, control, transfers),
        *(move_modes, quantize, scales),
        *(tables, indexed),
        *(rings, entries, epilogues, signals),
    )
    for name, rule in part.RULES.items()
}

BEFORE_LOWERING = frozenset({*rings.RULES, *entries.RULES, *epilogues.RULES})
"""The rules that the lowering of rings relies on."""
AFTER_INFERENCE = frozenset(transfers.RULES)
"""The rules that need GM layouts and singleton axes to be marked."""


def verify_signatures(module: Module) -> None:
    for function in module.functions:
        if not has_cpp_signature(function):
            raise Rejection(
                function, "cannot take or return an array, a struct or a multi-tile, or return several values"
            )
        for op in function.body.walk():
            if (op.regions or op.name in BRANCHES) and any(
                isinstance(value.type, LocalArray | EventArray | MultiTile | Vector | RingHandle)
                for value in (*op.operands, *op.results)
            ):
                raise Rejection(op, "cannot carry or yield an array, a multi-tile, a vector or a ring")


def verify_addresses(module: Module, level: int) -> None:
    for op in module.walk():
        if IS_ARGUMENT in op.attrs:
            continue
        if op.name in (*ALLOCATIONS, "pto.tassign") and ("addr" in op.roles) != (level == 3):
            raise Rejection(op, "requires addr at level3" if level == 3 else f"takes no addr at level{level}")


def verify_reservations(module: Module, level: int) -> None:
    for op in module.walk():
        if op.name == "pto.reserve_buffer" and op.attrs["auto"] == (level == 3):
            raise Rejection(
                op, "requires a base at level3" if level == 3 else f"must be auto at level{level}"
            )


class Verifier:
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._by_op: dict[str, list[Rule]] = {}
        for rule in rules.values():
            for name in rule.ops:
                self._by_op.setdefault(name, []).append(rule)

    def __call__(self, module: Module) -> None:
        for function in module.functions:
            flow = Flow(function, module)
            for op in flow.ops:
                for rule in self._by_op.get(op.name, ()):
                    if complaint := rule.check(flow, op):
                        raise Rejection(op, complaint)


def verify_rule_by_rule(module: Module, rules: Iterable[Rule]) -> None:
    """For rules that look at other functions, in which those before them must hold too."""
    names = op_names(module)
    relevant = [rule for rule in rules if not names.isdisjoint(rule.ops)]
    flows = [Flow(function, module) for function in module.functions] if relevant else []
    for rule, flow in product(relevant, flows):
        for op in flow.ops:
            if op.name in rule.ops and (complaint := rule.check(flow, op)):
                raise Rejection(op, complaint)
