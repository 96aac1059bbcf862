"""Ways to fill a buffer of any size."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ptoir.launch import RANK_STRIDE
from ptoir.types import BF16, F16, F32, UI64, Scalar
from reference.numerics import Fixpipe, Mode, dtype_of, edges, encode, integer_range, largest
from reference.numerics.formats import Array

Positions = NDArray[np.int64]

_PLAIN_FLOATS = (F32, F16, BF16)
_FIRST_RANK = 0x1200 << 32
"""Only differences of bases count, and one above 32 bits shows a truncation."""


class Style(ABC):
    @abstractmethod
    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        """The elements at some ascending positions, in the dtype of `element`."""


def _converted(numbers: Array, element: Scalar, low: float = -math.inf, high: float = math.inf) -> Array:
    """The nearest elements: a number beyond the type's range gives its limit.

    `low` and `high` bound the numbers, and mostly show that there is none such.
    """
    if element in _PLAIN_FLOATS and max(abs(low), abs(high)) <= largest(element):
        return numbers.astype(dtype_of(element))
    if not element.is_float and integer_range(element)[0] <= low <= high <= min(largest(element), 2**53):
        return np.rint(numbers).astype(dtype_of(element))
    if not element.is_float and numbers.dtype.kind == "i":
        least, greatest = integer_range(element)
        return np.asarray(numbers.clip(least, min(greatest, 2**63 - 1)).astype(dtype_of(element)))
    if element in _PLAIN_FLOATS:
        return numbers.clip(-largest(element), largest(element)).astype(dtype_of(element))
    return encode(numbers, element, saturate=True)


@dataclass(frozen=True)
class Integers(Style):
    """Whole numbers from `low` to `high`, both included, for any type. Small ones sum exactly."""

    low: int = -3
    high: int = 3

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        low, high = self.low, self.high
        if not element.is_float:
            least, greatest = integer_range(element)
            low, high = (min(max(end, least), greatest) for end in (low, high))
            return rng.integers(low, high, positions.size, dtype_of(element), endpoint=True)
        return _converted(rng.integers(low, high, positions.size, endpoint=True), element, low, high)


@dataclass(frozen=True)
class Uniform(Style):
    """Numbers from `low` to `high`, with all the precision that the type has."""

    low: float = -2.0
    high: float = 2.0

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        return _converted(rng.uniform(self.low, self.high, positions.size), element, self.low, self.high)


@dataclass(frozen=True)
class NonZero(Style):
    """Either sign, and magnitudes from `low` to `high`: fit for a divisor, or for an output's old bytes."""

    low: float = 1.0
    high: float = 7.0

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        numbers = rng.uniform(self.low - self.high, self.high - self.low, positions.size)
        numbers += np.copysign(self.low, numbers)
        if not element.is_float and integer_range(element)[0] == 0:
            return _converted(np.abs(numbers), element, 0, self.high)
        return _converted(numbers, element, -self.high, self.high)


@dataclass(frozen=True)
class OneOf(Style):
    numbers: Sequence[int | float]

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        if element.is_float:
            options = encode(np.array(self.numbers), element)
        else:
            # A mutation may have changed the buffer's type since the numbers were chosen.
            least, greatest = integer_range(element)
            options = np.array([min(max(each, least), greatest) for each in self.numbers], dtype_of(element))
        return options[rng.integers(options.size, size=positions.size)]


@dataclass(frozen=True)
class Indices(Style):
    """`count` multiples of `step` from `first` on, shuffled: each run of `count` elements holds them all."""

    count: int
    step: int = 1
    first: int = 0

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        turn, within = np.divmod(positions, self.count)
        picks = rng.permutation(self.count)[(within + turn) % self.count]
        return _converted(self.first + picks * self.step, element)


@dataclass(frozen=True)
class Identity(Style):
    """Ones on the diagonal of a matrix whose rows lie `pitch` apart, and which starts at element `start`."""

    pitch: int
    start: int = 0

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        row, col = np.divmod(positions - self.start, self.pitch)
        return encode(row == col, element)


@dataclass(frozen=True)
class Edges(Style):
    """The type's limits and specials; or with a `destination`, the ties and overflows of a `tcvt` to it.

    `tame` keeps away from what the sources leave open, here and below.
    """

    destination: Scalar | None = None
    tame: bool = False

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        if self.destination is None:
            return edges.edge_values(rng, element, positions.size, tame=self.tame)
        return edges.tcvt_inputs(rng, element, self.destination, positions.size, tame=self.tame)


@dataclass(frozen=True, eq=False)
class Accumulators(Style):
    """Values that `pipe` carries to its destination's edges, for a matrix whose rows lie `pitch` apart."""

    pipe: Fixpipe
    pitch: int = 1
    tame: bool = True

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        words = self.pipe.words.ravel().take(positions % self.pitch, mode="wrap")
        pipe = Fixpipe(self.pipe.mode, self.pipe.destination, self.pipe.arch, words)
        return _converted(edges.accumulators(rng, pipe, positions.size, tame=self.tame), element)


@dataclass(frozen=True)
class PayloadWords(Style):
    """The 64-bit words of a pre_quant mode, cut into elements of whatever type the buffer has."""

    mode: Mode
    destination: Scalar
    tame: bool = True

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        word, part = np.divmod(positions, UI64.size // element.size)
        wanted, which = np.unique(word, return_inverse=True)
        words = edges.payload_words(rng, self.mode, self.destination, wanted.size, tame=self.tame)
        return words[:, None].view(dtype_of(element))[which, part]


@dataclass(frozen=True)
class RankContext(Style):
    """The 64-bit words from which each rank learns its number, and the base of every rank's memory."""

    RANK_WORD: ClassVar[int] = 2
    FIRST_BASE: ClassVar[int] = 4
    """Rank r's base is r words after this one."""

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        rank, word = np.divmod(positions, RANK_STRIDE // element.size)
        bases = np.where(word >= self.FIRST_BASE, _FIRST_RANK + (word - self.FIRST_BASE) * RANK_STRIDE, 0)
        return _converted(np.where(word == self.RANK_WORD, rank, bases), element)


@dataclass(frozen=True)
class Pinned(Style):
    """Another style, but for some numbers at given positions."""

    style: Style
    numbers: Mapping[int, int | float]

    def fill(self, rng: Generator, element: Scalar, positions: Positions) -> Array:
        data = self.style.fill(rng, element, positions)
        for at in np.flatnonzero(np.isin(positions, list(self.numbers))):
            number = self.numbers[int(positions[at])]
            data[at] = encode(number, element) if element.is_float else number
        return data
