"""What a generated program is for, and the kinds of row in `weights/` that this scales."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ptoir.generations import EVERY_FORM, Form, Syntax
from ptoir.types import ARCHS, Arch


class Toggle:
    """Something that a whole program has on or off, so that no common construct always hides a rare one."""

    def __init__(self, programs: int, usual: int = 100, **places: int) -> None:
        self.programs = programs
        """The percentage of programs that have it on."""
        self.places = {"usual": usual, **places}
        """How often such a program uses it where it could: as a rule, and at places that have a name."""


class Recipe(NamedTuple):
    """A recipe's weight on each core, and when it can be picked."""

    function: str
    """As `module:function`, in `recipes/`."""
    vector: int
    cube: int = 0
    needs: tuple[str, ...] = ()
    """Toggles that must be on."""
    archs: tuple[Arch, ...] = ARCHS
    depth: int = 2
    """The most regions that may lie around it."""
    form: Form | None = None
    """What the compiler must read."""


class Due(NamedTuple):
    """A recipe that a program must follow at some place, and the op for the sake of which it does."""

    recipe: str
    op: str = ""


@dataclass(frozen=True, slots=True)
class Profile:
    arch: Arch = "a3"
    syntax: Syntax = EVERY_FORM
    """The forms that the compiler reads."""
    excluded: frozenset[str] = frozenset()
    """Ops to leave out."""
    weights: Mapping[str, int] = field(default_factory=dict, hash=False)
    """Percentages of the usual weight, by the name of a toggle, a recipe or an op. 0 switches it off."""
    wanted: str = ""
    """An op that each program is to have."""
    favoured: frozenset[str] = frozenset()
    """Ops of which most programs have a few."""
    spans_cores: bool = False
    """Whether the program runs on several cores, as far as the syntax and the excluded ops allow."""
    shunned: frozenset[str] = frozenset()
    """The names of chances that are never taken."""

    def weight(self, name: str, usual: int = 1) -> int:
        """Return a scaled weight, in hundredths so that small weights can be damped too."""
        return 0 if name in self.excluded else usual * self.weights.get(name, 100)
