"""The one-step changes that make a reduced program pass: they show a reader where the bug begins."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from oracles.kinds import RUN_TIME_KINDS
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.programs.traits import detail_traits
from ptofuzz.reduce.inputs import carried, case_for
from ptofuzz.reduce.moves import Key, Pass, numbered
from ptofuzz.reduce.passes import arch, cuts, operations, propose, regions, scalars, shapes, views
from ptofuzz.reduce.problem import Budget, Problem
from ptofuzz.reduce.termination import seems_endless
from ptoir.printer import print_module

_MOST_SHOWN = 6
_MOST_TRIED, _MOST_BUILT = 16, 64
_MOST_EDITS = 8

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


class Neighbours(NamedTuple):
    words: list[str]
    """Changes, each of which was tried, was judged, and gave no finding."""
    needed: frozenset[str]
    """The details that one of them takes away."""


def neighbours(harness: Harness, trial: Trial, deadline: float) -> Neighbours:
    problem, details = Problem(harness, trial, Budget(deadline)), detail_traits(trial.case.module).keys()
    changes: list[tuple[str, Case, set[str]]] = []
    untried = set(details)
    for words, case in islice(_changes(problem), _MOST_BUILT):
        lost = details - detail_traits(case.module).keys()
        if len(changes) < _MOST_TRIED or lost & untried:
            changes.append((words, case, lost))
            untried -= lost
    trials = problem.run((case for _, case, _ in changes), is_thorough=True)
    passing: dict[str, str] = {}
    needed = set(details) if len(trials) < len(changes) or not problem.has_time else set()
    for (words, _, lost), changed in zip(changes, trials, strict=False):
        if surely_passes(changed, problem.best):
            passing.setdefault(re.sub(r" -> .*", "", words), words)
            needed |= lost
    return Neighbours(list(passing.values())[:_MOST_SHOWN], frozenset(needed))


def edited(harness: Harness, trial: Trial, words: str) -> Case | None:
    """Return a program with the change that these words name, made wherever it can be; None if nowhere."""
    case = first = replace(carried(trial), module=numbered(trial.case.module))
    made: set[Key] = set()
    # Merely proposing to fold scalars takes a run of the reference.
    passes = tuple(each for each in _PASSES if each is not scalars.fold_each or scalars.is_fold(words))
    for _ in range(_MOST_EDITS):
        moves = (
            each for each in propose(harness, case, passes) if each.words == words and each.key not in made
        )
        if (move := next(moves, None)) is None:
            break
        made.add(move.key)
        if draft := move.build():
            case = replace(case_for(harness, case, draft), module=numbered(draft.module))
    return None if case is first or not case.module.kernels or seems_endless(harness, case) else case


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


def surely_passes(trial: Trial, failing: Trial) -> bool:
    """Whether a changed program was judged on what went wrong in the failing one, and is clean."""
    if trial.finding or trial.skipped or trial.compilation is None:
        return False
    if failing.failure.kind in RUN_TIME_KINDS:
        return trial.was_compared
    wanted = "rejected" if trial.judgement.verdict == "invalid" else "accepted"
    is_open = any(each.grade in ("optional", "open") for each in trial.judgement.violations)
    return trial.compilation.status == wanted and not is_open
