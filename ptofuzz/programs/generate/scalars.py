"""Scalars whose range is known: operands of tile ops, and the leaves of arithmetic."""

from collections.abc import Sequence

import numpy as np

from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.estimates import Estimate
from ptoir.ir import Value
from ptoir.literals import nearest_float
from ptoir.types import I1, I32, I64, INDEX, Scalar
from reference.numerics import dtype_of

_THRESHOLD_TESTS = {"eq": (0, 1), "ne": (1, 0), "slt": (-1, 0), "sle": (0, 1), "sgt": (1, 0), "sge": (0, -1)}
"""How far from the threshold a number passes and fails, as narrowly as can be."""


def number(b: Builder, of: Scalar, within: Estimate) -> int | float:
    share = b.choices.below(1000) / 1000
    if within.is_integral:
        whole = int(within.low + share * (within.high - within.low + 1))
        return nearest_float(whole, of) if of.is_float else whole
    return nearest_float(within.low + share * (within.high - within.low), of)


def among(b: Builder, of: Scalar, runs: Sequence[int | float], hint: str = "x") -> Value:
    """A constant, an argument or a loaded scalar that is one of these in every run."""
    # `arith` has no signed or unsigned types.
    if of.kind not in ("signed", "unsigned") and not b.uses("scalar-arguments"):
        return b.constant(runs[0], of)
    if of not in (INDEX, I1) and b.uses("pto.load_scalar"):
        at = b.choices.between(0, RUNS - 1)
        table = [np.array([*runs[run:], *runs[:run]], dtype_of(of)) for run in range(RUNS)]
        return b.define("pto.load_scalar", of, hint, src=b.pointer(of, table, "table"), offset=b.constant(at))
    return b.argument(of, runs, hint)


def within(b: Builder, of: Scalar, estimate: Estimate, grid: Scalar | None = None) -> Value:
    """A scalar in the range, which `grid` holds exactly too."""

    def leaf() -> Value:
        return among(b, of, [number(b, grid or of, estimate) for _ in range(RUNS)])

    if of.kind not in ("signed", "unsigned") and b.uses("computed-operands", "scalar"):
        return b.define("arith.select", of, "x", condition=condition(b), lhs=leaf(), rhs=leaf())
    return leaf()


def condition(b: Builder) -> Value:
    """An i1 that goes both ways, from run to run or from trip to trip."""
    slot = b.scope.slot.value
    if slot and b.chance("condition-by-trip"):
        return compare(b, b.choices.pick(("eq", "ne")), b.arith("remsi", slot, 2), 0)
    outcomes = b.choices.shuffled([True, False, *(b.chance("middle-run-taken") for _ in range(RUNS - 2))])
    return b.switch(outcomes, lambda: _decided(b, outcomes))


def _decided(b: Builder, outcomes: Sequence[bool]) -> Value:
    if b.chance("condition-as-argument"):
        return b.argument(I1, [int(outcome) for outcome in outcomes], "flag")
    predicate, threshold = b.choices.pick(list(_THRESHOLD_TESTS)), b.choices.between(0, 4)
    passing, failing = _THRESHOLD_TESTS[predicate]
    runs = [threshold + (passing if outcome else failing) for outcome in outcomes]
    return compare(b, predicate, b.argument(b.choices.pick((INDEX, I32)), runs, "key"), threshold)


def compare(b: Builder, predicate: str, lhs: Value, rhs: Value | int, hint: str = "cond") -> Value:
    rhs = rhs if isinstance(rhs, Value) else b.constant(rhs, lhs.scalar)
    return b.define("arith.cmpi", I1, hint, {"predicate": predicate}, lhs=lhs, rhs=rhs)


def store(b: Builder, value: Value) -> None:
    """Make a scalar an output, with a place for each trip."""
    if value.type == INDEX:
        value = b.define("arith.index_cast", I32 if b.uses("index-i32-casts") else I64, "x", src=value)
    elif value.type == I1:
        value = b.define("arith.extui", I32, "x", src=value)
    offset = b.scope.slot.value or b.constant(b.choices.between(0, 3))
    b.emit("pto.store_scalar", dst=b.pointer(value.scalar, None, "out"), offset=offset, value=value)
