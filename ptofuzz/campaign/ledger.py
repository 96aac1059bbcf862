"""Which failures are known bugs, and which deserve the cost of a reduction."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ptofuzz.campaign.batch import BatchResult, explanation
from ptofuzz.campaign.entries import Entries
from ptofuzz.execute.harness import Trial
from ptofuzz.triage.record import Dossier
from ptofuzz.triage.signature import Signature, sign
from ptofuzz.triage.twins import resembles
from ptoir.query import count_pto_ops

Symptom = tuple[str, str]
"""A finding's kind and key. Several bugs may share one."""

_WAITING_PER_SYMPTOM = 6


def symptom(trial: Trial) -> Symptom:
    assert trial.finding is not None
    return trial.finding.kind, trial.finding.key


class Ledger:
    def __init__(self) -> None:
        self.entries = Entries()
        self._waiting: defaultdict[Symptom, list[tuple[Trial, float]]] = defaultdict(list)
        self._owed: list[tuple[Trial, float]] = []
        self._reducing: dict[Symptom, tuple[Trial, float]] = {}
        self._reductions: Counter[Symptom] = Counter()
        self._repeats: Counter[Symptom] = Counter()
        self._passed_over: Counter[Symptom] = Counter()

    @property
    def known(self) -> tuple[Signature, ...]:
        return self.entries.known

    @property
    def has_finding(self) -> bool:
        """Of this run's own programs, and not ignored."""
        return any(entry.is_met and entry.status != "ignored" for entry in self.entries.values())

    @property
    def has_failures(self) -> bool:
        return self.has_finding or bool(self._reducing or self._owed) or any(self._waiting.values())

    @property
    def has_unreported(self) -> bool:
        """Whether a symptom that has had no reduction yet waits for its turn."""
        return bool(self._ready(only_unreported=True))

    def add(self, result: BatchResult, elapsed: float) -> None:
        for signature, hits in result.known_hits.items():
            self.entries.hit(signature, hits)
        for trial in result.failures:
            if not self._count_if_known(trial) and self._is_due(symptom(trial)):
                waiting = self._waiting[symptom(trial)]
                waiting.append((trial, elapsed))
                waiting.sort(key=lambda each: count_pto_ops(each[0].case.module))
                del waiting[_WAITING_PER_SYMPTOM:]

    def add_probes(self, failures: Iterable[Trial], elapsed: float) -> None:
        """None may be passed over, since no later program will use what they probe."""
        self._owed += [(trial, elapsed) for trial in failures]

    def _count_if_known(self, trial: Trial) -> bool:
        known = explanation(self.known, trial)
        if known:
            self.entries.hit(known)
        return known is not None

    def _is_due(self, key: Symptom) -> bool:
        """Each reduction that brings nothing new halves how often that symptom gets another."""
        self._passed_over[key] += 1
        return self._passed_over[key] % (1 << min(self._repeats[key], 8)) == 0

    def next_to_reduce(self, *, only_unreported: bool) -> Trial | None:
        """The smallest program of the symptom that has had the fewest reductions, rare kinds first."""
        kinds = Counter[str](each.kind for each in self.entries)
        self._call_in_probes()
        while keys := self._ready(only_unreported=only_unreported):
            key = min(keys, key=lambda each: (self._reductions[each], kinds[each[0]]))
            trial, found_after = self._waiting[key].pop(0)
            if not self._count_if_known(trial):  # A replay may have explained it since.
                self._reducing[key] = trial, found_after
                return trial
            self._call_in_probes()
        return None

    def _call_in_probes(self) -> None:
        """One at a time for each symptom, whose reduction will mostly explain the others."""
        owed, self._owed = self._owed, []
        for trial, elapsed in owed:
            is_busy = self._waiting[symptom(trial)] or symptom(trial) in self._reducing
            (self._owed if is_busy else self._waiting[symptom(trial)]).append((trial, elapsed))

    def abandon(self) -> list[Trial]:
        """One program for each symptom without a finding, to be settled with no more reducing."""
        while self.next_to_reduce(only_unreported=True):
            pass
        unreported = [trial for key, (trial, _) in self._reducing.items() if not self._is_reported(key)]
        return [trial for trial in unreported if not self._count_if_alike(trial)]

    def _count_if_alike(self, trial: Trial) -> bool:
        """Stored unreduced, another symptom of a known bug would be a second report of it."""
        assert trial.finding is not None
        failure = trial.finding, trial.case.module
        known = next((each for each in self.known if resembles(each, *failure)), None)
        if known:
            self.entries.add_twin(sign(*failure), known)
        return known is not None

    def _is_reported(self, key: Symptom) -> bool:
        records = (entry.record for entry in self.entries.values())
        return bool(self._reductions[key]) or any((each.kind, each.key) == key for each in records)

    def _ready(self, *, only_unreported: bool) -> list[Symptom]:
        keys = (key for key, waiting in self._waiting.items() if waiting and key not in self._reducing)
        return [key for key in keys if not (only_unreported and self._reductions[key])]

    def settle(self, key: Symptom, dossier: Dossier) -> None:
        _, found_after = self._reducing.pop(key)
        is_first, is_reduced = not self._is_reported(key), dossier.record.reduced
        self._reductions[key] += 1
        # What became known during this reduction counts as it would have before.
        known = self.entries.twin_of(dossier)
        if known and (self.entries[known].record.reduced or not is_reduced):
            self.entries.add_twin(dossier.signature, known)
            self._repeats[key] += 1
            del self._waiting[key][1:]
        elif known:
            self.entries.hit(known)
            self.entries.improve(self.entries[known].record.signature, dossier)
        # A half-reduced program has too many traits to tell whether it shows a second bug.
        elif not ((is_first or is_reduced) and self.entries.add(dossier, found_after)):
            self._repeats[key] += 1
        self._waiting[key] = [each for each in self._waiting[key] if not self._count_if_known(each[0])]
