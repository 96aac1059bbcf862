"""Row sums, row products and matrix products, which hardware may work out in any order."""

from typing import NamedTuple

import numpy as np

from ptoir.types import Scalar
from reference.arithmetic.bounds import overflows, rounded
from reference.arithmetic.values import Values, anywhere, union, within
from reference.numerics import decode, encode, largest, smallest_normal, ulp
from reference.numerics.formats import Mask, Reals


class _Ball(NamedTuple):
    """Intervals by their middles, in which form products can be summed."""

    middle: Reals
    radius: Reals | None
    magnitude: Reals
    """The largest absolute value."""


class _Sum(NamedTuple):
    """Sums in real arithmetic."""

    middle: Reals
    radius: Reals | float
    magnitude: Reals
    """The sum of the terms' magnitudes, which no partial sum passes."""
    roundings: int | Reals
    """The most that one term can go through."""


def row_sums(terms: Values, *, wraps: bool) -> Values:
    element = terms.element
    low, high = terms.interval()
    is_special = ~np.isfinite(low) & ~(low < high)
    middle, radius, magnitude = _ball(np.where(is_special, 0.0, low), np.where(is_special, 0.0, high))
    total = _Sum(
        middle.sum(axis=1, keepdims=True),
        0.0 if radius is None else radius.sum(axis=1, keepdims=True),
        magnitude.sum(axis=1, keepdims=True),
        middle.shape[1],
    )
    undefined = anywhere(terms.undefined, axis=1)
    if not element.is_float:
        return _integers(total, element, wraps).masked(undefined)
    is_exact = _fits(total.magnitude, _quantum(middle).min(axis=1, keepdims=True), element)
    if is_special.any():
        # An Inf or a NaN decides the sum in any order, provided that the other terms cannot overflow.
        special = np.where(is_special, low, 0.0).sum(axis=1, keepdims=True)
        total = total._replace(middle=total.middle + special)
    return _floats(total, is_exact, element).masked(undefined)


def row_products(factors: Values, *, wraps: bool) -> Values:
    element, undefined = factors.element, anywhere(factors.undefined, axis=1)
    middle, radius, magnitude = _ball(*factors.interval())
    # No partial product passes that of the factors above 1.
    greatest = _product(np.maximum(magnitude, 1))
    if not element.is_float:
        data = factors.data.prod(axis=1, keepdims=True, dtype=factors.data.dtype)
        is_lost = None if wraps else overflows(np.zeros(()), greatest, element)
        return Values(element, data).masked(union(anywhere(factors.inexact, axis=1), is_lost))

    total, reach = _product(middle), _product(magnitude)
    drift = (1 + ulp(1.0, element) / 2) ** middle.shape[1] - 1
    spread = np.zeros_like(total) if radius is None else reach - np.abs(total)
    digits = _product(np.where(middle == 0, 1, np.abs(middle) / _quantum(middle)))
    is_normal = _product(np.where(middle == 0, 1, np.minimum(np.abs(middle), 1))) >= 2 * smallest_normal(
        element
    )
    is_exact = (reach == 0) | (digits <= 2 / ulp(1.0, element)) & is_normal & (spread == 0)
    # A partial product that underflows is off by less than the least normal number, for others to multiply.
    flushed = np.where(is_normal & (spread == 0), 0.0, middle.shape[1] * smallest_normal(element) * greatest)
    error = np.where(is_exact, 0.0, spread + drift * reach + flushed)
    low, high = rounded(total - error, element, "FLOOR"), rounded(total + error, element, "CEIL")
    is_lost = ~(greatest * (1 + drift) <= largest(element))
    return within(element, encode(total, element), low, high).masked(union(undefined, is_lost))


def _product(numbers: Reals) -> Reals:
    return np.asarray(numbers.prod(axis=1, keepdims=True))


