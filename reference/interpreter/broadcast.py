"""Ops that repeat a column along each row, or a row down each column."""

from collections.abc import Callable

import numpy as np

from ptoir.ir import Op
from reference.arithmetic.bounds import Formula
from reference.arithmetic.formulas import exp_of_difference
from reference.arithmetic.values import Values
from reference.elementwise_ops import ELEMENTWISE_OPS
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import (
    handler,
    is_read_first,
    overlap,
    require_apart_or_in_place,
    require_no_overlap,
)

_FORMULAS = {
    **{name: ELEMENTWISE_OPS[f"pto.t{name}"].formula for name in ("mul", "sub", "div", "add", "max", "min")},
    "expdif": exp_of_difference,
}

Line = Callable[[TileRef, TileRef], TileRef]
"""Picks the part of an operand that is repeated over a destination."""


def _first_column(source: TileRef, destination: TileRef) -> TileRef:
    return source.part((0, 0), (destination.valid[0], 1))


def _first_row(source: TileRef, destination: TileRef) -> TileRef:
    return source.with_valid((1, destination.valid[1]))


def _all_columns(source: TileRef, destination: TileRef) -> TileRef:
    """One column, or one 32-byte block of them, which hardware repeats as a block."""
    return source


def _repeated(line: TileRef, destination: TileRef) -> Values:
    values, (rows, cols) = line.read(), destination.valid
    if line.valid[1] not in (1, cols):
        values = values.rearranged(lambda plane: plane.take(np.arange(cols), axis=1, mode="wrap"))
    return values.broadcast((rows, cols))


def _expanding(line_of: Line, formula: Formula | None = None) -> Handler:
    role = "src1" if formula else "src"

    def check(machine: Machine, op: Op) -> None:
        destination = machine.tile(op, "dst")
        line = line_of(machine.tile(op, role), destination)
        machine.require(
            line.valid[1] <= line.index.shape[1], "dst has more valid columns than {} holds", role
        )
        if line.valid == destination.valid:
            require_apart_or_in_place(machine, line, destination)
        else:
            is_apart = not overlap(line, destination)
            require_no_overlap(machine, is_apart, "its destination overlaps the operand it repeats")
        if formula:
            is_safe = is_read_first(machine.tile(op, "src0"), destination)
            require_no_overlap(machine, is_safe, "its destination overlaps a source at a shift")

    def apply(machine: Machine, op: Op) -> None:
        destination = machine.tile(op, "dst")
        values = _repeated(line_of(machine.tile(op, role), destination), destination)
        if formula:
            values = formula(machine, (machine.tile(op, "src0").read(), values))
        destination.write(values)

    return handler(DataOp(check, apply))


OPS: dict[str, Handler] = {
    "pto.trowexpand": _expanding(_first_column),
    "pto.tcolexpand": _expanding(_first_row),
    **{f"pto.trowexpand{name}": _expanding(_all_columns, formula) for name, formula in _FORMULAS.items()},
    **{f"pto.tcolexpand{name}": _expanding(_first_row, formula) for name, formula in _FORMULAS.items()},
}
