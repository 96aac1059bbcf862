"""Fitting a batch's programs to what the probes found, and varying how they are compiled."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.aim import NO_AIM, Aim
from ptofuzz.feedback.edges.steering import Steering, option_percent
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.op_kernels import PROBED_OPS, probe_name
from ptofuzz.targets.compiler import Compiler
from ptoir.ir import Module

_PROBED = frozenset(PROBED_OPS)
_TWICE_ONE_IN, _TWICE_IF_DETERMINISTIC = 6, 25
_MOST_LEFT_OUT_IN_A_ROW = 20
_WITH_ONE_CHOICE = 12
"""Programs in a row: enough to share a call, and few enough for a short gate to meet every option."""


def with_options(
    cases: Iterable[Case], harness: Harness, seed: str, aim: Aim = NO_AIM, steering: Steering | None = None
) -> Iterator[Case]:
    """Choose options for the cases, among those that OLD has too: it can vouch for no others."""
    known = harness.capabilities.options & (harness.old or harness).capabilities.options
    options: frozenset[str] = frozenset()
    for number, case in enumerate(cases):
        if known and number % _WITH_ONE_CHOICE == 0:
            options = frozenset(
                name
                for name in known
                if Choices.seeded(f"{seed}/{number}/{name}").chance(
                    round(option_percent(name, steering) * aim.option_scale(name))
                )
            )
        # A mutant of the edge corpus comes with the options of its parent.
        yield replace(case, options=case.options & known or options) if options or case.options else case


def with_some_repeated(cases: Iterable[Case], compiler: Compiler, aim: Aim = NO_AIM) -> Iterator[Case]:
    one_in = 1 if aim.repeats else _TWICE_IF_DETERMINISTIC if compiler.is_deterministic else _TWICE_ONE_IN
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
