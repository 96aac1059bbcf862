"""One launch of a search, and how its path differs from another's."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from compiler.runner.standalone import Site
from ptofuzz.checking.bare.choices import Choice
from ptofuzz.checking.bare.failures import Failure, Order
from ptoir.launch import Launch

_SHAPES = re.compile(r"(-?\d+)x(-?\d+) (?:against|in) (-?\d+)x(-?\d+)$")


@dataclass(eq=False)
class Attempt:
    """One launch, and what has been looked for in it."""

    choice: Choice
    launch: Launch
    status: str
    reached: Mapping[int, int]
    """How often each site began."""
    last: int
    seconds: float
    is_challenge: bool
    """Whether it was made only to see if a failure goes away."""
    excused: Mapping[int, str]
    """The sites that broke an assertion which only a debug build makes."""
    trap: Failure | None = None
    order: Order | None = None
    """None if its trace was not judged."""
    leak: Failure | None = None
    is_leak_known: bool = False

    @property
    def failures(self) -> Iterator[Failure]:
        yield from filter(None, (self.trap, *(self.order.failures if self.order else ()), self.leak))

    @property
    def size(self) -> int:
        return sum(self.reached.values())

    @property
    def done(self) -> set[int]:
        """The calls that were judged, and had an effect."""
        return self.reached.keys() - self.order.work.idle if self.order else set()

    @property
    def miss(self) -> float:
        """How far apart the two shapes are that its trap names, in powers of two."""
        shapes = _SHAPES.search(self.trap.finding.actual) if self.trap else None
        sides = [math.log2(abs(int(each)) + 1) for each in shapes.groups()] if shapes else [0.0] * 4
        return abs(sides[0] - sides[2]) + abs(sides[1] - sides[3])

    @property
    def is_whole(self) -> bool:
        """Whether it ran to the end, and its order was judged."""
        return self.status == "finished" and self.order is not None


def skips_only_branches(
    attempt: Attempt, other: Attempt, attempts: Collection[Attempt], loops: Callable[[int], frozenset[Site]]
) -> bool:
    """Whether `other` makes all its calls and more, and only by taking a branch, not by more trips.

    A kernel's author may know that a loop never has too few trips. A branch is there to be taken both ways.
    """
    own, extra = attempt.reached.keys(), other.reached.keys() - attempt.reached.keys()
    if not (attempt.is_whole and extra and own <= other.reached.keys()):
        return False
    entered = frozenset[Site]().union(*map(loops, own))
    counts = [each.reached for each in attempts if each.is_whole]

    def keeps_step(site: int, pace: int) -> bool:
        both = (each for each in counts if site in each and pace in each)
        return len({Fraction(each[site], each[pace]) for each in both}) == 1

    return all(loops(site) <= entered and any(keeps_step(site, pace) for pace in own) for site in extra)