def matrix_product(lhs: Values, rhs: Values, start: Values | None, element: Scalar, *, wraps: bool) -> Values:
    """lhs @ rhs + start, accumulated in `element`. `start` broadcasts."""
    left, right = _ball(*lhs.interval()), _ball(*rhs.interval())
    first = _ball(*start.interval()) if start else _Ball(np.zeros((1, 1)), None, np.zeros((1, 1)))
    radius = 0.0 if first.radius is None else first.radius
    if left.radius is not None:
        radius = radius + left.radius @ right.magnitude
    if right.radius is not None:
        radius = radius + left.magnitude @ right.radius
    total = _Sum(
        left.middle @ right.middle + first.middle,
        radius,
        left.magnitude @ right.magnitude + first.magnitude,
        lhs.data.shape[1] + 1,
    )
    undefined = union(
        anywhere(lhs.undefined, axis=1), anywhere(rhs.undefined, axis=0), start.undefined if start else None
    )
    if not element.is_float:
        return _integers(total, element, wraps).masked(undefined)
    is_exact = _is_product_exact(left.middle, right.middle, first.middle, total, element)
    return _floats(total, is_exact, element).masked(undefined)


def in_any_order(low: Reals, high: Reals, magnitude: Reals, additions: Reals, element: Scalar) -> Values:
    """Return sums of floats, given the totals of their terms' ends and magnitudes."""
    total = _Sum((low + high) / 2, (high - low) / 2, magnitude, additions)
    return _floats(total, np.zeros(low.shape, np.bool_), element)


def _ball(low: Reals, high: Reals) -> _Ball:
    if low is high or np.array_equal(low, high):
        return _Ball(low, None, np.abs(low))
    return _Ball((low + high) / 2, (high - low) / 2, np.maximum(np.abs(low), np.abs(high)))


def _quantum(numbers: Reals) -> Reals:
    """The largest power of two that divides each number; Inf for zero."""
    magnitudes = np.abs(numbers)
    bits = magnitudes.view(np.int64)
    without_lowest_bit = (bits & (bits - 1)).view(np.float64)
    is_power = bits << 12 == 0
    return np.where(is_power, np.where(bits == 0, np.inf, magnitudes), magnitudes - without_lowest_bit)


def _fits(magnitude: Reals, quantum: Reals, element: Scalar) -> Mask:
    """Whether the format holds every multiple of the quantum up to the magnitude."""
    return ulp(np.nextafter(magnitude, 0), element) <= quantum


def _is_product_exact(left: Reals, right: Reals, first: Reals, total: _Sum, element: Scalar) -> Mask:
    """Where every partial sum is exact in any order: the terms are coarse, or only one is not zero."""
    products = _quantum(left).min(axis=1, keepdims=True) * _quantum(right).min(axis=0, keepdims=True)
    is_exact = _fits(total.magnitude, np.minimum(products, _quantum(first)), element)
    if is_exact.all():
        return is_exact
    terms = (left != 0).astype(np.float32) @ (right != 0).astype(np.float32) + (first != 0)
    return np.asarray(is_exact | (terms <= 1) & (rounded(total.middle, element) == total.middle))


def _floats(total: _Sum, is_exact: Mask, element: Scalar) -> Values:
    unit_roundoff, underflow = ulp(1.0, element) / 2, ulp(0.0, element) / 2
    drift = ((1 + unit_roundoff) ** total.roundings - 1) * total.magnitude + total.roundings * underflow
    is_exact = is_exact & (total.radius == 0)
    error = np.where(is_exact, 0.0, total.radius + drift)
    data = encode(total.middle, element)
    if is_exact.all():
        low = high = decode(data, element)
    else:
        low, high = (
            rounded(total.middle - error, element, "FLOOR"),
            rounded(total.middle + error, element, "CEIL"),
        )
    # Terms that cancel give +0, but a sum of zeros has the sign that the starting value leaves it.
    is_open = ~is_exact | (total.magnitude == 0) | np.isnan(total.middle)
    return within(element, data, low, high, is_open).masked(~(total.magnitude + error <= largest(element)))


def _integers(total: _Sum, element: Scalar, wraps: bool) -> Values:
    is_lost = overflows(np.zeros(()), total.magnitude, element)
    values = within(
        element, encode(total.middle, element), total.middle - total.radius, total.middle + total.radius
    )
    return values.masked(is_lost & (total.radius != 0) if wraps else is_lost)
