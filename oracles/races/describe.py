"""A hazard in words, with the part of the trace around it."""

from collections.abc import Sequence
from typing import NamedTuple

from compiler.trace import (
    PIPES,
    Await,
    Barrier,
    Event,
    Flag,
    GetBuf,
    Operation,
    ReleaseBuf,
    SetFlag,
    V,
    WaitFlag,
)
from oracles.finding import BETWEEN_CORES, FOREIGN_PIPE, RING_SLOT, SLOT_REUSED, Finding
from oracles.races.circumstances import POP, PUSH, WITHIN_V, odd_route, of_conflict, of_launch
from oracles.races.clocks import Hazard
from oracles.races.conflicts import conflict_of
from oracles.races.deadlocks import stuck_cores
from oracles.races.excerpts import Excerpts
from oracles.races.links import lack_of, link_between
from reference.results import Expectation


class _Account(NamedTuple):
    key: str
    expected: str
    actual: str
    missing: str = ""
    where: str = ""
    circumstances: Sequence[str] = ()
    links: Sequence[int] = ()


def finding_of(hazard: Hazard, trace: Excerpts, expectation: Expectation) -> Finding:
    events = [trace.events[position] for position in hazard.positions]
    if hazard.kind == "foreign pipe":
        account = _of_foreign_pipe(trace, *hazard.positions)
    elif any(type(event) is Await for event in events):
        return stuck_cores(trace, hazard.positions, expectation)
    elif hazard.kind == "unordered":
        account = _of_ops(trace, *hazard.positions)
    else:
        account = _of_flag(hazard, trace)
    return Finding(
        "race",
        account.key,
        account.expected,
        account.actual,
        launch=expectation.launch,
        race=trace.race(hazard.positions, account.where, account.missing, account.links),
        circumstances=frozenset({*of_launch(expectation, trace.events), *account.circumstances}),
        events=hazard.positions,
    )


def _of_ops(trace: Excerpts, earlier: int, later: int) -> _Account:
    first, second = trace.events[earlier], trace.events[later]
    assert type(first) is Operation and type(second) is Operation
    cores = (trace.issuers[earlier], trace.issuers[later]) if trace.cores else None
    a, b, spans = conflict_of(first, second, cores)
    where = _bytes(spans, trace.memory(a, earlier))
    circumstances = [*of_conflict(a, b)]
    links: tuple[int, ...] = ()
    if trace.cores and cores and cores[0] != cores[1]:
        link = link_between(trace.events, trace.cores, earlier, later)
        key = RING_SLOT if _is_slot(first, a.memory) or _is_slot(second, b.memory) else BETWEEN_CORES
        if second.name == PUSH != first.name and _is_slot(second, b.memory):
            key = SLOT_REUSED  # An early credit is another bug than a use that does not wait for its entry.
        missing, links = lack_of(trace.events, link, earlier, later), link[:2] if link else ()
        expected = f"an order between {first.name} and {second.name}: {missing}"
    else:
        circumstances += [WITHIN_V] * (first.pipe == second.pipe == V)
        key = ": ".join(filter(None, ("unordered", odd_route(second) or odd_route(first))))
        missing = _order_between(first.pipe, second.pipe, trace.events)
        expected = f"{missing} between {first.name} and {second.name}"
    actual = (
        f"{first.name} on {trace.pipe(earlier)} {a.use} {where}, and {second.name} on "
        f"{trace.pipe(later)} {b.use} them with nothing to order the two: {missing} is missing"
    )
    return _Account(key, expected, actual, missing, where, circumstances, links)


def _is_slot(op: Operation, memory: str | int) -> bool:
    """Return whether a push writes this memory, or a pop reads it."""
    use = {PUSH: "writes", POP: "reads"}.get(op.name)
    return any(access[:2] == (use, memory) for access in op.accesses)


