"""A hazard in words, with the part of the trace around it."""

from collections.abc import Iterator, Sequence
from itertools import product

from compiler.trace import (
    PIPE_NAMES,
    PIPES,
    Access,
    Event,
    GetBuf,
    Memory,
    Operation,
    ReleaseBuf,
    SetFlag,
    V,
    WaitFlag,
)
from oracles.finding import Finding, Race, Step
from oracles.races.circumstances import WITHIN_V, odd_route, of_conflict, of_launch
from oracles.races.clocks import Hazard
from oracles.races.history import conflict
from reference.results import Expectation

_MOST_STEPS, _MARGIN = 40, 6


def finding_of(
    hazard: Hazard, events: Sequence[Event], expectation: Expectation, names: Sequence[str]
) -> Finding:
    """`names` are those of the kernel's arguments."""
    key: str = hazard.kind
    where, circumstances = "", {*of_launch(expectation, events)}
    match [events[position] for position in hazard.positions]:
        case [Operation() as first, Operation() as second]:
            a, b, shared = _shared_bytes(first, second)
            where = _bytes(shared, a.memory, names)
            circumstances.update(of_conflict(a, b), [WITHIN_V] * (first.pipe == second.pipe == V))
            if route := odd_route(second) or odd_route(first):
                key += f": {route}"
            missing = _order_between(first.pipe, second.pipe, events)
            expected = f"{missing} between {first.name} and {second.name}"
            actual = (
                f"{first.name} on {PIPES[first.pipe]} {a.use} {where}, and {second.name} on "
                f"{PIPES[second.pipe]} {b.use} them with nothing to order the two: {missing} is missing"
            )
        case [WaitFlag(pipe, flag)]:
            missing = f"set_flag({flag})"
            expected = "a set for every wait"
            actual = (
                f"deadlock: {PIPES[pipe]} stands at wait_flag({flag}) for ever, since no {missing} can run"
            )
        case [SetFlag(_, flag)]:
            missing = f"wait_flag({flag})"
            expected = "a wait for every set"
            actual = f"set_flag({flag}) is still raised when the kernel ends: {missing} is missing"
        case [SetFlag(_, flag), SetFlag()]:
            missing = f"wait_flag({flag})"
            expected = "a wait for every set"
            actual = (
                f"set_flag({flag}) is still raised when it is set again, "
                f"and has fewer waits than sets when the kernel ends: {missing} is missing"
            )
        case [GetBuf() as get] if hazard.kind == "deadlock":
            key, missing = "deadlock: get_buf", f"rls_buf of id {get.token}"
            expected = "an rls_buf for every get_buf"
            actual = f"deadlock: {PIPES[get.pipe]} stands at {get} for ever, since no {missing} can run"
        case [GetBuf(pipe, token) as get]:
            key, missing = "left raised: get_buf", str(ReleaseBuf(pipe, token))
            expected = "an rls_buf for every get_buf"
            actual = f"{get} still holds its id when the kernel ends: {missing} is missing"
        case [ReleaseBuf(pipe, token) as release]:
            missing = str(GetBuf(pipe, token))
            expected = "a get_buf for every rls_buf"
            actual = f"{release} releases an id that its pipe does not hold: {missing} is missing"
    shown = _excerpt(hazard.positions, len(events))
    steps = tuple(_step(events, position, names) for position in shown)
    race = Race(steps, tuple(map(shown.index, hazard.positions)), where, missing)
    launch = expectation.launch
    return Finding(
        "race",
        key,
        expected,
        actual,
        launch=launch,
        race=race,
        circumstances=frozenset(circumstances),
        events=hazard.positions,
    )


def _order_between(first: int, second: int, events: Sequence[Event]) -> str:
    if first == second:
        return f"pipe_barrier(PIPE_{PIPES[first]})"
    if any(type(event) is GetBuf for event in events):
        return f"rls_buf(PIPE_{PIPES[first]})/get_buf(PIPE_{PIPES[second]})"
    return f"set_flag/wait_flag(PIPE_{PIPES[first]}, PIPE_{PIPES[second]})"


def _shared_bytes(first: Operation, second: Operation) -> tuple[Access, Access, list[range]]:
    """Two accesses that conflict, and all that the ops share in that way."""
    pairs = (
        (a, b)
        for a, b in product(first.accesses, second.accesses)
        if a.memory == b.memory and conflict(a.use, b.use)
    )
    overlaps = [(a, b, shared) for a, b in pairs if (shared := list(_overlaps(a, b)))]
    a, b, _ = overlaps[0]
    alike = {span for x, y, shared in overlaps if (x[:2], y[:2]) == (a[:2], b[:2]) for span in shared}
    return a, b, sorted(alike, key=lambda span: span.start)


def _overlaps(a: Access, b: Access) -> Iterator[range]:
    mine, theirs = iter(a.starts), iter(b.starts)
    x, y = next(mine, None), next(theirs, None)
    while x is not None and y is not None:
        if shared := range(max(x, y), min(x + a.length, y + b.length)):
            yield shared
        if x + a.length < y + b.length:
            x = next(mine, None)
        else:
            y = next(theirs, None)


def _bytes(spans: Sequence[range], memory: Memory, names: Sequence[str]) -> str:
    text = f"bytes {spans[0].start}..{max(span[-1] for span in spans)} of {_memory(memory, names)}"
    return text if len(spans) == 1 else f"{len(spans)} stretches within {text}"


def _memory(memory: Memory, names: Sequence[str]) -> str:
    return memory if isinstance(memory, str) else f"%{names[memory]}"


def _excerpt(marked: Sequence[int], count: int) -> list[int | range]:
    """Positions, with a range for those that are left out between the two ops."""
    margin = max(_MARGIN, (_MOST_STEPS - 1 - (marked[-1] - marked[0])) // 2)
    shown = range(max(0, marked[0] - margin), min(count, marked[-1] + margin + 1))
    if len(shown) <= _MOST_STEPS:
        return [*shown]
    half = _MOST_STEPS // 2
    return [*shown[: half - 1], shown[half - 1 : -half], *shown[-half:]]


def _step(events: Sequence[Event], position: int | range, names: Sequence[str]) -> Step:
    if isinstance(position, range):
        return Step("S", f"({len(position)} steps left out)")
    event = events[position]
    pipe = PIPE_NAMES[event.pipe]
    match event:
        case Operation():
            return Step(pipe, f"{event.name} {_operands(event, names)}".strip())
        case SetFlag():
            return Step(pipe, f"set_flag({event.flag})")
        case WaitFlag():
            return Step(pipe, f"wait_flag({event.flag})")
        case GetBuf() | ReleaseBuf():
            return Step(pipe, str(event))
    return Step(pipe, f"pipe_barrier(PIPE_{pipe})")


def _operands(op: Operation, names: Sequence[str]) -> str:
    """Where it starts to write, and to read."""
    written, read = (
        [
            *dict.fromkeys(
                f"{_memory(each.memory, names)}+{each.start}"
                for each in op.accesses
                if (each.use == "reads") == reads
            )
        ]
        for reads in (False, True)
    )
    return " <- ".join(filter(None, (", ".join(written[:1]), ", ".join(read[:3]))))
