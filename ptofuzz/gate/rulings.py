"""Which bug each failure is. Failures are taken in a fixed order, so the same ones get the same answer."""

from pathlib import Path
from typing import Literal

from oracles.finding import Finding
from ptofuzz.campaign.engine import Campaign
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, answer, is_intermittent_regression, is_steady
from ptofuzz.execute.trial import Trial
from ptofuzz.gate.attempts import FINDINGS, Tried
from ptofuzz.gate.stored import Bug
from ptofuzz.reduce import Budget
from ptofuzz.store.folders import prepare, store
from ptofuzz.triage.record import Triaged
from ptofuzz.triage.signature import Signature, sign
from ptofuzz.triage.steps import triage, untriaged
from ptofuzz.triage.twins import shows_as
from ptoir.ir import Module
from ptoir.query import count_pto_ops

_PROGRAMS_FOR_A_REDUCTION = 400
_MOST_REDUCTIONS = 12
"""Once the gate has failed. Until then every failure is looked into, however long that takes."""

Key = tuple[str, str]
"""A program's stage and name."""
Ruling = Bug | Literal["flaky", "not reduced"]


class Rulings:
    def __init__(self, campaign: Campaign, bugs: dict[str, Bug], new_findings: Path) -> None:
        self.bugs = list(bugs.values())
        self.by_program: dict[Key, Ruling] = {}
        self._campaign, self._stored, self._new_findings = campaign, bugs, new_findings
        self._waiting: dict[Key, Trial] = {}
        self._reductions_left = _MOST_REDUCTIONS
        # A finding whose reproducer passes explains nothing: its traits may well fit a new bug.
        self._explanations: list[tuple[Signature, Bug]] = [
            (bug.record.parsed_signature, bug)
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
        bug = self._stored[tried.name] if tried.stage == FINDINGS else None
        if bug is None or answer(bug.record.symptom, trial).answer != "fails":
            self._waiting[key] = trial
        elif self._would_fail(bug) and not all(self._campaign.map(_is_no_chance, [trial])):
            self.by_program[key] = "flaky"
        else:
            self._explanations.append((sign(trial.failure, trial.case.module), bug))
            self._rule(key, bug)
            if not bug.record.reduced:
                self._unreduced[bug] = trial

    def settle(self) -> None:
        """Rule in waves: the smallest program of each symptom is reduced, and may then explain the others."""
        self._rule_on_explained()
        self._sharpen()
        while self._waiting and self._reductions_left:
            in_order = sorted(self._waiting.items(), key=lambda each: count_pto_ops(each[1].case.module))
            first: dict[object, Key] = {}
            for key, trial in in_order:
                first.setdefault(trial.failure.symptom, key)
            wave = list(first.values())[: self._reductions_left]
            examined = self._campaign.map(_examine, [self._waiting[key] for key in wave])
            for key, triaged in zip(wave, examined, strict=True):
                del self._waiting[key]
                if triaged:
                    self._rule(key, self._bug_of(triaged))
                    self._reductions_left -= self.has_failed
                else:
                    self.by_program[key] = "flaky"
            self._rule_on_explained()
        self.by_program.update(dict.fromkeys(self._waiting, "not reduced"))
        self._waiting.clear()

    def abandon(self) -> None:
        """Keep the smallest waiting failure of each symptom as it is, for when the gate is stopped."""
        self._rule_on_explained()
        in_order = sorted(self._waiting.items(), key=lambda each: -count_pto_ops(each[1].case.module))
        for key, trial in {trial.failure.symptom: (key, trial) for key, trial in in_order}.values():
            self._rule(key, self._bug_of(untriaged(self._campaign.harness, trial)))
            del self._waiting[key]
        self._reductions_left = 0
        self._unreduced.clear()
        self.settle()

    def _sharpen(self) -> None:
        """The signature of a finding that was stored half reduced fits no other program."""
        kinds = {trial.failure.kind for trial in self._waiting.values()}
        bugs = [bug for bug in self._unreduced if bug.record.kind in kinds]
        examined = self._campaign.map(_examine, [self._unreduced.pop(bug) for bug in bugs])
        for bug, triaged in zip(bugs, examined, strict=True):
            if triaged:
                self._explanations.append((triaged.signature, bug))
        self._rule_on_explained()

    def _would_fail(self, bug: Bug) -> bool:
        return bug.fails_the_gate or (self._campaign.settings.old is not None and bug.standing != "ignored")

    def _rule(self, key: Key, bug: Bug) -> None:
        if self._would_fail(bug) and bug.standing == "known":
            bug.standing = "regression"
        bug.hits += 1
        self.by_program[key] = bug

    def _rule_on_explained(self) -> None:
        for key, trial in list(self._waiting.items()):
            if bug := self._explanation(trial.failure, trial.case.module):
                del self._waiting[key]
                self._rule(key, bug)

    def _explanation(self, finding: Finding, module: Module) -> Bug | None:
        fitting = (bug for signature, bug in self._explanations if signature.may_explain(finding, module))
        return min(fitting, key=lambda bug: bug.fails_the_gate, default=None)

    def _bug_of(self, triaged: Triaged) -> Bug:
        signed = [bug for bug in self.bugs if bug.record.signature == triaged.record.signature]
        signed += [bug for signature, bug in self._explanations if signature == triaged.signature]
        bug = signed[0] if signed else self._explanation(triaged.finding, triaged.module)
        # A campaign stores no second finding for another symptom, so nobody could have accepted one.
        alike = (each for signature, each in self._explanations if shows_as(signature, triaged.signature))
        bug = bug or min(alike, key=lambda each: each.fails_the_gate, default=None)
        if bug is None:
            prepare(self._new_findings)
            path = store(self._new_findings, triaged)[0]
            bug = Bug.found(triaged.record, path, self._campaign.settings.ignores)
            self.bugs.append(bug)
        self._explanations.append((triaged.signature, bug))
        return bug


def _is_no_chance(harness: Harness, trial: Trial) -> bool:
    claim = Claim(trial.case, trial.failure.symptom)
    return is_steady(harness, claim) or is_intermittent_regression(harness, claim)


def _examine(harness: Harness, trial: Trial) -> Triaged | None:
    """Triage a failure, unless it comes and goes."""
    return (
        triage(harness, trial, Budget(programs=_PROGRAMS_FOR_A_REDUCTION))
        if _is_no_chance(harness, trial)
        else None
    )
