"""Reductions: of the failures whose turn it is, and of findings that were stored unreduced."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from compiler.results import ToolError
from ptofuzz.campaign.clock import Deadline, limited
from ptofuzz.campaign.engine import Campaign
from ptofuzz.campaign.nightly.failures import Failures, Suspect
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, reproduce
from ptofuzz.pool.tasks import Lane
from ptofuzz.reduce import Budget
from ptofuzz.store.reading import Stored
from ptofuzz.support.errors import UsageError
from ptofuzz.support.stopwatch import cpu_seconds
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import Diagnosis, diagnose
from ptofuzz.triage.causes.explaining import Explained, explain_diagnosed
from ptofuzz.triage.record import Triaged
from ptofuzz.triage.steps import Triage, triage, untriaged

REDUCE_SECONDS = 60.0
_SIMULATOR_REDUCE_SECONDS = 300.0
"""A candidate takes some thirty times as long to build there."""
_LAST_BLAME_SECONDS = 3.0
_AUDIT_SHARE, _LATER_AUDIT_SHARE, _EARLY_AUDIT_SECONDS = 1 / 4, 1 / 20, 100.0
"""The likeliest doubts are tested first, so the later audits of one build seldom bring news."""
_PROGRAMS_FOR_AN_AUDIT = 300
"""In a run without a time, where no clock may have a say."""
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
        self._audits, self._is_auditing = 0, False

    def start(self, *, is_over: bool) -> None:
        """Without a time, a round holds all that are due and the next waits for it, whatever the timing."""
        if self.lane and not self._is_timed:
            return
        while len(self.lane) < self._tasks.slots or not self._is_timed:
            # New failures must not crowd out the unreduced findings for good, nor these a whole run.
            if not (is_over or self._half_time.has_passed) and self._try_again():
                continue
            if suspect := self._failures.next_to_reduce(only_unreported=is_over):
                self._start(suspect, self._failures.active.known)
            elif is_over or not (self._try_again(only_new=True) or self._audit()):
                return

    def _start(self, suspect: Suspect, known: tuple[Cause, ...]) -> None:
        task = suspect.failure, known, REDUCE_SECONDS, self._clock.reducing
        self._tasks.start(self.lane, partial(self._settle, suspect), _reduce, *task)

    def _audit(self) -> bool:
        """Reduce a failure that seems known, if the share allows, and return whether there was one."""
        figures, settings = self._campaign.figures, self._campaign.settings
        if self._is_timed:
            is_early = self._failures.audit_seconds < _EARLY_AUDIT_SECONDS
            share = _AUDIT_SHARE if is_early else _LATER_AUDIT_SHARE
            is_due = figures.cpu_seconds["auditing"] <= share * sum(figures.cpu_seconds.values())
        else:
            is_due = self._audits < figures.programs // _PROGRAMS_FOR_AN_AUDIT
        if self._is_auditing or settings.stop_at_first or not is_due:
            return False
        if suspect := self._failures.next_to_audit():
            self._audits, self._is_auditing = self._audits + 1, True
            self._start(suspect, ())
        return suspect is not None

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
            had = max(
                self._failures.second_tries.get(name, 0) for name in (record.signature, *record.formerly)
            )
            if seconds < 2 * had:
                continue
            with suppress(UsageError):  # Its owner has removed it.
                task = Stored(entry.path, record).claim(), seconds, self._clock.reducing
                self._tasks.start(
                    self.lane, partial(self._improve, record.signature, seconds), _reduce_stored, *task
                )
                return True
        return False

    def _settle(self, suspect: Suspect, reduced: tuple[Triaged | Explained, float] | None) -> None:
        """A failure whose reduction is given up is still a finding."""
        failure = suspect.failure
        as_it_is = partial(
            untriaged, self._campaign.harness, failure.trial, Cause.of(failure, is_reduced=False)
        )
        result, seconds = reduced or (as_it_is(), 0.0)
        self._is_auditing &= not suspect.is_audit
        self._failures.audit_seconds += seconds * suspect.is_audit
        self._campaign.figures.add_cpu({"auditing" if suspect.is_audit else "reducing": seconds})
        self._failures.settle(suspect, result)

    def _improve(
        self, signature: str, seconds: float, reduced: tuple[Triaged | Explained, float] | None
    ) -> None:
        if reduced and isinstance(reduced[0], Triaged):
            if reduced[0].reduce_seconds >= seconds:
                self._failures.second_tries[signature] = seconds
            self._campaign.figures.add_cpu({"reducing": reduced[1]})
            self._failures.active.improve(signature, reduced[0])


def hastily_triaged(harness: Harness, failures: list[Diagnosis]) -> list[Triaged]:
    """Return findings without reducing them. Blame and site stay unknown where even those take too long."""
    works = [Triage(harness, each.trial) for each in failures]
    deadline = time.monotonic() + _LAST_BLAME_SECONDS
    with suppress(ToolError), limited(deadline, "no time to blame"):
        for work, failure in zip(works, failures, strict=True):
            work.hurry(_by_default(harness, failure), deadline)
    return [work.triaged() for work in works]


def _by_default(harness: Harness, failure: Diagnosis) -> Diagnosis:
    """Return the failure under the default configuration, if it shows there too."""
    if not failure.trial.case.options:
        return failure
    claim = Claim(replace(failure.trial.pinned(), options=frozenset()), failure.finding.symptom)
    ((answer, _, plain),) = reproduce(harness, claim)
    return diagnose(harness, [plain])[0] if answer == "fails" else failure


def _reduce(
    harness: Harness, failure: Diagnosis, known: tuple[Cause, ...], seconds: float, latest: Deadline
) -> tuple[Triaged | Explained, float]:
    """Return the finding, or what explains the failure by now, and the CPU time that this took."""
    started = cpu_seconds()
    if harness.target.pto_isa:
        seconds = max(seconds, _SIMULATOR_REDUCE_SECONDS)
    (explained,) = explain_diagnosed(harness, known, [failure])
    budget = Budget(min(latest, time.monotonic() + seconds))
    result = explained if explained.cause else triage(harness, explained.failure, budget)
    harness.stopwatch.take()
    return result, cpu_seconds() - started


def _reduce_stored(
    harness: Harness, claim: Claim, seconds: float, latest: Deadline
) -> tuple[Triaged | Explained, float] | None:
    (again,) = reproduce(harness, claim)
    if again.answer != "fails":
        return None
    return _reduce(harness, diagnose(harness, [again.trial])[0], (), seconds, latest)
