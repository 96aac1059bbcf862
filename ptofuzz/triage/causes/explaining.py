"""Whether a known bug explains a failure: it must begin at that bug's site, and go with its trigger."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from oracles.kinds import KINDS
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.own_races import without_own_races
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.reduce import edited, surely_passes
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import Diagnosis, diagnose
from ptofuzz.triage.causes.trigger import are_among, present_in


class Explained(NamedTuple):
    failure: Diagnosis
    """Of the program itself, or of what still fails once a known trigger is taken out of it."""
    cause: Cause | None


def explain(harness: Harness, known: Sequence[Cause], trials: Sequence[Trial]) -> list[Explained]:
    return explain_diagnosed(harness, known, diagnose(harness, trials))


def explain_diagnosed(
    harness: Harness, known: Sequence[Cause], failures: Sequence[Diagnosis]
) -> list[Explained]:
    """The programs without their triggers share builds. Each has fewer traits, so the recursion ends."""
    results = [Explained(failure, _closest(known, failure)) for failure in failures]
    with harness.stopwatch.stage("diagnosing"):
        cures = {
            index: case
            for index, (failure, cause) in enumerate(results)
            if cause and not cause.is_decisive and (case := _without_trigger(harness, cause, failure.trial))
        }
    trials = without_own_races(harness.without_old(), harness.run(cures.values())) if cures else []
    tried = dict(zip(cures, trials, strict=True))
    uncured = {
        index: trial
        for index, trial in tried.items()
        if trial.finding and trial.judgement.verdict == failures[index].trial.judgement.verdict
    }
    for index, (failure, cause) in enumerate(results):
        is_cured = index in tried and surely_passes(tried[index], failure.trial)
        is_silent = KINDS[failure.finding.kind].shows_in in ("order", "result")
        if cause and is_silent and not (is_cured or index in uncured or cause.is_decisive or cause.marks):
            results[index] = Explained(failure, None)  # Neither the site nor an experiment speaks for it.
    for index, again in zip(
        uncured, explain(harness, known, [*uncured.values()]) if uncured else (), strict=True
    ):
        if again.cause is None or again.failure.place == failures[index].place:
            results[index] = again
    return results


def _closest(known: Sequence[Cause], failure: Diagnosis) -> Cause | None:
    fitting = (cause for cause in known if cause.fits(failure))
    return max(
        fitting, key=lambda each: (each.is_decisive, len(each.marks) + len(each.trigger)), default=None
    )


def _without_trigger(harness: Harness, cause: Cause, trial: Trial) -> Case | None:
    """Make the edit that cures the known reproducer. An option comes last: it takes a whole pass away."""
    before = present_in(trial.case)
    for words in cause.remedies:
        case = edited(harness, trial, words)
        if case and not are_among(cause.trigger, after := present_in(case)) and after < before:
            return case
    needed = cause.trigger & trial.case.options
    return replace(trial.pinned(), options=trial.case.options - needed) if needed else None
