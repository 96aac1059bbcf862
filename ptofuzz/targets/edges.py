"""What an instrumented compiler tells of its own code: the edges that calls have taken, and the lines."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.uint64]
"""As a set of edges it is sorted. An edge is one counter: its profile's key above 32 bits, then its place."""


def numbers(values: Iterable[int] = ()) -> Numbers:
    return np.array(sorted(values), np.uint64)


def packed(values: Numbers) -> bytes:
    """Return about one byte for each edge of a set, since its neighbours are close."""
    return zlib.compress(np.diff(values, prepend=np.uint64(0)).tobytes(), 1)


def unpacked(data: bytes) -> Numbers:
    return np.cumsum(np.frombuffer(zlib.decompress(data), np.uint64), dtype=np.uint64)


def without(edges: Numbers, known: Numbers) -> Numbers:
    if not known.size:
        return edges
    return np.extract(known.take(known.searchsorted(edges), mode="clip") != edges, edges)


def united(edges: Numbers, more: Numbers) -> Numbers:
    new = without(more, edges)
    return np.insert(edges, edges.searchsorted(new), new)


@dataclass
class Counts:
    """For each edge that has been reached, how often it was taken, and in how many calls."""

    edges: Numbers = field(default_factory=numbers)
    hits: Numbers = field(default_factory=numbers)
    calls: Numbers = field(default_factory=numbers)

    def add(self, other: "Counts") -> None:
        if (new := without(other.edges, self.edges)).size:
            at = self.edges.searchsorted(new)
            self.edges = np.insert(self.edges, at, new)
            self.hits, self.calls = np.insert(self.hits, at, 0), np.insert(self.calls, at, 0)
        places = self.edges.searchsorted(other.edges)
        self.hits[places] += other.hits
        self.calls[places] += other.calls

    def uncalled(self) -> "Counts":
        """Return the same hits without their calls, which then count for lines and not against rarity."""
        return Counts(self.edges, self.hits, np.zeros_like(self.calls))


@dataclass
class Recording:
    """The counters of a compiler's calls, summed while it is being recorded."""

    known: Numbers | None = None
    """The edges that a `Compilation` leaves out; None if it is to name none."""
    counts: Counts = field(default_factory=Counts)
    made: set[int] = field(default_factory=set)
    """A hash of each call so far. One that is made again does not count."""

    def add_call(self, edges: Numbers, hits: Numbers) -> frozenset[int]:
        """Count one call, and return those of its edges that are not known."""
        self.counts.add(Counts(edges, hits, np.ones_like(edges)))
        return frozenset(() if self.known is None else without(edges, self.known).tolist())


class FileLines(NamedTuple):
    """How much of one source file of the compiler has run. Only lines with code count."""

    file: str
    lines: int
    reached: int
    never_reached: tuple[tuple[int, int], ...]
    """The first and the last line of each stretch."""


class NoLines(Exception):
    """The counters cannot be turned into lines. The message says what to do."""
