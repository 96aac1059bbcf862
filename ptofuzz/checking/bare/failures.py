"""What goes wrong in one launch. Whether that is the kernel's fault is for `weighing`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice

from compiler.results import Run, RunSites
from compiler.runner.standalone import Leak, Site
from compiler.trace import Await, Core, Operation, Timeline, V, is_cut, overlaps, timeline
from oracles.diagnostics import normalize
from oracles.finding import Finding
from oracles.outcomes import doubt_of
from oracles.races import check_timeline
from oracles.races.conflicts import conflict_of
from oracles.races.further import races_in
from ptofuzz.checking.bare.choices import BUFFER_BYTES
from ptofuzz.checking.bare.kernels import PARTNER, Kernel
from ptofuzz.checking.bare.work import Work
from ptofuzz.checking.failures import MOST_RACES
from ptoir.launch import BLOCKS, RANKS, Launch
from reference.results import Expectation

LEAK = "undefined tile bytes reach an output"
"""The key of such a finding."""
_BUFFER = re.compile(r"\bargument (\d+)")
_BEFORE_MADE_UP = re.compile(rf"(bytes -\d+ to -?\d+) of {BUFFER_BYTES}\b")
_SIGNAL = re.compile(r"SIG[A-Z]+\b|signal\b|exit\b")
_TRAP_INSTRUCTION = re.compile(r"^signal: .*(Illegal instruction|Trace/breakpoint)")
_OF_RINGS = ("ready", "credit")
_CAUSES = {
    "unwritten": "that nothing has written",
    "padding": "that an op has left undefined",
    "scratch": "that an op has used as scratch",
    "overlap": "that an op has spoiled, since its operands overlap",
    "last use": "that a last_use mark has given up",
}


@dataclass(frozen=True)
class Failure:
    finding: Finding
    sites: tuple[int, ...]
    """The calls concerned, as far as they are known."""
    measures: tuple[object, ...] = (None,)
    """Figures such as the distance between two racing accesses. One of them must not move with the inputs."""
    needs: frozenset[str] = frozenset()
    """The inputs that the user must have given for it to count."""
    is_bare_signal: bool = False
    """Whether it has no figures, as with a division by zero or the kernel's own assertion."""
    is_in_gm: bool = False
    """Whether it is a race on global memory, which a made-up index may cause."""

    @property
    def identity(self) -> tuple[object, ...]:
        return self.finding.symptom, self.sites


@dataclass(frozen=True)
class Order:
    """What the trace of a launch shows."""

    failures: tuple[Failure, ...]
    """Those that are ignored, and then at most one other."""
    doubts: tuple[str, ...]
    work: Work


def sites_of(run: Run) -> RunSites:
    assert run.sites is not None
    return run.sites


def order_of(
    kernel: Kernel, launch: Launch, run: Run, is_ignored: Callable[[Failure], bool], *, judges_races: bool
) -> Order:
    whole, doubts, failures = timeline(run.trace), [*map(doubt_of, overlaps(run.trace))], []
    verdict = None
    if judges_races and run.status != "deadlocked":
        verdict = check_timeline(whole, kernel.module.arch, cut=is_cut(run.trace))
        doubts += verdict.doubts
    if run.status == "deadlocked" or (verdict and verdict.hazard):
        for failure in _races(kernel, launch, run, whole):
            failures.append(failure)
            if not is_ignored(failure):
                break
    if run.status == "deadlocked" and not failures:
        failures.append(replace(trap_of(kernel, run), is_bare_signal=True))
    return Order(tuple(failures), tuple(doubts), Work.of(whole.events, sites_of(run).of_events))


