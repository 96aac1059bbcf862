"""Reductions: of the failures whose turn it is, and of findings that were stored unreduced."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from compiler.results import ToolError
from ptofuzz.campaign.clock import Deadline, limited
from ptofuzz.campaign.engine import Campaign
from ptofuzz.campaign.nightly.failures import Failures
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, reproduce
from ptofuzz.execute.trial import Trial
from ptofuzz.pool.tasks import Lane
from ptofuzz.reduce import Budget
from ptofuzz.store.reading import Stored
from ptofuzz.support.errors import UsageError
from ptofuzz.support.stopwatch import cpu_seconds
from ptofuzz.triage.blame import with_blame
from ptofuzz.triage.record import Triaged
from ptofuzz.triage.steps import triage, untriaged

REDUCE_SECONDS = 40.0
_SIMULATOR_REDUCE_SECONDS = 300.0
"""A candidate takes some thirty times as long to build there."""
_LAST_BLAME_SECONDS = 3.0
_SECOND_TRY_SHARE, _LONGEST_SECOND_TRY = 1 / 20, 600.0
"""A finding that was too slow to reduce once gets more of a long run."""


class Reductions:
    def __init__(self, campaign: Campaign, failures: Failures) -> None:
        self.lane: Lane = []
        self._campaign, self._failures, self._clock, self._tasks = (
            campaign,
            failures,
            campaign.clock,
            campaign.tasks,
        )
        self._is_timed = math.isfinite(self._clock.seconds)
        self._half_time = self._clock.share(1 / 2)
        self._tried_again: set[str] = set()

    def start(self, *, is_over: bool) -> None:
        """Without a time, a round holds all that are due and the next waits for it, whatever the timing."""
        if self.lane and not self._is_timed:
            return
        while len(self.lane) < self._tasks.slots or not self._is_timed:
            # New failures must not crowd out the unreduced findings for good, nor these a whole run.
            if not (is_over or self._half_time.has_passed) and self._try_again():
                continue
            if trial := self._failures.next_to_reduce(only_unreported=is_over):
                then = partial(self._settle, trial)
                self._tasks.start(self.lane, then, _reduce, trial, REDUCE_SECONDS, self._clock.reducing)
            elif is_over or not self._try_again(only_new=True):
                return

    def _try_again(self, *, only_new: bool = False) -> bool:
        """Go on with an unreduced finding, and return whether there was one. Each gets one try in a run."""
        seconds = self._clock.seconds * _SECOND_TRY_SHARE if self._is_timed else 0
        seconds = min(max(REDUCE_SECONDS, seconds), _LONGEST_SECOND_TRY)
        for entry in self._failures.active.values():
            record = entry.record
            is_due = self._is_timed if entry.is_new else not only_new
            if record.reduced or not is_due or self._tried_again & {record.signature, *record.formerly}:
                continue
            self._tried_again.add(record.signature)
            with suppress(UsageError):  # Its owner has removed it.
                task = Stored(entry.path, record).claim(), seconds, self._clock.reducing
                self._tasks.start(self.lane, partial(self._improve, record.signature), _reduce_stored, *task)
                return True
        return False

    def _settle(self, trial: Trial, reduced: tuple[Triaged, float] | None) -> None:
        """A failure whose reduction is given up is still a finding."""
        triaged, seconds = reduced or (untriaged(self._campaign.harness, trial), 0.0)
        self._campaign.figures.add_cpu({"reducing": seconds})
        self._failures.settle(trial.failure.symptom, triaged)

    def _improve(self, signature: str, reduced: tuple[Triaged, float] | None) -> None:
        if reduced:
            self._campaign.figures.add_cpu({"reducing": reduced[1]})
            self._failures.active.improve(signature, reduced[0])


def hastily_triaged(harness: Harness, trials: list[Trial]) -> list[Triaged]:
    """Return findings without reducing them. Blame stays unknown where even that takes too long."""
    blamed = list(trials)
    with suppress(ToolError), limited(time.monotonic() + _LAST_BLAME_SECONDS, "no time to blame"):
        for index, trial in enumerate(trials):
            blamed[index] = with_blame(harness, _by_default(harness, trial))
    return [untriaged(harness, trial) for trial in blamed]


def _by_default(harness: Harness, trial: Trial) -> Trial:
    """Return the failure under the default configuration, if it shows there too."""
    if not trial.case.options:
        return trial
    ((answer, _, plain),) = reproduce(
        harness, Claim(replace(trial.pinned(), options=frozenset()), trial.failure.symptom)
    )
    return plain if answer == "fails" else trial


def _reduce(harness: Harness, trial: Trial, seconds: float, latest: Deadline) -> tuple[Triaged, float]:
    """Return the finding, and the CPU time that its triage took."""
    started = cpu_seconds()
    if harness.target.pto_isa:
        seconds = max(seconds, _SIMULATOR_REDUCE_SECONDS)
    triaged = triage(harness, trial, Budget(min(latest, time.monotonic() + seconds)))
    harness.stopwatch.take()
    return triaged, cpu_seconds() - started


def _reduce_stored(
    harness: Harness, claim: Claim, seconds: float, latest: Deadline
) -> tuple[Triaged, float] | None:
    (again,) = reproduce(harness, claim)
    return _reduce(harness, again.trial, seconds, latest) if again.answer == "fails" else None
