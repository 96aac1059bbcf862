"""Atomic additions that nothing orders, whose sum must hold for any order."""

import numpy as np

from ptoir.types import Scalar
from reference.arithmetic.sums import in_any_order
from reference.arithmetic.values import Values, either
from reference.interpreter.cells import Index
from reference.numerics import largest
from reference.numerics.formats import Mask, Reals

_WHOLE_NUMBERS = {"f32": 1 << 24, "f16": 1 << 11, "bf16": 1 << 8}
"""Up to these, a format holds every integer."""
_FIELDS = _TERMS, _LOW, _HIGH, _MAGNITUDE, _WEIGHT = range(5)


class Additions:
    """For each element of a buffer, totals over the terms that it has had since it was last stored to."""

    def __init__(self) -> None:
        self._totals = np.zeros((len(_FIELDS), 0))

    def restart(self, places: Index) -> None:
        if self._totals.size:
            self._totals[_TERMS, places[places < self._totals.shape[1]]] = 0

    def add(
        self, places: Index, held: Values, addend: Values, in_turn: Values, contested: Mask | None
    ) -> Values:
        """Return the sum `in_turn`, as it is where no order matters, and otherwise as any order leaves it."""
        size, known = int(places.max()) + 1, self._totals.shape[1]
        if size > known:
            self._totals = np.pad(self._totals, ((0, 0), (0, max(size - known, known))))
        totals = self._totals[:, places]
        totals = np.where(totals[_TERMS] > 0, totals, _term(held)) + _term(addend.broadcast(places.shape))
        self._totals[:, places] = totals
        element = in_turn.element
        if contested is None or not (varies := contested & (totals[_WEIGHT] > _exact_limit(element))).any():
            return in_turn
        if not element.is_float:
            return in_turn.masked(varies)
        total = in_any_order(totals[_LOW], totals[_HIGH], totals[_MAGNITUDE], totals[_TERMS] - 1, element)
        return either(total, in_turn, varies, ~varies).masked(in_turn.undefined)


def _term(values: Values) -> Reals:
    """The weight is the magnitude of an exact integer, and otherwise infinite, since a sum may then round."""
    low, high = values.interval()
    magnitude, is_whole = np.maximum(abs(low), abs(high)), low == np.rint(low)
    weight = np.where(is_whole if values.inexact is None else is_whole & ~values.inexact, magnitude, np.inf)
    return np.stack([np.ones(low.shape), low, high, magnitude, weight])


def _exact_limit(element: Scalar) -> float:
    return _WHOLE_NUMBERS.get(element.name, 0) if element.is_float else largest(element)
