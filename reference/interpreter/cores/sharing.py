"""Global memory that several cores reach, and the test that no two of them race on an element."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Literal

import numpy as np

from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.ir import Function, Module, Value
from reference.arithmetic.values import Values, union
from reference.interpreter.addresses import address_of
from reference.interpreter.buffers import GlobalBuffer
from reference.interpreter.cells import Index
from reference.interpreter.cores.additions import Additions
from reference.interpreter.cores.clocks import COUNTED, Clock
from reference.interpreter.cores.team import Member, Team
from reference.interpreter.errors import Footprint, Race, Undefined
from reference.interpreter.handles import GlobalPointer
from reference.numerics.formats import Mask
from reference.rules.rule import pto

Kind = Literal["reads", "writes", "adds to", "notifies", "waits on"]

_CLASHES: dict[Kind, tuple[Kind, ...]] = {
    "reads": ("writes", "adds to", "notifies"),
    "writes": ("reads", "adds to", "notifies", "waits on"),
    "adds to": ("reads", "writes", "notifies", "waits on"),
    "notifies": ("reads", "writes", "adds to"),
    "waits on": ("writes", "adds to"),
}
"""Two writes clash only if their values differ, and additions commute."""
_DERIVING = pto("addptr make_tensor_view partition_view")


@lru_cache(maxsize=256)
def is_only_read(module: Module, function: Function, argument: Value) -> bool:
    """Return whether the text shows that nothing writes through an argument, so that it has no races."""
    names, pending = {argument}, [function]
    for each in pending:
        for op in each.body.walk():
            for position in (at for at, value in enumerate(op.operands) if value in names):
                if op.name in _DERIVING:
                    names.add(op.result)
                elif op.name == "func.call":
                    callee = module.function(op.attrs["callee"])
                    if callee.args and callee.args[position] not in names:
                        names.add(callee.args[position])
                        pending.append(callee)
                elif OPS[op.name].family not in DATA_FAMILIES or op.roles[position] not in ("src", "indices"):
                    return False
    return True


def differing(first: Values, second: Values) -> Mask:
    """Return where two arrays are not known alike: by their bits, by their bounds, or as undefined."""
    word = f"u{first.element.size}"
    differs: Mask = first.data.view(word) != second.data.view(word)
    if first.inexact is None and second.inexact is None:
        return differs
    lost, other_lost = (np.False_ if each.undefined is None else each.undefined for each in (first, second))
    ends = zip(first.interval(), second.interval(), strict=True)
    low, high = ((ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs)) for ours, theirs in ends)
    loose, other_loose = (np.False_ if each.bounded is None else each.bounded for each in (first, second))
    differs = np.where(loose | other_loose, low | high | (loose != other_loose), differs)
    return np.asarray(np.where(lost | other_lost, lost != other_lost, differs))


class _Times:
    """When one pipe last reached each place. Only the stretch that it reached is kept, as blocks are many."""

    def __init__(self, start: int) -> None:
        self._start, self._times = start, np.zeros(0, np.int32)
        self.latest = 0

    def record(self, places: Index, time: int, footprint: Footprint) -> None:
        size = self._times.size
        before, after = self._start - int(places.min()), int(places.max()) + 1 - self._start - size
        if before > 0 or after > 0:
            before, after = (max(lack, size) if lack > 0 else 0 for lack in (before, after))
            before = min(before, self._start)
            footprint.touch(before + after)
            self._start, self._times = self._start - before, np.pad(self._times, (before, after))
        self._times[places - self._start] = self.latest = time

    def meets(self, low: int, high: int) -> bool:
        return low < self._start + self._times.size and self._start <= high

    def later_than(self, time: int, places: Index) -> Mask:
        own = places - self._start
        return (self._times.take(own, mode="clip") > time) & (own >= 0) & (own < self._times.size)


class Shadow:
    """For each element of a buffer, when each pipe of each core last reached it in each way."""

    def __init__(self, team: Team, buffer: GlobalBuffer, footprint: Footprint) -> None:
        self._team, self._buffer, self._footprint = team, buffer, footprint
        self.addend: Values | None = None
        """What is being added atomically, if that is why the buffer is read and written."""
        self._times: dict[tuple[Kind, int], _Times] = {}
        self._additions = Additions()
        self._private: list[tuple[int, int]] = []
        self._span = (np.iinfo(np.int64).max, -1)
        """The first and the last position that any op has reached."""

    def read(self, index: Index, places: Index) -> None:
        if (pipe := self._team.current.pipe) and self.addend is None:
            self.note("reads", index, places, pipe)

    def write(self, index: Index, places: Index, values: Values, held: Values) -> Values:
        """Return what a write leaves, which is less than `values` where the order of additions matters."""
        member = self._team.current
        if not member.pipe:
            return values
        kind: Kind = "adds to" if self.addend else "writes"
        rivals = self._unordered(kind, places, self.note(kind, index, places, member.pipe))
        if self.addend:
            wraps = not values.element.is_float and not member.machine.external
            contested = union(*(mask for _, mask in rivals))
            return values if wraps else self._additions.add(places, held, self.addend, values, contested)
        for entry, mask in rivals:
            if (clashes := mask & differing(held, values)).any():
                raise self._race("writes", index[clashes], entry, "gives another value")
        self._additions.restart(places)
        return values

    def note(self, kind: Kind, index: Index, places: Index, pipe: str) -> Clock:
        """Record an access by the current core, and return its clock. Raises Undefined if it races."""
        pipes = self._team.current.pipes
        clock, key = pipes.tick(pipe), (kind, pipes.entry(pipe))
        if not index.size:
            return clock
        low, high = int(index.min()), int(index.max())
        self._span = min(self._span[0], low), max(self._span[1], high)
        for start, end in self._private:
            if low < end and start <= high and ((start <= index) & (index < end)).any():
                raise Undefined(f"it {kind} elements of %{self._buffer.name} that a ring or a barrier uses")
        for other in _CLASHES[kind]:
            for entry, mask in self._unordered(other, places, clock):
                raise self._race(kind, index[mask], entry, other)
        if key not in self._times:
            self._times[key] = _Times(int(places.min()))
        self._times[key].record(places, int(clock[key[1]]), self._footprint)
        return clock

    def keep_private(self, start: int, end: int) -> None:
        """Keep every op out of some elements."""
        if start <= self._span[1] and self._span[0] < end:
            places = self._buffer.places(np.arange(start, end))
            if any(times.later_than(0, places).any() for times in self._times.values()):
                raise Undefined(f"other ops reach the elements of %{self._buffer.name} that it uses")
        self._private.append((start, end))

    def _unordered(self, kind: Kind, places: Index, clock: Clock) -> list[tuple[int, Mask]]:
        """Return each pipe of another core that did this to some of the places, with nothing to order it."""
        own = self._team.current.pipes.entry(COUNTED[0])
        rivals = [
            (entry, times)
            for (its_kind, entry), times in self._times.items()
            if its_kind == kind and times.latest > clock[entry] and not 0 <= entry - own < len(COUNTED)
        ]
        if not rivals or not places.size:
            return []
        span = int(places.min()), int(places.max())
        masks = (
            (entry, each.later_than(clock[entry], places)) for entry, each in rivals if each.meets(*span)
        )
        return [(entry, mask) for entry, mask in masks if mask.any()]

    def _race(self, kind: Kind, positions: Index, entry: int, other: str) -> Race:
        ours, theirs = self._team.current.name, self._team.members[entry // len(COUNTED)].name
        element = f"element {positions.flat[0]} of %{self._buffer.name}"
        return Race(f"{ours} {kind} {element}, which {theirs} {other}, and nothing orders the two")


def reach(start: GlobalPointer, size: int) -> None:
    """Require that `size` bytes of global memory exist."""
    buffer, offset = address_of(start)
    buffer.claim(offset // buffer.element.size, (offset + size - 1) // buffer.element.size)


def claim_area(member: Member, start: GlobalPointer, size: int, owner: Hashable, *, is_private: bool) -> None:
    """Give `size` bytes of global memory to a ring or a barrier. They are not compared afterwards.

    They may pass the end of the buffer, so the owner must `reach` each byte that it uses.
    """
    buffer, offset = address_of(start)
    first, end = offset // buffer.element.size, -(-(offset + size) // buffer.element.size)
    area = buffer, first, max(buffer.clipped(end), first + 1)
    for other, its_owner in member.team.areas.items():
        if other[0] is buffer and other[1] < area[2] and area[1] < other[2]:
            is_same = (other, its_owner) == (area, owner)
            member.machine.require(is_same, "another ring or barrier uses the same bytes of %{}", buffer.name)
            return
    buffer.claim(area[1], area[2] - 1)
    member.machine.spend(0, area[2] - area[1])
    member.team.areas[area] = owner
    if is_private and buffer.shadow:
        buffer.shadow.keep_private(*area[1:])
