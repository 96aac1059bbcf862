"""An array of elements with what is known of each: its bits, an interval that holds it, or nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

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
        """The same bits under another type of their size. Only integers that both types hold keep bounds."""
        if element is self.element:
            return self
        data = self.data.view(dtype_of(element))
        if self.bounded is None or element.is_float or self.element.is_float:
            return Values(element, data, self.inexact)
        low, high = self.interval()
        is_alike = (low >= 0) & (high < 1 << element.bits - 1)
        return Values(element, data, self.undefined, self.bounded, low, high).masked(self.bounded & ~is_alike)


def union(*masks: Mask | None) -> Mask | None:
    found = None
    for mask in masks:
        if mask is not None:
            found = mask if found is None else found | mask
    return found


def joined(parts: Sequence[Values]) -> Values:
    """Side by side."""

    def plane(masks: list[Mask | None]) -> Mask | None:
        if all(mask is None for mask in masks):
            return None
        pairs = zip(parts, masks, strict=True)
        return np.hstack(
            [np.zeros(part.data.shape, np.bool_) if mask is None else mask for part, mask in pairs]
        )

    data, bounded = np.hstack([part.data for part in parts]), plane([part.bounded for part in parts])
    bounds = () if bounded is None else map(np.hstack, zip(*(part.interval() for part in parts), strict=True))
    return Values(parts[0].element, data, plane([part.undefined for part in parts]), bounded, *bounds)


def widened(values: Values, element: Scalar) -> Values:
    """In a float type that holds every one of them."""
    return replace(values, element=element, data=values.data.astype(dtype_of(element), copy=False))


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


def either(first: Values, second: Values, is_first: Mask, is_second: Mask) -> Values:
    """Each element from the one that its mask names, and where neither does, from one or the other."""
    element, is_open = first.element, ~(is_first | is_second)
    data = np.where(is_second, second.data, first.data)
    undefined = union(_among(first.undefined, ~is_second), _among(second.undefined, ~is_first))
    bounded = union(_among(first.bounded, ~is_second), _among(second.bounded, ~is_first))
    if np.count_nonzero(is_open):
        word = f"u{element.size}"
        bounded = union(bounded, is_open & (first.data.view(word) != second.data.view(word)))
    if bounded is None:
        return Values(element, data).masked(undefined)
    low, high = (
        np.where(is_first, one, np.where(is_second, other, outer(one, other)))
        for outer, one, other in zip(
            (np.minimum, np.maximum), first.interval(), second.interval(), strict=True
        )
    )
    return between(element, data, low, high, bounded).masked(
        union(undefined, is_open & bounded & np.isnan(low))
    )


def between(element: Scalar, data: Array, low: Reals, high: Reals, where: Mask) -> Values:
    """Like `within`, for bounds that come from elements: those of 64-bit integers have lost bits."""
    if element.bits == 64:
        return Values(element, data).masked(where)
    return within(element, data, low, high, where)


def _among(mask: Mask | None, where: Mask) -> Mask | None:
    return None if mask is None else mask & where


def anywhere(mask: Mask | None, axis: int) -> Mask | None:
    return None if mask is None else np.asarray(mask.any(axis=axis, keepdims=True))


def by_value(element: Scalar, data: Array, is_loose: Mask) -> Values:
    """Exact elements, but for the sign of the loose zeros and the payload of the loose NaNs."""
    if not np.count_nonzero(is_loose):
        return Values(element, data)
    numbers = decode(data, element)
    return Values(element, data, None, is_loose, numbers, numbers)
