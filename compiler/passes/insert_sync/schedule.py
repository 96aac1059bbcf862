"""The flags and barriers of one block. A loop's body is walked twice, the second time for its back edge."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from operator import itemgetter
from typing import NamedTuple

from compiler.passes.insert_sync.clocks import Clocks
from compiler.passes.insert_sync.pipes import ALL, PIPES, SPELLINGS, Pipe
from compiler.passes.insert_sync.steps import Access, Event, Route, Step
from ptoir.dialect import EVENTS

BARRIERS: dict[str, tuple[Route, ...]] = {
    ALL: tuple(product(PIPES, PIPES)),
    **{SPELLINGS[pipe]: ((pipe, pipe),) for pipe in PIPES},
}

_MOST_ACCESSES = 256
"""That are kept apart for one memory, so that the time for a block is linear in its length."""


def _hulls(latest: dict[Access, int]) -> dict[Access, int]:
    """One access for each pipe's reads and one for its writes, as wide and as late as any of them."""
    groups = defaultdict(list)
    for access in latest:
        groups[access.pipe, access.memory, access.writes].append(access)
    return {
        Access(pipe, memory, min(a.start for a in group), max(a.end for a in group), writes): max(
            latest[access] for access in group
        )
        for (pipe, memory, writes), group in groups.items()
    }


class Pair(NamedTuple):
    """Set after one step, and waited for before another: in the next iteration, unless that comes later."""

    event: Event
    producer: int
    consumer: int

    @property
    def is_carried(self) -> bool:
        return self.consumer <= self.producer


class Schedule:
    def __init__(
        self, steps: Sequence[Step], need_barriers: tuple[Pipe, ...], taken: frozenset[Event]
    ) -> None:
        self.steps = dict(enumerate(steps, 1))
        self.waits: dict[int, list[Pair]] = {place: [] for place in self.steps}
        self.barriers: dict[int, list[str]] = {place: [] for place in self.steps}
        """Both stand before the step."""
        self._need_barriers = need_barriers
        self._raised: dict[Event, int] = defaultdict(int, dict.fromkeys(taken, -1))
        """Where each event is in use: bit 2k is step k, and bit 2k + 1 the gap after it."""
        self._latest: dict[object, dict[Access, int]] = defaultdict(dict)
        self._after = [Clocks()]
        """The clocks at each time."""
        for place, step in self.steps.items():
            for event in step.events:
                self._raised[event] |= 1 << 2 * place
        for place, step in self.steps.items():
            self._advance(place)
            for access in step.accesses:
                latest = self._latest[access.memory]
                latest[access] = place
                if len(latest) > _MOST_ACCESSES:
                    self._latest[access.memory] = _hulls(latest)

    @property
    def pairs(self) -> list[Pair]:
        return [pair for waits in self.waits.values() for pair in waits]

    @property
    def events(self) -> frozenset[Event]:
        return frozenset(event for event, places in self._raised.items() if places)

    def close_loop(self) -> None:
        for place in self.steps:
            self._advance(place)

    def raised_after(self, place: int) -> list[Pair]:
        """The pairs of a loop that are set, and not yet waited for, once a step is over."""
        return [p for p in self.pairs if (p.producer <= place) + (place < p.consumer) + p.is_carried == 2]

    def summary(self, exit: int = 0) -> Iterator[Access]:
        """The accesses as the block around sees them. A loop is left, and drained, after the step `exit`."""
        count = len(self.steps)

        def last_time(place: int) -> int:
            return place + count if place <= exit else place

        clocks = self._after[count + exit].copy()
        for pair in self.raised_after(exit):
            time = last_time(pair.producer)
            clocks.wait(pair.event[0], time, self._after[time])
        for place, step in self.steps.items():
            for access in step.accesses:
                follows = self._after[place].followed(access)
                yield Access(*access[:5], follows, clocks.preceded(access, last_time(place)))

    def run_out(self, place: int) -> None:
        """A step needs a pair for which no id is left."""
        self.barriers[place].append(ALL)

    def conflicts(self, place: int, since: int) -> list[tuple[int, Access, Access]]:
        """The latest first, since waiting for those often implies the rest."""
        found = [
            (time, old, new)
            for new in self.steps[place].accesses
            for old, time in self._latest[new.memory].items()
            if old.start < new.end
            and new.start < old.end
            and (old.writes or new.writes)
            and time >= since
            and (old.pipe != new.pipe or old.pipe in self._need_barriers)
        ]
        return sorted(found, key=itemgetter(0), reverse=True)

    def _advance(self, place: int) -> None:
        now = len(self._after)
        lap = now - place
        clocks = self._after[-1].copy()
        for pair in self.waits[place]:
            clocks.wait(pair.event[0], lap + pair.producer, self._after[lap + pair.producer])
        for barrier in self.barriers[place]:
            clocks.order(BARRIERS[barrier], now - 1)
        needed = []
        # What stands earlier in a loop's body was ordered before this step in its own iteration.
        for time, old, new in self.conflicts(place, since=place if lap else 0):
            if not clocks.implies(old, time, new):
                route = old.pipe, new.pipe
                # A barrier covers all that its pipe has been given.
                clocks.wait(route, now - 1 if old.pipe == new.pipe else time, self._after[time])
                needed.append((route, time))
        if needed and not self._provide(needed, place):
            self.run_out(place)
            clocks.order(BARRIERS[ALL], now - 1)
        clocks.order(self.steps[place].orders, now - 1)
        self._after.append(clocks)

    def _provide(self, needed: list[tuple[Route, int]], place: int) -> bool:
        """All of it or, for want of an id, none."""
        pairs = {}
        for route, producer in needed:
            if route[0] != route[1]:
                places = (1 << 2 * place) - (2 << 2 * producer)
                if place <= producer:
                    places += (4 << 2 * len(self.steps)) - 1
                free = (number for number in range(len(EVENTS)) if not self._raised[route, number] & places)
                if (number := next(free, None)) is None:
                    return False
                pairs[Pair((route, number), producer, place)] = places
        for pair, places in pairs.items():
            self._raised[pair.event] |= places
        self.waits[place] += pairs
        self.barriers[place] += [SPELLINGS[source] for (source, waiter), _ in needed if source == waiter]
        return True
