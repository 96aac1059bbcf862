"""Ops that compute each element from those at the same place."""

import numpy as np

from ptoir.ir import Op
from reference.arithmetic.bounds import Formula
from reference.arithmetic.values import Values, widened
from reference.elementwise_ops import ELEMENTWISE_OPS
from reference.interpreter.conversions import converted
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import (
    handler,
    overlap,
    require_apart,
    require_apart_or_in_place,
    require_no_overlap,
)
from reference.interpreter.pairs import check_pairs, convert_pairs, converts_pairs
from reference.interpreter.scalar import as_element, coerced
from reference.numerics import Cast
from reference.rules.precision import POWERS
from reference.rules.rule import pto

_SOURCES = ("src", "src0", "src1", "src2")
_BUILT_IN_DST_ON_A3 = pto("trecip txor tands tors txors tprelu trem trems tfmod tfmods")
"""Made of several instructions, of which an early one writes the destination."""
_BY_HALF_WORDS_ON_A3 = pto("tand tor txor tands tors txors tnot")


def _scalar(machine: Machine, op: Op) -> Values:
    tile = machine.tile(op, "src" if op.name == "pto.taxpy" else "dst")
    return as_element(machine, op["scalar"], tile.element).broadcast(tile.valid)


def _check(machine: Machine, op: Op) -> None:
    destination = machine.tile(op, "dst")
    is_built_in_dst = machine.arch == "a3" and op.name in _BUILT_IN_DST_ON_A3
    is_built_in_dst |= machine.arch == "a3" and op.name in POWERS and destination.element.is_float
    require = require_apart if is_built_in_dst else require_apart_or_in_place
    for role in _SOURCES:
        if role in op.roles:
            require(machine, machine.tile(op, role), destination)
    if "scalar" in op.roles:
        coerced(machine.env[op["scalar"]], destination.element)


def _computing(formula: Formula) -> Handler:
    def apply(machine: Machine, op: Op) -> None:
        destination = machine.tile(op, "dst")
        operands = [machine.tile(op, role).read() for role in _SOURCES if role in op.roles]
        if "scalar" in op.roles:
            operands.insert(0 if op.attrs.get("scalar_first") else 1, _scalar(machine, op))
        if op.name == "pto.taxpy":
            operands = [*(widened(each, destination.element) for each in operands), destination.read()]
        if op.name in _BY_HALF_WORDS_ON_A3 and machine.arch == "a3" and destination.element.size == 1:
            destination.write_blocks(formula(machine, operands))
        else:
            destination.write(formula(machine, operands))

    return handler(DataOp(_check, apply))


def _check_convert(machine: Machine, op: Op) -> None:
    """Narrowing in place is safe: each element is written no later in memory than it was read."""
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    if converts_pairs(op):
        check_pairs(machine, op)
    elif destination.element.size >= source.element.size or source.address != destination.address:
        require_apart_or_in_place(machine, source, destination)
    elif overlap(source, destination):
        trails = destination.region * destination.element.size <= source.region * source.element.size
        require_no_overlap(machine, bool(trails.all()), "its destination overtakes its source")


def _convert(machine: Machine, op: Op) -> None:
    if converts_pairs(op):
        convert_pairs(machine, op)
        return
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    cast = Cast(
        source.element, destination.element, machine.arch, op.attrs.get("rmode"), op.attrs.get("sat_mode")
    )
    destination.write(converted(machine, source.read(), cast))


def _fill(machine: Machine, op: Op) -> None:
    tile = machine.tile(op, "dst")
    if tile.type.loc == "vec":
        tile.write(_scalar(machine, op))
    else:
        tile.replace(_scalar(machine, op))


def _count(machine: Machine, op: Op) -> None:
    """It fills the first row even if no row is valid."""
    tile = machine.tile(op, "dst")
    machine.require(tile.valid[0] == 1, "it has {} valid rows", tile.valid[0])
    start = _scalar(machine, op)
    steps = Values(tile.element, np.arange(tile.valid[1])[None].astype(start.data.dtype))
    step = ELEMENTWISE_OPS["pto.tsub" if op.attrs.get("descending") else "pto.tadd"].formula
    tile.write(step(machine, (start, steps)))


OPS: dict[str, Handler] = {
    **{name: _computing(row.formula) for name, row in ELEMENTWISE_OPS.items()},
    "pto.tcvt": handler(DataOp(_check_convert, _convert)),
    "pto.texpands": handler(DataOp(_check, _fill)),
    "pto.tci": handler(DataOp(_check, _count)),
}
