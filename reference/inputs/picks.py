"""Which of a search's defined runs to keep."""

from collections.abc import Sequence
from dataclasses import replace

from ptoir.ir import Op
from reference.inputs.data import LONG_RUN, Choice
from reference.inputs.trials import Knob, Mix, Trial
from reference.interpreter.machine import Path

FEWEST_RUNS = 3
"""Unless they are costly."""
_MODEST = 1 << 12


def picks(defined: Sequence[Trial], most: int) -> list[Choice]:
    """Each pick adds the most paths, and then mixes. Among equals come modest numbers, unlike those picked.

    Runs that only add mixes may double the count.
    """
    left, picked = list(defined), list[Choice]()
    covered: set[Op | Path] = set()
    mixed: set[Mix] = set()
    used: set[tuple[Knob, int]] = set()

    def merit(trial: Trial) -> tuple[int, ...]:
        numbers = {knob: trial.number(knob) for knob in trial.knobs}
        fresh = {number for knob, number in numbers.items() if number and (knob, number) not in used}
        is_modest = all(0 <= number <= _MODEST for number in numbers.values())
        return (
            len(trial.coverage - covered),
            len(trial.mixes - mixed) if picked else 0,
            len(trial.entered),
            -(trial.choice.cost // (LONG_RUN // 50)).bit_length(),
            is_modest,
            len(fresh),
            -trial.choice.cost,
        )

    while left and len(picked) < (2 * most if most > 1 else 1):
        spent = sum(choice.cost for choice in picked)
        # A long run must reach an op that no other does, and be the shortest of those that reach as far.
        left = [
            each for each in left if spent + each.choice.cost <= LONG_RUN or _is_needed(each, left, covered)
        ]
        if not left:
            break
        best = max(left, key=merit)
        is_enough = len(picked) >= FEWEST_RUNS or spent > LONG_RUN // 10
        adds_path = len(picked) < most and not best.coverage <= covered
        if is_enough and not adds_path and best.mixes <= mixed:
            break
        left.remove(best)
        picked.append(replace(best.choice, fuller=_fuller(best, left, covered)))
        covered |= best.coverage
        mixed |= best.mixes
        used |= {(knob, best.number(knob)) for knob in best.knobs}
    return picked


def _is_needed(trial: Trial, rivals: Sequence[Trial], covered: set[Op | Path]) -> bool:
    new = trial.entered - covered
    return bool(new) and not any(
        new <= each.entered for each in rivals if each.choice.cost < trial.choice.cost
    )


def _fuller(trial: Trial, rivals: Sequence[Trial], covered: set[Op | Path]) -> Choice | None:
    new = trial.entered | (trial.paths - covered)
    like = (each for each in rivals if each.choice.cost <= 2 * trial.choice.cost and new <= each.coverage)
    fullest = max((trial, *like), key=lambda each: each.fullness)
    return None if fullest is trial else fullest.choice
