"""Ops that fold each row, or each column, into one element."""

from collections.abc import Callable

import numpy as np

from ptoir.ir import Op
from ptoir.types import UI32
from reference.arithmetic.bounds import Function
from reference.arithmetic.sums import row_products, row_sums
from reference.arithmetic.values import Values, anywhere, union, within
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import coincide, copy_into, handler, require_apart

Fold = Callable[[Machine, Values], Values]
"""Gives a column from some rows."""


def _extreme(pick: Function) -> Fold:
    def fold(machine: Machine, rows: Values) -> Values:
        data = pick(rows.data, axis=1, keepdims=True)
        low, high = (pick(end, axis=1, keepdims=True) for end in rows.interval())
        is_zero, is_negative = rows.data == 0, np.signbit(rows.data)
        has_both_zeros = (is_zero & is_negative).any(axis=1) & (is_zero & ~is_negative).any(axis=1)
        is_open = union(has_both_zeros[:, None], anywhere(rows.bounded, axis=1))
        is_lost = union(np.isnan(low), anywhere(rows.undefined, axis=1))
        return within(rows.element, data, low, high, is_open).masked(is_lost)

    return fold


def _position(*, of_greatest: bool) -> Fold:
    """Of several elements that may be the extreme one, any may be named."""

    def fold(machine: Machine, rows: Values) -> Values:
        low, high = rows.interval()
        if not of_greatest:
            low, high = -high, -low
        best = low.max(axis=1, keepdims=True)
        may_win = high >= best
        first = may_win.argmax(axis=1, keepdims=True)
        last = may_win.shape[1] - 1 - may_win[:, ::-1].argmax(axis=1, keepdims=True)
        positions = within(UI32, first.astype(np.uint32), first.astype(np.float64), last.astype(np.float64))
        return positions.masked(union(np.isnan(best), anywhere(rows.undefined, axis=1)))

    return fold


_FOLDS: dict[str, Fold] = {
    "sum": lambda machine, rows: row_sums(rows, wraps=not machine.external),
    "prod": lambda machine, rows: row_products(rows, wraps=not machine.external),
    "max": _extreme(np.max),
    "min": _extreme(np.min),
    "argmax": _position(of_greatest=True),
    "argmin": _position(of_greatest=False),
}


def _check(machine: Machine, op: Op) -> None:
    require_apart(machine, machine.tile(op, "src"), machine.tile(op, "dst"))


def _along_rows(fold: Fold) -> Handler:
    def apply(machine: Machine, op: Op) -> None:
        machine.tile(op, "dst").write(fold(machine, machine.tile(op, "src").read()))

    return handler(DataOp(_check, apply))


def _check_accumulation(machine: Machine, op: Op) -> None:
    """The first row is where the result gathers, so dst may be that row of src, as in model kernels."""
    first_rows = (
        machine.tile(op, role).with_valid((1, machine.tile(op, "src").valid[1])) for role in ("src", "dst")
    )
    if not coincide(*first_rows):
        _check(machine, op)


def _along_columns(fold: Fold, check: Handler) -> Handler:
    """It writes the first row, however many are valid. a3 starts by copying whole blocks there."""

    def apply(machine: Machine, op: Op) -> None:
        source = machine.tile(op, "src")
        values = fold(machine, source.read().rearranged(np.transpose)).rearranged(np.transpose)
        copy_into(machine, machine.tile(op, "dst").with_valid((1, source.valid[1])), values)

    return handler(DataOp(check, apply))


OPS: dict[str, Handler] = {
    **{f"pto.trow{name}": _along_rows(fold) for name, fold in _FOLDS.items()},
    **{
        f"pto.tcol{name}": _along_columns(fold, _check if "arg" in name else _check_accumulation)
        for name, fold in _FOLDS.items()
    },
}
