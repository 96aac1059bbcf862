"""Trying every program on NEW, and on OLD where there is one. Only C++ that differs needs to be run."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from oracles.nondeterminism import code_lines
from ptofuzz.execute.compiling import Judged
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.own_races import without_own_races
from ptofuzz.execute.trial import SAME_CPP, Case, Trial
from ptoir.query import count_pto_ops, fingerprint

_CONFIRMING_CALLS = 3
_STEADY_TO_BELIEVE = 2
"""Once so many differences of a batch have come again in every call, the others are taken as they are."""
_VARIABLE = re.compile(r"\bv\d+\b")
_CALL = re.compile(r"(\w+)(?:<.*>)?\s?\(|(\w+)")


def try_thoroughly(harness: Harness, cases: Sequence[Case], most_alike: float = math.inf) -> list[Trial]:
    """Run cases so that a hang keeps none from its turn, and drop the races that no compiler answers for.

    With an OLD, each trial has OLD's beside it. Of the programs for which both give one C++, only the first
    `most_alike` are run, and that once.
    """
    new, old, judged = harness.without_old(), harness.old, Judged()
    if old is None:
        return without_own_races(new, new.execute(_compile_every(new, cases, judged)))
    if math.isfinite(most_alike):
        ours, theirs = _screened(new, old, cases, int(most_alike))
    else:
        ours, theirs = (_compile_every(each, cases, judged) for each in (new, old))
    differing = _differing(ours, theirs)
    differences = _differences(new, old, {index: (ours[index], theirs[index]) for index in differing}, judged)

    alike = [index for index, each in enumerate(ours) if _can_run(each) and index not in differing]
    spared = {
        index
        for place, index in enumerate(alike)
        if place >= most_alike or not ours[index].judgement.expectations
    }
    ran = _executed(new, ours, [index for index in range(len(cases)) if index not in spared])
    ran |= {index: replace(ours[index], skipped=SAME_CPP) for index in spared}
    before = ran | _executed(old, theirs, differing)
    return [
        replace(
            ran[index],
            old=before[index],
            difference=differences.get(index, frozenset()),
            has_varied=index in differing and index not in differences,
        )
        for index in range(len(cases))
    ]


def _screened(new: Harness, old: Harness, cases: Sequence[Case], samples: int) -> tuple[list[Trial], ...]:
    """Compile on both. The reference runs only programs that differ or fail, and some samples of the rest."""
    judged = Judged()
    sides = tuple(_compile_every(each.by_rules(), cases, judged) for each in (new, old))
    due = {*_differing(*sides), *(index for index, trial in enumerate(sides[0]) if trial.finding)}
    alike = [index for index, trial in enumerate(sides[0]) if _can_run(trial) and index not in due]
    judged.clear()
    for index in sorted({*due, *alike[:samples]}):
        for harness, trials in zip((new, old), sides, strict=True):
            judgement = harness.judge((trial := trials[index]).case, judged)
            if trial.restrictions or judgement.verdict != trial.judgement.verdict:
                (trials[index],) = harness.compile([cases[index]], judged)
            else:
                trials[index] = replace(trial, judgement=judgement)
    return sides


def _differing(ours: Sequence[Trial], theirs: Sequence[Trial]) -> list[int]:
    return [index for index in range(len(ours)) if _answer(ours[index]) != _answer(theirs[index])]


def _compile_every(harness: Harness, cases: Sequence[Case], judged: Judged) -> list[Trial]:
    trials = dict(enumerate(harness.compile(cases, judged)))
    waiting = [index for index, trial in trials.items() if trial.compilation is None]
    alone = harness.compile((replace(cases[index], is_alone=True) for index in waiting), judged)
    return [*(trials | dict(zip(waiting, alone, strict=True))).values()]


def _executed(harness: Harness, trials: Sequence[Trial], chosen: Sequence[int]) -> dict[int, Trial]:
    ran = without_own_races(harness, harness.execute([trials[index] for index in chosen]))
    return dict(zip(chosen, ran, strict=True))


def _can_run(trial: Trial) -> bool:
    return trial.is_rightly_accepted and trial.is_runnable and trial.passes


def _answer(trial: Trial) -> object:
    """Return all of a compiled trial on which its outcome rests. A refusal's wording is not part of that."""
    # A remedy may have changed the program.
    remedied = trial.restrictions and (trial.restrictions, fingerprint(trial.case.module))
    symptom = trial.finding and trial.finding.symptom
    return _status(trial), _code(trial), symptom, bool(trial.skipped), remedied, trial.case.options


def _status(trial: Trial) -> str:
    return trial.compilation.status if trial.compilation else ""


def _code(trial: Trial) -> list[str]:
    return code_lines(trial.compilation.cpp) if trial.compilation else []


def _differences(
    new: Harness, old: Harness, pairs: dict[int, tuple[Trial, Trial]], judged: Judged
) -> dict[int, frozenset[str]]:
    """Return the gist of each difference, without those that a compiler also has from call to call."""
    gists: dict[int, frozenset[str]] = {}
    for index, (ours, theirs) in sorted(
        pairs.items(), key=lambda each: count_pto_ops(each[1][0].case.module)
    ):
        if len(gists) >= _STEADY_TO_BELIEVE or _differs_steadily(new, old, ours, theirs, judged):
            gists[index] = _gist(ours, theirs)
    return gists


def _differs_steadily(new: Harness, old: Harness, ours: Trial, theirs: Trial, judged: Judged) -> bool:
    if "hung" in (_status(ours), _status(theirs)):
        return True  # Each call would take its whole time limit.
    answers = []
    for harness, trial in (old, theirs), (new, ours):
        case = replace(trial.case, is_alone=True, repeats=0)
        calls = 1 if harness.compiler.is_deterministic else _CONFIRMING_CALLS
        first, *others = map(_answer, harness.compile([case] * calls, judged))
        if any(each != first for each in others):
            return False
        answers.append(first)
    return answers[0] != answers[1] or ours.restrictions != theirs.restrictions


def _gist(ours: Trial, theirs: Trial) -> frozenset[str]:
    """Return which sorts of statement NEW has more of, fewer of, or otherwise, such as `-wait_flag`."""
    if _status(ours) != _status(theirs):
        return frozenset([f"{_status(theirs)} to {_status(ours)}"])
    # One statement more renumbers all the variables after it.
    now, before = (Counter(_VARIABLE.sub("v", line) for line in _code(each)) for each in (ours, theirs))
    gained, lost = (Counter(map(_sort_of, each.elements())) for each in (now - before, before - now))
    signs = {
        name: "-~+"[(gained[name] >= lost[name]) + (gained[name] > lost[name])] for name in gained + lost
    }
    return frozenset(sign + name for name, sign in signs.items()) or frozenset(["order or operands"])


def _sort_of(line: str) -> str:
    found = _CALL.search(line)
    return (found[1] or found[2]) if found else ""
