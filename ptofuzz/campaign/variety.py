"""Fitting a batch's programs to what the probes found, and varying how they are compiled."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, repeat

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.aim import NO_AIM, Aim
from ptofuzz.feedback.edges.steering import option_percent
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.op_kernels import PROBED_OPS, probe_name
from ptoir.ir import Module

_PROBED = frozenset(PROBED_OPS)
_TWICE_ONE_IN = 25
_MOST_LEFT_OUT_IN_A_ROW = 20
_WITH_ONE_CHOICE = 24
"""Programs in a row: enough to share a call, and few enough for a short gate to meet every option."""
_BOLDEST_PERCENT = 70


def suited_supply(harness: Harness, spec: SupplySpec, boldness: int) -> Iterator[Case]:
    """Yield the spec's programs, each made to suit the options that `with_options` gives to its place."""
    coming = [frozenset[str]()]
    cases = supply(replace(spec, coming_options=lambda: coming[0]))
    for options in option_choices(varied_for(harness), spec, boldness):
        coming[0] = options
        yield next(cases)


def with_options(
    cases: Iterable[Case], harness: Harness, spec: SupplySpec, boldness: int = 1
) -> Iterator[Case]:
    """Choose options for the cases, each `boldness` times as often as its row says."""
    known = varied_for(harness)
    for case, options in zip(cases, option_choices(known, spec, boldness), strict=False):
        # A mutant of the edge corpus comes with the options of its parent. A near miss needs none: it is
        # refused before any pass, and sooner by a process that others have warmed.
        chosen = case.options & known or (frozenset() if case.way else options)
        yield case if chosen == case.options else replace(case, options=chosen)


def varied_for(harness: Harness) -> frozenset[str]:
    """Return the options that can vary, of those that OLD has too: it can vouch for no others."""
    return harness.capabilities.options & (harness.old or harness).capabilities.options


def option_choices(known: frozenset[str], spec: SupplySpec, boldness: int) -> Iterator[frozenset[str]]:
    """Yield options for one program after another."""

    def is_chosen(number: int, name: str) -> bool:
        usual = option_percent(name, spec.steering) * spec.aim.option_scale(name)
        percent = max(usual, min(usual * boldness, _BOLDEST_PERCENT))
        return Choices.seeded(f"{spec.seed}/{number}/{name}").chance(round(percent))

    for number in count():
        yield from repeat(frozenset(name for name in known if is_chosen(number, name)), _WITH_ONE_CHOICE)


def with_some_repeated(cases: Iterable[Case], aim: Aim = NO_AIM) -> Iterator[Case]:
    one_in = 1 if aim.repeats else _TWICE_ONE_IN
    return (case if case.seed % one_in else replace(case, repeats=1) for case in cases)


def without_left_out(cases: Iterable[Case], left_out: frozenset[str]) -> Iterator[Case]:
    dropped = 0
    for case in cases:
        # The limit keeps a campaign going on a compiler that fails nearly every probe.
        if left_out and _needs(case.module, left_out) and (dropped := dropped + 1) < _MOST_LEFT_OUT_IN_A_ROW:
            continue
        dropped = 0
        yield case


def _needs(module: Module, left_out: frozenset[str]) -> bool:
    return any(
        op.name in left_out or (op.name in _PROBED and probe_name(op, module.arch) in left_out)
        for op in module.walk()
    )
