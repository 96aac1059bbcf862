"""The pipes as queues, each with a vector clock. Where an order is in doubt, it is taken to hold."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from compiler.trace import (
    ALL,
    MTE3,
    PIPES,
    Barrier,
    Event,
    Flag,
    Memory,
    Operation,
    S,
    SetFlag,
    Use,
    V,
    WaitFlag,
)
from oracles.races.history import History

Clock = list[int]
"""For each pipe, the position of its last op that is known to be complete."""


class Hazard(NamedTuple):
    kind: Literal["unordered", "deadlock", "left raised"]
    positions: tuple[int, ...]
    """Of the two ops, or of the flag."""


def hazards(events: Sequence[Event]) -> Iterator[Hazard]:
    return _Core(events).run()


def set_twice(events: Sequence[Event]) -> Flag | None:
    """The flag at whose second set `hazards` gives up."""
    core = _Core(events)
    deque(core.run(), maxlen=0)
    return core.doubted


def conflict(a: Use, b: Use) -> bool:
    return a != b or a == "writes"


class _Core:
    def __init__(self, events: Sequence[Event]) -> None:
        self._events = events
        self._last: Clock = [-1] * len(PIPES)
        self._clocks = [self._last.copy() for _ in PIPES]
        self._held: dict[int, deque[int]] = {}
        """The pipes that stand at a wait, with all that is queued on each."""
        self._raised: dict[Flag, tuple[int, Clock]] = {}
        self._histories: defaultdict[object, dict[tuple[int, Use], History]] = defaultdict(dict)
        self._scalar_sees = -1
        """The last vector op that may have handed over to S by itself."""
        self._races: deque[Hazard] = deque()
        self.doubted: Flag | None = None
        """A raised flag that was set again. That set may be lost or may stall, so the rest is unknown."""

    def run(self) -> Iterator[Hazard]:
        for position, event in enumerate(self._events):
            if event.pipe in self._held:
                self._held[event.pipe].append(position)
            elif not self._execute(position):
                if event.pipe != ALL:
                    self._held[event.pipe] = deque([position])
                if event.pipe in (S, ALL):
                    break  # Nothing more is issued.
            elif self._held:
                self._release()
            if self.doubted:
                return
            while self._races:
                yield self._races.popleft()
        if self._held:
            yield Hazard("deadlock", (min(queue[0] for queue in self._held.values()),))
        elif self._raised:
            yield Hazard("left raised", (min(self._raised.values())[0],))

    def _release(self) -> None:
        while ready := [pipe for pipe, queue in self._held.items() if self._execute(queue[0])]:
            for pipe in ready:
                self._held[pipe].popleft()
                if not self._held[pipe]:
                    del self._held[pipe]

    def _execute(self, position: int) -> bool:
        """Whether the event could run."""
        event = self._events[position]
        pipe = event.pipe
        if type(event) is Operation:
            self._operate(position, event)
        elif type(event) is SetFlag:
            if event.flag in self._raised:
                self.doubted = event.flag
            self._clocks[pipe][pipe] = self._last[pipe]
            self._raised[event.flag] = position, self._clocks[pipe].copy()
        elif type(event) is WaitFlag:
            if event.flag not in self._raised:
                return False
            self._learn(pipe, self._raised.pop(event.flag)[1])
        elif event == Barrier(ALL):
            if self._held:
                return False
            self._clocks = [self._last.copy() for _ in PIPES]
        else:
            self._clocks[pipe][pipe] = self._last[pipe]
        return True

    def _learn(self, pipe: int, clock: Clock) -> None:
        # S issues for all the pipes, so what it has waited for precedes all that follows.
        for each in range(len(PIPES)) if pipe == S else (pipe,):
            self._clocks[each] = list(map(max, self._clocks[each], clock))

    def _operate(self, position: int, op: Operation) -> None:
        pipe = op.pipe
        if op.may_use_scalar:
            self._clocks[V][V], self._clocks[V][S] = self._last[V], self._last[S]
            self._learn(S, self._clocks[V])
            self._scalar_sees = position
        clock = self._clocks[pipe]
        if pipe == S:
            clock[V] = max(clock[V], self._scalar_sees)
        places = [self._histories[_place(op, access.memory)] for access in op.accesses]
        for access, histories in zip(op.accesses, places, strict=True):
            for (other, use), history in histories.items():
                if history.latest <= clock[other] or not conflict(use, access.use):
                    continue
                if other == pipe and (pipe != MTE3 or isinstance(access.memory, str)):
                    continue  # Within a pipe, only stores to GM are known to overtake each other.
                if (earlier := history.last_to_touch(access)) > clock[other]:
                    self._races.append(Hazard("unordered", tuple(sorted((earlier, position)))))
        for access, histories in zip(op.accesses, places, strict=True):
            if (pipe, access.use) not in histories:
                histories[pipe, access.use] = History()
            histories[pipe, access.use].add(position, access)
        self._last[pipe] = position


def _place(op: Operation, memory: Memory) -> object:
    """GM counts apart for the vector core and the cube core, since no flag joins the two."""
    return memory if isinstance(memory, str) else (memory, any(each.memory == "vec" for each in op.accesses))
