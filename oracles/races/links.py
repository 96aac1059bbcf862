"""What a race between two cores lacks: a signal, or a flag that ties an op to the signal that is there."""

from collections.abc import Sequence
from typing import NamedTuple

from compiler.trace import ALL, PIPE_NAMES, Await, Event, Raise, S
from oracles.races.cores import Cores, raises_after


class Link(NamedTuple):
    """A raise that follows one op on its core, and its await, which precedes the other op on that one's."""

    raised: int
    awaited: int
    is_late: bool
    """Whether the raise waits for the first op, so that it is the second that overtakes the await."""


def link_between(events: Sequence[Event], cores: Cores, first: int, second: int) -> Link | None:
    """Return the signal that would order two ops if each core ran its steps one after the other."""
    raises = {
        event.number: position
        for position, event in cores.events_of(cores.issuers[first], events)
        if position > first and type(event) is Raise
    }
    links = [
        (number, position)
        for position, event in cores.events_of(cores.issuers[second], events)
        if position < second and type(event) is Await
        for number in event.raises
        if number in raises
    ]
    if not links:
        return None
    after = raises_after(events, cores, first)
    number, awaited = next((each for each in links if each[0] in after), links[-1])
    return Link(raises[number], awaited, number in after)


def lack_of(events: Sequence[Event], link: Link | None, first: int, second: int) -> str:
    """Return what is missing, in words that hold for any block."""
    if link is None:
        return "a signal from the one core to the other"
    raised, awaited = events[link.raised], events[link.awaited]
    assert type(raised) is Raise and type(awaited) is Await
    if link.is_late:
        return f"{_flag(awaited.pipe, events[second].pipe)} after {awaited.name}"
    order = (
        f"pipe_barrier(PIPE_{PIPE_NAMES[ALL]})"
        if raised.pipe == S
        else _flag(events[first].pipe, raised.pipe)
    )
    return f"{order} before {raised.name}"


def _flag(source: int, target: int) -> str:
    return f"set_flag/wait_flag(PIPE_{PIPE_NAMES[source]}, PIPE_{PIPE_NAMES[target]})"
