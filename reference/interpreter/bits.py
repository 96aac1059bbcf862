"""Formulas on the bits of integers, about which an interval says nothing."""

from collections.abc import Sequence

from reference.interpreter.arithmetic import Function
from reference.interpreter.machine import Formula, Machine
from reference.interpreter.values import Values, union


def bitwise(function: Function) -> Formula:
    def compute(machine: Machine, operands: Sequence[Values]) -> Values:
        data = function(*(operand.data for operand in operands))
        return Values(operands[0].element, data).masked(union(*(operand.inexact for operand in operands)))

    return compute


def shift(function: Function) -> Formula:
    """a3 shifts in C++ and a5 in its vector unit, which agree only on counts below the width."""
    shifted = bitwise(function)

    def compute(machine: Machine, operands: Sequence[Values]) -> Values:
        counts = operands[1].data
        return shifted(machine, operands).masked((counts < 0) | (counts >= operands[0].element.bits))

    return compute
