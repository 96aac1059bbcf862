"""`tnotify`, `twait` and `ttest`.

A wait consumes nothing, so which notifies let it pass may depend on the schedule. It is ordered only after
those without which it passes in none. A later notify that would have changed this makes the run undefined.
"""

import operator
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ptoir.ir import Op
from ptoir.types import I32
from reference.interpreter.addresses import address_of
from reference.interpreter.buffers import GlobalBuffer
from reference.interpreter.conversions import scalar_values
from reference.interpreter.cores.clocks import Clock, S
from reference.interpreter.cores.sharing import Kind
from reference.interpreter.cores.team import Member
from reference.interpreter.errors import DATA_OP_WORK, UndefinedOperand
from reference.interpreter.handles import GlobalPointer
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.memory import scalar_at
from reference.interpreter.scalar import signed
from reference.interpreter.tables import claimed_axes
from reference.interpreter.windows import every_position

_SPELLINGS = {"eq": "==", "ne": "!=", "gt": ">", "ge": ">=", "lt": "<", "le": "<="}


class Event(NamedTuple):
    """A notify, or the end of a wait, on the S pipe of some core."""

    entry: int
    clock: Clock
    change: int = 0
    is_set: bool = False

    def precedes(self, clock: Clock) -> bool:
        return bool(self.clock[self.entry] <= clock[self.entry])


@dataclass
class Passage:
    """A wait that has passed, with the notifies that it may or may not have seen."""

    holds: Callable[[int], bool]
    floor: int
    """The signal without any of them."""
    rivals: list[Event]
    causes: list[Event] = field(default_factory=list)
    """The last notify of each core that it cannot have passed without."""
    end: Event | None = None

    def reached(self, notifies: Iterable[Event]) -> int:
        return self.floor + sum(each.change for each in notifies)

    def needs(self, notify: Event) -> bool:
        rest = (each for each in self.rivals if not notify.precedes(each.clock))
        return not self.holds(self.floor) and not self.holds(self.reached(rest))

    @property
    def is_settled(self) -> bool:
        """Whether every schedule lets it pass, and only after its causes."""
        is_steady = len({each.change > 0 for each in self.rivals if each.change}) < 2
        return is_steady and self.holds(self.reached(self.rivals)) and all(map(self.needs, self.causes))


@dataclass
class Signal:
    notifies: list[Event] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)


def _cells(machine: Machine, op: Op, role: str) -> list[GlobalPointer]:
    claimed_axes(machine, op, role, is_read=True)
    window = machine.env[op[role]]
    machine.require_settled(
        address_of(window.origin).buffer is window.origin.buffer, "its signal is no i32 buffer"
    )
    positions = every_position(window).ravel().tolist()
    machine.spend(DATA_OP_WORK * len(positions))
    return [GlobalPointer(window.origin.buffer, position) for position in positions]


def _number(cell: GlobalPointer) -> int:
    number = scalar_at(cell)
    if number is None:
        raise UndefinedOperand(f"element {cell.offset} of %{cell.buffer.name} is undefined")
    return int(number)


def _touch(member: Member, kind: Kind, buffer: GlobalBuffer, position: int) -> Clock:
    if buffer.shadow is None:
        return member.pipes.tick(S)
    index = np.full(1, position)
    return buffer.shadow.note(kind, index, buffer.places(index), S)


def _notify(machine: Machine, op: Op) -> None:
    member, cell = machine.member, _cells(machine, op, "dst")[0]
    value, is_set = signed(machine.integer(op["value"]), I32), op.attrs["notifyOp"] == "set"
    clock, old = _touch(member, "notifies", *cell), _number(cell)
    new = value if is_set else old + value
    machine.require(new == signed(new, I32), "the signal overflows")
    signal = member.team.signals.setdefault(cell, Signal())
    machine.spend(len(signal.notifies) + sum(len(each.rivals) for each in signal.passages))
    is_racing = any((is_set or each.is_set) and not each.precedes(clock) for each in signal.notifies)
    machine.require_settled(
        not is_racing, "it races with another core's notify, and one of them sets the signal"
    )
    event = Event(member.pipes.entry(S), clock, new - old, is_set)
    signal.notifies.append(event)
    for passage in signal.passages:
        if passage.end and not passage.end.precedes(clock):
            passage.rivals.append(event)
            machine.require_settled(
                passage.is_settled, "what a twait of another core sees depends on the schedule"
            )
    cell.buffer.write(np.full((1, 1), cell.offset), scalar_values(new, I32))
    member.pipes.drain()


def _test_of(machine: Machine, op: Op) -> tuple[Callable[[int], bool], int]:
    compare, value = getattr(operator, op.attrs["cmp"]), signed(machine.integer(op["value"]), I32)
    return lambda number: compare(number, value), value


def _wait(machine: Machine, op: Op) -> None:
    member, cells, (holds, value) = machine.member, _cells(machine, op, "src"), _test_of(machine, op)
    if len(member.team.members) == 1:
        # Nothing can change the signal, and the distance tells a search how to preset it.
        for number in map(_number, cells):
            miss = abs(number - value) + (op.attrs["cmp"] in ("gt", "lt", "ne"))
            machine.require_settled(
                holds(number), "it waits for ever, since its signal is {}", number, miss=miss
            )

    def missing() -> str | None:
        late = (cell for cell in cells if (number := scalar_at(cell)) is not None and not holds(int(number)))
        cell = next(late, None)
        return cell and f"element {cell.offset} of %{cell.buffer.name} {_SPELLINGS[op.attrs['cmp']]} {value}"

    # By going last, it meets most of the notifies that could have let it pass.
    member.wait_for(missing, is_patient=True)
    clocks = [_touch(member, "waits on", *cell) for cell in cells]
    passages = [_passage(member, cell, holds, clocks[-1]) for cell in cells]
    for passage in passages:
        for cause in passage.causes:
            member.pipes.acquire(S, cause.clock)
        passage.end = Event(member.pipes.entry(S), clocks[-1])


def _passage(member: Member, cell: GlobalPointer, holds: Callable[[int], bool], clock: Clock) -> Passage:
    signal = member.team.signals.setdefault(cell, Signal())
    member.machine.spend(len(signal.notifies))
    rivals = [each for each in signal.notifies if not each.precedes(clock)]
    passage = Passage(holds, _number(cell) - sum(each.change for each in rivals), rivals)
    member.machine.require_settled(passage.is_settled, "its signal goes both up and down while it waits")
    for entry in sorted({each.entry for each in rivals}):
        own = [each for each in rivals if each.entry == entry]
        if needed := bisect_left(own, True, key=lambda each: not passage.needs(each)):
            passage.causes.append(own[needed - 1])
    signal.passages.append(passage)
    return passage


def _test(machine: Machine, op: Op) -> None:
    cells, (holds, _) = _cells(machine, op, "src"), _test_of(machine, op)
    for cell in cells:
        _touch(machine.member, "reads", *cell)
    numbers = [scalar_at(cell) for cell in cells]
    known = [int(number) for number in numbers if number is not None]
    machine.env[op.result] = int(all(map(holds, known))) if len(known) == len(cells) else None


OPS: dict[str, Handler] = {"pto.comm.tnotify": _notify, "pto.comm.twait": _wait, "pto.comm.ttest": _test}
