"""Carry values through `tcvt` and `pre_quant`, and act on the grade of each result."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ptoir.types import Scalar
from reference.arithmetic.values import Values, by_value, union, unknown, within
from reference.interpreter.machine import Machine, Number
from reference.numerics import (
    Bounds,
    Cast,
    Fixpipe,
    Graded,
    convert,
    convert_bounds,
    decode,
    dtype_of,
    encode,
    pre_quant,
    pre_quant_bounds,
)
from reference.numerics.formats import Reals


def converted(machine: Machine, values: Values, cast: Cast) -> Values:
    graded = convert(values.data, cast)
    return _judged(machine, values, cast.destination, graded, partial(convert_bounds, cast=cast))


def quantized(machine: Machine, values: Values, pipe: Fixpipe) -> Values:
    if not values.element.is_float:
        values = Values(values.element, values.data, values.inexact)
    graded = pre_quant(values.data, pipe)
    return _judged(machine, values, pipe.destination, graded, partial(pre_quant_bounds, pipe=pipe))


def scalar_values(number: Number | None, element: Scalar) -> Values:
    """One element that holds a scalar of its own type."""
    if number is None:
        return unknown(element, (1, 1))
    if not element.is_float:
        return Values(element, np.full((1, 1), number, dtype_of(element)))
    reals = np.full((1, 1), number, np.float64)
    return by_value(element, encode(reals, element), np.isnan(reals))


def scalar_of(values: Values) -> Number | None:
    """The number in one element; None unless it is known exactly, or is known to be NaN."""
    if values.undefined is not None:
        return None
    if not values.element.is_float:
        return None if values.bounded is not None else int(values.data.item())
    number = float(decode(values.data, values.element).item())
    return number if values.bounded is None or np.isnan(number) else None


def _judged(
    machine: Machine, source: Values, element: Scalar, graded: Graded, bound: Callable[[Reals, Reals], Bounds]
) -> Values:
    data, is_suspicion, is_loose, is_open = graded
    if source.bounded is None:
        result = by_value(element, data, is_loose)
    else:
        bounds = bound(*source.interval())
        is_suspicion, is_open = is_suspicion | bounds.is_suspicion, is_open | bounds.is_open
        result = within(element, data, bounds.low, bounds.high, source.bounded | is_loose)
        result = result.masked(bounds.is_unbounded & source.bounded)
    result = result.masked(union(source.undefined, is_open if machine.external else None))
    if machine.external and np.any(
        is_suspicion if result.undefined is None else is_suspicion & ~result.undefined
    ):
        machine.is_suspicion = True
    return result
