"""The contents of input buffers."""

from typing import NamedTuple

from ptofuzz.programs.generate.estimates import Estimate
from ptoir.types import Scalar
from reference.inputs import Integers, Style, Uniform
from reference.numerics.formats import Array

RUNS = 3


class Data(NamedTuple):
    estimate: Estimate
    contents: Style | Array


_REAL_RANGES = (
    Estimate(-4, 4),
    Estimate(0.5, 4),
    Estimate(-9, 9, is_integral=True),
    Estimate(-1, 1),
    Estimate(1, 11, is_integral=True),
    Estimate(-100, 100),
    Estimate(-3, -0.25),
    Estimate(2, 500),
)
_INTEGER_RANGES = tuple(
    Estimate(low, high, is_integral=True)
    for low, high in (
        *((-11, 11), (1, 11), (-100, 100), (20, 100), (-11, -1), (100, 240), (-16_000, 16_000)),
        *((1000, 60_000), (-(1 << 30), (1 << 30) - 1), (1 << 20, (1 << 32) - 100)),
    )
)

MILD = Estimate(1, 11, is_integral=True)
"""A range that every type holds, and that is in the domain of every op."""


def ranges(element: Scalar) -> tuple[Estimate, ...]:
    """Those to try for new data. Each has enough values that two elements seldom agree."""
    return _REAL_RANGES if element.is_float else _INTEGER_RANGES


def uniform(estimate: Estimate) -> Data:
    low, high, is_integral, _ = estimate
    return Data(estimate, Integers(int(low), int(high)) if is_integral else Uniform(low, high))
