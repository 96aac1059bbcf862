"""An array of elements with what is known of each: its bits, an interval that holds it, or nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ptoir.types import Scalar
from reference.numerics import decode, dtype_of
from reference.numerics.formats import Array, Mask, Reals


@dataclass(slots=True)
class Values:
    """Never changed once made. A mask that would be all false is None, which keeps the usual case cheap."""

    element: Scalar
    data: Array
    """Exact, or a value within the bounds, or meaningless where it is undefined."""
    undefined: Mask | None = None
    bounded: Mask | None = None
    low: Reals | None = None
    high: Reals | None = None
    """They count only where `bounded`. Either zero stands for both, and NaN for any NaN."""

    def interval(self) -> tuple[Reals, Reals]:
        """The least and greatest value of each element: the same array twice if none is bounded."""
        numbers = decode(self.data, self.element)
        if self.bounded is None or self.low is None or self.high is None:
            return numbers, numbers
        return np.where(self.bounded, self.low, numbers), np.where(self.bounded, self.high, numbers)

    @property
    def inexact(self) -> Mask | None:
        return union(self.undefined, self.bounded)

    def rearranged(self, move: Callable[[Array], Array]) -> Values:
        """Apply an index, a reshape or a broadcast to every plane."""
        planes = (self.undefined, self.bounded, self.low, self.high)
        return Values(self.element, move(self.data), *(None if p is None else move(p) for p in planes))

    def broadcast(self, shape: tuple[int, ...]) -> Values:
        return self if self.data.shape == shape else self.rearranged(lambda p: np.broadcast_to(p, shape))

    def masked(self, undefined: Mask | None) -> Values:
        if undefined is None or not np.count_nonzero(undefined):
            return self
        if undefined.shape != self.data.shape:
            undefined = np.broadcast_to(undefined, self.data.shape)
        return Values(
            self.element, self.data, union(self.undefined, undefined), self.bounded, self.low, self.high
        )

    def reinterpreted(self, element: Scalar) -> Values:
        """The same bits under another type of their size, in which an interval says nothing."""
        if element is self.element:
            return self
        return Values(element, self.data.view(dtype_of(element)), self.inexact)


def union(*masks: Mask | None) -> Mask | None:
    found = None
    for mask in masks:
        if mask is not None:
            found = mask if found is None else found | mask
    return found


def unknown(element: Scalar, shape: tuple[int, ...]) -> Values:
    return Values(element, np.zeros(shape, dtype_of(element)), np.ones(shape, np.bool_))


def within(element: Scalar, data: Array, low: Reals, high: Reals, where: Mask | None = None) -> Values:
    """Elements that are known only by bounds, `where` given. Bounds that admit one pattern are exact."""
    is_open = low != high
    if element.is_float:
        is_open |= low == 0
    if where is not None:
        is_open &= where
    return (
        Values(element, data, None, is_open, low, high)
        if np.count_nonzero(is_open)
        else Values(element, data)
    )


def by_value(element: Scalar, data: Array, is_loose: Mask) -> Values:
    """Exact elements, but for the sign of the loose zeros and the payload of the loose NaNs."""
    if not np.count_nonzero(is_loose):
        return Values(element, data)
    numbers = decode(data, element)
    return Values(element, data, None, is_loose, numbers, numbers)
