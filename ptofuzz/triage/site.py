"""Where a failure begins."""

from dataclasses import dataclass
from typing import Literal

Manner = Literal[
    "computes", "scalar", "addresses", "overwritten", "sequence", "traps", "races", "builds", "compiles"
]
"""How it begins:

- computes: an op gives a wrong result from right operands.
- scalar: a number is wrong before any op on tiles is.
- addresses: a transfer touches other bytes of global memory than it should.
- overwritten: an op reads a tile that another op, which should not touch it, has changed.
- sequence: an op runs that should not, does not run, or runs out of turn.
- traps: an op stops the kernel although all before it were right.
- races: two ops are unordered, or a flag is stuck.
- builds, compiles: g++, or the compiler itself, points at it.
"""


@dataclass(frozen=True, slots=True)
class Spot:
    """One op, quoted from the IR and from the C++. What is not known is empty or None."""

    op: str = ""
    """Its name in the IR."""
    ir_line: int | None = None
    ir: str = ""
    line: int | None = None
    cpp: str = ""


@dataclass(frozen=True, slots=True)
class Site:
    manner: Manner
    spots: tuple[Spot, ...]
    """The op at fault first. Of a race, its two ops in the order of issue."""
    facts: tuple[str, ...] = ()
    """What holds of these very ops, such as `across a back edge`, in words that suit any program."""

    @property
    def gist(self) -> tuple[object, ...]:
        """What stays the same from one build of a compiler to the next."""
        return self.manner, [spot.op for spot in self.spots[:1]], sorted(self.facts)
