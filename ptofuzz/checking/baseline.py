"""Whether OLD has a failure of NEW's as well. That it fails in some way is not enough."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from compiler.results import Run
from oracles.compare import stretches, wrong_elements
from oracles.finding import Finding
from oracles.precision import PRECISION
from oracles.races.further import races_in
from ptofuzz.checking.failures import MOST_RACES, launches_of, lost_precision, wrong_result
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import CONFIRMING_REPEATS, Trial
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.triage.record import Record
from ptofuzz.triage.steps import described
from reference.results import Expectation

_MOST_OLD_RACES = 4 * MOST_RACES
"""More than of NEW's, which may have mended the earlier ones."""


class Baseline:
    """One file on OLD."""

    def __init__(self, harness: Harness, trial: Trial) -> None:
        self._harness, self.trial = harness, trial
        self._new_races: dict[int, Counter[object]] = {}
        """By launch, those that NEW has more of than OLD."""

    @property
    def capabilities(self) -> Capabilities:
        return self._harness.capabilities

    @property
    def inability(self) -> str:
        """Why OLD shows nothing on this file; empty if it does."""
        return "" if self.trial.was_judged else self.trial.skipped or self.trial.judgement.reason

    @property
    def has_compiled(self) -> bool:
        return self.trial.compilation is not None and self.trial.compilation.status == "accepted"

    @cached_property
    def record(self) -> Record | None:
        return described(self._harness, self.trial) if self.trial.finding else None

    def shares(self, new: Trial) -> bool:
        found, own = new.failure, self.trial.finding
        if found.kind == "nondeterminism":
            return self._varies
        if found.key == PRECISION:
            return (lost := lost_precision(self.trial)) is not None and lost.actual == found.actual
        if found.launch is None:
            return own is not None and own.is_like(found)
        number = next(n for n, (each, _) in enumerate(launches_of(new)) if each.launch is found.launch)
        if number >= len(launches := launches_of(self.trial)):
            return False
        if found.kind == "race":
            return self._has_race(new, number)
        if found.kind == "fault":
            return (trap := wrong_result(self.trial, *launches[number])) is not None and trap.is_like(found)
        return _is_as_wrong(*launches_of(new)[number], launches[number][1])

    def crashes_elsewhere(self, new: Record) -> bool:
        """Whether a crash that is worded as OLD's has another pass or stack, where both are known."""
        if new.kind != "crash" or (old := self.record) is None:
            return False
        if new.frames and old.frames:  # Releases name their passes differently, so the stack says more.
            return new.frames[0] != old.frames[0]
        return bool(new.pass_name and old.pass_name) and new.pass_name != old.pass_name

    @cached_property
    def _varies(self) -> bool:
        (trial,) = self._harness.run([replace(self.trial.case, repeats=CONFIRMING_REPEATS)], build=False)
        return trial.finding is not None and trial.finding.kind == "nondeterminism"

    def _has_race(self, new: Trial, number: int) -> bool:
        """Two releases place tiles differently, so races are told by their ops and pipes, and counted."""
        if number not in self._new_races:
            surplus = Counter(map(_between, _races(new, number, MOST_RACES)))
            surplus[_between(new.failure)] = surplus[_between(new.failure)] or 1
            for race in _races(self.trial, number, _MOST_OLD_RACES):
                if not (surplus := surplus - Counter([_between(race)])):
                    break
            self._new_races[number] = surplus
        return _between(new.failure) not in self._new_races[number]


def _races(trial: Trial, number: int, most: int) -> Iterator[Finding]:
    return islice(races_in(trial.case.module, *launches_of(trial)[number], orders_gm=trial.orders_gm), most)


def _between(race: Finding) -> object:
    return race.key, race.expected


def _is_as_wrong(expectation: Expectation, new: Run, old: Run) -> bool:
    """Whether OLD leaves the very same bytes in each element that NEW gets wrong."""
    if old.status != "finished":
        return False
    for index, buffer in expectation.buffers.items():
        for known, got in stretches(expectation, new, index):
            before, bits = old.buffers[index].read(known.offset, got.size), f"u{buffer.element.size}"
            if (wrong_elements(buffer.element, known, got) & (got.view(bits) != before.view(bits))).any():
                return False
    return True
