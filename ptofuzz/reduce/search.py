"""The order in which moves are tried, and how they share builds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.programs.edit.tidy import plainly_named, with_plain_names
from ptofuzz.reduce.inputs import case_for, plainer_inputs, renamed, with_fewer
from ptofuzz.reduce.moves import Draft, Key, Move, numbered
from ptofuzz.reduce.passes import propose
from ptofuzz.reduce.problem import Budget, Problem
from ptofuzz.reduce.size import size_of
from ptofuzz.reduce.termination import is_out_of_step, seems_endless
from ptoir.ir import Module
from ptoir.launch import BLOCKS, RANKS
from ptoir.parser import parse
from ptoir.printer import print_module
from ptoir.rewrite import map_functions
from reference.tally import writes_only_undefined

_BATCH = 8
"""Candidates to a build. Starting g++ costs as much as five of them."""
_BATCH_OPS = 1000
"""A batch closes at this many ops, so that a large kernel shrinks before the time is up."""


def reduce(
    harness: Harness,
    trial: Trial,
    budget: Budget,
    keep: Callable[[Trial], None] = lambda trial: None,
    admits: Callable[[Trial], bool] = lambda trial: True,
) -> Trial:
    """Return a program that no move simplifies further, or the simplest so far when the budget is spent.

    `admits` has the last word on a program that still fails, and may be costly.
    """
    problem = Problem(harness, trial, budget, keep, admits)
    _drop_options(problem)
    _Search(problem).run()
    for count in BLOCKS, RANKS:
        if problem.has_time and (fewer := list(with_fewer(problem.case, count))):
            problem.adopt_first(problem.run_all(fewer, is_thorough=False))
    # Only now: if the op itself is at fault, nothing is left that another bug could race in.
    if problem.allow_any_route() | _drop_options(problem):
        _Search(problem).run()
    _polish(problem)
    return problem.best


def _drop_options(problem: Problem) -> bool:
    """Move the configuration towards the default, and return whether it has moved."""
    before = problem.case.options
    while problem.adopt_first(problem.run(dict(problem.with_fewer_options()).values())):
        pass
    return problem.case.options != before


class _Search:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._seen: set[str] = set()
        """The text of each candidate that has been run."""
        self._failed: set[Key] = set()

    def run(self) -> None:
        problem = self._problem
        candidates = self._candidates()
        while batch := self._batch(candidates):
            trials = problem.sift(case for _, case in batch)
            results = [(key, trial) for (key, _), trial in zip(batch, trials, strict=False)]
            successes = [(key, trial) for key, trial in results if problem.still_fails(trial)]
            successes.sort(key=lambda success: size_of(success[1].case.module))
            successes = list(
                dropwhile(lambda it: not (problem.is_proven(it[1]) and problem.admits(it[1])), successes)
            )
            self._failed.update({key for key, _ in results}.difference(key for key, _ in successes))
            if successes:
                problem.adopt(successes[0][1])
                candidates = self._candidates([key for key, _ in successes[1:]])

    def _batch(self, candidates: Iterator[tuple[Key, Case]]) -> list[tuple[Key, Case]]:
        batch, ops = [], 0
        for key, case in candidates:
            batch.append((key, case))
            ops += sum(1 for _ in case.module.walk())
            if not self._problem.needs_build or len(batch) == _BATCH or ops >= _BATCH_OPS:
                break
        return batch

    def _candidates(self, promising: Sequence[Key] = ()) -> Iterator[tuple[Key, Case]]:
        """A move that failed on an earlier program will mostly fail again, so it waits until last."""
        problem = self._problem
        if (combined := self._combined(promising)) and self._ends(combined):
            yield ("all that worked alone", None), combined
        for move in self._moves():
            if not problem.has_time:
                return
            draft = self._drafted(move)
            case = draft and self._is_new(draft.module) and case_for(problem.harness, problem.case, draft)
            if case and self._ends(case):
                yield move.key, case
            else:
                self._failed.add(move.key)

    def _ends(self, case: Case) -> bool:
        problem = self._problem
        judgement = problem.best.judgement
        has_run = judgement.verdict == "valid" and not writes_only_undefined(judgement.expectations)
        is_stuck = has_run and is_out_of_step(problem.harness, case)
        return not is_stuck and not seems_endless(problem.harness, case)

    def _moves(self) -> Iterator[Move]:
        """Yield moves as they are proposed, since listing all those of a large kernel takes seconds."""
        problem, failed, postponed = self._problem, frozenset(self._failed), []
        for move in takewhile(lambda _: problem.has_time, propose(problem.harness, problem.case)):
            if move.key in failed:
                postponed.append(move)
            else:
                yield move
        yield from postponed

    def _combined(self, keys: Sequence[Key]) -> Case | None:
        """The best program after every one of these moves that still applies."""
        problem = self._problem
        case = problem.case
        for key in takewhile(lambda _: problem.has_time, keys):
            move = next((move for move in propose(problem.harness, case) if move.key == key), None)
            if move and (draft := self._drafted(move)) and size_of(draft.module) < size_of(case.module):
                case = replace(case_for(problem.harness, case, draft), module=numbered(draft.module))
        return case if case is not problem.case and self._is_new(case.module) else None

    def _drafted(self, move: Move) -> Draft | None:
        draft = move.build()
        return draft if draft and self._problem.is_worth_trying(draft.module) else None

    def _is_new(self, module: Module) -> bool:
        text = print_module(map_functions(module, with_plain_names))
        is_new = text not in self._seen
        self._seen.add(text)
        return is_new


def _polish(problem: Problem) -> None:
    """Plain names and plain inputs. Going through the text proves that the file, too, shows the bug."""
    module = plainly_named(problem.case.module)
    case = renamed(problem.case, parse(problem.harness.capabilities.spell(module)))
    plainer = [
        replace(case, suggestions=(), fixed=inputs) for inputs in plainer_inputs(case, problem.best.finding)
    ]
    if not problem.has_time and problem.best.compilation and problem.best.compilation.status == "hung":
        return
    problem.adopt_first(problem.run_all([*plainer, case], is_thorough=True))
