"""Following a change of the compiler: more programs like those for which NEW's C++ differs from OLD's."""

import math
import random
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ptofuzz.execute.trial import Case
from ptofuzz.feedback.supply import SupplySpec, mutant_of
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import generate, profile_like
from ptofuzz.programs.mutate import CONTENDING, MUTATORS
from ptoir.types import Arch

_KEPT = 24
_FOR_A_LEAD = 8
"""They have its options, so they share a call."""
_MUTANT_PERCENT = 70
_SHARE_IF_RARE, _SHARE_IF_EVERYWHERE = 2 / 3, 1 / 4


class Leads:
    """The programs that have differed and passed, by what differed in them.

    Each sort of difference gets its turn, so that a harmless one in every program cannot drown a rare one.
    """

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        # A mutant of a lead mostly differs too, and one such family must not push out all others.
        self._found: defaultdict[tuple[Arch, str], deque[Case]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._derived: defaultdict[tuple[Arch, str], deque[Case]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._turns: Counter[tuple[Arch, str]] = Counter()
        self._fresh = self._fresh_leads = 0

    def add(self, lead: Case | None, difference: frozenset[str], *, is_followed: bool = False) -> None:
        """Take in a program that has been tried; `lead` is None if it is not worth following."""
        self._fresh += not is_followed
        if lead is None:
            return
        self._fresh_leads += not is_followed
        for sort in sorted(difference):
            (self._derived if is_followed else self._found)[lead.module.arch, sort].append(lead)
            self._turns[lead.module.arch, sort] += 0

    def next(self, arch: Arch, programs: int) -> tuple[Case, ...]:
        """Return the leads for a batch of so many programs. Where most differ, fresh ones are as good."""
        sorts = [key for key in self._turns if key[0] == arch]
        share = max(_SHARE_IF_RARE - self._fresh_leads / max(self._fresh, 1), _SHARE_IF_EVERYWHERE)
        return tuple(
            self._pick(sorts) for _ in range(math.ceil(share * programs / _FOR_A_LEAD) if sorts else 0)
        )

    def _pick(self, sorts: Sequence[tuple[Arch, str]]) -> Case:
        key = min(sorts, key=self._turns.__getitem__)
        self._turns[key] += 1
        return self._random.choice(
            self._random.choice([*filter(None, (self._found[key], self._derived[key]))])
        )


def followers(leads: Sequence[Case], spec: SupplySpec) -> Iterator[Case]:
    """Yield mutants of each lead and new programs like it, with the options under which it differed."""
    choices = Choices.seeded(f"{spec.seed}/following")
    for lead in leads:
        profile = profile_like(lead.module, spec.syntax)
        for _ in range(_FOR_A_LEAD):
            mutators = choices.pick((CONTENDING, MUTATORS))
            case = mutant_of(spec, choices, lead, mutators) if choices.chance(_MUTANT_PERCENT) else None
            if not (case and spec.aim.admits(case.module)):
                sample = generate(choices, spec.aim.applied_to(profile, choices))
                case = Case(sample.module, sample.suggestions, seed=choices.below(1 << 30))
            yield replace(case, options=lead.options, is_followed=True)
