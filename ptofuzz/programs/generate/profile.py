"""What a generated program is for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ptoir.generations import EVERY_FORM, Syntax
from ptoir.types import Arch


@dataclass(frozen=True, slots=True)
class Profile:
    arch: Arch = "a3"
    syntax: Syntax = EVERY_FORM
    """The forms that the compiler reads."""
    excluded: frozenset[str] = frozenset()
    """Ops to leave out."""
    weights: Mapping[str, int] = field(default_factory=dict, hash=False)
    """Percentages of the usual weight, by the name of a feature, a recipe or an op. 0 switches it off."""

    def weight(self, name: str, usual: int = 1) -> int:
        """In hundredths, so that small weights can be damped too."""
        return 0 if name in self.excluded else usual * self.weights.get(name, 100)
