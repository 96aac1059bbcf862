"""The two ends of a ring while a launch runs: their counts of entries, and the signals between them."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from ptoir.cores import Core
from ptoir.ir import Op
from ptoir.rings import Direction
from reference.arithmetic.values import Values
from reference.geometry.rings import LANES, Slots
from reference.interpreter.cells import Cells
from reference.interpreter.cores.clocks import Clock
from reference.interpreter.cores.team import Member
from reference.interpreter.handles import GlobalPointer, Pair, Tensor


class Piece(NamedTuple):
    """What one core pushes."""

    split: int
    lane: int
    """The half of the entry that it fills, if it comes from a lane."""
    valid: Pair = (0, 0)
    shape: Pair = (0, 0)
    values: Values | None = None
    """Of the valid region. A dry run has only their element type."""
    words: Values | None = None
    """The payload of a conversion."""


class Message(NamedTuple):
    """A raised flag: an entry is ready, or a batch of slots is free."""

    clock: Clock
    piece: Piece | None = None


@dataclass
class Channel:
    """One direction of a ring of one block."""

    slots: Slots
    places: Hashable
    """Where the first end to open it takes the slots to lie."""
    opened: set[Core] = field(default_factory=set)
    ready: dict[int, deque[Message]] = field(default_factory=lambda: {n: deque() for n in range(LANES)})
    credits: dict[int, deque[Message]] = field(default_factory=lambda: {n: deque() for n in range(LANES)})
    """Both by the lane that they come from or go to."""
    is_miscounted: bool = False
    """Whether a free came while several entries were popped, so that its credit may be early or doubled."""


@dataclass
class Side:
    """What one core does on a channel."""

    member: Member
    channel: Channel
    direction: Direction
    count: int = 0
    """The entries that it has begun."""
    credits_taken: int = 0
    held: deque[Cells | None] = field(default_factory=deque)
    """The entries that it has popped and not freed, or allocated and not pushed, with a tile's bytes."""
    loaded: deque[Cells] = field(default_factory=deque)
    """The tiles of its last pops, whose slots no later pop has taken."""
    lanes: tuple[int, ...] = ()
    """Those whose signals its last op used."""

    @property
    def is_producer(self) -> bool:
        return (self.member.core.kind == "cube") == (self.direction == "c2v")

    def choose_lanes(self, split: int) -> None:
        member = self.member
        is_alone = member.machine.arch == "a5" and not split
        if member.core.kind == "cube":
            self.lanes = tuple(range(1 if is_alone else LANES))
        else:
            member.machine.require(not (is_alone and member.core.lane), "on a5, split 0 is for lane 0 alone")
            self.lanes = (member.core.lane,)

    def send(self, pipe: str, piece: Piece | None = None) -> None:
        """Raise ready, or as the consumer a credit, once the earlier work of a pipe is complete."""
        message = Message(self.member.pipes.now(pipe), piece)
        for lane in self.lanes:
            (self.channel.ready if self.is_producer else self.channel.credits)[lane].append(message)

    def receive(self, what: str) -> list[Message]:
        """Wait for a credit, or as the consumer for an entry, from each core at the other end."""
        queues = self.channel.credits if self.is_producer else self.channel.ready
        member = self.member

        def missing() -> str | None:
            late = [lane for lane in self.lanes if not queues[lane]]
            if not late:
                return None
            names = [f"lane {lane}" for lane in late] if member.core.kind == "cube" else ["the cube"]
            return f"{what} from {' and '.join(names)}"

        member.wait_for(missing)
        return [queues[lane].popleft() for lane in self.lanes]

    def take_credit(self) -> list[Message]:
        self.credits_taken += 1
        return self.receive(f"credit {self.credits_taken}")


class RingEnd(NamedTuple):
    """What an init gives."""

    init: Op
    sides: dict[Direction, Side]
    area: Tensor | GlobalPointer | None
