"""The races of a launch beyond its first, for when that one is known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from compiler.results import Run
from compiler.trace import (
    ALL,
    INNER_EVENT,
    Barrier,
    Core,
    Event,
    Flag,
    Operation,
    Raise,
    SetFlag,
    Timeline,
    WaitFlag,
    is_cut,
    timeline,
)
from oracles.finding import Finding
from oracles.races import check_timeline, without_gm
from oracles.races.cores import Cores
from oracles.races.deadlocks import deadlock_of
from oracles.races.describe import finding_of
from oracles.races.excerpts import Excerpts
from oracles.races.links import link_between
from ptoir.ir import Module
from reference.results import Expectation

_SPARE_EVENT = INNER_EVENT + 1
"""An id that no kernel has."""


def races_in(module: Module, expectation: Expectation, run: Run, *, orders_gm: bool) -> Iterator[Finding]:
    """Yield a race, mend it in the trace, and look again. What merely followed from it is then gone too.

    A stuck flag ends the search, as does a race that is still there, or that no signal between cores mends.
    """
    names = [arg.name for arg in module.function(expectation.launch.kernel).args]
    if run.status == "deadlocked":
        yield from filter(None, [deadlock_of(expectation, run, names)])
        return
    events, cores = timeline(run.trace) if orders_gm else without_gm(timeline(run.trace))
    places, met = list(range(len(events))), set()
    while True:
        verdict = check_timeline(Timeline(events, cores), module.arch, cut=is_cut(run.trace))
        if (hazard := verdict.hazard) is None or (own := tuple(places[at] for at in hazard.positions)) in met:
            return
        met.add(own)
        found = finding_of(hazard, Excerpts(verdict.events, cores, names), expectation)
        yield replace(found, events=tuple(places[at] for at in found.events))
        if hazard.kind != "unordered" or not (mend := _mend(verdict.events, cores, *hazard.positions)):
            return
        position, order = mend
        later = cores[position].kind, _kind_of(events[position])
        mended = [
            (place, core, each)
            for place, core, event in zip(places, cores, events, strict=True)
            for each in (*order * ((core.kind, _kind_of(event)) == later), event)
        ]
        places, cores, events = (list(column) for column in zip(*mended, strict=True))


def _mend(
    events: Sequence[Event], issuers: Sequence[Core], first: int, second: int
) -> tuple[int, tuple[Event, ...]] | None:
    """Return a position, and what orders two ops if it stands before the event there."""
    if issuers[first] == issuers[second]:
        return second, _order_between(events[first].pipe, events[second].pipe)
    if (link := link_between(events, Cores(issuers), first, second)) is None:
        return None
    if link.is_late:
        return second, _order_between(events[link.awaited].pipe, events[second].pipe)
    return link.raised, _order_between(events[first].pipe, events[link.raised].pipe)


def _kind_of(event: Event) -> object:
    """Return what an event has on every trip of a loop, in which it moves on in global memory."""
    if type(event) is Operation:
        return event.name, [each for each in event.accesses if isinstance(each.memory, str)]
    return event._replace(number=0) if type(event) is Raise else None


def _order_between(first: int, second: int) -> tuple[Event, ...]:
    if first == second or ALL in (first, second):
        return (Barrier(max(first, second)),)
    flag = Flag(first, second, _SPARE_EVENT)
    return SetFlag(first, flag), WaitFlag(second, flag)
