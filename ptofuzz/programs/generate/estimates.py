"""A forecast of the numbers in a tile, by which the generator keeps results comparable.

It only steers the choice of ops and data. The reference derives the real bounds, so a poor forecast
costs compared elements and never causes a finding.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from ptoir.types import Scalar
from reference import numerics

_ERROR_BUDGET = 0.005
"""Of the forecast magnitude. An element counts up to twice that, but real data stays below the forecast."""


class Estimate(NamedTuple):
    low: float
    high: float
    is_integral: bool = False
    error: float = 0.0
    """How far a result may lie from the true value."""

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def is_positive(self) -> bool:
        return self.low > self.error

    @property
    def excludes_zero(self) -> bool:
        return self.is_positive or self.high < -self.error

    def join(self, other: "Estimate") -> "Estimate":
        return Estimate(
            min(self.low, other.low),
            max(self.high, other.high),
            self.is_integral and other.is_integral,
            max(self.error, other.error),
        )

    def widened(self, share: float) -> "Estimate":
        return Estimate(self.low, self.high, False, self.error + share * self.magnitude)

    def fits(self, element: Scalar) -> bool:
        """Whether the type holds these numbers, and they are known well enough to compare."""
        if element.is_float:
            magnitude = self.magnitude
            return magnitude <= numerics.largest(element) and self.error <= _ERROR_BUDGET * magnitude
        low, high = numerics.integer_range(element)
        return low <= self.low and self.high <= high and not self.error


ANYTHING = Estimate(-math.inf, math.inf)
"""Exact data that may hold Inf and NaN: fit to be moved, but not to be computed with."""


def roundoff(element: Scalar) -> float:
    """The largest relative error of one rounding."""
    return _ROUNDOFFS.get(element.name, 0.0)


_ROUNDOFFS = {"f32": 2.0**-24, "f16": 2.0**-11, "bf16": 2.0**-8, "e4m3": 2.0**-4, "hif8": 2.0**-2}
_ROUNDOFFS["e5m2"] = 2.0**-3


def propagate(function: Callable[..., float], *operands: Estimate) -> Estimate:
    """The image under a function that is monotone in each operand on either side of zero."""
    corners = list(product(*map(_turning_points, operands)))
    values = [function(*corner) for corner in corners]
    error = 0.0
    for position, operand in enumerate(operands):
        if operand.error:
            error += max(
                abs(function(*corner[:position], corner[position] + nudge, *corner[position + 1 :]) - value)
                for corner, value in zip(corners, values, strict=True)
                for nudge in (operand.error, -operand.error)
            )
    return Estimate(min(values), max(values), all(operand.is_integral for operand in operands), error)


def _turning_points(operand: Estimate) -> tuple[float, ...]:
    low, high = operand.low, operand.high
    return (low, 0, high) if low < 0 < high else (low, high)


def rounded(estimate: Estimate, element: Scalar) -> Estimate:
    """Rounding an exact number is exact, but it can double the width of a narrow interval."""
    return estimate.widened(roundoff(element)) if estimate.error else estimate


def summed(term: Estimate, count: int, element: Scalar) -> Estimate:
    """A sum of up to `count` terms, in any order."""
    low, high = min(term.low, count * term.low), max(term.high, count * term.high)
    total = Estimate(low, high, term.is_integral, count * term.error)
    if term.is_integral and total.magnitude * roundoff(element) <= 1:
        return total
    # Terms of both signs cancel, so the errors weigh more against the sums that come out.
    cancellation = math.sqrt(count) if low < 0 < high else 1
    total = total.widened(count * roundoff(element))
    return total._replace(error=total.error * cancellation)


def whole_range(element: Scalar) -> Estimate:
    return ANYTHING if element.is_float else Estimate(*numerics.integer_range(element), is_integral=True)
