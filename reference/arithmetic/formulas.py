"""The formulas of elementwise ops, and the means to make one of a NumPy function."""

from collections.abc import Sequence

import numpy as np

from ptoir.types import F32
from reference.arithmetic.bounds import (
    Context,
    Error,
    Formula,
    Function,
    approximate,
    exact,
    excludes_zero,
    unrounded,
)
from reference.arithmetic.sums import row_sums
from reference.arithmetic.values import Values, either, joined, union, within
from reference.numerics.formats import Mask, Reals


def exactly(function: Function) -> Formula:
    """Return a formula that rounds once. It must be monotone in each operand on either side of zero."""

    def compute(context: Context, operands: Sequence[Values]) -> Values:
        # Of the hardware's integer overflow, only that of an addition on a5 is documented.
        wraps = not context.external or (function is np.add and context.arch == "a5")
        return exact(function, operands, wraps=wraps)

    return compute


def approximately(
    function: Function, domain: Function, a3: tuple[float, float], *, ulps: int = 1, has_root: bool = False
) -> Formula:
    """a5's manual promises `ulps`. For a3 there are only the tolerances of its device tests, in f32 and f16.

    Those tests pass on absolute error too, which matters where the function `has_root`.
    """

    def compute(context: Context, operands: Sequence[Values]) -> Values:
        tolerance = 0.0 if context.arch == "a5" else a3[operands[0].element != F32]
        return approximate(function, operands, Error(ulps, tolerance, tolerance * has_root), domain)

    return compute


def extreme(function: Function) -> Formula:
    """Hardware sources do not say what a NaN gives. Only a5's max is known to prefer +0 to -0."""

    def compute(context: Context, operands: Sequence[Values]) -> Values:
        result = exact(function, operands, wraps=True)
        if not result.element.is_float:
            return result
        lhs, rhs = (operand.data for operand in operands)
        is_tie = (lhs == 0) & (rhs == 0) & (np.signbit(lhs) != np.signbit(rhs))
        if is_tie.any():
            result = _with_zeros(result, is_tie, is_positive=function is np.maximum and context.arch == "a5")
        return result.masked(np.isnan(result.data))

    return compute


def _with_zeros(values: Values, where: Mask, *, is_positive: bool) -> Values:
    data = np.where(where, np.zeros_like(values.data), values.data)
    bounded = union(values.bounded, np.zeros_like(where) if is_positive else where)
    return within(values.element, data, *values.interval(), bounded).masked(values.undefined)


def everywhere(low: Reals, high: Reals) -> Mask:
    return np.ones(low.shape, np.bool_)


def positive(low: Reals, high: Reals) -> Mask:
    return low > 0


def not_negative(low: Reals, high: Reals) -> Mask:
    return low >= 0


float_quotient = approximately(np.divide, excludes_zero, (1e-3, 1e-3))


def quotient(context: Context, operands: Sequence[Values]) -> Values:
    element = operands[0].element
    if element.is_float:
        return float_quotient(context, operands)
    lhs, rhs = (operand.data for operand in operands)
    data = (lhs - np.fmod(lhs, rhs)) // rhs
    # a3 has no integer division, and its library goes through an approximate float one.
    is_lost = (rhs == 0) | (context.external and context.arch == "a3")
    if context.external and element.bits < 64 and ((data < 0) & (lhs < 0) & (rhs < 0)).any():
        context.is_suspicion = True  # Only prose says that MIN / -1 is MIN.
    return Values(element, data).masked(union(is_lost, *(operand.inexact for operand in operands)))


exp = approximately(np.exp, everywhere, (1e-4, 1e-3))


def exp_of_difference(context: Context, operands: Sequence[Values]) -> Values:
    is_fused = context.arch == "a5" and operands[0].element == F32
    difference = unrounded(np.subtract, operands) if is_fused else exact(np.subtract, operands, wraps=False)
    return exp(context, (difference,))


def relu(context: Context, operands: Sequence[Values]) -> Values:
    result, (source,) = exact(lambda x: np.maximum(x, 0), operands, wraps=True), operands
    if not source.element.is_float:
        return result
    if (is_negative_zero := (source.data == 0) & np.signbit(source.data)).any():
        result = _with_zeros(result, is_negative_zero, is_positive=False)
    return result.masked(np.isnan(result.data))


def add_relu(context: Context, operands: Sequence[Values]) -> Values:
    """No source says whether an integer sum wraps before it is clipped."""
    return relu(context, (exact(np.add, operands, wraps=False),))


def leaky_relu(context: Context, operands: Sequence[Values]) -> Values:
    """A zero may count as either side."""
    low, high = operands[0].interval()
    return either(operands[0], exact(np.multiply, operands, wraps=False), low > 0, high < 0).masked(
        np.isnan(low)
    )


def axpy(context: Context, operands: Sequence[Values]) -> Values:
    """The product may or may not be rounded before it is added."""
    *factors, total = operands
    apart = exact(np.add, (exact(np.multiply, factors, wraps=False), total), wraps=False)
    fused = unrounded(lambda x, a, y: x * a + y, operands)
    neither = np.zeros(total.data.shape, np.bool_)
    return either(apart, fused, neither, neither)


def three_terms(*, subtracts: bool) -> Formula:
    """No NPU header has these, and the manual gives no order, so any two steps will do."""

    def compute(context: Context, operands: Sequence[Values]) -> Values:
        first, second, third = operands
        if subtracts:
            second = exact(np.negative, (second,), wraps=not context.external)
        terms = joined(
            [each.rearranged(lambda plane: plane.reshape(-1, 1)) for each in (first, second, third)]
        )
        return row_sums(terms, wraps=not context.external).rearranged(
            lambda plane: plane.reshape(first.data.shape)
        )

    return compute
