"""Launching a kernel on one choice after another, until its calls have run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from random import Random

from compiler.runner.standalone import Standalone
from ptofuzz.checking.bare.choices import Choice, Choices
from ptofuzz.checking.bare.failures import Failure, Order, leak_of, order_of, sites_of, trap_of
from ptofuzz.checking.bare.kernels import Kernel
from ptofuzz.support.stopwatch import cpu_seconds
from ptoir.launch import BLOCKS, MOST, Launch

SEARCH_SECONDS = 3.0
"""Of CPU time for one kernel, after which no further choice is tried for the sake of more calls."""
_MADE_UP_SECONDS, _GIVEN_SECONDS = 2.0, 20.0
"""The limits of one launch. A made-up step or count easily gives a loop without end."""
_MOST_LAUNCHES, _LEAST_LAUNCHES = 150, 3
_SHORT_TRACE = 1 << 19
"""In bytes. A longer one takes the race checker a good part of a second, and must promise something."""
_FULL_TRACES, _LEAK_LAUNCHES = 2, 3


@dataclass(eq=False)
class Attempt:
    """One launch, and what has been looked for in it."""

    choice: Choice
    launch: Launch
    status: str
    reached: Mapping[int, int]
    """How often each site began."""
    last: int
    trap: Failure | None = None
    order: Order | None = None
    """None if its trace was not judged."""
    leak: Failure | None = None
    is_leak_known: bool = False

    @property
    def failures(self) -> Iterator[Failure]:
        yield from filter(None, (self.trap, *(self.order.failures if self.order else ()), self.leak))

    @property
    def size(self) -> int:
        return sum(self.reached.values())

    @property
    def is_whole(self) -> bool:
        """Whether it ran to the end, and its order was judged."""
        return self.status == "finished" and self.order is not None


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
        return {site for each in self.attempts.values() if each.is_whole for site in each.reached}

    def explore(self) -> None:
        deadline, random = cpu_seconds() + SEARCH_SECONDS, Random(0)
        for choice in self.choices.first():
            if cpu_seconds() < deadline or len(self.attempts) < _LEAST_LAUNCHES:
                self.attempt(choice)
        for _ in range(_MOST_LAUNCHES if self.choices.steers else 0):
            if self.kernel.calls <= self.covered or cpu_seconds() > deadline:
                break
            best = self._best()
            self.attempt(self.choices.near(random.choice(best).choice, random))
        for attempt in [each for each in self._best() if each.is_whole][:_LEAK_LAUNCHES]:
            self.seek_leak(attempt)

    def attempt(self, choice: Choice, *, is_needed: bool = False) -> Attempt:
        """Launch the kernel, once for each choice. If `is_needed`, even a long trace is judged."""
        known = self.attempts.get(choice)
        if known and (known.order or known.status != "finished" or not is_needed):
            return known
        launch = self.choices.launch(choice)
        (run,) = self.cpp.run([launch], self.kernel.cores, seconds=self.seconds)
        if sites_of(run).blocks > 1 and BLOCKS not in launch.block and "get_block_idx" not in launch.block:
            if sites_of(run).blocks > MOST[BLOCKS] or run.status == "hung":
                self.notes.append("Only the first of its blocks was run, since all would take too long.")
            else:
                launch = replace(launch, block={**launch.block, BLOCKS: sites_of(run).blocks})
                (run,) = self.cpp.run([launch], self.kernel.cores, seconds=self.seconds * 2)
        attempt = Attempt(choice, launch, run.status, sites_of(run).reached, sites_of(run).last)
        key = hash((run.trace, sites_of(run).of_events))
        if run.status == "trapped":
            attempt.trap = trap_of(self.kernel, run)
        elif run.trace and (key in self._orders or is_needed or self._is_promising(attempt, len(run.trace))):
            attempt.order = self._orders[key] = self._orders.get(key) or order_of(
                self.kernel, launch, run, self.is_ignored, judges_races=not self.cpp.is_auto
            )
        self.attempts[choice] = attempt
        return attempt

    def seek_leak(self, attempt: Attempt) -> None:
        if attempt.order and attempt.is_whole and not attempt.is_leak_known:
            leak = self.cpp.leak(attempt.launch, self.kernel.cores)
            numbers = {
                site: number for number, site in enumerate(self.cpp.sites) if number in attempt.reached
            }
            attempt.leak = leak and leak_of(self.kernel, leak, numbers, attempt.order)
            attempt.is_leak_known = True

    def _is_promising(self, attempt: Attempt, trace_bytes: int) -> bool:
        """A race across the back edge of a loop needs more trips than a first launch may have had."""
        if attempt.status == "hung":
            return not self.choices.steers or not self.attempts
        is_new = not self.covered.issuperset(attempt.reached) or attempt.status == "deadlocked"
        return is_new or trace_bytes < _SHORT_TRACE or len(self._orders) < _FULL_TRACES

    def _best(self) -> list[Attempt]:
        """Return a few attempts that have all the calls between them, those that finished first."""
        ranked = sorted(
            self.attempts.values(),
            key=lambda each: (not each.is_whole, -len(each.order.work if each.order else ()), each.size),
        )
        seen: set[int] = set()
        best = []
        for attempt in ranked:
            if not best or not seen.issuperset(attempt.reached):
                best.append(attempt)
                seen.update(attempt.reached)
        return best
