"""Several cores side by side. They share global memory, and only raises and awaits order them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import cast

from compiler.trace import ALL, PIPES, Access, Await, Barrier, Core, Event, Operation, Raise, S
from oracles.races.clocks import Clock, Hazard, Pipes, Rules, Shared


class Cores:
    """Which core issued each event of a trace."""

    def __init__(self, issuers: Sequence[Core]) -> None:
        self.issuers = issuers
        positions: dict[Core, list[int]] = {}
        for position, core in enumerate(issuers):
            positions.setdefault(core, []).append(position)
        self.positions = dict(sorted(positions.items()))

    @staticmethod
    def if_several(issuers: Sequence[Core]) -> "Cores | None":
        return Cores(issuers) if issuers and issuers.count(issuers[0]) < len(issuers) else None

    def events_of(self, core: Core, events: Sequence[Event]) -> Iterator[tuple[int, Event]]:
        return ((position, events[position]) for position in self.positions.get(core, ()))


def hazards_of_cores(events: Sequence[Event], cores: Cores, rules: Rules) -> Iterator[Hazard]:
    """Yield the hazards of a trace of several cores, in the order in which they arise."""
    return _Replay(events, cores, rules).run()


def raises_after(events: Sequence[Event], cores: Cores, position: int) -> set[int]:
    """Return the numbers of the raises that fire only once the op at a position is complete."""
    replay = _Replay(events, cores, Rules())
    deque(replay.run(), maxlen=0)
    place = [*cores.positions].index(cores.issuers[position]) * len(PIPES) + events[position].pipe
    return {number for number, clock in replay.shared.fired.items() if clock[place] >= position}


class _Replay:
    def __init__(self, events: Sequence[Event], cores: Cores, rules: Rules) -> None:
        self.events, self.cores, self.rules = events, cores, rules
        self.shared = Shared(len(cores.positions))
        self.members = {core: _Member(self, core, number) for number, core in enumerate(cores.positions)}

    def run(self) -> Iterator[Hazard]:
        fired, races, seen = self.shared.fired, self.shared.races, 0
        for position, core in enumerate(self.cores.issuers):
            if position not in self.rules.absent:
                self.members[core].issue(position)
            while seen < len(fired):
                seen = len(fired)
                for member in self.members.values():
                    member.resume()
            while races:
                yield races.popleft()
        yield from self._at_the_end()

    def _at_the_end(self) -> Iterator[Hazard]:
        stuck = {member: waits for member in self.members.values() if (waits := member.waits())}
        # A core that waits for none but itself holds up the others, and is all that needs telling.
        for member, waits in stuck.items():
            is_alone = not any(type(self.events[position]) is Await for position in waits)
            if is_alone and (member.is_stalled or not self.rules.is_cut):
                yield Hazard("deadlock", (min(waits),))
                return
        if self.rules.is_cut:
            return
        if stuck:
            yield Hazard("deadlock", tuple(sorted(each for waits in stuck.values() for each in waits)))
        else:
            yield from (hazard for member in self.members.values() for hazard in member.left_raised())


class _Member(Pipes):
    """One core among several. Where a single core would stand for ever, it may yet be answered."""

    def __init__(self, replay: _Replay, core: Core, number: int) -> None:
        super().__init__(replay.events, replay.rules, replay.shared, number)
        self._replay, self._cores, self._core = replay, replay.cores, core
        self._unissued: deque[int] = deque()
        """The wait on S or the full barrier at which it stands, and all that follows."""
        self._drained = replay.shared.nothing
        """What has been complete at some barrier on one of its pipes."""

    @property
    def is_stalled(self) -> bool:
        return bool(self._unissued)

    def issue(self, position: int) -> None:
        if self._unissued or not self._dispatch(position):
            self._unissued.append(position)

    def resume(self) -> None:
        """Go on as far as the raises that have fired allow."""
        if self._held:
            self._release()
        while self._unissued and self._dispatch(self._unissued[0]):
            self._unissued.popleft()

    def waits(self) -> list[int]:
        """Return the positions of the waits at which its pipes stand."""
        waits = [queue[0] for queue in self._held.values()]
        if self._unissued and not (waits and self._events[self._unissued[0]].pipe == ALL):
            waits.append(self._unissued[0])
        return waits

    @cached_property
    def stores(self) -> set[Access]:
        ops = (event for _, event in self._own() if type(event) is Operation)
        return {each for op in ops for each in op.accesses if each.use == "writes"}

    def _own(self) -> Iterable[tuple[int, Event]]:
        return self._cores.events_of(self._core, self._events)

    def _dispatch(self, position: int) -> bool:
        """Hand an event to its pipe, and return whether the core can issue the next."""
        pipe = self._events[position].pipe
        if pipe in self._held:
            self._held[pipe].append(position)
        elif not self._execute(position):
            if pipe in (S, ALL):
                return False
            self._held[pipe] = deque([position])
        elif self._held:
            self._release()
        return True

    def _execute(self, position: int) -> bool:
        event = self._events[position]
        if type(event) is Barrier and event.pipe != ALL and "drain" in self._rules.trusted:
            self._drained = list(map(max, self._drained, self._finished(event.pipe)))
        return super()._execute(position)

    def _released_by(self, event: Raise) -> Clock:
        clock = super()._released_by(event)
        # A fence on the cube is a barrier on each pipe that moves data, and ptoas relies on that.
        return list(map(max, clock, self._drained)) if event.purpose in ("flag", "notify") else clock

    def _is_harmless(self, earlier: int, op: Operation, access: Access) -> bool:
        core = self._cores.issuers[earlier]
        if core == self._core:
            return super()._is_harmless(earlier, op, access)
        if core.kind != self._core.kind or isinstance(access.memory, str):
            return False
        # Cores of one kind run one code.
        # Unless the trace has their values, equal stores are left to the reference.
        stores = [
            each
            for each in cast(Operation, self._events[earlier]).accesses
            if each[:2] == ("writes", access.memory)
        ]
        if access in stores:
            return True
        return "twins" in self._rules.trusted and (
            access in self._replay.members[core].stores or not self.stores.isdisjoint(stores)
        )

    def _place(self, op: Operation, access: Access) -> object:
        if isinstance(access.memory, str):
            return access.memory, access.owner or self._core
        place = super()._place(op, access) if self._core.kind == "both" else access.memory
        return place if self._rules.shares_gm else (place, self._core)
