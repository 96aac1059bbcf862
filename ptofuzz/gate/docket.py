"""Which bug each failure is. Failures are taken in a fixed order, so the same ones get the same answer."""

from pathlib import Path
from typing import Literal

from oracles.finding import Finding
from ptofuzz.campaign.ledger import symptom
from ptofuzz.execute.harness import Harness, Trial
from ptofuzz.gate import stored
from ptofuzz.gate.attempts import Tried, subject_of
from ptofuzz.gate.stored import Bug
from ptofuzz.pool.local import Workers
from ptofuzz.store.folders import prepare, store
from ptofuzz.triage.record import Dossier
from ptofuzz.triage.signature import Signature, sign
from ptofuzz.triage.steps import dossier_of
from ptofuzz.triage.twins import shows_as
from ptoir.ir import Module
from ptoir.query import count_pto_ops

_MOST_REDUCTIONS = 12
"""Once the gate has failed. Until then every failure is looked into, however long that takes."""

Key = tuple[str, str]
"""A program's stage and name."""
Ruling = Bug | Literal["flaky", "not reduced"]


class Docket:
    def __init__(self, workers: Workers, bugs: dict[str, Bug], new_findings: Path, *, compares: bool) -> None:
        self.bugs = list(bugs.values())
        self.rulings: dict[Key, Ruling] = {}
        self._workers, self._stored, self._new_findings, self._compares = (
            workers,
            bugs,
            new_findings,
            compares,
        )
        self._waiting: dict[Key, Trial] = {}
        self._reductions_left = _MOST_REDUCTIONS
        # A finding whose reproducer passes explains nothing: its traits may well fit a new bug.
        self._explanations: list[tuple[Signature, Bug]] = [
            (bug.signature, bug)
            for bug in self.bugs
            if bug.standing == "ignored" or (bug.comes_and_goes and not self._would_fail(bug))
        ]
        self._unreduced: dict[Bug, Trial] = {}

    @property
    def has_failed(self) -> bool:
        return any(bug.hits and bug.fails_the_gate for bug in self.bugs)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def add(self, tried: Tried) -> None:
        trial, key = tried.new.failure, (tried.stage, tried.name)
        if trial is None or (tried.old and tried.old.status != "OK"):
            return
        bug = self._stored[tried.name] if tried.stage == stored.STAGE else None
        if bug is None or symptom(trial) != (bug.record.kind, bug.record.key):
            self._waiting[key] = trial
        elif self._would_fail(bug) and not self._workers.submit(_is_steady, trial).result():
            self.rulings[key] = "flaky"
        else:
            assert trial.finding is not None
            self._explanations.append((sign(trial.finding, trial.case.module), bug))
            self._rule(key, bug)
            if not bug.record.reduced:
                self._unreduced[bug] = trial

    def settle(self) -> None:
        """In waves: the smallest program of each symptom is reduced, and may then explain the others."""
        self._rule_on_explained()
        self._sharpen()
        while self._waiting and self._reductions_left:
            in_order = sorted(self._waiting.items(), key=lambda each: count_pto_ops(each[1].case.module))
            first: dict[object, Key] = {}
            for key, trial in in_order:
                first.setdefault(symptom(trial), key)
            wave = list(first.values())[: self._reductions_left]
            futures = [self._workers.submit(_examine, self._waiting[key]) for key in wave]
            for key, future in zip(wave, futures, strict=True):
                dossier = future.result()
                del self._waiting[key]
                if dossier:
                    self._rule(key, self._bug_of(dossier))
                    self._reductions_left -= self.has_failed
                else:
                    self.rulings[key] = "flaky"
            self._rule_on_explained()
        self.rulings.update(dict.fromkeys(self._waiting, "not reduced"))
        self._waiting.clear()

    def abandon(self, harness: Harness) -> None:
        """When the gate is stopped: the smallest failure of each symptom is kept as it is."""
        self._rule_on_explained()
        in_order = sorted(self._waiting.items(), key=lambda each: -count_pto_ops(each[1].case.module))
        for key, trial in {symptom(trial): (key, trial) for key, trial in in_order}.values():
            self._rule(key, self._bug_of(dossier_of(harness, trial)))
            del self._waiting[key]
        self._reductions_left = 0
        self._unreduced.clear()
        self.settle()

    def _sharpen(self) -> None:
        """The signature of a finding that was stored half reduced fits no other program."""
        kinds = {symptom(trial)[0] for trial in self._waiting.values()}
        bugs = [bug for bug in self._unreduced if bug.record.kind in kinds]
        futures = [self._workers.submit(_examine, self._unreduced.pop(bug)) for bug in bugs]
        for bug, future in zip(bugs, futures, strict=True):
            if dossier := future.result():
                self._explanations.append((dossier.signature, bug))
        self._rule_on_explained()

    def _would_fail(self, bug: Bug) -> bool:
        return bug.fails_the_gate or (self._compares and bug.standing != "ignored")

    def _rule(self, key: Key, bug: Bug) -> None:
        if self._would_fail(bug) and bug.standing == "known":
            bug.standing = "regression"
        bug.hits += 1
        self.rulings[key] = bug

    def _rule_on_explained(self) -> None:
        for key, trial in list(self._waiting.items()):
            assert trial.finding is not None
            if bug := self._explanation(trial.finding, trial.case.module):
                del self._waiting[key]
                self._rule(key, bug)

    def _explanation(self, finding: Finding, module: Module) -> Bug | None:
        fitting = (bug for signature, bug in self._explanations if signature.may_explain(finding, module))
        return min(fitting, key=lambda bug: bug.fails_the_gate, default=None)

    def _bug_of(self, dossier: Dossier) -> Bug:
        signed = [bug for bug in self.bugs if bug.record.signature == dossier.record.signature]
        signed += [bug for signature, bug in self._explanations if signature == dossier.signature]
        bug = signed[0] if signed else self._explanation(dossier.finding, dossier.module)
        # A campaign stores no second finding for another symptom, so nobody could have accepted one.
        alike = (each for signature, each in self._explanations if shows_as(signature, dossier.signature))
        bug = bug or min(alike, key=lambda each: each.fails_the_gate, default=None)
        if bug is None:
            prepare(self._new_findings)
            bug = Bug(dossier.record, store(self._new_findings, dossier)[0], "new")
            self.bugs.append(bug)
        self._explanations.append((dossier.signature, bug))
        return bug


def _is_steady(harness: Harness, trial: Trial) -> bool:
    return subject_of(harness).fails_steadily(trial.case)


def _examine(harness: Harness, trial: Trial) -> Dossier | None:
    """None for a failure that comes and goes."""
    return subject_of(harness).examine(trial) if _is_steady(harness, trial) else None
