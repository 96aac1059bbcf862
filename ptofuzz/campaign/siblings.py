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
    cases = _siblings(harness, [each.case for each in passed if not each.case.text], spec)
    compiled = harness.compile(
        takewhile(lambda _: time.monotonic() < deadline, cases), judged, were_accepted=True
    )
    seen, fresh = set(map(_run_of, passed)), []
    for trial in compiled:
        if not (trial.passes and _run_of(trial) in seen):
            fresh.append(trial)
        seen.add(_run_of(trial))
    return harness.execute(fresh)


def _run_of(trial: Trial) -> object:
    """Return all on which a run's outcome rests. Two programs may have one C++, and differ in meaning."""
    return id(trial.judgement), trial.compilation, trial.orders_gm


def _siblings(harness: Harness, cases: Sequence[Case], spec: SupplySpec) -> Iterator[Case]:
    option_sets = [*_option_sets(varied_for(harness), spec)]
    for case in cases if option_sets else ():
        siblings = [replace(case, options=options, repeats=0, is_sibling=True) for options in option_sets]
        by_words = {tuple(harness.compiler.command_line(each.job)): each for each in siblings}
        by_words.pop(tuple(harness.compiler.command_line(case.job)), None)
        yield from by_words.values()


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
