"""The steps from a failing program to a finding: reduce, blame, confirm, sign."""

import time
from dataclasses import replace

from msgspec import structs

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim, reproduce
from ptofuzz.execute.reproducer import reproducer_text
from ptofuzz.execute.trial import Trial
from ptofuzz.programs.arrays import to_arrays
from ptofuzz.reduce import Budget, neighbours, reduce
from ptofuzz.triage.blame import with_blame
from ptofuzz.triage.heat_map import heat_map
from ptofuzz.triage.record import Record, Triaged, first_id
from ptofuzz.triage.rulings import ruling_behind
from ptofuzz.triage.signature import sign
from ptoir.query import count_pto_ops

RERUNS = 3
_AFTER_SECONDS = 5.0
"""For the reruns, and again for the neighbours."""


def triage(harness: Harness, trial: Trial, budget: Budget) -> Triaged:
    work = Triage(harness, trial)
    work.run(budget)
    return work.triaged()


class Triage:
    """The steps for one failure. Wherever `run` is broken off, `triaged` gives what is known by then."""

    def __init__(self, harness: Harness, trial: Trial) -> None:
        self._harness, self._best = harness, trial
        self._is_reduced = False
        self._reduce_seconds = 0.0
        self._repeats: list[bool] = []
        self._neighbours: list[str] = []

    def run(self, budget: Budget) -> None:
        """Search until the budget is spent. What follows the search may go some seconds past it."""
        harness, started = self._harness, time.monotonic()
        trial = reduce(harness, self._best, budget, sign, self._keep)
        self._reduce_seconds, is_complete = time.monotonic() - started, not budget.is_spent
        # Blame is part of the signature, so a reduction without it is not complete.
        self._best, self._is_reduced = with_blame(harness, trial), is_complete
        claim = Claim(replace(trial.pinned(), text=None), trial.failure.symptom)
        reruns = reproduce(harness, claim, RERUNS, max(budget.deadline, time.monotonic()) + _AFTER_SECONDS)
        self._repeats = [each.answer == "fails" for each in reruns]
        if self._is_reduced:
            self._neighbours = neighbours(harness, trial, time.monotonic() + _AFTER_SECONDS)

    def triaged(self) -> Triaged:
        triaged = untriaged(self._harness, self._best)
        record = structs.replace(
            triaged.record,
            flaky=not all(self._repeats),
            reruns=len(self._repeats),
            reduced=self._is_reduced,
            neighbours=self._neighbours,
        )
        return replace(triaged, record=record, reduce_seconds=self._reduce_seconds)

    def _keep(self, trial: Trial) -> None:
        self._best = trial


def described(harness: Harness, trial: Trial) -> Record:
    """Return what can be said of a failure within seconds, without reducing it."""
    record = untriaged(harness, with_blame(harness, trial)).record
    return structs.replace(record, cause=record.id)


def untriaged(harness: Harness, trial: Trial) -> Triaged:
    """Return the finding of a trial as it stands, neither reduced nor confirmed."""
    found, module = trial.failure, trial.case.module
    signature, words = sign(found, module), harness.compiler.command_line(trial.case.job)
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
    repro = reproducer_text(harness, trial)
    return Triaged(found, module, signature, record, repro, inputs, cpp)
