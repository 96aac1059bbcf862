"""Reducing a failure without sliding from its bug into another that the same program has."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptofuzz.programs.edit.editor import with_operands
from ptofuzz.reduce import Budget, reduce
from ptofuzz.reduce.filling import fill_unset_tiles
from ptofuzz.reduce.problem import Problem
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import Diagnosis, diagnose
from ptoir.dialect import OPS
from ptoir.ir import Module
from ptoir.op_table import PLAINER_OPS
from ptoir.rewrite import map_functions, rewrite

_SIBLINGS_TRIED, _SIBLINGS_NEEDED = 4, 2
_STEPS_TOGETHER = 8


def isolated(harness: Harness, start: Diagnosis, budget: Budget, keep: Callable[[Trial], None]) -> Cause:
    """Reduce a failure, and return its cause. The last program that `keep` gets is the result.

    Few reductions leave their site, so one is held to it only once it has.
    """
    steps: list[Trial] = []

    def note(trial: Trial) -> None:
        steps.append(trial)
        keep(trial)

    end = _diagnosed(harness, reduce(harness, start.trial, budget, note))
    if not _is_at(start, end):
        keep(last := _last_at(harness, start, steps))
        held = reduce(harness, last, budget, keep, lambda trial: _is_at(start, _diagnosed(harness, trial)))
        end = _diagnosed(harness, reduce(harness, held, budget))
        if not _is_at(start, end):
            at_site = _diagnosed(harness, held)
            end = end if _shows_elsewhere_too(harness, at_site, end) else at_site
    keep(end.trial)
    cause = cause_of(harness, end, is_reduced=not budget.is_spent)
    if not budget.is_spent:
        # A replay finds the cause anew from the stored program, so a load must leave that as it is.
        is_same = partial(_has_cause_of, harness, end)
        fill_unset_tiles(Problem(harness, end.trial, Budget(budget.deadline), keep, is_same))
    return cause


def cause_of(harness: Harness, failure: Diagnosis, *, is_reduced: bool) -> Cause:
    suits_any_op = is_reduced and _suits_any_op(harness, failure)
    return Cause.of(failure, is_reduced=is_reduced, suits_any_op=suits_any_op)


def _diagnosed(harness: Harness, trial: Trial) -> Diagnosis:
    return diagnose(harness, [trial])[0]


def _has_cause_of(harness: Harness, failure: Diagnosis, trial: Trial) -> bool:
    one, other = (
        (each.id, Cause.of(each, is_reduced=True)) for each in (failure, _diagnosed(harness, trial))
    )
    return one == other


def _is_at(start: Diagnosis, step: Diagnosis) -> bool:
    """A step may lose marks, and gain none."""
    return step.place == start.place and Cause.of(step, is_reduced=True).marks <= start.marks


def _last_at(harness: Harness, start: Diagnosis, steps: Sequence[Trial]) -> Trial:
    last = start.trial
    for first in range(1, len(steps), _STEPS_TOGETHER):
        some = diagnose(harness, steps[first : first + _STEPS_TOGETHER])
        held = list(takewhile(lambda step: _is_at(start, step), some))
        last = held[-1].trial if held else last
        if len(held) < len(some):
            break
    return last


def _shows_elsewhere_too(harness: Harness, start: Diagnosis, end: Diagnosis) -> bool:
    """Whether the end of a slide from the smallest program at the site is the same bug.

    Two bugs hardly need one rare thing, as they may a loop.
    """
    cause = cause_of(harness, end, is_reduced=True)
    if cause.needs_a_rarity_of(start) and not cause.is_decisive:
        return True
    are_kin = (
        start.culprit in OPS and end.culprit in OPS and OPS[start.culprit].family == OPS[end.culprit].family
    )
    return are_kin and end.place == start.place and cause.marks <= start.marks


def _suits_any_op(harness: Harness, failure: Diagnosis) -> bool:
    """Whether each sibling that can stand in for the culprit fails in its place."""
    siblings = [name for name, plainer in PLAINER_OPS.items() if failure.culprit in plainer][:_SIBLINGS_TRIED]
    if len(siblings) < _SIBLINGS_NEEDED:
        return False
    case = replace(failure.trial.pinned(), text=None, is_alone=False)
    modules = {name: _renamed(case.module, failure.culprit, name) for name in siblings}
    cases = {name: replace(case, module=module) for name, module in modules.items() if module}
    trials = zip(cases, harness.run(cases.values()), strict=True)
    ran = {name: trial for name, trial in trials if trial.judgement.verdict == "valid" and trial.execution}
    if len(ran) < _SIBLINGS_NEEDED or not all(trial.finding for trial in ran.values()):
        return False
    found = zip(ran, diagnose(harness, [*ran.values()]), strict=True)
    return all((each.place, each.culprit) == (failure.place, name) for name, each in found)


def _renamed(module: Module, old: str, new: str) -> Module | None:
    ops = [op for op in module.walk() if op.name == old]
    required = {role for role, _, arity in OPS[new].operands if not arity}
    if not all(required <= {*op.roles} and op.attrs.keys() <= {*OPS[new].attrs} for op in ops):
        return None
    return map_functions(
        module,
        lambda each: rewrite(
            each, lambda op: [with_operands(replace(op, name=new)) if op.name == old else op]
        ),
    )
