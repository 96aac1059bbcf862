"""The one-step changes that make a reduced program pass: they show a reader where the bug begins."""

import re
from collections.abc import Iterator
from itertools import islice

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.reduce.inputs import case_for
from ptofuzz.reduce.moves import Pass
from ptofuzz.reduce.passes import arch, cuts, operations, propose, regions, scalars, shapes, views
from ptofuzz.reduce.problem import Budget, Problem
from ptofuzz.reduce.termination import seems_endless
from ptoir.printer import print_module

_MOST_SHOWN = 6
_MOST_TRIED = 16

# The most telling first. Cutting out the whole computation makes any program pass, and says nothing.
_PASSES: tuple[Pass, ...] = (
    operations.place_tiles,
    shapes.simplify_valid_shapes,
    scalars.fold_each,
    operations.simplify_types,
    operations.drop_details,
    arch.move_to_a3,
    operations.drop_extras,
    operations.simplify_ops,
    regions.inline,
    views.simplify_each,
    scalars.shrink_constants,
    shapes.grow_sizes,
    shapes.shrink_sizes,
    cuts.detach_views,
)


def neighbours(harness: Harness, trial: Trial, deadline: float) -> list[str]:
    """Return changes in plain words, each of which was tried, was judged, and gave no finding."""
    problem = Problem(harness, trial, Budget(deadline))
    changes = list(islice(_changes(problem), _MOST_TRIED))
    trials = problem.run((case for _, case in changes), is_thorough=True)
    passing: dict[str, str] = {}
    for (words, _), changed in zip(changes, trials, strict=False):
        if _passes(changed, problem):
            passing.setdefault(re.sub(r" -> .*", "", words), words)
    return list(passing.values())[:_MOST_SHOWN]


def _changes(problem: Problem) -> Iterator[tuple[str, Case]]:
    yield from problem.with_fewer_options()
    seen = {print_module(problem.case.module)}
    rules = problem.broken_rules(problem.case.module)
    for move in propose(problem.harness, problem.case, _PASSES):
        if not problem.has_time:
            return
        draft = move.build()
        if not draft or (text := print_module(draft.module)) in seen:
            continue
        seen.add(text)
        if problem.is_readable(draft.module) and problem.broken_rules(draft.module) <= rules:
            case = case_for(problem.harness, problem.case, draft)
            if not seems_endless(problem.harness, case):
                yield move.words, case


def _passes(trial: Trial, problem: Problem) -> bool:
    if trial.finding or trial.skipped or trial.compilation is None:
        return False
    if problem.needs_build:
        return trial.was_compared
    wanted = "rejected" if trial.judgement.verdict == "invalid" else "accepted"
    is_open = any(each.grade in ("optional", "open") for each in trial.judgement.violations)
    return trial.compilation.status == wanted and not is_open
