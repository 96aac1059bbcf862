"""Ops that fold each row into one element."""

from collections.abc import Callable

import numpy as np

from ptoir.ir import Op
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, require_apart
from reference.interpreter.sums import row_sums
from reference.interpreter.values import Values, union, within
from reference.numerics.formats import Array


def _sum(machine: Machine, rows: Values) -> Values:
    return row_sums(rows, wraps=not machine.external)


def _any(mask: Array) -> Array:
    return np.asarray(mask.any(axis=1, keepdims=True))


def _max(machine: Machine, rows: Values) -> Values:
    low, high = (end.max(axis=1, keepdims=True) for end in rows.interval())
    is_zero, is_negative = rows.data == 0, np.signbit(rows.data)
    has_both_zeros = _any(is_zero & is_negative) & _any(is_zero & ~is_negative)
    is_open = union(has_both_zeros, None if rows.bounded is None else _any(rows.bounded))
    is_lost = union(np.isnan(low), None if rows.undefined is None else _any(rows.undefined))
    return within(rows.element, rows.data.max(axis=1, keepdims=True), low, high, is_open).masked(is_lost)


def _check(machine: Machine, op: Op) -> None:
    require_apart(machine, machine.tile(op, "src"), machine.tile(op, "dst"))


def _reducing(fold: Callable[[Machine, Values], Values]) -> Handler:
    def apply(machine: Machine, op: Op) -> None:
        machine.tile(op, "dst").write(fold(machine, machine.tile(op, "src").read()))

    return handler(DataOp(_check, apply))


OPS: dict[str, Handler] = {"pto.trowsum": _reducing(_sum), "pto.trowmax": _reducing(_max)}
