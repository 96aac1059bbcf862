"""The race checker: vector clocks over the trace of a launch."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from compiler.results import Run
from compiler.trace import Event, Operation, decode, is_cut
from oracles.finding import Finding
from oracles.races.circumstances import skips_a_loop
from oracles.races.clocks import Rules
from oracles.races.cores import Share, first_exchange, shares, spans_two_cores
from oracles.races.describe import finding_of
from oracles.races.readings import Verdict, judge
from ptoir.ir import Module
from ptoir.types import Arch
from reference.results import Expectation

_NO_TRACE = "Races were not looked for, since the runtime left no trace."
_CUT = "The trace was cut at its limit, so races were looked for only in the first part of the launch."
_GM_LEFT = "Two transfers race on GM, which sync by buffer ids leaves to the kernel's author."


class Order(NamedTuple):
    finding: Finding | None
    unchecked: tuple[tuple[str, ...], ...]
    """For each launch, sentences on what could not be checked of its order."""


def check_order(module: Module, runs: Sequence[tuple[Expectation, Run]], *, orders_gm: bool = True) -> Order:
    """Look for a race, a deadlock or a flag left raised in each launch.

    Without `orders_gm`, the sync pass leaves global memory to the author, and a race there is only a doubt.
    """

    @cache
    def has_two_cores(kernel: str) -> bool:
        return spans_two_cores(module, module.function(kernel))

    @cache  # Launches that differ only in their data have one trace.
    def verdict_on(trace: bytes, kernel: str) -> Verdict:
        if not trace:
            return Verdict((), doubts=(_NO_TRACE,))
        events = decode(trace)
        check = partial(check_events, arch=module.arch, cut=is_cut(trace), two_cores=has_two_cores(kernel))
        verdict = check(events)
        if orders_gm or not verdict.hazard:
            return verdict
        on_tiles = check([_without_gm(event) for event in events])
        return on_tiles if on_tiles.hazard else on_tiles._replace(doubts=(*on_tiles.doubts, _GM_LEFT))

    verdicts = [(each, verdict_on(run.trace, each.launch.kernel)) for each, run in runs]
    unchecked = tuple(verdict.doubts for _, verdict in verdicts)
    failures = [(each, verdict.events, verdict.hazard) for each, verdict in verdicts if verdict.hazard]
    if not failures:
        return Order(None, unchecked)
    # A skipped loop is suspected only if the hazard needs one.
    expectation, events, hazard = min(failures, key=lambda failure: skips_a_loop(failure[0]))
    names = [arg.name for arg in module.function(expectation.launch.kernel).args]
    return Order(finding_of(hazard, events, expectation, names), unchecked)


def _without_gm(event: Event) -> Event:
    if type(event) is not Operation:
        return event
    return event._replace(accesses=[each for each in event.accesses if isinstance(each.memory, str)])


def check_events(
    events: Sequence[Event], arch: Arch, *, cut: bool = False, two_cores: bool = False
) -> Verdict:
    """Judge the trace of one launch, core by core."""
    doubts = [_CUT] if cut else []
    for share in shares(events) if two_cores else [Share()]:
        verdict = judge(events, Rules(arch == "a3", cut, absent=share.absent, foreign=share.foreign))
        if verdict.hazard:
            return verdict
        doubts += verdict.doubts
    if two_cores and (names := first_exchange(events)):
        doubts.append(f"{' and '.join(names)} share bytes across two cores, whose order was not checked.")
    return Verdict(events, None, tuple(dict.fromkeys(doubts)))
