"""What has earned edges lately, and what has stopped earning."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ptofuzz.execute.trial import Case
from ptoir.types import element_of
from reference.results import Violation
from reference.rules import INVALIDATING

GENERATED, MUTANT = "from the generator", "from a mutation"
EDGE_MUTANT, REFUSED_MUTANT, REPLAY = "from an accepted entry", "from a refused entry", "from another build"
"""Where a program comes from. It is the first word of `Case.origin`."""

_HALF_LIFE_IN_PROGRAMS = 1200
_PRIOR = 4.0
"""The reward that a lever is taken to have earned as expected, so that one stroke of luck moves it little."""
_LEAST_PERCENT, _MOST_PERCENT = 40, 400
_MOST_REWARD = 4.0
_PARTICULARS = re.compile(r"<.*>|[%@][\w.]+|\w*\d\w*|\W")


class Gain(NamedTuple):
    """What one program was made of, and how many edges it has earned."""

    source: str
    levers: frozenset[str]
    """Of a program that is not invalid: its toggles, ops and options."""
    faults: tuple[str, ...]
    """Of an invalid one: `fault_names`."""
    edges: float

    @property
    def reward(self) -> float:
        """One program that opens a whole pass must not outweigh many that each open a branch."""
        return min(math.log2(1 + self.edges), _MOST_REWARD)


def option_lever(name: str) -> str:
    return f"option {name}"


def fault_names(case: Case, violations: Sequence[Violation]) -> tuple[str, ...]:
    """Name how a program is invalid, from coarse to fine. A verifier has a branch for some of these."""
    first = next((each for each in violations if each.grade in INVALIDATING), None)
    if first is None:
        return ()
    op, values = (first.op.name, first.op.operands + first.op.results) if first.op else ("", ())
    types = "/".join(dict.fromkeys(element_of(value.type).name for value in values))
    coarse, gist = f"{first.rule} {op}", _PARTICULARS.sub("", first.message)
    fine = f"{coarse} {case.module.arch}"
    return coarse, f"{coarse} {gist}", f"{fine} {case.way}", f"{fine} {gist}", f"{fine} {types}"


@dataclass
class Yields:
    earned: dict[str, float] = field(default_factory=dict)
    expected: dict[str, float] = field(default_factory=dict)
    """By lever: the reward of its programs, and that of as many average ones of the same batches."""
    barren: dict[str, int] = field(default_factory=dict)
    """By fault name: how many programs have had it, from the last one that earned an edge on."""

    def add(self, gains: Sequence[Gain]) -> None:
        fading = 0.5 ** (len(gains) / _HALF_LIFE_IN_PROGRAMS)
        for sums in (self.earned, self.expected):
            sums.update({lever: reward * fading for lever, reward in sums.items()})
        self._compare([(frozenset([each.source]), each.reward) for each in gains if each.source != REPLAY])
        self._compare([(each.levers, each.reward) for each in gains if each.levers])
        for gain in gains:
            self.barren |= {name: 1 if gain.edges else self.barren.get(name, 0) + 1 for name in gain.faults}

    def percents(self) -> dict[str, int]:
        """Return for each lever and source the percentage of its usual weight that it deserves."""
        ratios = {lever: (_PRIOR + self.earned[lever]) / (_PRIOR + it) for lever, it in self.expected.items()}
        return {
            it: min(max(round(100 * ratio**2), _LEAST_PERCENT), _MOST_PERCENT) for it, ratio in ratios.items()
        }

    def _compare(self, rewards: Sequence[tuple[frozenset[str], float]]) -> None:
        mean = math.fsum(reward for _, reward in rewards) / max(len(rewards), 1)
        for levers, reward in rewards:
            for lever in levers:
                self.earned[lever] = self.earned.get(lever, 0.0) + reward
                self.expected[lever] = self.expected.get(lever, 0.0) + mean
