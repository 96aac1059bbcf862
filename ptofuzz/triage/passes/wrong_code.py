"""The first pass after which a program no longer means what it did.

The program after a pass is turned into C++ by other means than the compiler's, and run on the failing inputs.
A pass is named only if the program is seen to be right before it, and to fail in the same way after it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

from oracles.finding import LAST_USE, Finding
from oracles.kinds import KINDS, RUN_TIME_KINDS
from oracles.nondeterminism import canonical
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.marks import with_marks_tried
from ptofuzz.execute.trial import Trial
from ptofuzz.targets.compiler import Dump
from ptofuzz.targets.stages import CODEGEN, CPP_OUTPUT
from ptofuzz.triage.passes.unstable import first_unstable_pass

_Verdict = Literal["right", "wrong", "unknown"]
_MARK = "pto.last_use"


def first_wrong_pass(harness: Harness, trial: Trial) -> str | None:
    """Return the pass or the stage behind wrong C++; None where it cannot be seen."""
    found = trial.failure
    if found.kind == "nondeterminism":
        return first_unstable_pass(harness.compiler, trial.case.job)
    if found.kind not in RUN_TIME_KINDS or found.blame == "simulator" or trial.compilation is None:
        return None
    cpp, dumps = harness.compiler.dumps(trial.case.job)
    if not dumps or canonical(cpp) != canonical(trial.compilation.cpp):
        return None
    trial = _on_the_failing_launch(trial)

    @cache
    def of_cpp(other: str | None) -> _Verdict:
        if other is None:
            return "unknown"
        return "wrong" if other == cpp else _verdict(found, harness.rerun(trial, other))

    right, wrong = _narrowed(dumps, lambda dump: of_cpp(dump.as_cpp()))
    if right < 0:
        return None
    if dumps[right].is_tile_ir and _MARK in dumps[right].text and _needs_marks(harness, trial):
        # Our C++ of tile IR has no marks, so it is right whatever they say.
        return next(each.pass_name for each in dumps if _MARK in each.text) if wrong < len(dumps) else None
    return _between(dumps, right, wrong)


def _narrowed(dumps: Sequence[Dump], verdict: Callable[[Dump], _Verdict]) -> tuple[int, int]:
    """Return the places of the last dump that is right and of the first that is wrong, or past the ends."""
    right, wrong = -1, len(dumps)
    # Most bugs lie late, so these two are tried before the rest is halved.
    first_tries = [len(dumps) - 1, sum(each.is_tile_ir for each in dumps) - 1]
    untried = list(range(len(dumps)))
    while untried := [place for place in untried if right < place < wrong]:
        place = next((each for each in first_tries if each in untried), untried[len(untried) // 2])
        untried.remove(place)
        match verdict(dumps[place]):
            case "right":
                right = place
            case "wrong":
                wrong = place
    return right, wrong


def _between(dumps: Sequence[Dump], right: int, wrong: int) -> str | None:
    if wrong == right + 1 and wrong < len(dumps):
        return dumps[wrong].pass_name
    if right == len(dumps) - 1 and not dumps[right].is_tile_ir:
        return CPP_OUTPUT
    return None if any(each.is_tile_ir for each in dumps[right + 1 :]) else CODEGEN


def _verdict(found: Finding, again: Trial) -> _Verdict:
    if again.finding and _gist(again.finding) == _gist(found):
        return "wrong"
    if found.kind == "bad-cpp":
        return "right" if again.execution and not again.execution.build_error else "unknown"
    if found.kind == "race":
        return "right" if again.was_run and not again.finding and not again.skipped else "unknown"
    # A race changes no result on a CPU.
    has_right_result = not again.finding or KINDS[again.finding.kind].shows_in == "order"
    return "right" if again.was_run and has_right_result else "unknown"


def _gist(found: Finding) -> object:
    """Return what two runs have in common if one bug spoils both, although their tiles lie elsewhere."""
    mismatch, race = found.mismatch, found.race
    return found.symptom, mismatch and (mismatch.argument, mismatch.index), race and race.missing


def _on_the_failing_launch(trial: Trial) -> Trial:
    launches = tuple(each for each in trial.judgement.expectations if each.launch is trial.failure.launch)
    return replace(trial, judgement=replace(trial.judgement, expectations=launches)) if launches else trial


def _needs_marks(harness: Harness, trial: Trial) -> bool:
    return LAST_USE in trial.failure.circumstances or with_marks_tried(harness, trial) is not trial
