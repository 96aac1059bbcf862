"""The races of a launch beyond its first, for when that one is known."""

from collections.abc import Iterator
from dataclasses import replace

from compiler.results import Run
from compiler.trace import (
    INNER_EVENT,
    Access,
    Barrier,
    Event,
    Flag,
    Operation,
    SetFlag,
    WaitFlag,
    decode,
    is_cut,
)
from oracles.finding import Finding
from oracles.races import check_events
from oracles.races.cores import spans_two_cores
from oracles.races.describe import finding_of
from ptoir.ir import Module
from reference.results import Expectation

_SPARE_EVENT = INNER_EVENT + 1
"""An id that no kernel has."""


def races_in(module: Module, expectation: Expectation, run: Run, *, orders_gm: bool) -> Iterator[Finding]:
    """Yield a race, mend it in the trace, and look again. What merely followed from it is then gone too.

    A stuck flag ends the search, as does a race that is still there.
    """
    kernel, events = module.function(expectation.launch.kernel), decode(run.trace)
    names, two_cores = [arg.name for arg in kernel.args], spans_two_cores(module, kernel)
    if not orders_gm:
        events = [
            each._replace(accesses=_on_tiles(each)) if type(each) is Operation else each for each in events
        ]
    places, met = list(range(len(events))), set()
    while True:
        verdict = check_events(events, module.arch, cut=is_cut(run.trace), two_cores=two_cores)
        if (hazard := verdict.hazard) is None or (own := tuple(places[at] for at in hazard.positions)) in met:
            return
        met.add(own)
        yield replace(finding_of(hazard, verdict.events, expectation, names), events=own)
        if hazard.kind != "unordered":
            return
        order = _order_between(*(verdict.events[at].pipe for at in hazard.positions))
        later = _kind_of(events[hazard.positions[-1]])
        mended = [
            (place, each)
            for place, event in zip(places, events, strict=True)
            for each in (*order * (_kind_of(event) == later), event)
        ]
        places, events = [place for place, _ in mended], [event for _, event in mended]


def _on_tiles(op: Operation) -> list[Access]:
    return [each for each in op.accesses if isinstance(each.memory, str)]


def _kind_of(event: Event) -> object:
    """Return what an op has on every trip of a loop, in which it moves on in global memory."""
    return (event.name, _on_tiles(event)) if type(event) is Operation else None


def _order_between(first: int, second: int) -> tuple[Event, ...]:
    flag = Flag(first, second, _SPARE_EVENT)
    return (Barrier(first),) if first == second else (SetFlag(first, flag), WaitFlag(second, flag))
