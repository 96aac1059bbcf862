"""The races of a launch beyond its first, for when that one is known."""

from collections.abc import Iterator

from compiler.results import Run
from compiler.trace import Access, Event, Operation, decode, is_cut
from oracles.finding import Finding
from oracles.races import check_events
from oracles.races.cores import spans_two_cores
from oracles.races.describe import finding_of
from ptoir.ir import Module
from reference.results import Expectation


def races_in(module: Module, expectation: Expectation, run: Run, *, orders_gm: bool) -> Iterator[Finding]:
    """Yield a race, leave out its later op wherever that recurs, and look again. A stuck flag ends it."""
    kernel, events = module.function(expectation.launch.kernel), decode(run.trace)
    names, two_cores = [arg.name for arg in kernel.args], spans_two_cores(module, kernel)
    if not orders_gm:
        events = [
            each._replace(accesses=_on_tiles(each)) if type(each) is Operation else each for each in events
        ]
    while True:
        verdict = check_events(events, module.arch, cut=is_cut(run.trace), two_cores=two_cores)
        if verdict.hazard is None:
            return
        yield finding_of(verdict.hazard, verdict.events, expectation, names)
        if type(later := events[verdict.hazard.positions[-1]]) is not Operation:
            return
        events = [_unless_like(later, each) for each in events]


def _on_tiles(op: Operation) -> list[Access]:
    return [each for each in op.accesses if isinstance(each.memory, str)]


def _unless_like(op: Operation, event: Event) -> Event:
    """From trip to trip an op moves on in global memory, and keeps its tiles."""
    if type(event) is Operation and event.name == op.name and _on_tiles(event) == _on_tiles(op):
        return event._replace(accesses=[])
    return event
