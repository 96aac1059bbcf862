"""A batch's programs under edge guidance: the best of a lavish supply, and mutants of the edge corpus."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ptofuzz.execute.trial import Case
from ptofuzz.feedback.aim import Aim
from ptofuzz.feedback.corpus import novelty
from ptofuzz.feedback.edges.entry import Entry
from ptofuzz.feedback.edges.steering import Steering
from ptofuzz.feedback.edges.yields import EDGE_MUTANT, GENERATED, REFUSED_MUTANT, REPLAY, fault_names
from ptofuzz.feedback.features import Features, program_features
from ptofuzz.programs.choices import Choices
from reference.rules import check

_DRAWN_FOR_EACH = 4
"""Making a program costs far less than a call of an instrumented compiler."""
_MOST_INVALID_WAITING, _MOST_OTHERS_WAITING = 32, 8
"""A valid program is made to suit the options of its place, so it must not wait for long."""
_ENTRY_MUTANTS = {EDGE_MUTANT: 0.1, REFUSED_MUTANT: 0.04}
"""For each program of the usual supply."""
_MUTANTS_IN_A_ROW = 3
"""Those of one entry have its options, and so can share a call."""
_MOST_SOURCE_SCALE = 2.5
_BY_THE_WAY, _CHEAPNESS = "by the way", 3
"""A near miss or a variant takes one short call, so the same yield is worth so much more of it."""


class _Candidate(NamedTuple):
    case: Case
    faults: tuple[str, ...]
    features: Features


class Selection:
    """Programs compete within their source, whose share follows what it has earned lately."""

    def __init__(
        self,
        steering: Steering,
        seen: Mapping[str, int],
        choices: Choices,
        mutant_of: Callable[[Case], Case | None],
    ) -> None:
        self._steering, self._choices, self._mutant_of = steering, choices, mutant_of
        self._seen, self._barren = Counter(seen), Counter(steering.barren)
        self._waiting: defaultdict[tuple[str, bool], list[_Candidate]] = defaultdict(list)
        # Each count starts anywhere, or a rare source would never have its turn in a small batch.
        self._turns: defaultdict[object, float] = defaultdict(lambda: choices.below(100) / 100)
        self._case_of = cache(Entry.case)

    def of(self, supply: Iterable[Case], aim: Aim) -> Iterator[Case]:
        for entry in self._steering.replays:
            if (case := entry.case()) and aim.admits(case.module):
                yield replace(case, is_alone=True, origin=(REPLAY, entry.name))
        for case in supply:
            source = f"{_BY_THE_WAY} {case.way.split()[0]}" if case.way else (*case.origin, GENERATED)[0]
            yield from self._offer(replace(case, origin=(source,)) if case.way or not case.origin else case)
            for mutant in self._mutants(
                REFUSED_MUTANT, self._steering.refused, _DRAWN_FOR_EACH * aim.near_miss_scale
            ):
                yield from self._offer(mutant) if aim.admits(mutant.module) else ()
            mutants = self._mutants(EDGE_MUTANT, self._steering.accepted, self._scale(EDGE_MUTANT))
            yield from (mutant for mutant in mutants if aim.admits(mutant.module))

    def _scale(self, source: str) -> float:
        """Generated programs are what finds wrong code, so their share has a floor."""
        if source.startswith(_BY_THE_WAY):
            return min(self._steering.scaled(source, _CHEAPNESS), _DRAWN_FOR_EACH)
        return min(max(self._steering.scaled(source, 1), source == GENERATED), _MOST_SOURCE_SCALE)

    def _mutants(self, source: str, entries: tuple[Entry, ...], scale: float) -> Iterator[Case]:
        self._turns[source] += scale * _ENTRY_MUTANTS[source] / (_DRAWN_FOR_EACH * _MUTANTS_IN_A_ROW)
        if not entries or self._turns[source] < 1:
            return
        self._turns[source] -= 1
        if parent := self._case_of(self._choices.pick(entries)):
            for mutant in filter(None, map(self._mutant_of, [parent] * _MUTANTS_IN_A_ROW)):
                yield replace(mutant, options=parent.options, origin=(source,))

    def _offer(self, case: Case) -> Iterator[Case]:
        """Let a program wait with its kind, and yield the best of them if it is their turn."""
        faults = fault_names(case, check(case.module, external=True))
        waiting = self._waiting[kind := (case.origin[0], bool(faults))]
        waiting.append(_Candidate(case, faults, frozenset() if faults else program_features(case.module)))
        del waiting[: -(_MOST_INVALID_WAITING if faults else _MOST_OTHERS_WAITING)]
        self._turns[kind] += self._scale(case.origin[0]) / _DRAWN_FOR_EACH
        if self._turns[kind] >= 1:
            self._turns[kind] -= 1
            best = waiting.pop(max(range(len(waiting)), key=lambda index: self._promise(waiting[index])))
            self._barren.update(best.faults)
            self._seen.update(best.features)
            yield best.case

    def _promise(self, candidate: _Candidate) -> float:
        if candidate.faults:
            return math.fsum(1 / (1 + self._barren[name]) for name in candidate.faults)
        return novelty(candidate.features, self._seen) / math.sqrt(1 + len(candidate.features))