def _of_flag(hazard: Hazard, trace: Excerpts) -> _Account:
    key: str = hazard.kind
    pipe = trace.pipe(at := hazard.positions[0])
    on = f" on {trace.name(trace.issuers[at])}" if trace.cores else ""
    match [trace.events[position] for position in hazard.positions]:
        case [WaitFlag(_, flag)] if (setter := _set_elsewhere(trace, at, flag)) is not None:
            # A flag that is right but for one stray set is another bug than an order between two cores.
            is_own = any(
                type(each) is SetFlag and each.flag == flag and core == trace.issuers[at]
                for each, core in zip(trace.events, trace.issuers, strict=True)
            )
            return _Account(
                "local flag set on both kinds of core" if is_own else "local flag between cores",
                "a set on the same core for every wait",
                f"deadlock: {pipe} stands at wait_flag({flag}) for ever, since its set runs on "
                f"{trace.name(trace.issuers[setter])}, and each core has flags of its own",
                links=[setter],
            )
        case [WaitFlag(_, flag)]:
            missing, expected = f"set_flag({flag})", "a set for every wait"
            actual = f"deadlock: {pipe} stands at wait_flag({flag}) for ever, since no {missing} can run"
        case [SetFlag(_, flag)]:
            missing, expected = f"wait_flag({flag})", "a wait for every set"
            actual = f"set_flag({flag}){on} is still raised when the kernel ends: {missing} is missing"
        case [SetFlag(_, flag), SetFlag()]:
            missing, expected = f"wait_flag({flag})", "a wait for every set"
            actual = (
                f"set_flag({flag}){on} is still raised when it is set again, "
                f"and has fewer waits than sets when the kernel ends: {missing} is missing"
            )
        case [GetBuf() as get] if hazard.kind == "deadlock":
            key, missing = "deadlock: get_buf", f"rls_buf of id {get.token}"
            expected = "an rls_buf for every get_buf"
            actual = f"deadlock: {pipe} stands at {get} for ever, since no {missing} can run"
        case [GetBuf() as get]:
            key, missing = "left raised: get_buf", str(ReleaseBuf(get.pipe, get.token))
            expected = "an rls_buf for every get_buf"
            actual = f"{get}{on} still holds its id when the kernel ends: {missing} is missing"
        case [ReleaseBuf() as release]:
            missing, expected = str(GetBuf(release.pipe, release.token)), "a get_buf for every rls_buf"
            actual = f"{release}{on} releases an id that its pipe does not hold: {missing} is missing"
    return _Account(key, expected, actual, missing)


def _set_elsewhere(trace: Excerpts, wait: int, flag: Flag) -> int | None:
    """Return the position of a set of a flag that the other kind of core in the block never waits for."""
    waiter = trace.issuers[wait]
    for core, positions in trace.cores.positions.items() if trace.cores else ():
        if core[:2] == waiter[:2] and core.kind != waiter.kind:
            own = {at: trace.events[at] for at in positions}
            sets = [at for at, each in own.items() if type(each) is SetFlag and each.flag == flag]
            if len(sets) > sum(type(each) is WaitFlag and each.flag == flag for each in own.values()):
                return sets[-1]
    return None


def _of_foreign_pipe(trace: Excerpts, position: int) -> _Account:
    event, core = trace.events[position], trace.issuers[position]
    what = "op" if type(event) is Operation else "barrier" if type(event) is Barrier else "flag"
    call = event.name if type(event) is Operation else trace.text(position)
    pipe = PIPES[event.pipe]
    return _Account(
        f"{what} {FOREIGN_PIPE}",
        f"only the pipes of a {core.kind} core",
        f"{call} runs on {trace.name(core)}, but a {core.kind} core has no pipe {pipe}",
    )


def _order_between(first: int, second: int, events: Sequence[Event]) -> str:
    if first == second:
        return f"pipe_barrier(PIPE_{PIPES[first]})"
    if any(type(event) is GetBuf for event in events):
        return f"rls_buf(PIPE_{PIPES[first]})/get_buf(PIPE_{PIPES[second]})"
    return f"set_flag/wait_flag(PIPE_{PIPES[first]}, PIPE_{PIPES[second]})"


def _bytes(spans: Sequence[range], memory: str) -> str:
    text = f"bytes {spans[0].start}..{max(span[-1] for span in spans)} of {memory}"
    return text if len(spans) == 1 else f"{len(spans)} stretches within {text}"
