"""Launching a kernel on one choice after another, until its calls have run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from random import Random

from compiler.results import Run
from compiler.runner.standalone import Standalone
from ptofuzz.checking.bare.attempts import Attempt, skips_only_branches
from ptofuzz.checking.bare.choices import Choice, Choices
from ptofuzz.checking.bare.failures import (
    Failure,
    Order,
    lacking_barriers,
    leak_of,
    order_of,
    sites_of,
    trap_of,
)
from ptofuzz.checking.bare.kernels import Kernel
from ptofuzz.support.stopwatch import cpu_seconds
from ptoir.launch import BLOCKS, MOST, Launch

SEARCH_SECONDS = 3.0
"""Of CPU time for one kernel, after which no further choice is tried for the sake of more calls."""
_MADE_UP_SECONDS, _GIVEN_SECONDS = 2.0, 20.0
"""The limits of one launch. A made-up step or count easily gives a loop without end."""
_MOST_LAUNCHES, _LEAST_LAUNCHES = 150, 3
_FEW_CALLS = 2000
"""A launch with more takes the race checker a good part of a second, and must promise something."""
_GROWTH, _SPARE_SECONDS = 8, 0.1
_MOST_CALLS = 50_000
"""Of a launch whose time was up, and whose first part is judged for want of a whole one."""
_FULL_TRACES = 2
_MOST_DETOURS, _MOST_SHORTCUTS = 24, 4
"""The launches that are made in the hope of skipping a branch, and those that are then tried for leaks."""


class Search:
    def __init__(
        self, cpp: Standalone, kernel: Kernel, choices: Choices, is_ignored: Callable[[Failure], bool]
    ) -> None:
        self.cpp, self.kernel, self.choices, self.is_ignored = cpp, kernel, choices, is_ignored
        self.seconds = _MADE_UP_SECONDS if choices.steers else _GIVEN_SECONDS
        self.attempts: dict[Choice, Attempt] = {}
        self.notes: list[str] = []
        self._orders: dict[int, Order] = {}

    @property
    def covered(self) -> set[int]:
        """The calls that ran in a launch which was judged to its end."""
        return {site for each in self.attempts.values() if each.is_whole for site in each.done}

    def explore(self) -> None:
        deadline, random = cpu_seconds() + SEARCH_SECONDS, Random(0)
        for choice in self.choices.first():
            if cpu_seconds() < deadline or len(self.attempts) < _LEAST_LAUNCHES:
                self.attempt(choice)
        for _ in range(_MOST_LAUNCHES if self.choices.steers else 0):
            # Made-up sizes that break an assertion may leave the calls nothing to do.
            is_sound = any(each.is_whole and not each.excused for each in self.attempts.values())
            if (is_sound and self.kernel.calls <= self.covered) or cpu_seconds() > deadline:
                break
            best = self._best()
            self.attempt(self.choices.near(random.choice(best).choice, random))
        # All calls may have run, and yet a branch without an `else` was never skipped.
        for choice in islice(self.choices.around(self._best()[0].choice), _MOST_DETOURS):
            if self.choices.steers and "if" in self.kernel.words and cpu_seconds() < deadline:
                self.attempt(choice)
        excused = {site: text for each in self._best()[:1] for site, text in each.excused.items()}
        self.notes += (
            f"Line {self.cpp.sites[site].line} breaks an assertion of pto-isa's debug build ({text}). "
            "It ran as in any other build; -D _DEBUG makes it a finding."
            for site, text in excused.items()
        )
        self.seek_leaks()
        # Garbage may be read only on a later trip of a loop.
        small = [each for each in self.attempts.values() if each.is_whole and each.size < _FEW_CALLS]
        if small:
            self.seek_leak(max(small, key=lambda each: (len(each.done), each.size)))
        # Or only where a branch that fills the tile is skipped.
        paths = {frozenset(each.reached): each for each in sorted(small, key=lambda each: -each.size)}
        shortcuts = (each for each in paths.values() if self.skips_a_branch(each, paths.values()))
        for attempt in islice(shortcuts, _MOST_SHORTCUTS):
            self.seek_leak(attempt)

    def skips_a_branch(self, attempt: Attempt, others: Iterable[Attempt]) -> bool:
        """Whether that is all which sets an attempt apart from one of the others."""
        return any(
            skips_only_branches(attempt, each, self.attempts.values(), self.cpp.loops)
            for each in {frozenset(each.reached): each for each in others}.values()
        )

    def lacking_barriers(self) -> Iterator[int]:
        """Yield the calls that would need a vector barrier, if the kernel were for a3."""
        for attempt in self._best():
            if attempt.is_whole:
                (run,) = self.cpp.run([attempt.launch], self.kernel.cores, self.seconds)
                yield from lacking_barriers(self.kernel, attempt.launch, run)

    def seek_leaks(self) -> None:
        """Look for garbage in the outputs of some launches that have all the calls between them."""
        seen = {site for each in self.attempts.values() if each.is_leak_known for site in each.done}
        for attempt in self._best():
            if not seen.issuperset(attempt.done):
                self.seek_leak(attempt)

    def attempt(self, choice: Choice, like: Attempt | None = None) -> Attempt:
        """Launch the kernel, once for each choice.

        One that is to be `like` a failing attempt is judged if it is not far larger. No launch gets far more
        time than those before it took, unless it comes to new calls.
        """
        known = self.attempts.get(choice)
        if known and (known.order or known.status != "finished" or not (like and _is_near(known, like))):
            return known
        models = [like] if like else [each for each in self.attempts.values() if each.is_whole]
        usual = max((each.seconds for each in models), default=self.seconds)
        start, seconds = cpu_seconds(), min(self.seconds, _SPARE_SECONDS + _GROWTH * usual)
        launch, run = self._run(self.choices.launch(choice), seconds)
        is_new = not like and not self.covered.issuperset(sites_of(run).reached)
        if run.status == "hung" and seconds < self.seconds and is_new:
            launch, run = self._run(self.choices.launch(choice), self.seconds)
        sites = sites_of(run)
        attempt = Attempt(
            choice,
            launch,
            run.status,
            sites.reached,
            sites.last,
            cpu_seconds() - start,
            bool(like),
            sites.excused,
        )
        key = hash((run.trace, sites.of_events))
        if run.status == "trapped":
            attempt.trap = trap_of(self.kernel, run)
        elif key in self._orders:
            attempt.order = self._orders[key]
        elif run.trace and (_is_near(attempt, like) if like else self._is_promising(attempt)):
            attempt.order = self._orders[key] = order_of(
                self.kernel, launch, run, self.is_ignored, judges_races=not self.cpp.is_auto
            )
        self.attempts[choice] = attempt
        return attempt

    def _run(self, launch: Launch, seconds: float) -> tuple[Launch, Run]:
        """A first run tells how many blocks a `<<<>>>` asks for."""
        (run,) = self.cpp.run([launch], self.kernel.cores, seconds)
        blocks = sites_of(run).blocks
        if blocks <= 1 or launch.block.keys() & {BLOCKS, "get_block_idx"} or run.status == "trapped":
            return launch, run
        if blocks <= MOST[BLOCKS] and run.status != "hung":
            whole = replace(launch, block={**launch.block, BLOCKS: blocks})
            (of_all,) = self.cpp.run([whole], self.kernel.cores, seconds)
            if of_all.status != "hung" or run.status != "finished":
                return whole, of_all
        self.notes.append(f"Only the first of its {blocks} blocks was run, since all would take too long.")
        return launch, run

    def seek_leak(self, attempt: Attempt) -> None:
        if attempt.is_whole and not attempt.is_leak_known:
            attempt.leak, attempt.is_leak_known = self._leak(attempt, spares_padding=True), True

    def stored_padding(self) -> Failure | None:
        """Return how the padding that an op leaves, as round a small matmul, reaches an output."""
        best = next((each for each in self._best() if each.is_leak_known and not each.leak), None)
        return self._leak(best, spares_padding=False) if best else None

    def _leak(self, attempt: Attempt, *, spares_padding: bool) -> Failure | None:
        assert attempt.order is not None
        launch = self.choices.filled(attempt.launch, attempt.order.work.loads)
        leak = self.cpp.leak(launch, self.kernel.cores, self.seconds, spares_padding=spares_padding)
        numbers = {site: number for number, site in enumerate(self.cpp.sites) if number in attempt.reached}
        return leak_of(self.kernel, leak, numbers, attempt.order) if leak else None

    def _is_promising(self, attempt: Attempt) -> bool:
        """A race across the back edge of a loop needs more trips than a first launch may have had."""
        if attempt.status == "hung":
            return not self.choices.steers or (not self.covered and attempt.size < _MOST_CALLS)
        is_new = not self.covered.issuperset(attempt.reached) or attempt.status == "deadlocked"
        return is_new or attempt.size < _FEW_CALLS or len(self._orders) < _FULL_TRACES

    def _best(self) -> list[Attempt]:
        """Return a few attempts that have all the calls between them, those that finished first."""
        attempts = [*reversed(self.attempts.values())]  # Among equals the latest, so that the search drifts.
        stopped = sorted(
            (each for each in attempts if each.trap), key=lambda each: (-len(each.reached), each.miss)
        )
        judged = sorted(
            (each for each in attempts if each.is_whole), key=lambda each: (-len(each.done), each.size)
        )
        seen: set[int] = set()
        best = []
        for attempt in (*judged, *stopped):
            if not seen.issuperset(calls := attempt.done or attempt.reached.keys()):
                best.append(attempt)
                seen.update(calls)
        return best or attempts[-1:]


def _is_near(attempt: Attempt, other: Attempt) -> bool:
    may_be_cut = other.status == "hung" or attempt.status != "hung"
    return may_be_cut and attempt.size <= max(_GROWTH * other.size, _FEW_CALLS // 4)
