"""What an oracle reports."""

from dataclasses import dataclass, replace
from typing import Literal

from oracles.kinds import Kind
from ptoir.launch import Launch

Blame = Literal["compiler", "simulator", "unknown"]

NEVER_ENDS = "the kernel never ends"
RING_SLOT, BETWEEN_CORES = "unordered ring slot", "unordered between cores"
SLOT_REUSED = "unordered reuse of a ring slot"
CORES_STUCK, FOREIGN_PIPE = "deadlock between cores", "on a pipe that its core lacks"
"""The keys of races that need cores. A call follows the fourth, and a kind of event precedes the last."""
NEGATIVE_BOUND = "negative loop bound"
"""A circumstance: a loop that runs too often or not at all can give any symptom."""
PLANNED = "planned addresses"
"""A circumstance: the program passes once each tile is given an address of its own."""
LAST_USE = "last_use mark"
"""A circumstance: the program passes once the marks that give up a tile are taken out of its C++."""


@dataclass(frozen=True, slots=True)
class Mismatch:
    """How one buffer differs from the reference's, with its first wrong element."""

    argument: str
    dtype: str
    wrong: int
    max_diff: float | None
    """None if it is not finite."""
    index: int
    expected: str
    got: str
    is_stray: bool
    """Whether that element is one the program must not write."""
    others: tuple[str, ...] = ()
    """The other arguments that are wrong after the same launch."""

    def __str__(self) -> str:
        largest = "inf" if self.max_diff is None else f"{self.max_diff:g}"
        expected = f"{self.expected} (never written)" if self.is_stray else self.expected
        others = f"; also wrong: %{', %'.join(self.others)}" if self.others else ""
        return (
            f"%{self.argument}: {self.wrong} wrong {self.dtype} element{'s' * (self.wrong > 1)}, "
            f"max diff {largest}; at index {self.index} expected {expected}, got {self.got}{others}"
        )


@dataclass(frozen=True, slots=True)
class Step:
    """An op, a flag or a barrier, as the kernel issued it."""

    pipe: str
    """`ALL` for a full barrier."""
    text: str
    core: str = ""
    """Such as `lane 1 of block 0`. Empty in a launch of one core."""


@dataclass(frozen=True, slots=True)
class Race:
    """Two ops that nothing orders, or a flag that is stuck, in the part of the trace around them."""

    steps: tuple[Step, ...]
    marked: tuple[int, ...]
    """The positions in `steps` of the two ops, of the flag, or of the waits of a deadlock."""
    where: str
    """The bytes that both ops touch; empty for a flag."""
    missing: str
    """The flag or barrier that would mend it."""


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Kind
    key: str
    """The broken rule, or the diagnostic without its names and numbers. Empty for wrong bytes."""
    expected: str
    actual: str
    blame: Blame = "unknown"
    launch: Launch | None = None
    mismatch: Mismatch | None = None
    is_suspicion: bool = False
    """Whether the expected result rests on documents alone (grade D)."""
    race: Race | None = None
    circumstances: frozenset[str] = frozenset()
    """What the run had that may have caused it."""
    is_in_pto_isa: bool = False
    """Whether the runtime that is blamed is pto-isa's simulator, and not the shim."""
    options: frozenset[str] = frozenset()
    """The compiler's options that were chosen in place of the program's defaults."""
    events: tuple[int, ...] = ()
    """Of a race, the positions of its ops or flags in the trace of the launch."""

    @property
    def symptom(self) -> tuple[Kind, str]:
        """Its kind and key. Several bugs may share one."""
        return self.kind, self.key

    @property
    def may_be_by_hand(self) -> bool:
        """Whether it is a race that the kernel's author can cause without placing a single local flag."""
        is_in_gm = self.key in (RING_SLOT, SLOT_REUSED) and self.race is not None and "%" in self.race.where
        return self.kind == "race" and (
            is_in_gm or self.key == BETWEEN_CORES or self.key.endswith(FOREIGN_PIPE)
        )

    @property
    def summary(self) -> str:
        return ("suspicion: " if self.is_suspicion else "") + self.actual.partition("\n")[0]

    def on_any_route(self) -> "Finding":
        """Return a race as if no unusual op had a part in it: a flag lost otherwise hits those too."""
        return replace(self, key=self.key.partition(": ")[0]) if self.kind == "race" else self

    def is_like(self, other: "Finding") -> bool:
        return self.symptom == other.symptom
