"""The cores of one launch, and the fixed order in which they take turns."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from greenlet import getcurrent, greenlet

from ptoir.cores import Core, Placement
from ptoir.ir import Op
from reference.interpreter.cores.clocks import Clock, Pipes
from reference.interpreter.errors import Deadlock, Undefined, located

if TYPE_CHECKING:
    from reference.interpreter.buffers import GlobalBuffer
    from reference.interpreter.cores.ends import Channel, RingEnd
    from reference.interpreter.cores.signals import Signal
    from reference.interpreter.handles import GlobalPointer
    from reference.interpreter.machine import Machine


class Wait(NamedTuple):
    missing: Callable[[], str | None]
    """Says what the core still waits for."""
    is_patient: bool
    """Whether it goes on only once no other core can."""


class Member:
    """One core while a launch runs."""

    def __init__(self, team: Team, core: Core, machine: Machine, pipes: Pipes) -> None:
        self.team, self.core, self.machine, self.pipes = team, core, machine, pipes
        self.pipe: str | None = None
        """That of the op that is running, if its accesses to global memory are to be checked."""
        self.ends: dict[Op, RingEnd] = {}
        """The rings that it has open, by their inits."""
        self.reserved: list[tuple[int, int]] = []
        """The ranges of bytes in its vec or mat that hold a ring's slots, where their address is known."""
        self.planned: list[Op | None] = []
        """The reservations without an address that hold some."""
        self.placed: set[tuple[int, int]] = set()
        """The ranges of the tiles with an address that it has used there."""
        self.counts: defaultdict[Hashable, deque[Clock]] = defaultdict(deque)
        """The signals that have reached it and that it has not taken, by flag."""
        self.wait: Wait | None = None
        self.is_done = False

    @property
    def name(self) -> str:
        return self.team.name_of(self.core)

    def place(self, start: int, end: int) -> None:
        if (start, end) not in self.placed:
            if any(low < end and start < high for low, high in self.reserved):
                raise Undefined(f"its tile at byte {start} lies in the slots of a ring")
            self.placed.add((start, end))

    @contextmanager
    def accessing(self, pipe: str) -> Iterator[None]:
        self.pipe = pipe
        yield
        self.pipe = None

    def wait_for(self, missing: Callable[[], str | None], *, is_patient: bool = False) -> None:
        """Let other cores run until `missing` names nothing."""
        if is_patient or missing():
            self.wait = Wait(missing, is_patient)
            getcurrent().parent.switch()
            self.wait = None


class Team:
    """Each core runs until it must wait. No result may depend on that order, which the clocks check."""

    def __init__(self, placement: Placement, blocks: int, ranks: int, machines: Iterable[Machine]) -> None:
        self.placement, self.blocks, self.ranks = placement, blocks, ranks
        cores = placement.cores(blocks, ranks)
        self.members = [
            Member(self, core, machine, Pipes(number, len(cores)))
            for number, (core, machine) in enumerate(zip(cores, machines, strict=False))
        ]
        self.current = self.members[0]
        self.channels: dict[Hashable, Channel] = {}
        self.arrivals: defaultdict[Hashable, deque[Clock]] = defaultdict(deque)
        """The sets of a flag by one core that still wait for those of the others."""
        self.flag_users: dict[Hashable, str] = {}
        self.signals: dict[GlobalPointer, Signal] = {}
        self.areas: dict[tuple[GlobalBuffer, int, int], Hashable] = {}
        """The ranges of elements that belong to a ring or a barrier, each with its owner."""

    def name_of(self, core: Core) -> str:
        words = ["the cube" if core.kind == "cube" else f"lane {core.lane}"]
        words += [f"block {core.block}"] if self.blocks > 1 else []
        return " of ".join(words + ([f"rank {core.rank}"] if self.ranks > 1 else []))

    def block_of(self, member: Member) -> list[Member]:
        return [each for each in self.members if each.core[:2] == member.core[:2]]

    def use_flags(self, member: Member, ids: Iterable[int], user: str) -> None:
        """Require that some flags of a block serve one purpose, since a wait takes any count on its id."""
        for number in ids:
            other = self.flag_users.setdefault((*member.core[:2], number), user)
            member.machine.require(other == user, "flag {} serves both {} and {}", number, other, user)

    def run(self, body: Callable[[Member], None]) -> None:
        """Run `body` on every core. If that raises Undefined, `current` is the core at fault."""

        @np.errstate(all="ignore")  # Each greenlet starts with NumPy's default.
        def live() -> None:
            member = self.current
            body(member)
            member.is_done = True

        lives = {member: greenlet(live) for member in self.members}
        try:
            while waiting := [member for member in self.members if not member.is_done]:
                self._hand_over(self._next(waiting))
                lives[self.current].switch()
        finally:
            for life in lives.values():
                if life:
                    life.throw()

    def _next(self, waiting: Sequence[Member]) -> Member:
        ready = [member for member in waiting if not member.wait or not member.wait.missing()]
        if ready:
            return min(ready, key=lambda member: bool(member.wait and member.wait.is_patient))
        self._hand_over(waiting[0])
        raise Deadlock(f"no core can move: {'; '.join(map(_state, self.members))}")

    def _hand_over(self, member: Member) -> None:
        member.machine.take_over(self.current.machine)
        self.current = member


def _state(member: Member) -> str:
    if not member.wait or not member.machine.op:
        return f"{member.name} has finished"
    return f"{member.name} waits in {located(member.machine.op)} for {member.wait.missing()}"
