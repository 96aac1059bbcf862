"""The compiler at the gate, and the older one that it may be held to."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ptofuzz.execute.harness import Case, Harness, Trial
from ptofuzz.reduce.size import Size, size_of
from ptofuzz.targets.target import Target
from ptofuzz.triage.record import Dossier
from ptofuzz.triage.steps import triage

# A program that fails on every other run looks broken by NEW once in 4 ** (1 + _RERUNS).
_RERUNS = 7
_RATION, _COST_OF_A_HANG = 400, 60


def passes(trial: Trial) -> bool:
    return trial.finding is None and not trial.skipped


def run_every(run: Callable[[Sequence[Case]], list[Trial]], cases: Sequence[Case]) -> list[Trial]:
    """What a hang has kept from being compiled gets a call of its own."""
    trials = run(cases)
    left_out = [index for index, trial in enumerate(trials) if trial.compilation is None]
    again = run([replace(cases[index], is_alone=True) for index in left_out]) if left_out else []
    for index, trial in zip(left_out, again, strict=True):
        trials[index] = trial
    return trials


class Sober(Harness):
    """It reports a change of C++ only where a case asks for repeats: whether one shows is chance."""

    def run(self, cases: Iterable[Case], *, build: bool = True) -> list[Trial]:
        return [
            replace(trial, finding=None)
            if trial.finding and trial.finding.kind == "nondeterminism" and not trial.case.repeats
            else trial
            for trial in super().run(cases, build=build)
        ]


class Subject(Sober):
    """With an `old` compiler, `run` finds only what that one gets right.

    So a reduction cannot slide from what NEW broke into a bug that both have.
    """

    def __init__(self, target: Target, old: Harness | None = None) -> None:
        super().__init__(target)
        self.old = old
        self.reruns = _RERUNS if self.ptoas else 1
        self._ration: _Ration | None = None

    def run_new(self, cases: Sequence[Case]) -> list[Trial]:
        """Without regard to OLD."""
        return run_every(super().run, cases)

    def run(self, cases: Iterable[Case], *, build: bool = True) -> list[Trial]:
        cases = list(cases)
        allowed = [index for index, case in enumerate(cases) if not self._ration or self._ration.allows(case)]
        trials = dict(
            zip(allowed, super().run([cases[index] for index in allowed], build=build), strict=True)
        )
        if self.old and (failed := [index for index in allowed if trials[index].finding]):
            earlier = self.old.run([cases[index] for index in failed], build=build)
            for index, before in zip(failed, earlier, strict=True):
                if not passes(before):
                    trials[index] = replace(trials[index], finding=None, skipped="OLD does not pass it")
        if self._ration:
            self._ration.charge(trials.values())
        return [
            trials.get(index) or Trial(case, self.judge(case), skipped="the reduction has had its ration")
            for index, case in enumerate(cases)
        ]

    def fails_steadily(self, case: Case) -> bool:
        """Each rerun is a call of its own, since one process may well make the same choices twice."""
        return all(self.run([case])[0].finding for _ in range(self.reruns))

    def is_steadily_fixed(self, case: Case) -> bool:
        assert self.old is not None
        return all(
            self.old.run([case])[0].finding and passes(self.run_new([case])[0]) for _ in range(self.reruns)
        )

    def examine(self, trial: Trial) -> Dossier:
        """Triage within a number of programs, where a campaign's has a time."""
        self._ration = ration = _Ration(trial)
        try:
            dossier = triage(self, trial, math.inf)
        finally:
            self._ration = None
        is_reduced = dossier.record.reduced and not ration.has_refused
        return replace(dossier, record=replace(dossier.record, reduced=is_reduced))


class _Ration:
    """Once it is spent, nothing simpler than what already fails is tried, and so the search ends."""

    def __init__(self, trial: Trial) -> None:
        assert trial.finding is not None
        self.has_refused = False
        self._finding = trial.finding
        self._left = _RATION
        self._simplest: Size = size_of(trial.case.module)

    def allows(self, case: Case) -> bool:
        is_allowed = self._left > 0 or size_of(case.module) >= self._simplest
        self.has_refused |= not is_allowed
        return is_allowed

    def charge(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            self._left -= _COST_OF_A_HANG if trial.finding and trial.finding.kind == "hang" else 1
            if trial.finding and trial.finding.is_like(self._finding):
                self._simplest = min(self._simplest, size_of(trial.case.module))
