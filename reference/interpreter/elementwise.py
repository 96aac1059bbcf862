"""Ops that compute each element from those at the same place."""

import numpy as np

from ptoir.ir import Op
from reference.interpreter.conversions import converted
from reference.interpreter.formulas import FORMULAS
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import (
    handler,
    overlap,
    require_apart,
    require_apart_or_in_place,
    require_no_overlap,
)
from reference.interpreter.scalar import as_element, coerced
from reference.interpreter.values import Values, widened
from reference.numerics import Cast
from reference.rules.rule import pto

_WITH_SCALAR_FORM = (
    "add",
    "sub",
    "mul",
    "div",
    "max",
    "min",
    "and",
    "or",
    "xor",
    "shl",
    "shr",
    "rem",
    "fmod",
)
_FORMULA_OF = {
    **{f"pto.t{name}": name for name in FORMULAS if name != "expdif"},
    **{f"pto.t{name}s": name for name in _WITH_SCALAR_FORM},
    "pto.tlrelu": "prelu",
    "pto.taddsc": "addc",
    "pto.tsubsc": "subc",
}
_SOURCES = ("src", "src0", "src1", "src2")
_BUILT_IN_DST_ON_A3 = pto("trecip txor tands tors txors tprelu trem trems tfmod tfmods")
"""Made of several instructions, of which an early one writes the destination."""
_BY_HALF_WORDS_ON_A3 = ("and", "or", "xor", "not")


def _scalar(machine: Machine, op: Op) -> Values:
    tile = machine.tile(op, "src" if op.name == "pto.taxpy" else "dst")
    return as_element(machine, op["scalar"], tile.element).broadcast(tile.valid)


def _check(machine: Machine, op: Op) -> None:
    destination = machine.tile(op, "dst")
    is_built_in_dst = machine.arch == "a3" and op.name in _BUILT_IN_DST_ON_A3
    require = require_apart if is_built_in_dst else require_apart_or_in_place
    for role in _SOURCES:
        if role in op.roles:
            require(machine, machine.tile(op, role), destination)
    if "scalar" in op.roles:
        coerced(machine.env[op["scalar"]], destination.element)


def _computing(name: str) -> Handler:
    formula = FORMULAS[name]

    def apply(machine: Machine, op: Op) -> None:
        destination = machine.tile(op, "dst")
        operands = [machine.tile(op, role).read() for role in _SOURCES if role in op.roles]
        if "scalar" in op.roles:
            operands.insert(0 if op.attrs.get("scalar_first") else 1, _scalar(machine, op))
        if name == "axpy":
            operands = [*(widened(each, destination.element) for each in operands), destination.read()]
        if name in _BY_HALF_WORDS_ON_A3 and machine.arch == "a3" and destination.element.size == 1:
            destination.write_blocks(formula(machine, operands))
        else:
            destination.write(formula(machine, operands))

    return handler(DataOp(_check, apply))


def _check_convert(machine: Machine, op: Op) -> None:
    """Narrowing in place is safe: each element is written no later in memory than it was read."""
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    if destination.element.size >= source.element.size or source.address != destination.address:
        require_apart_or_in_place(machine, source, destination)
    elif overlap(source, destination):
        trails = destination.region * destination.element.size <= source.region * source.element.size
        require_no_overlap(machine, bool(trails.all()), "its destination overtakes its source")


def _convert(machine: Machine, op: Op) -> None:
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
    tile.write(FORMULAS["sub" if op.attrs.get("descending") else "add"](machine, (start, steps)))


OPS: dict[str, Handler] = {
    **{name: _computing(formula) for name, formula in _FORMULA_OF.items()},
    "pto.tcvt": handler(DataOp(_check_convert, _convert)),
    "pto.texpands": handler(DataOp(_check, _fill)),
    "pto.tci": handler(DataOp(_check, _count)),
}
