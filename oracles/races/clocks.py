"""The pipes of one core as queues, each with a vector clock, under one reading of what is in doubt."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, cast, get_args

from compiler.trace import (
    ALL,
    FIX,
    MTE3,
    PIPES,
    Event,
    Flag,
    GetBuf,
    M,
    Memory,
    Operation,
    ReleaseBuf,
    S,
    SetFlag,
    Use,
    V,
    WaitFlag,
)
from oracles.races.chains import is_chain
from oracles.races.history import History, conflict
from oracles.races.tokens import Turn, turns_of

Clock = list[int]
"""For each pipe, the position of its last op that is known to be complete."""
Doubt = Literal["chain", "inner order", "bare set", "phase", "two cores", "nested token"]
"""An order that the sources neither establish nor rule out."""
DOUBTS: frozenset[Doubt] = frozenset(get_args(Doubt))

_NOTHING: Clock = [-1] * len(PIPES)


class Hazard(NamedTuple):
    kind: Literal["unordered", "deadlock", "left raised", "not held"]
    positions: tuple[int, ...]
    """Of the two ops, or of the flag or token."""


class Rules(NamedTuple):
    """What holds for one pass over a trace."""

    needs_vector_barriers: bool = False
    is_cut: bool = False
    """Whether the launch went on after the trace, so that a flag's partner may be yet to come."""
    trusted: frozenset[Doubt] = DOUBTS
    """The doubtful orders that are taken to hold."""
    absent: frozenset[int] = frozenset()
    """The positions of the events that do not happen: lost sets, and the ops of the other core."""
    foreign: frozenset[int] = frozenset()
    """The positions of the flags and barriers that may be the other core's, and then order nothing here."""


def hazards(events: Sequence[Event], rules: Rules | None = None) -> Iterator[Hazard]:
    """Yield the hazards of a trace in the order in which they arise. Each set is counted."""
    return _Core(events, rules or Rules()).run()


