"""Which failures are known bugs, and which deserve the cost of a reduction."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from ptofuzz.campaign.batch import BatchResult, explanation
from ptofuzz.findings.record import Dossier, Record
from ptofuzz.findings.store import store
from ptofuzz.harness import Trial
from ptofuzz.signature import Signature
from ptoir.query import count_pto_ops

Symptom = tuple[str, str]
"""A finding's kind and key. Several bugs may share one."""

_WAITING_PER_SYMPTOM = 6


@dataclass
class Entry:
    record: Record
    path: Path
    is_new: bool
    found_after: float
    """Seconds into the campaign at which the failure was first seen."""
    reduce_seconds: float
    hits: int = 1


def symptom(trial: Trial) -> Symptom:
    assert trial.finding is not None
    return trial.finding.kind, trial.finding.key


class Ledger:
    def __init__(self, crashes: Path) -> None:
        self.entries: dict[Signature, Entry] = {}
        self._crashes = crashes
        self._waiting: defaultdict[Symptom, list[tuple[Trial, float]]] = defaultdict(list)
        self._reducing: dict[Symptom, tuple[Trial, float]] = {}
        self._reductions: Counter[Symptom] = Counter()
        self._repeats: Counter[Symptom] = Counter()
        self._passed_over: Counter[Symptom] = Counter()

    @property
    def known(self) -> tuple[Signature, ...]:
        return tuple(self.entries)

    @property
    def has_failures(self) -> bool:
        return bool(self.entries or self._reducing or any(self._waiting.values()))

    @property
    def has_unreported(self) -> bool:
        """Whether a symptom that has no finding yet waits for its turn."""
        return bool(self._ready(only_unreported=True))

    def add(self, result: BatchResult, elapsed: float) -> None:
        for signature, hits in result.known_hits.items():
            self.entries[signature].hits += hits
        for trial in result.failures:
            if not self._count_if_known(trial) and self._is_due(symptom(trial)):
                waiting = self._waiting[symptom(trial)]
                waiting.append((trial, elapsed))
                waiting.sort(key=lambda each: count_pto_ops(each[0].case.module))
                del waiting[_WAITING_PER_SYMPTOM:]

    def _count_if_known(self, trial: Trial) -> bool:
        known = explanation(self.entries, trial)
        if known:
            self.entries[known].hits += 1
        return known is not None

    def _is_due(self, key: Symptom) -> bool:
        """Each reduction that only finds a known bug again halves how often that symptom gets another."""
        self._passed_over[key] += 1
        return self._passed_over[key] % (1 << min(self._repeats[key], 8)) == 0

    def next_to_reduce(self, *, only_unreported: bool) -> Trial | None:
        """The smallest program of the symptom that has had the fewest reductions."""
        keys = self._ready(only_unreported=only_unreported)
        if not keys:
            return None
        key = min(keys, key=lambda each: self._reductions[each])
        self._reducing[key] = self._waiting[key].pop(0)
        return self._reducing[key][0]

    def abandon(self) -> list[Trial]:
        """One program for each symptom without a finding, to be settled with no more reducing."""
        while self.next_to_reduce(only_unreported=True):
            pass
        return [trial for key, (trial, _) in self._reducing.items() if not self._reductions[key]]

    def _ready(self, *, only_unreported: bool) -> list[Symptom]:
        keys = (key for key, waiting in self._waiting.items() if waiting and key not in self._reducing)
        return [key for key in keys if not (only_unreported and self._reductions[key])]

    def give_up(self, key: Symptom) -> None:
        del self._reducing[key]

    def settle(self, key: Symptom, dossier: Dossier) -> None:
        _, found_after = self._reducing.pop(key)
        is_first = not self._reductions[key]
        self._reductions[key] += 1
        # What became known during this reduction counts as it would have before.
        alike = (each for each in self.entries if each.may_explain(dossier.finding, dossier.module))
        if known := dossier.signature if dossier.signature in self.entries else next(alike, None):
            self.entries[known].hits += 1
            self._repeats[key] += 1
            del self._waiting[key][1:]
        elif is_first or dossier.record.reduced:
            # A half-reduced program has too many traits to tell whether it shows a second bug.
            path, is_new = store(self._crashes, dossier)
            self.entries[dossier.signature] = Entry(
                dossier.record, path, is_new, found_after, dossier.reduce_seconds
            )
        self._waiting[key] = [each for each in self._waiting[key] if not self._count_if_known(each[0])]
