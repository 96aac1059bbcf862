"""The result of a conversion, with how well each of its elements is established."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reference.numerics.formats import Array, Mask, Reals


class Graded(NamedTuple):
    """An element with none of the three marks is grade H: hardware sources fix its bits."""

    data: Array
    """Under the reference's choices, in the destination's dtype."""
    is_suspicion: Mask
    """Grade D: it rests on prose alone."""
    is_loose: Mask
    """Only the sign of this zero, or the payload of this NaN, is open."""
    is_open: Mask
    """Grade U: the choices that the sources leave open give different values."""

    @property
    def grades(self) -> NDArray[np.str_]:
        """The grade of each value: H, D or U."""
        return np.where(self.is_open, "U", np.where(self.is_suspicion, "D", "H"))


class Bounds(NamedTuple):
    """Where the results lie for all the inputs in an interval."""

    low: Reals
    high: Reals
    """Both are NaN where the result is NaN."""
    is_suspicion: Mask
    is_open: Mask
    """The bounds hold under the reference's choices only."""
    is_unbounded: Mask
    """The bounds do not hold at all: the results wrap, or only some of them are NaN."""


def nowhere(like: Array) -> Mask:
    return np.zeros(like.shape, np.bool_)


def differ(first: Reals, second: Reals) -> Mask:
    """By value: the two zeros are equal, and so are all NaNs."""
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))
