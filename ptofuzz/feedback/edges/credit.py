"""Which program of a batch has earned which new edges, although programs share calls."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptofuzz.feedback.edges.entry import Entry
from ptofuzz.feedback.edges.steering import Steering
from ptofuzz.feedback.edges.yields import REPLAY, Gain, fault_names, option_lever
from ptofuzz.targets.compiler import Compiler, Job
from ptofuzz.targets.edges import Counts, Numbers, numbers, unpacked

_LEAST_CALLS, _PROGRAMS_FOR_A_CALL = 4, 8
"""What a batch may spend on finding who has earned the edges of shared calls."""

_Edges = frozenset[int]


@dataclass
class Earnings:
    """What a batch adds to the edges. It is empty if the compiler is not instrumented."""

    counts: Counts = field(default_factory=Counts)
    settled: Numbers = field(default_factory=numbers)
    """The new edges that have been credited, or that no program takes by itself."""
    entries: list[tuple[Entry, Numbers]] = field(default_factory=list)
    gains: list[Gain] = field(default_factory=list)
    replayed: list[str] = field(default_factory=list)
    """The names of the steering's replays that have had their turn."""


@contextmanager
def earning(
    harness: Harness, steering: Steering | None, deadline: float, into: Earnings
) -> Iterator[list[Trial]]:
    """Record the compiler meanwhile, and then credit the trials that were put into the list."""
    known, trials = unpacked(steering.settled) if steering else None, list[Trial]()
    with harness.compiler.recording(known) as recording:
        yield trials
    into.counts = recording.counts
    if steering:
        with harness.stopwatch.stage("crediting"), harness.compiler.recording(known) as again:
            _credit(harness.compiler, [each for each in trials if each.compilation], deadline, into)
        # Our own repetition must not make an edge look common.
        into.counts.add(again.counts.uncalled())


def _credit(compiler: Compiler, trials: Sequence[Trial], deadline: float, into: Earnings) -> None:
    edges = [each.compilation.edges if each.compilation else frozenset() for each in trials]
    calls: defaultdict[int, list[int]] = defaultdict(list)
    for index in (index for index in range(len(trials)) if edges[index]):
        calls[id(edges[index])].append(index)
    search = _Search(compiler, [each.case.job for each in trials], deadline)
    for index in (group[0] for group in calls.values() if len(group) == 1):
        search.award(index, edges[index])
    shares: dict[int, float] = {}
    for group in sorted(calls.values(), key=lambda group: -len(edges[group[0]] - search.settled)):
        if not search.settle(group, edges[group[0]]):
            shares |= dict.fromkeys(group, len(edges[group[0]] - search.settled) / len(group))
    into.settled = numbers(search.settled)
    for index, trial in enumerate(trials):
        won = search.won.get(index, frozenset())
        into.gains.append(_gain(trial, len(won) or shares.get(index, 0)))
        into.replayed += trial.case.origin[1:] if REPLAY in trial.case.origin else ()
        # The mutants of a program that fails would only show its bug again.
        if won and trial.compilation and not trial.finding:
            entry = Entry.of(trial.case, is_refused=trial.compilation.status != "accepted")
            into.entries.append((entry, numbers(won)))


def _gain(trial: Trial, edges: float) -> Gain:
    case = trial.case
    source = case.origin[0] if case.origin else ""
    if trial.judgement.verdict == "invalid":
        return Gain(source, frozenset(), fault_names(case, trial.judgement.violations), edges)
    levers = {*case.origin[1:], *(op.name for op in case.module.walk()), *map(option_lever, case.options)}
    return Gain(source, frozenset(() if source == REPLAY else levers), (), edges)


class _Search:
    """Group testing: the programs of a call that has shown new edges are halved, until one has them alone."""

    def __init__(self, compiler: Compiler, jobs: Sequence[Job], deadline: float) -> None:
        self._compiler, self._jobs, self._deadline = compiler, jobs, deadline
        self._calls_left = _LEAST_CALLS + len(jobs) // _PROGRAMS_FOR_A_CALL
        self.won: dict[int, _Edges] = {}
        self.settled: set[int] = set()

    def award(self, index: int, edges: _Edges) -> None:
        self.won[index] = self.won.get(index, frozenset()) | (edges - self.settled)
        self.settled |= edges

    def settle(self, group: Sequence[int], edges: _Edges) -> bool:
        """Credit these edges to those of the group that take them. Return False if the budget runs out.

        What nobody takes alone comes from the joining or from chance, and is settled all the same.
        """
        while group and edges - self.settled:
            if self._calls_left <= 0 or time.monotonic() >= self._deadline:
                return False
            middle = max(len(group) // 2, 1)
            half, group = group[:middle], group[middle:]
            taken = self._taken_by(half)
            if len(half) == 1:
                self.award(half[0], taken)
            elif not self.settle(half, taken & edges):
                return False
        self.settled |= edges
        return True

    def _taken_by(self, group: Sequence[int]) -> _Edges:
        self._calls_left -= 1
        queue = self._compiler.queue(is_patient=False)
        for index in group:
            queue.add(index, self._jobs[index])
        return frozenset().union(*{each.compilation.edges for each in queue.finish().values()})
