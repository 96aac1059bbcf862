"""Every failure of one program. A trial names only the first, behind which another could hide."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from compiler.results import Run
from compiler.trace import is_cut
from oracles.finding import Finding
from oracles.kinds import RUN_TIME_KINDS
from oracles.outcomes import check_execution
from oracles.precision import check_precision
from oracles.races.further import races_in
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from reference.results import Expectation

MOST_RACES = 8
"""Of one launch."""


def failures_of(harness: Harness, trial: Trial) -> Iterator[Trial]:
    """Yield the trial once for each failure, its own first. The rest are looked for only on demand."""
    if trial.finding is None:
        return
    yield trial
    for expectation, run in launches_of(trial):
        if found := wrong_result(trial, expectation, run):
            yield _showing(trial, found)
            if found.mismatch and found.mismatch.others:
                yield from _output_by_output(trial, expectation, run)
    for expectation, run in launches_of(trial):
        races = races_in(trial.case.module, expectation, run, orders_gm=trial.orders_gm)
        yield from (_showing(trial, found) for found in islice(races, MOST_RACES))
    if trial.finding.kind in RUN_TIME_KINDS:
        if found := lost_precision(trial):
            yield _showing(trial, found)
        if trial.case.repeats:
            yield from (each for each in harness.run([trial.case], build=False) if each.finding)


def launches_of(trial: Trial) -> list[tuple[Expectation, Run]]:
    """The runner stops after a hang, so some may be missing."""
    runs = trial.execution.runs if trial.execution else ()
    return list(zip(trial.judgement.expectations, runs, strict=False))


def wrong_result(trial: Trial, expectation: Expectation, run: Run) -> Finding | None:
    """Return the trap or the wrong output of one launch."""
    assert trial.execution is not None
    if run.status == "deadlocked" and run.trace and not is_cut(run.trace):
        return None  # Its trace makes it a race.
    judgement = replace(trial.judgement, expectations=(expectation,))
    execution = replace(trial.execution, runs=(replace(run, trace=b""),))
    return check_execution(trial.case.module, judgement, execution).finding


def lost_precision(trial: Trial) -> Finding | None:
    cpp = trial.compilation.cpp if trial.compilation else ""
    return check_precision(trial.case.module, trial.judgement, cpp) if cpp else None


def likeness(trial: Trial) -> object:
    """Return what is equal for two failures of one program that are too alike to be worth telling apart."""
    found = trial.failure
    if found.launch is None or found.race:
        return found.launch and found.launch.kernel, found.symptom, found.actual
    executed = next(each.executed for each in trial.judgement.expectations if each.launch is found.launch)
    return found.symptom, executed, found.mismatch and (found.mismatch.argument, found.mismatch.others)


def _output_by_output(trial: Trial, whole: Expectation, run: Run) -> Iterator[Trial]:
    """Each wrong buffer may have a cause of its own."""
    for index, buffer in whole.buffers.items():
        part = replace(whole, buffers={index: buffer})
        if found := wrong_result(trial, part, run):
            narrowed = tuple(part if each is whole else each for each in trial.judgement.expectations)
            yield _showing(replace(trial, judgement=replace(trial.judgement, expectations=narrowed)), found)


def _showing(trial: Trial, found: Finding) -> Trial:
    return replace(trial, finding=replace(found, options=trial.case.options))
