"""Whether a failure is the kernel's own, or may be due to what was made up for it.

Other values are tried. A failure counts only if none of them does the same work without it, and if it does
not move with them.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ptofuzz.checking.bare.failures import LEAK, Failure
from ptofuzz.checking.bare.search import SEARCH_SECONDS, Attempt, Search
from ptofuzz.support.stopwatch import cpu_seconds
from ptoir.launch import BLOCKS

Weight = Literal["fault", "avoidable", "open"]
"""It is the kernel's; other values do the same work without it; or nothing that was tried tells."""

_MOST_CHALLENGES = 200
_LEAST_WITNESSES = 3
"""The launches that must show a failure, if time ends the search for one that does not."""


class Weighed(NamedTuple):
    failure: Failure
    attempt: Attempt
    """The smallest that shows it."""
    weight: Weight


def weigh(search: Search) -> Iterator[Weighed]:
    """Yield each failure of a search once, up to the first fault that is not ignored."""
    seen, deadline = set(), cpu_seconds() + 2 * SEARCH_SECONDS
    while failure := next((each for each in _failures(search) if each.identity not in seen), None):
        seen.add(failure.identity)
        yield (weighed := _Trial(search, failure).weighed(deadline))
        if weighed.weight == "fault" and not search.is_ignored(failure):
            return


def _failures(search: Search) -> list[Failure]:
    """Races first: they are the likeliest to be the kernel's, and time may run out."""
    found = [failure for attempt in search.attempts.values() for failure in attempt.failures]
    return sorted(found, key=lambda failure: failure.finding.kind != "race")


class _Trial:
    def __init__(self, search: Search, failure: Failure) -> None:
        self._search, self._failure = search, failure
        self._sites = {site for site in failure.sites if site >= 0}
        self._is_race, self._is_leak = failure.finding.kind == "race", failure.finding.key == LEAK

    def weighed(self, deadline: float) -> Weighed:
        search, first = self._search, self._showing()
        lacks = self._failure.needs & search.choices.made_up(first[0][1].launch)
        if BLOCKS in lacks and any(map(self._is_clean, search.attempts.values())):
            return Weighed(*first[0], "avoidable")
        is_thorough = self._challenge(deadline)
        if not (left := self._unexcused()):
            return Weighed(*first[0], "avoidable")
        figures = zip(*(failure.measures for failure, _ in left), strict=True)
        is_steady = any(len({*column}) == 1 for column in figures)
        is_shown = is_thorough or len(self._showing()) >= _LEAST_WITNESSES
        is_unfounded = lacks or (self._failure.is_bare_signal and search.choices.steers)
        return Weighed(*left[0], "fault" if is_steady and is_shown and not is_unfounded else "open")

    def _challenge(self, deadline: float) -> bool:
        """Try other values until the failure is excused. Return whether that was not cut short."""
        search, done = self._search, set()
        if not search.choices.steers:  # Then only floats are made up, and one other value does.
            deadline = float("inf")
        for attempt in [*search.attempts.values()] if self._is_leak else ():
            if self._unexcused() and self._sites <= attempt.reached.keys() and cpu_seconds() < deadline:
                search.seek_leak(attempt)
        tries = _MOST_CHALLENGES if search.choices.steers else 1
        while (left := self._unexcused()) and (start := left[0][1]) not in done and tries:
            done.add(start)
            for choice in search.choices.around(start.choice):
                if cpu_seconds() > deadline:
                    return False
                if choice not in search.attempts or search.attempts[choice].order is None:
                    tries -= choice not in search.attempts
                    attempt = search.attempt(choice, like=start)
                    if self._is_leak:
                        search.seek_leak(attempt)
                if not tries or all(start is not each for _, each in self._unexcused()):
                    break
        return True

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
        if not self._is_race:
            return [] if any(map(self._gets_by, attempts)) else showing
        most = Counter[int]()
        reached: set[int] = set()
        for attempt in filter(self._is_clean, attempts):
            most |= Counter(attempt.order.work if attempt.order else ())
            reached.update(attempt.reached)
        # A race may need several trips of a loop, so a launch with fewer excuses nothing.
        return [
            (failure, each)
            for failure, each in showing
            if not reached.issuperset(each.reached)
            or any(each.order and most[site] < each.order.work.get(site, 0) for site in self._sites)
        ]

    def _is_clean(self, attempt: Attempt) -> bool:
        """Whether it has no race but others that are ignored, behind which this one would have shown."""
        races = attempt.order.failures if attempt.order else ()
        is_excused = (
            self._search.is_ignored(each) and each.identity != self._failure.identity for each in races
        )
        return attempt.is_whole and all(is_excused)

    def _gets_by(self, attempt: Attempt) -> bool:
        """Whether an attempt does the work of a trap's or a leak's calls, and lacks the failure."""
        if self._is_leak:
            has_stored = attempt.order is not None and all(
                site in attempt.order.work or (site in attempt.reached and site not in self._eventful())
                for site in self._sites
            )
            return attempt.is_leak_known and attempt.leak is None and has_stored
        if attempt.status == "trapped" and attempt.last in self._failure.sites:
            return False
        # A trap between two calls is put down to the earlier one, which other launches then pass.
        return self._sites <= attempt.reached.keys() and (bool(self._sites) or attempt.status == "finished")

    def _eventful(self) -> set[int]:
        """Return the sites that are seen in traces. A scalar's store is not."""
        return {site for _, each in self._showing() if each.order for site in each.order.work}
