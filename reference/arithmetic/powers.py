"""The formula of `tpow` and `tpows`."""

from collections.abc import Sequence

import numpy as np

from reference.arithmetic.bounds import Context, Error, approximate, excludes_zero, overflows
from reference.arithmetic.formulas import everywhere
from reference.arithmetic.values import Values, either, union
from reference.numerics import encode

_ERROR = Error(ulps=1, relative=5e-4)
"""Both archs take the exponential of a logarithm in f32. This is the tolerance of their device tests."""
_PARITY_LIMIT = 2.0**31
"""a3 finds the parity of an exponent by casting it to int."""


def power(context: Context, operands: Sequence[Values]) -> Values:
    base, exponent = operands
    return _float_power(base, exponent) if base.element.is_float else _integer_power(base, exponent)


def _float_power(base: Values, exponent: Values) -> Values:
    """The archs differ on infinities and on the poles at zero, which are left undefined with the NaNs."""
    (low, high), (least, most) = base.interval(), exponent.interval()
    is_whole = (least == most) & (least == np.floor(least)) & (np.abs(least) < _PARITY_LIMIT)
    is_known = (low > 0) | ((low >= 0) & (least > 0)) | (is_whole & excludes_zero(low, high))
    is_known &= np.isfinite(low) & np.isfinite(high) & np.isfinite(least) & np.isfinite(most)
    result = approximate(np.power, (base, exponent), _ERROR, everywhere).masked(~is_known)
    is_one = (least == 0) & (most == 0)
    ones = Values(base.element, encode(np.ones(low.shape), base.element)).masked(exponent.undefined)
    return either(ones, result, is_one, ~is_one)


def _integer_power(base: Values, exponent: Values) -> Values:
    """A negative exponent gives 0, unless the base is 1 or -1. No source says what an overflow gives."""
    number, count = base.interval()[0], exponent.interval()[0]
    is_unit = np.abs(number) == 1
    true = np.where((count < 0) & ~is_unit, 0.0, np.rint(np.power(number, np.abs(count))))
    is_lost = overflows(true, true, base.element)
    data = np.where(is_lost, 0, true).astype(base.data.dtype)
    return Values(base.element, data).masked(union(is_lost, base.inexact, exponent.inexact))
