"""Whether a failure is the kernel's own, or may be due to what was made up for it.

Other values are tried. A failure counts only if none of them does the same work without it, and if it does
not move with them.
"""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ptofuzz.checking.bare.attempts import Attempt
from ptofuzz.checking.bare.failures import LEAK, Failure
from ptofuzz.checking.bare.search import SEARCH_SECONDS, Search
from ptofuzz.support.stopwatch import cpu_seconds
from ptoir.launch import BLOCKS

Weight = Literal["fault", "avoidable", "open"]
"""It is the kernel's; other values do the same work without it; or nothing that was tried tells."""

_MOST_CHALLENGES = 200
_LONG_FOR_RACES, _LONG_FOR_LEAKS = 4, 2
"""In trips. With three buffers in turn, a race shows on the fourth."""
_LEAST_WITNESSES = 3
"""The launches that must show a failure, if time ends the search for one that does not."""
_SELECTING = re.compile(r"\w*(GATHER|SCATTER|SEL|IDX|SORT)\w*|GetValue")
"""The calls by which data can decide which bytes of a tile go on."""


class Weighed(NamedTuple):
    failure: Failure
    attempt: Attempt
    """The smallest that shows it."""
    weight: Weight


def weigh(search: Search) -> list[Weighed]:
    """Return each failure of a search once, up to the first fault that is not ignored."""
    trials: dict[object, _Trial] = {}
    deadline = cpu_seconds() + 2 * SEARCH_SECONDS
    while failure := next((each for each in _failures(search) if each.identity not in trials), None):
        trial = trials[failure.identity] = _Trial(search, failure)
        trial.challenge(deadline)
        if trial.weighed().weight == "fault" and not search.is_ignored(failure):
            break
        search.seek_leaks()
    # The values that were tried against one failure may have excused an earlier one.
    return [trial.weighed() for trial in trials.values()]


def _failures(search: Search) -> list[Failure]:
    """Races first: they are the likeliest to be the kernel's, and time may run out."""
    found = [failure for attempt in search.attempts.values() for failure in attempt.failures]
    return sorted(found, key=lambda failure: failure.finding.kind != "race")


