"""Cores that wait for each other for ever: what each stands at, and whether the hardware would too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from compiler.results import Run
from compiler.trace import ALL, FIX, MTE2, MTE3, Await, Core, Raise, S, is_cut, timeline
from oracles.finding import CORES_STUCK, Finding, Step
from oracles.races.circumstances import of_launch
from oracles.races.excerpts import Excerpts, signal_of
from reference.results import Expectation

_MOST_LINES = 12


def deadlock_of(expectation: Expectation, run: Run, arguments: Sequence[str]) -> Finding | None:
    """Return the finding for a run in which no core could move, unless its trace lacks the waits."""
    trace = Excerpts(*timeline(b"" if is_cut(run.trace) else run.trace), arguments)
    waits = [
        at for at, event in enumerate(trace.events) if type(event) is Await and event.missing is not None
    ]
    return stuck_cores(trace, waits, expectation) if waits else None


def stuck_cores(trace: Excerpts, positions: Sequence[int], expectation: Expectation) -> Finding:
    """Return the finding for the waits at these positions, of which at least one is for another core."""
    waits = {at: event for at in positions if type(event := trace.events[at]) is Await}
    debtors = {at: _debtors(trace, wait, positions) for at, wait in waits.items()}
    stuck = {trace.issuers[at] for at in positions}
    ended = sorted({core for each in debtors.values() for core in each} - stuck)
    # A wait for a core that has ended holds up the rest. So does a producer that gets no credit.
    root = min(
        waits,
        key=lambda at: (stuck.issuperset(debtors[at]), waits[at].purpose != "credit", trace.issuers[at]),
    )
    texts = {at: _wait(trace, wait, debtors[at]) for at, wait in waits.items()}
    lines = [
        f"{trace.pipe(at)} stands at {texts.get(at) or trace.text(at)}"
        for at in sorted(positions, key=lambda at: (at != root, trace.issuers[at]))
    ]
    lines += [f"{trace.name(core)} has ended" for core in ended]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"and {len(lines) - _MOST_LINES + 1} more"]
    lasts = trace.cores.positions if trace.cores else {}
    links = [lasts[core][-1] for core in ended if core in lasts]
    wait = waits[root]
    race = trace.race([root, *positions], "", f"a raise of {signal_of(wait).partition(' (')[0]}", links)
    shown = {step.core for step in race.steps}
    ends = [Step("ALL", "(has ended)", name) for name in map(trace.name, ended) if name in shown]
    return Finding(
        "race",
        f"{CORES_STUCK} at {wait.name}",
        f"an answer to every wait of {wait.name}",
        "deadlock: " + "\n".join([f"{lines[0]}, for ever", *lines[1:]]),
        launch=expectation.launch,
        is_suspicion=not _is_certain({trace.issuers[at]: each for at, each in waits.items()}),
        race=replace(race, steps=(*race.steps, *ends)),
        circumstances=frozenset(of_launch(expectation, trace.events)),
        events=(root,),
    )


def _wait(trace: Excerpts, wait: Await, debtors: Sequence[Core]) -> str:
    names = [trace.name(core) for core in debtors]
    source = " and ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"
    return f"{wait.name}, which awaits {signal_of(wait)}{f' from {source}' * bool(names)}"


def _debtors(trace: Excerpts, wait: Await, stuck: Sequence[int]) -> list[Core]:
    """Return the cores that never raised what a wait needs, or whose raise is queued behind a wait."""
    return sorted(wait.missing if wait.missing is not None else {*_held_raisers(trace, wait, stuck)})


def _held_raisers(trace: Excerpts, wait: Await, stuck: Sequence[int]) -> Iterator[Core]:
    for position, event in enumerate(trace.events):
        if type(event) is Raise and event.number in wait.raises:
            core = trace.issuers[position]
            if any(at < position and trace.issuers[at] == core for at in stuck):
                yield core


def _is_certain(waits: dict[Core, Await]) -> bool:
    """Return whether some wait stays unanswered even if each holds only its own pipe, as on a5.

    The shim stops a whole core at every wait, so it never saw what the core's other pipes would have raised.
    """
    if any(wait.missing is None for wait in waits.values()):
        return True  # The replay found it, and that holds only pipes.
    freed: set[Core] = set()

    def may_be_answered(wait: Await) -> bool:
        able = {core for core, own in waits.items() if core in freed or not _holds_up(core, own, wait)}
        return able.issuperset(wait.missing) if wait.missing else bool(able)

    while more := {core for core, wait in waits.items() if core not in freed and may_be_answered(wait)}:
        freed |= more
    return len(freed) < len(waits)


def _holds_up(core: Core, own: Await, other: Await) -> bool:
    """Return whether a core's own wait holds the pipe on which it would answer another's."""
    if own.pipe in (S, ALL):
        return True
    if other.purpose == "ready":
        return own.pipe == (FIX if core.kind == "cube" else MTE3)
    # A consumer gives credit on the pipe on which it pops, but for a global entry on the cube.
    is_same_ring = (own.purpose, other.purpose) == ("ready", "credit") and other.counter == own.counter + 1
    return is_same_ring and (core.kind, own.pipe) != ("cube", MTE2)
