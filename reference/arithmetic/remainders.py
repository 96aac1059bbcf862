"""`trem` and `tfmod`. On floats both archs divide in f32, cut the quotient to an integer, and subtract."""

from collections.abc import Sequence

import numpy as np

from ptoir.types import F32
from reference.arithmetic.bounds import Context, Formula, rounded
from reference.arithmetic.formulas import float_quotient
from reference.arithmetic.values import Values, union, widened, within
from reference.numerics import encode, is_subnormal, ulp

_EXACT_IN_F32 = 1 << 23


def remainder(*, is_floored: bool) -> Formula:
    """A floored remainder has the sign of the divisor, and the other that of the dividend."""

    def compute(context: Context, operands: Sequence[Values]) -> Values:
        lhs, rhs = operands
        if not lhs.element.is_float:
            return _of_integers(context, lhs, rhs, is_floored)
        return _of_floats(
            lhs, rhs, float_quotient(context, [widened(each, F32) for each in operands]), is_floored
        )

    return compute


def _of_integers(context: Context, lhs: Values, rhs: Values, is_floored: bool) -> Values:
    data = (np.remainder if is_floored else np.fmod)(lhs.data, rhs.data)
    is_lost = (rhs.data == 0) | (rhs.data.astype(np.int64) == -1) & (lhs.data == np.iinfo(lhs.data.dtype).min)
    if context.arch == "a3":  # It divides in f32.
        is_lost |= np.maximum(np.abs(lhs.interval()[0]), np.abs(rhs.interval()[0])) >= _EXACT_IN_F32
    return Values(lhs.element, data).masked(union(is_lost, lhs.inexact, rhs.inexact))


def _of_floats(lhs: Values, rhs: Values, quotient: Values, is_floored: bool) -> Values:
    element, (least, most) = lhs.element, map(np.floor if is_floored else np.trunc, quotient.interval())
    (lhs_low, lhs_high), ends = lhs.interval(), rhs.interval()
    products = least * np.array(ends)
    error = np.where(rounded(products, F32) == products, 0.0, ulp(products, F32)).max(axis=0)
    low, high = lhs_low - products.max(axis=0) - error, lhs_high - products.min(axis=0) + error
    # Where the quotient is in doubt, or a correction of the sign may follow, it is off by the whole divisor.
    is_lost = (least != most) | ~np.isfinite(low - high) | is_subnormal(lhs_low, element)
    if is_floored:
        is_lost |= (low * ends[0] < 0) | (high * ends[0] < 0)
    values = within(
        element,
        encode((low + high) / 2, element),
        rounded(low, element, "FLOOR"),
        rounded(high, element, "CEIL"),
    )
    return values.masked(union(is_lost, quotient.undefined))
