"""The race checker: vector clocks over the trace of a launch."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from compiler.results import Run
from compiler.trace import Core, Event, Operation, Timeline, is_cut, timeline
from oracles.finding import Finding
from oracles.races.circumstances import skips_a_loop
from oracles.races.clocks import Hazard, Rules
from oracles.races.cores import Cores, hazards_of_cores
from oracles.races.describe import finding_of
from oracles.races.excerpts import Excerpts
from oracles.races.foreign_pipes import on_a_foreign_pipe
from oracles.races.readings import Verdict, judge
from ptoir.cores import guarded_ops, kind_of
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
    """Look for a race, a deadlock, a flag left raised or a pipe that its core lacks in each launch.

    Without `orders_gm`, the sync pass leaves global memory to the author, and a race there is only a doubt.
    """

    @cache  # Launches that differ only in their data have one trace.
    def verdict_on(trace: bytes) -> tuple[Verdict, Sequence[Core]]:
        if not trace:
            return Verdict((), doubts=(_NO_TRACE,)), ()
        whole = timeline(trace)
        check = partial(check_timeline, arch=module.arch, cut=is_cut(trace))
        verdict = check(whole)
        if not orders_gm and verdict.hazard and not (verdict := check(without_gm(whole))).hazard:
            verdict = verdict._replace(doubts=(*verdict.doubts, _GM_LEFT))
        return verdict, whole.cores

    verdicts = [(each, *verdict_on(run.trace)) for each, run in runs]
    unchecked = tuple(verdict.doubts for _, verdict, _ in verdicts)
    failures = [(each, hazard, events, cores) for each, (events, hazard, _), cores in verdicts if hazard]
    failures = [
        each
        for each in failures
        if each[1].kind != "foreign pipe" or _names_a_core(module, each[0].launch.kernel)
    ]
    if not failures:
        return Order(None, unchecked)
    # A skipped loop is suspected only if the hazard needs one.
    expectation, hazard, events, cores = min(
        failures, key=lambda failure: (_rank(failure[1], failure[3]), skips_a_loop(failure[0]))
    )
    names = [arg.name for arg in module.function(expectation.launch.kernel).args]
    return Order(finding_of(hazard, Excerpts(events, cores, names), expectation), unchecked)


def _names_a_core(module: Module, kernel: str) -> bool:
    """Return whether a guard or an op tells the compiler which pipes the kernel has."""
    return any(guard or kind_of(op) for op, guard in guarded_ops(module, module.function(kernel)))


def without_gm(whole: Timeline) -> Timeline:
    return _only(str, whole)


def _only(memories: type[str | int], whole: Timeline) -> Timeline:
    """Return a trace with only its accesses to tile spaces, which are strings, or to GM."""
    events = [
        each._replace(accesses=[access for access in each.accesses if isinstance(access.memory, memories)])
        if type(each) is Operation
        else each
        for each in whole.events
    ]
    return whole._replace(events=events)


def check_timeline(whole: Timeline, arch: Arch, *, cut: bool = False) -> Verdict:
    """Judge the trace of one launch."""
    events, cores, rules = whole.events, Cores.if_several(whole.cores), Rules(arch == "a3", cut)
    verdict = judge(events, rules, cores)
    if verdict.hazard and _joins_cores(verdict.hazard, whole.cores):
        # A race between cores on GM is mostly the kernel's own, and must not hide a compiler's.
        apart = judge(events, rules._replace(shares_gm=False), cores)
        return apart if apart.hazard else verdict
    if verdict.hazard:
        return verdict
    if hazard := on_a_foreign_pipe(events, whole.cores, is_one_core=cores is None):
        return Verdict(events, hazard)
    return verdict._replace(doubts=(_CUT, *verdict.doubts)) if cut else verdict


def check_events(events: Sequence[Event], arch: Arch, *, cut: bool = False) -> Verdict:
    """Judge the trace of one core that has every pipe."""
    return check_timeline(Timeline([*events], [Core()] * len(events)), arch, cut=cut)


def races_between_cores(whole: Timeline, *, in_gm: bool) -> bool:
    """Return whether two cores race on global memory, or else on tiles, whatever each does by itself."""
    if (cores := Cores.if_several(whole.cores)) is None:
        return False
    events = _only(int if in_gm else str, whole).events
    return any(_joins_cores(each, whole.cores) for each in hazards_of_cores(events, cores, Rules()))


def _joins_cores(hazard: Hazard, issuers: Sequence[Core]) -> bool:
    return hazard.kind == "unordered" and issuers[hazard.positions[0]] != issuers[hazard.positions[1]]


def _rank(hazard: Hazard, issuers: Sequence[Core]) -> tuple[bool, bool]:
    """Return a key by which the hazards that are likeliest to be a compiler's come first."""
    return hazard.kind == "foreign pipe", _joins_cores(hazard, issuers)
