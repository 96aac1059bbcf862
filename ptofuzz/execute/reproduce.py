"""The one answer to "does this finding reproduce on that target?"."""

import math
import time
from dataclasses import replace
from typing import Literal, NamedTuple

from oracles.kinds import KINDS, Kind
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import CONFIRMING_REPEATS, NOT_RUNNABLE, OLD_FAILS, Case, Trial

Answer = Literal["fails", "fails-differently", "passes", "skipped"]

STEADY_TRIES = 7
"""A program that fails on every other run looks broken by a change once in 4 ** (1 + this)."""


class Claim(NamedTuple):
    """That a program fails in a certain way."""

    case: Case
    symptom: tuple[Kind, str]

    @property
    def best_case(self) -> Case:
        """The case with a call of the compiler to itself, and as many as its kind needs."""
        repeats = CONFIRMING_REPEATS * (self.symptom[0] == "nondeterminism")
        return replace(self.case, repeats=repeats, is_alone=True)


class Reproduction(NamedTuple):
    answer: Answer
    detail: str
    trial: Trial


def reproduce(
    harness: Harness, claim: Claim, times: int = 1, deadline: float = math.inf
) -> list[Reproduction]:
    """Try a claim so many times, or as often as there is time to start."""
    cases = (claim.best_case for _ in range(times) if time.monotonic() < deadline)
    return [answer(claim.symptom, trial) for trial in harness.run(cases)]


def is_steady(harness: Harness, claim: Claim, *, fails: bool = True) -> bool:
    """Whether the program fails in some way, or passes, in so many tries that chance is ruled out."""
    is_sure = harness.compiler.is_deterministic or claim.symptom[0] == "hang"
    wanted = ("fails", "fails-differently") if fails else ("passes",)
    tries = (reproduce(harness, claim)[0] for _ in range(1 if is_sure else STEADY_TRIES))
    return all(each.answer in wanted for each in tries)


def is_intermittent_regression(harness: Harness, claim: Claim) -> bool:
    """Whether the compiler fails now and then where OLD never does, which chance cannot explain either."""
    if harness.old is None or harness.compiler.is_deterministic:
        return False
    failures = sum(bool(each.trial.finding) for each in reproduce(harness.without_old(), claim, STEADY_TRIES))
    return failures >= 2 and all(
        each.trial.passes for each in reproduce(harness.old, claim, 3 * STEADY_TRIES)
    )


def answer(symptom: tuple[Kind, str], trial: Trial) -> Reproduction:
    """Say what a trial of a claim's case shows of the claim."""
    if found := trial.finding:
        detail = f"{found.kind}: {found.summary}"
        return Reproduction("fails" if found.symptom == symptom else "fails-differently", detail, trial)
    if trial.skipped == OLD_FAILS:
        return Reproduction("skipped", OLD_FAILS, trial)
    if trial.restrictions:
        return Reproduction(
            "skipped", f"the compiler means to refuse it: {trial.restrictions[0].message}", trial
        )
    if not trial.is_runnable and KINDS[symptom[0]].shows_in != "compilation":
        return Reproduction("skipped", NOT_RUNNABLE, trial)
    if symptom[0] == "race" and (doubts := [each for launch in trial.unchecked for each in launch]):
        return Reproduction("skipped", doubts[0], trial)
    # A compiler must answer whatever the program means, and has done so.
    has_answered = KINDS[symptom[0]].severity == "crash" and not trial.skipped
    # Under a later release's rules, the reproducer of a wrong result may be refused and never run.
    has_its_verdict = (trial.judgement.verdict == "invalid") == (symptom[0] == "verifier-escape")
    if (trial.was_judged and has_its_verdict) or has_answered:
        return Reproduction("passes", "", trial)
    judgement = trial.judgement
    reason = f"the program is {judgement.verdict}: {judgement.reason}".removesuffix(": ")
    return Reproduction("skipped", trial.skipped or reason, trial)
