"""Which bug each failure is. Failures are taken in a fixed order, so the same ones get the same answer."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Literal

from ptofuzz.campaign.engine import Campaign
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, answer, is_intermittent_regression, is_steady
from ptofuzz.execute.trial import Trial
from ptofuzz.gate.attempts import FINDINGS, Tried, chunks
from ptofuzz.gate.stored import Bug
from ptofuzz.reduce import Budget
from ptofuzz.store.folders import prepare, store
from ptofuzz.triage.causes.audits import Audits
from ptofuzz.triage.causes.cause import Cause, lead_of
from ptofuzz.triage.causes.diagnosis import Diagnosis, at_first_sight, diagnose
from ptofuzz.triage.causes.explaining import Explained, explain_diagnosed
from ptofuzz.triage.record import Record, Triaged
from ptofuzz.triage.steps import cause_behind, triage, untriaged
from ptoir.query import count_pto_ops

_PROGRAMS_FOR_A_REDUCTION = 600
_MOST_REDUCTIONS, _MOST_REDUCTIONS_WITH_OLD = 12, 2
"""Once the gate has failed. Until then every failure is looked into, however long that takes."""
_DIAGNOSED_WITH_OLD = 16
"""At a time. NEW answers for all of them, and one change seldom brings many bugs."""
_MOST_AUDITS = 4
_CHUNK = 8

Key = tuple[str, str]
"""A program's stage and name."""
Ruling = Bug | Literal["flaky", "not reduced"]


