"""The arguments of one run of a kernel: plain data, handed to the reference and to the runner alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


class Segment(NamedTuple):
    offset: int
    data: Bytes


@dataclass(frozen=True, slots=True)
class Buffer:
    """The global memory behind a pointer argument. Bytes outside its segments are zero and cost nothing."""

    size: int
    segments: tuple[Segment, ...]
    """Sorted, disjoint and aligned to the element size."""

    @staticmethod
    def dense(data: Bytes) -> Buffer:
        return Buffer(data.size, (Segment(0, data),))

    def read(self, offset: int, size: int) -> Bytes:
        """A copy of some bytes, gaps included."""
        found = np.zeros(size, np.uint8)
        for start, data in self.segments:
            low, high = max(start, offset), min(start + data.size, offset + size)
            if low < high:
                found[low - offset : high - offset] = data[low - start : high - start]
        return found

    def overwritten(self, changes: Sequence[Segment]) -> Buffer:
        spans: list[list[int]] = []
        for low, high in sorted((start, start + data.size) for start, data in (*self.segments, *changes)):
            if spans and low <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], high)
            else:
                spans.append([low, high])
        layered = Buffer(self.size, (*self.segments, *changes))  # `read` lets a later segment win.
        return Buffer(self.size, tuple(Segment(low, layered.read(low, high - low)) for low, high in spans))


Argument = Buffer | int | float
"""A scalar is a number that its type holds exactly; an integer is signed unless it is unsigned or i1."""


@dataclass(frozen=True, slots=True)
class Launch:
    kernel: str
    args: tuple[Argument, ...]
    """One for each argument of the function, in order."""
