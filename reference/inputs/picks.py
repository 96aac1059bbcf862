"""Which of a search's defined runs to keep."""

from collections.abc import Sequence

from ptoir.ir import Op
from reference.inputs.data import Choice
from reference.inputs.trials import Knob, Mix, Trial
from reference.interpreter.errors import WORK_LIMIT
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
            trial.is_cheap,
            is_modest,
            len(fresh),
            -trial.choice.work,
        )

    while left and len(picked) < (2 * most if most > 1 else 1):
        best = max(left, key=merit)
        is_enough = len(picked) >= FEWEST_RUNS or sum(choice.work for choice in picked) > WORK_LIMIT // 10
        adds_path = len(picked) < most and not best.coverage <= covered
        if is_enough and not adds_path and best.mixes <= mixed:
            break
        left.remove(best)
        picked.append(best.choice)
        covered |= best.coverage
        mixed |= best.mixes
        used |= {(knob, best.number(knob)) for knob in best.knobs}
    return picked