class _Core:
    def __init__(self, events: Sequence[Event], rules: Rules) -> None:
        self._events = events
        self._rules = rules
        self._muted = frozenset() if "two cores" in rules.trusted else rules.foreign
        self._last = _NOTHING.copy()
        self._clocks = [_NOTHING.copy() for _ in PIPES]
        self._held: dict[int, deque[int]] = {}
        """The pipes that stand at a wait, with all that is queued on each."""
        self._raised: defaultdict[Flag, deque[tuple[int, Clock]]] = defaultdict(deque)
        self._histories: defaultdict[object, dict[tuple[int, Use], History]] = defaultdict(dict)
        self._phases = {M: _NOTHING, FIX: _NOTHING}
        """What is complete with the last op that has a phase, on each of the two pipes that have such ops."""
        self._races: deque[Hazard] = deque()
        self._unreleased: set[int] = set()
        """The positions of the get_bufs that have run, and whose rls_buf has not."""

    @cached_property
    def _ever_set(self) -> set[Flag]:
        return {event.flag for event in self._events if type(event) is SetFlag}

    @cached_property
    def _turns(self) -> dict[int, Turn]:
        return turns_of(self._events)

    def run(self) -> Iterator[Hazard]:
        absent, may_go_on = self._rules.absent, self._rules.is_cut
        for position, event in enumerate(self._events):
            if position in absent:
                continue
            if event.pipe in self._held:
                self._held[event.pipe].append(position)
            elif not self._execute(position):
                if event.pipe != ALL:
                    self._held[event.pipe] = deque([position])
                if event.pipe in (S, ALL):
                    may_go_on = False
                    break  # Nothing more is issued.
            elif self._held:
                self._release()
            while self._races:
                yield self._races.popleft()
        if may_go_on:
            return
        if self._held:
            yield Hazard("deadlock", (min(queue[0] for queue in self._held.values()),))
        elif left := [sets[0][0] for sets in self._raised.values() if sets] or [*self._unreleased]:
            yield Hazard("left raised", (min(left),))

    def _release(self) -> None:
        while ready := [pipe for pipe, queue in self._held.items() if self._execute(queue[0])]:
            for pipe in ready:
                self._held[pipe].popleft()
                if not self._held[pipe]:
                    del self._held[pipe]

    def _execute(self, position: int) -> bool:
        """Run an event, and return whether it could run."""
        event = self._events[position]
        pipe = event.pipe
        if type(event) is Operation:
            self._operate(position, event)
        elif type(event) is SetFlag:
            if event.flag.joins_two_pipes:
                clock = _NOTHING if position in self._muted else self._finished(pipe)
                self._raised[event.flag].append((position, clock))
                if "bare set" in self._rules.trusted:
                    self._clocks[pipe][pipe] = self._last[pipe]
        elif type(event) is WaitFlag:
            if not event.flag.joins_two_pipes:
                if pipe != ALL and event.flag not in self._ever_set:
                    return False  # Whatever such a flag does, nothing can answer this wait.
                source = event.flag.source
                self._learn(pipe, self._last if source == ALL else self._finished(source))
            elif not (sets := self._raised[event.flag]):
                return False
            else:
                clock = sets.popleft()[1]
                self._learn(pipe, _NOTHING if position in self._muted else clock)
        elif type(event) is GetBuf:
            return self._get(position, event)
        elif type(event) is ReleaseBuf:
            if turn := self._turns.get(position):
                turn.release(_NOTHING if position in self._muted else self._finished(pipe))
                self._unreleased.remove(turn.get)
            else:
                self._races.append(Hazard("not held", (position,)))
        elif position in self._muted:
            pass
        elif pipe == ALL:
            if self._held:
                return False
            self._clocks = [self._last.copy() for _ in PIPES]
        else:
            self._clocks[pipe][pipe] = self._last[pipe]
        return True

    def _get(self, position: int, event: GetBuf) -> bool:
        turn = self._turns[position]
        if turn.before and event.mode == 0:
            if not turn.before.is_over:
                return False
            if position not in self._muted and (not turn.is_nested or "nested token" in self._rules.trusted):
                self._learn(event.pipe, turn.before.clock)
        self._unreleased.add(position)
        return True

    def _finished(self, pipe: int) -> Clock:
        """Return what is complete once a pipe has finished all that it was given."""
        clock = self._clocks[pipe].copy()
        clock[pipe] = self._last[pipe]
        return clock

    def _learn(self, pipe: int, clock: Clock) -> None:
        # S issues for all the pipes, so what it has waited for precedes all that follows.
        for each in range(len(PIPES)) if pipe in (S, ALL) else (pipe,):
            self._clocks[each] = list(map(max, self._clocks[each], clock))

    def _operate(self, position: int, op: Operation) -> None:
        pipe, trusted = op.pipe, self._rules.trusted
        inner = op.inner if op.inner == "last barrier" or "inner order" in trusted else ""
        if inner == "barrier":
            self._clocks[V][V] = self._last[V]
        elif inner == "flags":
            self._clocks[V][V], self._clocks[V][S] = self._last[V], self._last[S]
            self._learn(S, self._clocks[V])
        has_phase = op.has_phase and "phase" in trusted and pipe in self._phases
        if has_phase:
            self._learn(pipe, self._phases[M if pipe == FIX else FIX])
        self._access(position, op)
        self._last[pipe] = position
        if has_phase:
            self._phases[pipe] = self._finished(pipe)
        if inner in ("last barrier", "flags"):
            self._clocks[V][V] = position
        if inner == "flags":
            self._clocks[S][V] = position

    def _access(self, position: int, op: Operation) -> None:
        pipe, clock = op.pipe, self._clocks[op.pipe]
        places = [self._histories[self._place(op, access.memory)] for access in op.accesses]
        for access, histories in zip(op.accesses, places, strict=True):
            for (other, use), history in histories.items():
                if history.latest <= clock[other] or not conflict(use, access.use):
                    continue
                if other == pipe and not self._may_overtake(pipe, access.memory):
                    continue
                if (earlier := history.last_to_touch(access)) <= clock[other]:
                    continue
                may_chain = other == pipe == V and "chain" in self._rules.trusted
                if not (may_chain and is_chain(cast(Operation, self._events[earlier]), op, access)):
                    self._races.append(Hazard("unordered", tuple(sorted((earlier, position)))))
        for access, histories in zip(op.accesses, places, strict=True):
            if (pipe, access.use) not in histories:
                histories[pipe, access.use] = History()
            histories[pipe, access.use].add(position, access)

    def _may_overtake(self, pipe: int, memory: Memory) -> bool:
        """Return whether two ops of one pipe are known to need a barrier for this memory."""
        return self._rules.needs_vector_barriers if pipe == V else pipe == MTE3 and isinstance(memory, int)

    def _place(self, op: Operation, memory: Memory) -> object:
        """Return the key of the histories for an access. GM may count apart for the two kinds of core."""
        if isinstance(memory, str) or "two cores" not in self._rules.trusted:
            return memory
        return memory, any(each.memory == "vec" for each in op.accesses)
