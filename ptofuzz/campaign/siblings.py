"""A program that has passed, under the other sync modes. That needs no further program and no judgement."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from ptofuzz.campaign.variety import option_choices, varied_for
from ptofuzz.execute.compiling import Judged
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.programs.choices import Choices
from ptofuzz.targets.configuration import OPTIONS, REPRINTED, SYNC

_BOLDNESS = 2
_MODE_SCALE = 6
"""A batch takes a sync mode so many times as often as a single program does, which for most is always."""


def try_siblings(
    harness: Harness, trials: Sequence[Trial], judged: Judged, spec: SupplySpec, deadline: float
) -> list[Trial]:
    """Return the trials under other options, without those whose program has been run with that C++.

    A batch has few sets of options, and programs that have passed are seldom refused, so calls are full.
    """
    passed = [each for each in trials if each.passes and each.was_compared and not each.case.way]
    cases = [each.case for each in passed if not each.case.text]
    seen, fresh = set(map(_run_of, passed)), []
    asked = {_call_of(harness, case) for case in cases}
    for options in _option_sets(varied_for(harness), spec):
        siblings = (replace(case, options=options, repeats=0, is_sibling=True) for case in cases)
        due = {call: each for each in siblings if (call := _call_of(harness, each)) not in asked}
        asked.update(due)
        in_time = takewhile(lambda _: time.monotonic() < deadline, due.values())
        compiled = harness.compile(in_time, judged, were_accepted=True)
        for trial in compiled:
            if not (trial.passes and _run_of(trial) in seen):
                fresh.append(trial)
            seen.add(_run_of(trial))
        # A program that has failed one shared call would mostly fail the next, for the same reason.
        failed = {id(each.case.module) for each in compiled if each.finding}
        cases = [case for case in cases if id(case.module) not in failed]
    return _without_echoes(harness.execute(fresh))


def _call_of(harness: Harness, case: Case) -> object:
    return id(case.module), case.seed, tuple(harness.compiler.command_line(case.job))


def _without_echoes(trials: Sequence[Trial]) -> list[Trial]:
    """Return them with one of those that get the same wrong result, which no sync mode has a part in."""
    first: dict[object, Trial] = {}
    for trial in trials:
        mismatch = trial.finding.actual if trial.finding and trial.finding.mismatch else None
        first.setdefault((id(trial.judgement), mismatch) if mismatch else id(trial), trial)
    return list(first.values())


def _run_of(trial: Trial) -> object:
    """Return all on which a run's outcome rests. Two programs may have one C++, and differ in meaning."""
    return id(trial.judgement), trial.compilation, trial.orders_gm


def _option_sets(varied: frozenset[str], spec: SupplySpec) -> Iterator[frozenset[str]]:
    """Yield one for the default sync mode and most others, each with a planner and so on of its own."""
    modes, choices = sorted(name for name in varied if OPTIONS[name].axis == SYNC), Choices.seeded(spec.seed)
    chosen = [{name} for name in modes if choices.chance(OPTIONS[name].percent * _MODE_SCALE)]
    # A reprinted program takes two calls of its own, for the same C++.
    for number, mode in enumerate([set(), *chosen] if varied else ()):
        others = option_choices(
            varied.difference(modes, [REPRINTED]), replace(spec, seed=f"{spec.seed}/{number}"), _BOLDNESS
        )
        yield next(others) | mode
