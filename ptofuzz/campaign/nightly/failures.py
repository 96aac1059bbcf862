"""Which failures are known bugs, and which deserve the cost of a reduction."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ptofuzz.campaign.batch import BatchResult, explanation
from ptofuzz.campaign.nightly.active import ActiveFindings
from ptofuzz.execute.trial import Trial
from ptofuzz.triage.record import Triaged
from ptofuzz.triage.signature import sign
from ptofuzz.triage.twins import resembles
from ptoir.query import count_pto_ops

Symptom = tuple[str, str]
"""A finding's kind and key. Several bugs may share one."""

_WAITING_PER_SYMPTOM = 6


class Failures:
    def __init__(self) -> None:
        self.active = ActiveFindings()
        self._waiting: defaultdict[Symptom, list[tuple[Trial, float]]] = defaultdict(list)
        self._owed: list[tuple[Trial, float]] = []
        self._reducing: dict[Symptom, tuple[Trial, float]] = {}
        self._reductions: Counter[Symptom] = Counter()
        self._repeats: Counter[Symptom] = Counter()
        self._passed_over: Counter[Symptom] = Counter()

    @property
    def has_finding(self) -> bool:
        """Of this run's own programs, and not ignored."""
        return any(entry.is_met and entry.status != "ignored" for entry in self.active.values())

    @property
    def has_any(self) -> bool:
        return self.has_finding or bool(self._reducing or self._owed) or any(self._waiting.values())

    @property
    def has_unreported(self) -> bool:
        """Whether a symptom that has had no reduction yet waits for its turn."""
        return bool(self._ready(only_unreported=True))

    def add(self, result: BatchResult, elapsed: float) -> None:
        for signature, hits in result.known_hits.items():
            self.active.hit(signature, hits)
        for trial in result.failures:
            if not self._count_if_known(trial) and self._is_due(trial.failure.symptom):
                waiting = self._waiting[trial.failure.symptom]
                waiting.append((trial, elapsed))
                waiting.sort(key=lambda each: count_pto_ops(each[0].case.module))
                del waiting[_WAITING_PER_SYMPTOM:]

    def add_probes(self, failures: Iterable[Trial], elapsed: float) -> None:
        """None may be passed over, since no later program will use what they probe."""
        self._owed += [(trial, elapsed) for trial in failures]

    def _count_if_known(self, trial: Trial) -> bool:
        known = explanation(self.active.known, trial)
        if known:
            self.active.hit(known)
        return known is not None

    def _is_due(self, key: Symptom) -> bool:
        """Each reduction that brings nothing new halves how often that symptom gets another."""
        self._passed_over[key] += 1
        return self._passed_over[key] % (1 << min(self._repeats[key], 8)) == 0

    def next_to_reduce(self, *, only_unreported: bool) -> Trial | None:
        """Return the smallest program of the symptom that has had the fewest reductions, rare kinds first."""
        kinds = Counter[str](each.kind for each in self.active)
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
            is_busy = self._waiting[trial.failure.symptom] or trial.failure.symptom in self._reducing
            (self._owed if is_busy else self._waiting[trial.failure.symptom]).append((trial, elapsed))

    def abandon(self) -> list[Trial]:
        """Return one program for each symptom without a finding, to be settled with no more reducing."""
        while self.next_to_reduce(only_unreported=True):
            pass
        unreported = [trial for key, (trial, _) in self._reducing.items() if not self._is_reported(key)]
        return [trial for trial in unreported if not self._count_if_alike(trial)]

    def _count_if_alike(self, trial: Trial) -> bool:
        """Stored unreduced, another symptom of a known bug would be a second report of it."""
        failure = trial.failure, trial.case.module
        known = next((each for each in self.active.known if resembles(each, *failure)), None)
        if known:
            self.active.add_twin(sign(*failure), known)
        return known is not None

    def _is_reported(self, key: Symptom) -> bool:
        records = (entry.record for entry in self.active.values())
        return bool(self._reductions[key]) or any(each.symptom == key for each in records)

    def _ready(self, *, only_unreported: bool) -> list[Symptom]:
        keys = (key for key, waiting in self._waiting.items() if waiting and key not in self._reducing)
        return [key for key in keys if not (only_unreported and self._reductions[key])]

    def settle(self, key: Symptom, triaged: Triaged) -> None:
        _, found_after = self._reducing.pop(key)
        is_first, is_reduced = not self._is_reported(key), triaged.record.reduced
        self._reductions[key] += 1
        # What became known during this reduction counts as it would have before.
        known = self.active.twin_of(triaged)
        if known and (self.active[known].record.reduced or not is_reduced):
            self.active.add_twin(triaged.signature, known)
            self._repeats[key] += 1
            del self._waiting[key][1:]
        elif known:
            self.active.hit(known)
            self.active.improve(self.active[known].record.signature, triaged)
        # A half-reduced program has too many traits to tell whether it shows a second bug.
        elif not ((is_first or is_reduced) and self.active.add(triaged, found_after)):
            self._repeats[key] += 1
        self._waiting[key] = [each for each in self._waiting[key] if not self._count_if_known(each[0])]