class Rulings:
    def __init__(self, campaign: Campaign, bugs: dict[str, Bug], new_findings: Path) -> None:
        self.bugs = list(bugs.values())
        self.by_program: dict[Key, Ruling] = {}
        self._campaign, self._stored, self._new_findings = campaign, bugs, new_findings
        self._arrived: dict[Key, Trial] = {}
        self._waiting: dict[Key, Diagnosis] = {}
        self._passing: set[Bug] = set()
        self._replayed: dict[Bug, tuple[Key, Trial]] = {}
        """A finding whose reproducer passes explains nothing: it may well look like a new bug."""
        self._causes: dict[Cause, Bug] = {}
        self._guises: dict[Cause, Bug] = {}
        self._audits: Audits[Key] = Audits()
        self._reductions_left = _MOST_REDUCTIONS_WITH_OLD if campaign.settings.old else _MOST_REDUCTIONS

    @property
    def has_failed(self) -> bool:
        return any(bug.hits and bug.fails_the_gate for bug in self.bugs)

    @property
    def waiting(self) -> int:
        return len(self._arrived) + len(self._waiting)

    def add(self, tried: Tried) -> None:
        trial, key = tried.new.failure, (tried.stage, tried.name)
        if tried.stage == FINDINGS and tried.new.status == "OK":
            self._passing.add(self._stored[tried.name])
        if trial is None or (tried.old and tried.old.status != "OK"):
            return
        bug = self._stored[tried.name] if tried.stage == FINDINGS else None
        if bug is None or answer(bug.record.symptom, trial).answer != "fails":
            self._arrived[key] = trial
        elif self._would_fail(bug) and not all(self._campaign.map(_is_no_chance, [trial])):
            self.by_program[key] = "flaky"
        else:
            self._replayed[bug] = key, trial
            self._rule(key, bug)

    def settle(self) -> None:
        """Rule in waves: the smallest program of each place is reduced, and may then explain the others."""
        if not (self._arrived or self._replayed):
            return
        self._establish()
        while self._arrived or self._waiting:
            self._diagnose(self._next_to_diagnose())
            self._settle_waiting()
            if self._campaign.settings.old and self.has_failed:
                self.by_program.update(dict.fromkeys(self._arrived, "not reduced"))
                self._arrived.clear()

    def _next_to_diagnose(self) -> list[Key]:
        """With OLD, return the smallest failures, a symptom at a time."""
        if not self._campaign.settings.old:
            return [*self._arrived]
        by_symptom: defaultdict[object, list[Key]] = defaultdict(list)
        for key, trial in sorted(self._arrived.items(), key=lambda each: count_pto_ops(each[1].case.module)):
            by_symptom[trial.failure.symptom].append(key)
        in_turns = filter(None, chain.from_iterable(zip_longest(*by_symptom.values())))
        return [*islice(in_turns, _DIAGNOSED_WITH_OLD)]

    def _diagnose(self, keys: Sequence[Key]) -> None:
        diagnoses = self._campaign.map(diagnose, chunks([self._arrived[key] for key in keys], _CHUNK))
        self._waiting |= zip(keys, [each for some in diagnoses for each in some], strict=True)
        for key in keys:
            del self._arrived[key]

    def _settle_waiting(self) -> None:
        self._rule_on_explained([*self._causes, *self._guises])
        while self._waiting and self._reductions_left:
            first: dict[object, Key] = {}
            for key, failure in sorted(self._waiting.items(), key=lambda each: _size(each[1])):
                first.setdefault(failure.place, key)
            before = {*self._causes, *self._guises}
            self._reduce({key: self._waiting[key] for key in [*first.values()][: self._reductions_left]})
            self._rule_on_explained([each for each in (*self._causes, *self._guises) if each not in before])
        self.by_program.update(dict.fromkeys(self._waiting, "not reduced"))
        self._waiting.clear()

    def audit(self) -> int:
        """Before the gate passes, reduce a few of the failures that known bugs seem to explain.

        Returns how many of those reductions did not come to an end.
        """
        due = [] if self.has_failed else filter(None, (self._audits.next() for _ in range(_MOST_AUDITS)))
        failures, unfinished = {key: failure for failure, key in due}, 0
        for key, triaged in zip(failures, self._examined(failures.values(), may_hurry=True), strict=True):
            if triaged and triaged.record.reduced and isinstance(seeming := self.by_program[key], Bug):
                seeming.hits -= 1
                self._rule(key, self._bug_of(triaged))
            unfinished += bool(triaged and not triaged.record.reduced)
        return unfinished

    def _examined(self, failures: Iterable[Diagnosis], *, may_hurry: bool) -> Iterator[Triaged | None]:
        """With `may_hurry`, a reduction ends with the gate's time. No verdict may then rest on its end."""
        deadline = self._campaign.clock.reducing if may_hurry else math.inf
        return self._campaign.map(_examine, ((failure, deadline) for failure in failures))

    def abandon(self) -> None:
        """Keep the smallest waiting failure of each lead as it is, for when the gate is stopped."""
        left = self._waiting | {key: at_first_sight(trial) for key, trial in self._arrived.items()}
        known = [
            *self._causes,
            *(Cause.of(at_first_sight(it), is_reduced=True) for _, it in self._replayed.values()),
        ]
        unfitted = [each for each in left.items() if not any(cause.fits(each[1]) for cause in known)]
        self.by_program.update(dict.fromkeys(left, "not reduced"))
        smallest = {lead_of(it[1]): it for it in sorted(unfitted, key=lambda each: -_size(each[1]))}
        for key, failure in smallest.values():
            cause = Cause.of(failure, is_reduced=False)
            self._rule(key, self._bug_of(untriaged(self._campaign.harness, failure.trial, cause)))
        self._arrived.clear()
        self._waiting.clear()

    def _establish(self) -> None:
        """Learn the causes of the stored findings. One that was stored half reduced is reduced now."""
        replays = [(bug.record, trial) for bug, (_, trial) in self._replayed.items()]
        causes = self._campaign.map(_cause_of_stored, replays)
        for (bug, (key, _)), cause in zip(self._replayed.items(), causes, strict=True):
            if isinstance(cause, Cause):
                self._causes[cause] = bug
            else:
                bug.hits -= 1
                self._waiting[key] = cause
        self._replayed = {}

    def _reduce(self, failures: dict[Key, Diagnosis]) -> None:
        # Only a reduced failure can prove to be a known bug, which with OLD would excuse nothing.
        examined = self._examined(
            failures.values(), may_hurry=self.has_failed or bool(self._campaign.settings.old)
        )
        for (key, failure), triaged in zip(failures.items(), examined, strict=True):
            del self._waiting[key]
            if triaged is None:
                self.by_program[key] = "flaky"
                continue
            self._rule(key, bug := self._bug_of(triaged))
            self._reductions_left -= self.has_failed
            if triaged.record.reduced:
                self._guises[triaged.cause.seen_as(failure)] = bug

    def _would_fail(self, bug: Bug) -> bool:
        return bug.fails_the_gate or (self._campaign.settings.old is not None and bug.standing != "ignored")

    def _rule(self, key: Key, bug: Bug) -> None:
        if self._would_fail(bug) and bug.standing == "known":
            bug.standing = "regression"
        bug.hits += 1
        self.by_program[key] = bug

    def _rule_on_explained(self, fresh: Sequence[Cause]) -> None:
        bugs = self._guises | self._causes
        keys = [key for key, failure in self._waiting.items() if any(each.fits(failure) for each in fresh)]
        tasks = [([*bugs], some) for some in chunks([self._waiting[key] for key in keys], _CHUNK)]
        results = [each for some in self._campaign.map(_explain, tasks) for each in some]
        for key, (failure, cause) in zip(keys, results, strict=True):
            self._waiting[key] = failure
            if cause:
                del self._waiting[key]
                self._rule(key, bugs[cause])
                self._audits.add(failure, cause, key)

    def _bug_of(self, triaged: Triaged) -> Bug:
        same = [bug for cause, bug in self._causes.items() if cause.is_same_as(triaged.cause)]
        # A known finding that passes now has been fixed, so its name excuses nothing.
        fixed = [
            it
            for it in self._passing
            if not (it.standing == "ignored" or it.comes_and_goes or self._would_fail(it))
        ]
        others, record = [*self._causes.values(), *fixed], triaged.record
        named = [it for it in self.bugs if it not in others and record.signature in it.record.names]
        named = [it for it in named if not it.record.begins_elsewhere(record)]
        if (bug := min(same + named, key=lambda each: each.fails_the_gate, default=None)) is None:
            triaged = triaged.apart_from([it.record for it in others], [it.record for it in self.bugs])
            prepare(self._new_findings)
            path = store(self._new_findings, triaged)[0]
            bug = Bug.found(triaged.record, path, self._campaign.settings.ignores)
            self.bugs.append(bug)
        self._causes.setdefault(triaged.cause, bug)
        return bug


def _size(failure: Diagnosis) -> int:
    return count_pto_ops(failure.trial.case.module)


def _explain(harness: Harness, task: tuple[list[Cause], Sequence[Diagnosis]]) -> list[Explained]:
    return explain_diagnosed(harness, *task)


def _cause_of_stored(harness: Harness, replay: tuple[Record, Trial]) -> Cause | Diagnosis:
    record, trial = replay
    cause = cause_behind(harness, record, trial)
    if isinstance(cause, Cause) and not record.reduced:
        triaged = _examine(harness, (diagnose(harness, [trial])[0], math.inf))
        return replace(triaged.cause, signature=cause.signature) if triaged else cause
    return cause


def _is_no_chance(harness: Harness, trial: Trial) -> bool:
    claim = Claim(trial.case, trial.failure.symptom)
    return is_steady(harness, claim) or is_intermittent_regression(harness, claim)


def _examine(harness: Harness, task: tuple[Diagnosis, float]) -> Triaged | None:
    """Triage a failure by a deadline, unless it comes and goes."""
    failure, deadline = task
    is_sure = _is_no_chance(harness, failure.trial)
    return triage(harness, failure, Budget(deadline, _PROGRAMS_FOR_A_REDUCTION)) if is_sure else None
