"""What a user wants a campaign to look for: programs with certain ops, and certain kinds of finding."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from oracles.kinds import Kind
from ptofuzz.feedback.leanings import LEANINGS
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, can_write
from ptoir.generations import Syntax
from ptoir.ir import Module
from ptoir.types import ARCHS, Arch


@dataclass(frozen=True)
class Aim:
    """Several ops, or several kinds, take turns."""

    ops: tuple[str, ...] = ()
    """One that is repeated gets more turns."""
    kinds: tuple[Kind, ...] = ()

    def admits(self, module: Module) -> bool:
        return not self.ops or any(op.name in self.ops for op in module.walk())

    def applied_to(self, profile: Profile, choices: Choices) -> Profile:
        """Return the profile for one program. Its own weights go before those of a kind."""
        if self.kinds:
            profile = replace(
                profile, weights={**LEANINGS[choices.pick(self.kinds)].weights, **profile.weights}
            )
        if self.ops:
            op = choices.pick(self.ops)
            profile = replace(profile, wanted=op, excluded=profile.excluded - {op})
        return profile

    @property
    def near_miss_scale(self) -> float:
        return fmean(LEANINGS[kind].near_misses / 100 for kind in self.kinds) if self.kinds else 1

    def option_scale(self, name: str) -> float:
        return fmean(LEANINGS[kind].options.get(name, 100) / 100 for kind in self.kinds) if self.kinds else 1

    @property
    def repeats(self) -> bool:
        """Whether every program is to be compiled twice."""
        return any(LEANINGS[kind].repeats for kind in self.kinds)

    def turns(self, archs: Sequence[Arch], syntax: Syntax) -> list[tuple[Arch, "Aim"]]:
        """Return a round of batches, each with its arch and the part of the aim that this can have.

        Each op gets the same share of a round, on however many archs it can be written.
        """
        if not self.ops:
            return [(arch, self) for arch in archs]
        slots: dict[Arch, list[str]] = {arch: [] for arch in archs}
        for op in self.ops:
            able = archs_with(op, archs, syntax)
            for arch in able:
                slots[arch] += [op] * (len(ARCHS) // len(able))
        counts = Counter(arch for arch, ops in slots.items() for _ in ops)
        spread = sorted(
            ((turn + 0.5) / count, arch) for arch, count in counts.items() for turn in range(count)
        )
        return [(arch, replace(self, ops=tuple(slots[arch]))) for _, arch in spread]


NO_AIM = Aim()


def archs_with(op: str, archs: Sequence[Arch], syntax: Syntax) -> list[Arch]:
    """Return those of the archs for which the generator can write an op."""
    return [arch for arch in archs if can_write(op, arch, syntax)]
