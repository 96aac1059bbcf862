"""Formulas on the bits of integers, about which an interval says nothing."""

from collections.abc import Sequence

from reference.arithmetic.bounds import Context, Formula, Function
from reference.arithmetic.values import Values, union


def bitwise(function: Function) -> Formula:
    def compute(context: Context, operands: Sequence[Values]) -> Values:
        data = function(*(operand.data for operand in operands))
        return Values(operands[0].element, data).masked(union(*(operand.inexact for operand in operands)))

    return compute


def shift(function: Function) -> Formula:
    """a3 shifts in C++ and a5 in its vector unit, which agree only on counts below the width."""
    shifted = bitwise(function)

    def compute(context: Context, operands: Sequence[Values]) -> Values:
        counts = operands[1].data
        return shifted(context, operands).masked((counts < 0) | (counts >= operands[0].element.bits))

    return compute