def _races(kernel: Kernel, launch: Launch, run: Run, whole: Timeline) -> Iterator[Failure]:
    """Those on tiles and flags come first: one in GM, which made-up indices may cause, must not hide them."""
    expectation = Expectation(launch, {}, frozenset())
    searches = (races_in(kernel.module, expectation, run, orders_gm=each) for each in (False, True))
    for found in chain.from_iterable(islice(search, MOST_RACES) for search in searches):
        events, cores = [whole.events[at] for at in found.events], [whole.cores[at] for at in found.events]
        measure, needs, is_in_gm = None, set(), False
        if len(events) == 2 and type(events[0]) is Operation and type(events[1]) is Operation:
            first, second, _ = conflict_of(events[0], events[1], (cores[0], cores[1]))
            measure, is_in_gm = second.start - first.start, isinstance(first.memory, int)
            needs |= {BLOCKS} if cores[0].block != cores[1].block else set()
        elif type(wait := events[0]) is Await:
            needs = _needs_of_wait(kernel, wait, cores[0])
        sites = tuple(sites_of(run).of_events[at] for at in found.events)
        yield Failure(found, sites, (measure,), frozenset(needs), is_in_gm=is_in_gm)


def _needs_of_wait(kernel: Kernel, wait: Await, core: Core) -> set[str]:
    """The answer may be due from a rank, a block or a kind of core that was not launched."""
    kinds = {each.kind for each in wait.missing or ()}
    needs = set() if kinds.issubset(kernel.cores.kinds) else {PARTNER}
    # A flag from the other kind of core is one of the same block.
    if wait.purpose in _OF_RINGS or (wait.purpose == "flag" and kinds and core.kind not in kinds):
        return needs
    return needs | {RANKS if wait.purpose == "notify" else BLOCKS}


def lacking_barriers(kernel: Kernel, launch: Launch, run: Run) -> Iterator[int]:
    """Yield the calls of a launch on a5 that would need a vector barrier before them on a3."""
    events, as_a3 = timeline(run.trace).events, replace(kernel.module, arch="a3")
    races = races_in(as_a3, Expectation(launch, {}, frozenset()), run, orders_gm=False)
    for found in islice(races, MOST_RACES):
        if [events[at].pipe for at in found.events] == [V, V]:
            yield sites_of(run).of_events[found.events[1]]


def trap_of(kernel: Kernel, run: Run) -> Failure:
    """An access past a buffer counts if the user gave that buffer, by however much it is past.

    One before the start of a made-up buffer would be so whatever its size, and is a trap like any other.
    """
    names = [arg.name for arg in kernel.function.args]
    buffers = frozenset(
        names[int(each)] for each in _BUFFER.findall(run.diagnostic) if int(each) < len(names)
    )
    actual = _BUFFER.sub(lambda each: "".join(names[int(each[1]) :][:1]) or each[0], run.diagnostic)
    if _BEFORE_MADE_UP.search(actual):
        buffers, actual = frozenset(), _BEFORE_MADE_UP.sub(r"\1", actual)
    if _TRAP_INSTRUCTION.search(actual):
        actual = "signal: an index leaves a local array, or the kernel stops itself"
    found = Finding("fault", normalize(run.diagnostic), "a run to the end", actual)
    is_bare_signal = not buffers and _SIGNAL.match(actual) is not None
    return Failure(found, (sites_of(run).last,), (buffers or actual,), buffers, is_bare_signal)


def leak_of(kernel: Kernel, leak: Leak, numbers: Mapping[Site, int], order: Order) -> Failure:
    """`numbers` has those of the sites that ran."""
    reader = leak.reader.call if leak.reader else "the kernel"
    said = f"{reader} reads tile bytes {_CAUSES[leak.cause]}"
    if leak.trap:
        actual = f"{said}, and they steer the kernel, which may then stop with: {leak.trap}"
    else:
        name = kernel.function.args[leak.argument].name
        actual = f"{said}, and {leak.count} bytes of {name} depend on them, from byte {leak.offset} on"
    stored = order.work.stored.get(numbers.get(leak.store, -1), 0) if leak.store else 0
    return Failure(
        Finding("divergence", LEAK, "outputs that depend on the inputs alone", actual),
        tuple(numbers.get(each, -1) if each else -1 for each in (leak.reader, leak.store, leak.source)),
        (leak.count, round(leak.count / stored, 2) if stored else leak.count, order.work.geometry),
    )
