"""The pipes of one core as queues, each with a vector clock, under one reading of what is in doubt."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, cast, get_args

from compiler.trace import (
    ALL,
    FIX,
    MTE3,
    PIPES,
    Access,
    Await,
    Barrier,
    Event,
    Flag,
    GetBuf,
    M,
    Memory,
    Operation,
    Raise,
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
"""For each pipe of each core, the position of its last op that is known to be complete."""
Doubt = Literal["chain", "inner order", "bare set", "phase", "two cores", "nested token", "drain", "twins"]
"""An order that the sources neither establish nor rule out."""
DOUBTS: frozenset[Doubt] = frozenset(get_args(Doubt))


class Hazard(NamedTuple):
    kind: Literal["unordered", "deadlock", "left raised", "not held", "foreign pipe"]
    positions: tuple[int, ...]
    """Of the two ops, of the flag or token, or of the wait at which each core stands."""


class Rules(NamedTuple):
    """What holds for one pass over a trace."""

    needs_vector_barriers: bool = False
    is_cut: bool = False
    """Whether the launch went on after the trace, so that a flag's partner may be yet to come."""
    trusted: frozenset[Doubt] = DOUBTS
    """The doubtful orders that are taken to hold."""
    absent: frozenset[int] = frozenset()
    """The positions of the sets that are lost."""
    shares_gm: bool = True
    """Whether the accesses of different cores to global memory are held against each other."""


class Shared:
    """What the cores of a launch have in common during one pass."""

    def __init__(self, cores: int = 1) -> None:
        self.nothing: Clock = [-1] * (cores * len(PIPES))
        self.histories: defaultdict[object, dict[tuple[int, Use], History]] = defaultdict(dict)
        """For each memory, by a pipe's place in a clock and its use."""
        self.fired: dict[int, Clock] = {}
        """What is complete with each raise that has fired, by its number."""
        self.races: deque[Hazard] = deque()


def hazards(events: Sequence[Event], rules: Rules | None = None) -> Iterator[Hazard]:
    """Yield the hazards of one core's trace in the order in which they arise. Each set is counted."""
    return Pipes(events, rules or Rules(), Shared()).run()


