"""The coordinator's knowledge of the edges: how rare each is, who has earned it, and what to try next."""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

from ptofuzz.feedback.edges.credit import Earnings
from ptofuzz.feedback.edges.entry import Entry
from ptofuzz.feedback.edges.steering import Steering
from ptofuzz.feedback.edges.yields import Yields
from ptofuzz.targets.compiler import Compiler
from ptofuzz.targets.edges import Counts, Numbers, numbers, packed, united, without
from ptoir.types import Arch

_CALLS_OF_A_COMMON_EDGE = 12
"""An edge that so many calls have taken needs no program to be found for it."""
_LEAST_CALLS_TO_RETIRE, _SHARE_TO_RETIRE = 100, 1 / 20
_PROGRAMS_FOR_A_PARENT = 6
_USUAL_LENGTH = 8000


class EdgeGuide:
    def __init__(self, seed: int, *, steers: bool) -> None:
        """Unless it `steers`, it only counts."""
        self.steers, self.is_instrumented = steers, False
        self.counts, self.settled, self.yields = Counts(), numbers(), Yields()
        self.corpus: dict[Entry, Numbers] = {}
        """Each entry with the edges that it has earned."""
        self.unproven: dict[str, Entry] = {}
        """By name, the entries of another build, which stay only if they earn edges on this one."""
        self._handed_out: set[str] = set()
        self._random = random.Random(f"edges/{seed}")

    @contextmanager
    def starting(self, compiler: Compiler) -> Iterator[None]:
        """Around a campaign's first calls. They count only for lines, since a cache may spare them."""
        with compiler.recording() as recording:
            yield
        self.counts.add(recording.counts.uncalled())
        self.is_instrumented = bool(compiler.profiles)
        if self.is_instrumented and self.steers:
            self.settled = united(self.settled, compiler.plumbing_edges())

    def add(self, earnings: Earnings) -> None:
        if not self.is_instrumented:
            return
        self.counts.add(earnings.counts)
        for name in earnings.replayed:
            self.unproven.pop(name, None)
        for entry, edges in earnings.entries:
            if (own := without(edges, self.settled)).size:  # Another batch may have been quicker.
                self.corpus[entry] = united(own, self.corpus.get(entry, own))
        common = self.counts.edges[self.counts.calls >= _CALLS_OF_A_COMMON_EDGE]
        self.settled = united(self.settled, united(common, earnings.settled))
        self.yields.add(earnings.gains)

    def steering(self, arch: Arch, size: int) -> Steering | None:
        """Return what a batch of this size needs to know; None if edges do not guide this campaign."""
        if not (self.steers and self.is_instrumented):
            return None
        waiting = (it for it in self.unproven.values() if it.arch == arch and it.name not in self._handed_out)
        replays = tuple(islice(waiting, size // 2))
        self._handed_out.update(each.name for each in replays)
        count = 1 + size // _PROGRAMS_FOR_A_PARENT
        accepted, refused = (self._parents(arch, count, is_refused=each) for each in (False, True))
        yields = self.yields
        return Steering(
            packed(self.settled), yields.percents(), dict(yields.barren), accepted, refused, replays
        )

    def prune(self) -> None:
        """Drop the entries whose edges have all become so common that any run meets them at once."""
        common = max(_LEAST_CALLS_TO_RETIRE, _SHARE_TO_RETIRE * self.counts.calls.max(initial=0))
        self.corpus = {it: edges for it, edges in self.corpus.items() if self._calls(edges).min() < common}

    def _parents(self, arch: Arch, count: int, *, is_refused: bool) -> tuple[Entry, ...]:
        entries = [each for each in self.corpus if (each.arch, each.is_refused) == (arch, is_refused)]
        return tuple(self._random.choices(entries, [*map(self._worth, entries)], k=count) if entries else ())

    def _worth(self, entry: Entry) -> float:
        """Rare edges count most. An entry's mutants take them again, so it makes way for others by itself."""
        rarity = float((1 / np.maximum(self._calls(self.corpus[entry]), 1)).sum())
        return math.log1p(rarity) / (_USUAL_LENGTH + len(entry.program))

    def _calls(self, edges: Numbers) -> Numbers:
        return self.counts.calls[self.counts.edges.searchsorted(edges)]
