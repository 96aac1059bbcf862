"""Elementwise arithmetic on values that may be bounded: exact ops, and ops with a documented error."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np

from ptoir.types import Arch, Scalar
from reference.arithmetic.values import Values, by_value, union, within
from reference.numerics import decode, encode, integer_range, largest, smallest_normal, ulp
from reference.numerics.formats import Array, Mask, Reals

Function = Callable[..., Array]
Interval = tuple[Reals, Reals]


class Context(Protocol):
    """What a formula knows of the run that it computes for."""

    arch: Arch
    external: bool
    is_suspicion: bool


Formula = Callable[[Context, Sequence[Values]], Values]


class Error(NamedTuple):
    """How far a result may lie from the true value: the sum of the three."""

    ulps: int = 1
    relative: float = 0.0
    absolute: float = 0.0


def exact(function: Function, operands: Sequence[Values], *, wraps: bool) -> Values:
    """An op that rounds once, to nearest even, and is monotone in each operand on either side of zero.

    The operands have one shape and one type. Integer overflow is undefined unless it `wraps`.
    """
    element = operands[0].element
    data = function(*(operand.data for operand in operands))
    undefined = union(*(operand.undefined for operand in operands))
    bounded = union(*(operand.bounded for operand in operands))
    if bounded is None and element.is_float:
        return by_value(element, data, np.isnan(data)).masked(undefined)
    if bounded is None and wraps:
        return Values(element, data, undefined)

    corners = _corners(function, [operand.interval() for operand in operands])
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    if element.is_float:
        assert bounded is not None
        # Rounding is monotone, so the rounded ends bound every rounded result.
        low, high = rounded(low, element), rounded(high, element)
        is_lost = np.isnan(low) & ~np.isnan(corners).all(axis=0) | (low == -np.inf) & (high == np.inf)
        return within(element, data, low, high, bounded | np.isnan(data)).masked(union(undefined, is_lost))
    is_lost = overflows(low, high, element)
    if bounded is None:
        return Values(element, data, undefined).masked(is_lost)
    return within(element, data, low, high, bounded).masked(
        union(undefined, is_lost & bounded if wraps else is_lost)
    )


def approximate(function: Function, operands: Sequence[Values], error: Error, domain: Function) -> Values:
    """A float op that hardware only approximates. `domain` tells from the last operand's ends where it may.

    Subnormal operands and results may be flushed to zero, so the bounds hold both outcomes.
    """
    element = operands[0].element
    intervals = [_with_flush(*operand.interval(), element) for operand in operands]
    corners = _corners(function, intervals)
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    is_lost = np.isnan(low) | ~domain(*intervals[-1])
    low, high = _with_flush(_below(low, element, error), -_below(-high, element, error), element)
    data = encode(function(*(decode(operand.data, element) for operand in operands)), element)
    return within(element, data, low, high).masked(union(is_lost, *(each.undefined for each in operands)))


def unrounded(function: Function, operands: Sequence[Values]) -> Values:
    """A float step that hardware may fuse with another, so that its result may round either way."""
    element = operands[0].element
    corners = _corners(function, [operand.interval() for operand in operands])
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    values = within(
        element, encode(low, element), rounded(low, element, "FLOOR"), rounded(high, element, "CEIL")
    )
    return values.masked(union(np.isnan(low), *(operand.undefined for operand in operands)))


def rounded(reals: Reals, element: Scalar, rounding: str = "RINT") -> Reals:
    return decode(encode(reals, element, rounding), element)


def overflows(low: Reals, high: Reals, element: Scalar) -> Mask:
    least, greatest = integer_range(element)
    return ~((low >= float(least)) & (high < float(greatest + 1)))


def excludes_zero(low: Reals, high: Reals) -> Mask:
    return (low > 0) | (high < 0)


def _corners(function: Function, intervals: Sequence[Interval]) -> list[Reals]:
    """The function at the points among which its extremes lie."""
    points = [[low] if low is high else [low, high] for low, high in intervals]
    if len(points) == 1 and len(points[0]) == 2:
        points[0].append(np.clip(0.0, *intervals[0]))
    return [function(*corner) for corner in product(*points)]


def _with_flush(low: Reals, high: Reals, element: Scalar) -> Interval:
    tiny = smallest_normal(element)
    may_fall, may_rise = (low > 0) & (low < tiny), (high < 0) & (high > -tiny)
    if not (may_fall | may_rise).any():
        return low, high
    return np.where(may_fall, 0.0, low), np.where(may_rise, 0.0, high)


def _below(true: Reals, element: Scalar, error: Error) -> Reals:
    """The least result that is within the error of a true value. An overflow may saturate."""
    true = np.clip(true, -2 * largest(element), largest(element))  # An infinity times no error is NaN.
    least = true - error.relative * np.abs(true) - error.ulps * ulp(true, element)
    least = np.where(true >= 0, np.maximum(least, 0.0), least)
    return rounded(least - error.absolute, element, "FLOOR")