class _Trial:
    def __init__(self, search: Search, failure: Failure) -> None:
        self._search, self._failure = search, failure
        self._sites = {site for site in failure.sites if site >= 0}
        self._is_race, self._is_leak = failure.finding.kind == "race", failure.finding.key == LEAK
        self._is_cut_short = False
        self._skips: dict[tuple[frozenset[int], int], bool] = {}

    def weighed(self) -> Weighed:
        search = self._search
        if not (left := self._unexcused()):
            return Weighed(*self._showing()[0], "avoidable")
        figures = zip(*(failure.measures for failure, _ in left), strict=True)
        is_steady = any(len({*column}) == 1 for column in figures)
        is_shown = not self._is_cut_short or len(self._showing()) >= _LEAST_WITNESSES
        is_unfounded = self._lacks() or (self._failure.is_bare_signal and search.choices.steers)
        return Weighed(*left[0], "fault" if is_steady and is_shown and not is_unfounded else "open")

    def _lacks(self) -> frozenset[str]:
        """Return what was made up, and would have to be the user's for the failure to count."""
        return self._failure.needs & self._search.choices.made_up(self._showing()[0][1].launch)

    def challenge(self, deadline: float) -> None:
        """Try other values until the failure is excused."""
        search, done = self._search, set()
        if not search.choices.steers:  # Then only floats are made up, and one other value does.
            deadline = math.inf
        for attempt in [*search.attempts.values()] if self._is_leak else ():
            if self._unexcused() and cpu_seconds() < deadline:
                self._seek_leak(attempt)
        tries = _MOST_CHALLENGES if search.choices.steers else 1
        while (left := self._unexcused()) and (start := left[0][1]) not in done and tries:
            done.add(start)
            for choice in search.choices.around(start.choice):
                if cpu_seconds() > deadline:
                    self._is_cut_short = True
                    return
                if choice not in search.attempts or search.attempts[choice].order is None:
                    tries -= choice not in search.attempts
                    attempt = search.attempt(choice, like=start)
                    if self._is_leak:
                        self._seek_leak(attempt)
                if not tries or all(start is not each for _, each in self._unexcused()):
                    break

    def _seek_leak(self, attempt: Attempt) -> None:
        """That takes a dozen runs, which are spared where they could tell nothing."""
        is_settled = len(self._showing()) >= _LEAST_WITNESSES and self._differs_only_in_data(attempt)
        if self._sites <= attempt.reached.keys() and not is_settled:
            self._search.seek_leak(attempt)

    def _differs_only_in_data(self, attempt: Attempt) -> bool:
        """Whether its garbage goes the way of a launch with the leak, so that only a factor of 0 hides it."""
        sites = self._search.cpp.sites
        if attempt.order is None or any(_SELECTING.fullmatch(sites[site].call) for site in attempt.reached):
            return False
        way = attempt.reached, attempt.order.work.geometry
        return any(
            each.order and (each.reached, each.order.work.geometry) == way for _, each in self._showing()
        )

    def _showing(self) -> list[tuple[Failure, Attempt]]:
        """Return the failure as each attempt has it, from the smallest on."""
        attempts = sorted(self._search.attempts.values(), key=lambda each: each.size)
        return [
            (own, each)
            for each in attempts
            for own in each.failures
            if own.identity == self._failure.identity
        ]

    def _unexcused(self) -> list[tuple[Failure, Attempt]]:
        showing, attempts = self._showing(), self._search.attempts.values()
        if not (self._is_race or self._is_leak):
            return [] if any(map(self._gets_by, attempts)) else showing
        clean = [*filter(self._is_clean, attempts)]
        if clean and BLOCKS in self._lacks():
            return []
        reached = {site for attempt in clean for site in attempt.reached}
        most = {site: self._most_trips(site, clean) for site in self._sites}
        # It may need a branch, or several trips of a loop. A launch without those excuses nothing.
        return [
            (failure, each)
            for failure, each in showing
            if not reached.issuperset(each.reached)
            or any(trips < each.reached.get(site, 0) for site, trips in most.items())
            or self._is_due_to_a_skip(each, clean)
        ]

    def _is_due_to_a_skip(self, attempt: Attempt, clean: Sequence[Attempt]) -> bool:
        """Whether the launches without the failure all take a branch that this one skips."""
        if self._failure.is_in_gm or any(each.reached.keys() == attempt.reached.keys() for each in clean):
            return False
        path = frozenset(attempt.reached), len(clean)
        if path not in self._skips:
            self._skips[path] = self._search.skips_a_branch(attempt, clean)
        return self._skips[path]

    def _most_trips(self, site: int, clean: Sequence[Attempt]) -> float:
        """Return how often a call is known to run without the failure.

        What fails only in a long loop may well have passed a limit that the kernel's author knows of.
        """
        trips = [each.reached[site] for each in clean if site in each.done]
        is_long = trips and max(trips) >= min(trips) * (_LONG_FOR_LEAKS if self._is_leak else _LONG_FOR_RACES)
        return math.inf if is_long and not self._passes_no_limit(site, clean) else max(trips, default=0)

    def _passes_no_limit(self, site: int, clean: Sequence[Attempt]) -> bool:
        """Whether it is a race that comes with some trip and stays, on tiles that shorter loops use too."""
        if self._is_leak or self._failure.is_in_gm:
            return False
        geometries = {each.order.work.geometry for each in clean if each.order}
        most = max(each.reached.get(site, 0) for each in clean)
        return all(
            each.order and each.order.work.geometry in geometries and each.reached.get(site, 0) > most
            for _, each in self._showing()
        )

    def _is_clean(self, attempt: Attempt) -> bool:
        """Whether it has no failure of this sort. Behind an ignored race, this one would have shown."""
        if self._is_leak:
            return attempt.is_leak_known and attempt.leak is None and not self._differs_only_in_data(attempt)
        races = attempt.order.failures if attempt.order else ()
        is_excused = (
            self._search.is_ignored(each) and each.identity != self._failure.identity for each in races
        )
        return attempt.is_whole and all(is_excused)

    def _gets_by(self, attempt: Attempt) -> bool:
        """Whether an attempt gets past the call at which others trap."""
        if attempt.status == "trapped" and attempt.last in self._failure.sites:
            return False
        # A trap between two calls is put down to the earlier one, which other launches then pass.
        return self._sites <= attempt.reached.keys() and (bool(self._sites) or attempt.status == "finished")
