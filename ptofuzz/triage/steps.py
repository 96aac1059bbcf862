"""The steps from a failing program to a finding: reduce, blame, confirm, locate."""

import math
import time
from dataclasses import replace

from msgspec import structs

from oracles.kinds import RUN_TIME_KINDS
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, reproduce
from ptofuzz.execute.reproducer import reproducer_text
from ptofuzz.execute.trial import Trial
from ptofuzz.programs.arrays import to_arrays
from ptofuzz.programs.traits import detail_traits
from ptofuzz.reduce import Budget, neighbours
from ptofuzz.reduce.inputs import renamed
from ptofuzz.triage.blame import with_blame
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import Diagnosis, at_first_sight, diagnose
from ptofuzz.triage.causes.isolating import cause_of, isolated
from ptofuzz.triage.heat_map import heat_map
from ptofuzz.triage.passes import first_wrong_pass
from ptofuzz.triage.record import Record, Triaged, first_id
from ptofuzz.triage.rulings import ruling_behind
from ptoir.parser import parse
from ptoir.query import count_pto_ops

RERUNS = 3
_AFTER_SECONDS = 5.0
"""For the reruns, and again for the neighbours."""


def triage(harness: Harness, failure: Diagnosis, budget: Budget) -> Triaged:
    work = Triage(harness, failure.trial)
    work.run(budget, failure)
    return work.triaged()


class Triage:
    """The steps for one failure. Wherever `run` is broken off, `triaged` gives what is known by then."""

    def __init__(self, harness: Harness, trial: Trial) -> None:
        self._harness, self._best = harness, trial
        self._cause: Cause | None = None
        self._fields: dict[str, object] = {}
        self._cpp: str | None = None
        self._reduce_seconds = 0.0

    def run(self, budget: Budget, start: Diagnosis | None = None) -> None:
        """Search until the budget is spent. What follows the search may go some seconds past it."""
        harness, started = self._harness, time.monotonic()
        with harness.kept_warm(), (harness.old or harness).kept_warm():
            cause = isolated(harness, start or diagnose(harness, [self._best])[0], budget, self._keep)
        self._reduce_seconds, is_complete = time.monotonic() - started, not budget.is_spent
        self._best, self._cause = with_blame(harness, self._best), cause
        self._fields["reduced"] = is_complete
        self.confirm(RERUNS, max(budget.deadline, time.monotonic()) + _AFTER_SECONDS)
        if is_complete:
            deadline = time.monotonic() + _AFTER_SECONDS if math.isfinite(budget.deadline) else math.inf
            words, needed = neighbours(harness, self._best, deadline)
            spare = cause.trigger.intersection(detail_traits(self._best.case.module)) - needed
            self._cause = replace(cause, spare=spare, remedies=tuple(words))
            self._fields |= {"neighbours": words, "spare": sorted(spare)}

    def hurry(self, failure: Diagnosis, deadline: float) -> None:
        """Take the steps that are quick, for a failure that there is no time to reduce."""
        self._best, self._cause = failure.trial, Cause.of(failure, is_reduced=False)
        self._fields["cause"] = failure.id
        self._best = with_blame(self._harness, self._best)
        self.confirm(1, deadline)

    def confirm(self, times: int, deadline: float) -> None:
        """Run the very text that is stored, so that the site's lines are those which a reader will see."""
        harness, text = self._harness, reproducer_text(self._harness, self._best)
        case = replace(renamed(self._best.pinned(), parse(text, self._best.case.module.arch)), text=text)
        reruns = reproduce(harness, Claim(case, self._best.failure.symptom), times, deadline)
        failed = [each.trial for each in reruns if each.answer == "fails"]
        self._fields |= {"reruns": len(reruns), "flaky": len(failed) < len(reruns)}
        for trial in failed[:1]:
            self._fields |= _whereabouts(harness, diagnose(harness, [trial])[0])
            self._cpp = trial.compilation.cpp if trial.compilation else ""

    def triaged(self) -> Triaged:
        triaged = untriaged(self._harness, self._best, self._cause)
        record, cpp = structs.replace(triaged.record, **self._fields), self._cpp or triaged.cpp
        return replace(triaged, record=record, cpp=cpp, reduce_seconds=self._reduce_seconds)

    def _keep(self, trial: Trial) -> None:
        self._best = trial


def described(harness: Harness, trial: Trial) -> Record:
    """Return what can be said of a failure within seconds, without reducing it."""
    (failure,) = diagnose(harness, [with_blame(harness, trial)])
    record = untriaged(harness, failure.trial, Cause.of(failure, is_reduced=False)).record
    return structs.replace(record, **_whereabouts(harness, failure))


def cause_behind(harness: Harness, record: Record, replay: Trial) -> Cause | Diagnosis:
    """Return the cause of a stored finding as this compiler shows it, whichever release stored it.

    If another bug now hits its reproducer first, return that failure.
    """
    (failure,) = diagnose(harness, [replay])
    if not record.flaky and record.begins_elsewhere(failure):
        return failure
    cause = cause_of(harness, failure, is_reduced=record.reduced and not record.flaky)
    name, spare = record.parsed_signature, frozenset(record.spare)
    return replace(cause, signature=name, spare=spare, remedies=tuple(record.neighbours))


def _whereabouts(harness: Harness, failure: Diagnosis) -> dict[str, object]:
    kind, site = failure.finding.kind, failure.site
    is_silent = kind in RUN_TIME_KINDS or kind == "nondeterminism"
    return {
        "cause": failure.id,
        "site": site,
        "line": next((spot.line for spot in site.spots), None) if site else None,
        "pass_name": first_wrong_pass(harness.without_old(), failure.trial)
        if is_silent
        else failure.pass_name,
        "frames": list(failure.frames),
    }


def untriaged(harness: Harness, trial: Trial, cause: Cause | None = None) -> Triaged:
    """Return the finding of a trial as it stands. It runs nothing."""
    found, module = trial.failure, trial.case.module
    cause = cause or Cause.of(at_first_sight(trial), is_reduced=False)
    signature, words = cause.signature, harness.compiler.command_line(trial.case.job)
    record = Record(
        id=first_id(str(signature)),
        signature=str(signature),
        kind=found.kind,
        key=found.key,
        blame=found.blame,
        summary=found.summary,
        expected=found.expected,
        actual=found.actual,
        mismatch=found.mismatch,
        suspicion=found.is_suspicion,
        ruling=ruling_behind(found, module),
        ops=count_pto_ops(module),
        arch=module.arch,
        compiler=harness.compiler.version,
        runtime=harness.target.runtime,
        options=harness.target.as_options(),
        flags=words,
        race=found.race,
        heat_map=heat_map(trial),
    )
    inputs = to_arrays(module, found.launch) if found.launch else {}
    cpp = trial.compilation.cpp if trial.compilation else ""
    return Triaged(found, module, cause, record, reproducer_text(harness, trial), inputs, cpp)
