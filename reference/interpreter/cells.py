"""Memory as bytes, each marked as undefined, exact, or part of a bounded element of some type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptoir.types import SCALARS, Scalar
from reference.arithmetic.values import Values
from reference.numerics import dtype_of, signless
from reference.numerics.formats import Array, Mask

Index = NDArray[np.int64]
"""Positions in units of the element's size."""

_UNDEFINED, _EXACT = 0, 1
_BOUNDED = {name: 2 + number for number, name in enumerate(SCALARS)}
_LOW_BITS = 64
"""Plus a count: so many of the byte's low bits are exact. To all but a selection the byte is undefined."""
_WIDEST = 8
ORDINARY_BYTE = 0x3C
"""Repeated, it is a positive number of moderate size in every float format."""


def _marks(element: Scalar) -> tuple[np.dtype[Any], Any, Any]:
    """The marks of one element read as one word: its dtype, and the words for exact and for bounded."""
    word = np.dtype(f"u{element.size}")
    every_byte = int.from_bytes(b"\1" * element.size)
    return word, word.type(every_byte * _EXACT), word.type(every_byte * _BOUNDED[signless(element).name])


_MARKS = {name: _marks(scalar) for name, scalar in SCALARS.items()}


def grown(plane: Array, size: int) -> Array:
    larger = np.zeros(size, plane.dtype)
    larger[: len(plane)] = plane
    return larger


class Cells:
    """It starts empty and undefined, and grows as far as it is asked to."""

    __slots__ = ("_bounds", "_data", "_is_exact", "_state", "loss")

    def __init__(self, size: int = 0) -> None:
        size += -size % _WIDEST
        self._data = np.zeros(size, np.uint8)
        self._state = np.zeros(size, np.uint8)
        self._bounds: dict[int, tuple[Array, Array]] = {}
        """By element size, and only once an element of that size has bounds."""
        self._is_exact = False
        """If so, every byte is exact, and no access need look at the marks."""
        self.loss = ""
        """Why the bytes of a popped tile are no longer its own."""

    @staticmethod
    def holding(elements: Array) -> "Cells":
        """Cells with a copy of some exact elements, which fill whole words."""
        cells = Cells(elements.nbytes)
        cells._data[:] = elements.view(np.uint8)
        cells._state.fill(_EXACT)
        cells._is_exact = True
        return cells

    def reserve(self, size: int) -> None:
        if size <= self._data.size:
            return
        size = max(size + -size % _WIDEST, 2 * self._data.size)
        self._data, self._state = grown(self._data, size), grown(self._state, size)
        self._is_exact = False
        for width, (low, high) in self._bounds.items():
            self._bounds[width] = grown(low, size // width), grown(high, size // width)

    def read(self, index: Index | slice, element: Scalar) -> Values:
        word, exact, bounded = _MARKS[element.name]
        data = self._data.view(word)[index].view(dtype_of(element))
        if self._is_exact:
            return Values(element, data)
        state = self._state.view(word)[index]
        is_inexact = state != exact
        if not np.count_nonzero(is_inexact):
            return Values(element, data)
        is_bounded = state == bounded
        if not np.count_nonzero(is_bounded):
            return Values(element, data, is_inexact)
        is_undefined = is_inexact ^ is_bounded
        undefined = is_undefined if np.count_nonzero(is_undefined) else None
        low, high = self._bounds[element.size]
        return Values(element, data, undefined, is_bounded, low[index], high[index])

    def write(self, index: Index | slice, values: Values) -> None:
        """The values broadcast over the index."""
        word, state, bounded = _MARKS[values.element.name]
        self._data.view(word)[index] = values.data.view(word)
        self._is_exact &= values.bounded is None and values.undefined is None
        if self._is_exact:
            return
        if values.bounded is not None:
            state = np.where(values.bounded, bounded, state)
            low, high = self._bounds_for(word.itemsize)
            low[index], high[index] = values.low, values.high
        if values.undefined is not None:
            state = np.where(values.undefined, word.type(_UNDEFINED), state)
        self._state.view(word)[index] = state

    def forget(self, index: Index | slice, element: Scalar) -> None:
        self._is_exact = False
        self._state.view(_MARKS[element.name][0])[index] = _UNDEFINED

    def keep_low_bits(self, index: Index, count: int) -> None:
        """Some exact bytes lose all but their lowest bits."""
        self._is_exact = False
        self._state[index] = np.where(self._state[index] == _EXACT, _LOW_BITS + count, _UNDEFINED)

    def read_bits(self, index: Index) -> tuple[Mask, Mask]:
        """The bits of some rows of bytes, lowest first, and which of them are known."""
        state = self._state[index].astype(np.int64)
        counts = np.where(state == _EXACT, 8, np.maximum(state - _LOW_BITS, 0))
        planes = self._data[index], ((1 << counts) - 1).astype(np.uint8)
        bits, is_known = (np.unpackbits(plane, axis=1, bitorder="little").view(np.bool_) for plane in planes)
        return bits, is_known

    def _bounds_for(self, width: int) -> tuple[Array, Array]:
        if width not in self._bounds:
            count = self._data.size // width
            self._bounds[width] = np.empty(count), np.empty(count)
        return self._bounds[width]


class PresetCells(Cells):
    """Cells in which a byte that was never set, or was clobbered, holds an ordinary number.

    A run on them tells what a program leaves undefined from what its arithmetic does.
    """

    __slots__ = ()

    def __init__(self, size: int = 0) -> None:
        super().__init__()
        self.reserve(size)

    def reserve(self, size: int) -> None:
        known = self._data.size
        super().reserve(size)
        self._data[known:], self._state[known:] = ORDINARY_BYTE, _EXACT

    def forget(self, index: Index | slice, element: Scalar) -> None:
        self.write(index, Values(element, np.full(element.size, ORDINARY_BYTE, np.uint8)))

    def keep_low_bits(self, index: Index, count: int) -> None:
        """The other bits keep their values too."""