class Pipes:
    """The pipes of the core that has this number in its launch."""

    def __init__(self, events: Sequence[Event], rules: Rules, shared: Shared, number: int = 0) -> None:
        self._events, self._rules = events, rules
        self._histories, self._fired, self._races = shared.histories, shared.fired, shared.races
        self._base = number * len(PIPES)
        """Where its pipes begin in a clock."""
        self._last = shared.nothing.copy()
        """What is complete once all its pipes have finished what they were given."""
        self._clocks = [shared.nothing.copy() for _ in PIPES]
        self._held: dict[int, deque[int]] = {}
        """The pipes that stand at a wait, with all that is queued on each."""
        self._raised: defaultdict[Flag, deque[tuple[int, Clock]]] = defaultdict(deque)
        self._phases = {M: shared.nothing, FIX: shared.nothing}
        """What is complete with the last op that has a phase, on each of the two pipes that have such ops."""
        self._unreleased: set[int] = set()
        """The positions of the get_bufs that have run, and whose rls_buf has not."""

    def _own(self) -> Iterable[tuple[int, Event]]:
        return enumerate(self._events)

    @cached_property
    def _ever_set(self) -> set[Flag]:
        return {event.flag for _, event in self._own() if type(event) is SetFlag}

    @cached_property
    def _turns(self) -> dict[int, Turn]:
        return turns_of(self._own())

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
        else:
            yield from self.left_raised()

    def left_raised(self) -> Iterator[Hazard]:
        if left := [sets[0][0] for sets in self._raised.values() if sets] or [*self._unreleased]:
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
                self._raised[event.flag].append((position, self._finished(pipe)))
                if "bare set" in self._rules.trusted:
                    self._clocks[pipe][self._base + pipe] = self._last[self._base + pipe]
        elif type(event) is WaitFlag:
            if not event.flag.joins_two_pipes:
                if pipe != ALL and event.flag not in self._ever_set:
                    return False  # Whatever such a flag does, nothing can answer this wait.
                source = event.flag.source
                self._learn(pipe, self._last if source == ALL else self._finished(source))
            elif not (sets := self._raised[event.flag]):
                return False
            else:
                self._learn(pipe, sets.popleft()[1])
        elif type(event) is Barrier:
            if pipe != ALL:
                self._clocks[pipe][self._base + pipe] = self._last[self._base + pipe]
            elif self._held:
                return False
            else:
                self._clocks = [self._last.copy() for _ in PIPES]
        elif type(event) is GetBuf:
            return self._get(position, event)
        elif type(event) is ReleaseBuf:
            if turn := self._turns.get(position):
                turn.release(self._finished(pipe))
                self._unreleased.remove(turn.get)
            else:
                self._races.append(Hazard("not held", (position,)))
        elif type(event) is Raise:
            if pipe == ALL and self._held:
                return False
            self._fired[event.number] = self._released_by(event)
        elif type(event) is Await:
            return self._await(event)
        return True

    def _get(self, position: int, event: GetBuf) -> bool:
        turn = self._turns[position]
        if turn.before and event.mode == 0:
            if not turn.before.is_over:
                return False
            if not turn.is_nested or "nested token" in self._rules.trusted:
                self._learn(event.pipe, turn.before.clock)
        self._unreleased.add(position)
        return True

    def _released_by(self, event: Raise) -> Clock:
        return self._last.copy() if event.pipe == ALL else self._finished(event.pipe)

    def _await(self, event: Await) -> bool:
        if event.missing is not None or not all(number in self._fired for number in event.raises):
            return False
        if event.raises:
            clock = [*map(max, zip(*(self._fired[number] for number in event.raises), strict=True))]
            self._learn(event.pipe, clock)
            self._last = list(map(max, self._last, clock))
        return True

    def _finished(self, pipe: int) -> Clock:
        """Return what is complete once a pipe has finished all that it was given."""
        clock = self._clocks[pipe].copy()
        clock[self._base + pipe] = self._last[self._base + pipe]
        return clock

    def _learn(self, pipe: int, clock: Clock) -> None:
        # S issues for all the pipes, so what it has waited for precedes all that follows.
        for each in range(len(PIPES)) if pipe in (S, ALL) else (pipe,):
            self._clocks[each] = [a if a > b else b for a, b in zip(self._clocks[each], clock)]  # noqa: B905

    def _operate(self, position: int, op: Operation) -> None:
        pipe, trusted, base = op.pipe, self._rules.trusted, self._base
        inner = op.inner if op.inner == "last barrier" or "inner order" in trusted else ""
        if inner in ("barrier", "flags"):
            self._clocks[V][base + V] = self._last[base + V]
        if inner == "flags":
            self._clocks[V][base + S] = self._last[base + S]
            self._learn(S, self._clocks[V])
        has_phase = op.has_phase and "phase" in trusted and pipe in self._phases
        if has_phase:
            self._learn(pipe, self._phases[M if pipe == FIX else FIX])
        self._access(position, op)
        self._last[base + pipe] = position
        if has_phase:
            self._phases[pipe] = self._finished(pipe)
        if inner in ("last barrier", "flags"):
            self._clocks[V][base + V] = position
        if inner == "flags":
            self._clocks[S][base + V] = position

    def _access(self, position: int, op: Operation) -> None:
        own, clock = self._base + op.pipe, self._clocks[op.pipe]
        places = [self._histories[self._place(op, access)] for access in op.accesses]
        for access, histories in zip(op.accesses, places, strict=True):
            for (other, use), history in histories.items():
                if history.latest <= clock[other] or not conflict(use, access.use):
                    continue
                if other == own and not self._may_overtake(op.pipe, access.memory):
                    continue
                earlier = history.last_to_touch(access)
                if earlier > clock[other] and not self._is_harmless(earlier, op, access):
                    self._races.append(Hazard("unordered", tuple(sorted((earlier, position)))))
        for access, histories in zip(op.accesses, places, strict=True):
            if (own, access.use) not in histories:
                histories[own, access.use] = History()
            histories[own, access.use].add(position, access)

    def _may_overtake(self, pipe: int, memory: Memory) -> bool:
        """Return whether two ops of one pipe are known to need a barrier for this memory."""
        return self._rules.needs_vector_barriers if pipe == V else pipe == MTE3 and isinstance(memory, int)

    def _is_harmless(self, earlier: int, op: Operation, access: Access) -> bool:
        """Return whether an access needs no order after the op at an earlier position."""
        other = cast(Operation, self._events[earlier])
        return other.pipe == op.pipe == V and "chain" in self._rules.trusted and is_chain(other, op, access)

    def _place(self, op: Operation, access: Access) -> object:
        """Return the key of the histories for an access. GM may count apart for the two kinds of op."""
        if isinstance(access.memory, str) or "two cores" not in self._rules.trusted:
            return access.memory
        return access.memory, any(each.memory == "vec" for each in op.accesses)
