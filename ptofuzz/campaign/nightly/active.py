"""The findings that a run has seen fail, and their folders and rows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from oracles.finding import Finding
from ptofuzz.execute.trial import Trial
from ptofuzz.store import State, Status
from ptofuzz.store.catalog import Catalog
from ptofuzz.store.reading import Stored
from ptofuzz.triage.record import Record, Triaged
from ptofuzz.triage.signature import Signature, sign
from ptofuzz.triage.twins import is_twin
from ptoir.ir import Module


class Failure(NamedTuple):
    finding: Finding
    module: Module


@dataclass
class ActiveFinding:
    record: Record
    path: Path
    failure: Failure
    is_new: bool
    found_after: float
    """Seconds into the campaign at which the failure was first seen."""
    reduce_seconds: float = 0.0
    hits: int = 0
    saved_hits: int = 0
    status: Status = "new"
    """As of the last checkpoint."""
    is_met: bool = False
    """Whether one of this run's own programs has shown it, and not only its replay."""
    twins: list[str] = field(default_factory=list)
    """The other signatures that this run has taken for this bug."""


class ActiveFindings(dict[Signature, ActiveFinding]):
    """Only these explain a failure. A stored finding that does not fail here must not hide a new bug."""

    def __init__(self) -> None:
        self.compiler = ""
        """The version of the one under test."""
        self._heirs: dict[Signature, Signature] = {}
        """A batch may name an entry that has been replaced since it started."""
        self._aliases: dict[Signature, Signature] = {}
        """Where other reductions of these bugs have ended, and how this release signs an older one's."""

    def keep_in(self, catalog: Catalog, state: State) -> None:
        self._catalog, self._state = catalog, state

    @property
    def known(self) -> tuple[Signature, ...]:
        return tuple(dict.fromkeys((*self, *self._aliases)))

    def _present(self, signature: Signature) -> Signature:
        while signature not in self:
            signature = self._heirs.get(signature) or self._aliases[signature]
        return signature

    def hit(self, signature: Signature, hits: int = 1) -> None:
        entry = self[self._present(signature)]
        entry.hits += hits
        entry.is_met = True

    def confirm(self, stored: Stored, trial: Trial, elapsed: float) -> None:
        """Take in a stored finding whose replay has failed."""
        failure = Failure(trial.failure, trial.case.module)
        signature = stored.record.parsed_signature
        entry = ActiveFinding(stored.record, stored.folder, failure, is_new=False, found_after=elapsed)
        self.setdefault(signature, entry).hits += 1
        if stored.record.reduced:
            self._add_alias(sign(*failure), signature)
        self._tidy()

    def add(self, triaged: Triaged, found_after: float) -> bool:
        """Store a finding, and return whether it has become an active one."""
        record, failure = triaged.record, Failure(triaged.finding, triaged.module)
        is_new = record.signature not in self._catalog.findings
        if record.flaky and not is_new and self._is_fixed(record):
            return False  # A regression has to repeat.
        stored = None if record.reduced else self._not_replayed(failure)
        is_new = is_new and stored is None
        stored = stored or self._catalog.keep(triaged)
        signature = stored.record.parsed_signature
        entry = ActiveFinding(
            stored.record, stored.folder, failure, is_new, found_after, triaged.reduce_seconds
        )
        entry = self.setdefault(signature, entry)
        entry.record, entry.path = stored.record, stored.folder
        self.hit(signature)
        self._tidy()
        return True

    def _is_fixed(self, record: Record) -> bool:
        return self._state.standing(record.signature).fixed_at is not None

    def _not_replayed(self, failure: Failure) -> Stored | None:
        """A run that ends before its replays do must not store their bugs again, unreduced."""
        alike = (
            each
            for name, each in self._catalog.findings.items()
            if name in self._catalog.untried and _is_of(each.record.parsed_signature, failure)
        )
        return next((each for each in alike if not self._is_fixed(each.record)), None)

    def twin_of(self, triaged: Triaged, but: Signature | None = None) -> Signature | None:
        """Return the finding that a reduced program shows once more."""
        others = [each for each in self.known if self._present(each) != but]
        alike = (
            each
            for each in others
            if each.may_explain(triaged.finding, triaged.module) or is_twin(each, triaged.signature)
        )
        twin = triaged.signature if triaged.signature in others else next(alike, None)
        return twin and self._present(twin)

    def add_twin(self, twin: Signature, known: Signature) -> None:
        """Counts a failure for a known finding, and lets its signature explain others."""
        self.hit(known)
        self._add_alias(twin, known)
        entry = self[self._present(known)]
        if str(twin) not in (entry.record.signature, *entry.twins):
            entry.twins.append(str(twin))

    def _add_alias(self, alias: Signature, twin: Signature) -> None:
        if alias not in self and alias not in self._heirs:
            self._aliases.setdefault(alias, twin)

    def improve(self, name: str, triaged: Triaged) -> None:
        """Replaces an unreduced finding with what a second reduction has made of it."""
        old, record = self._catalog.findings.get(name), triaged.record
        if old is None or old.record.reduced:
            return
        if not (record.reduced or record.ops < old.record.ops or record.reruns > old.record.reruns):
            return
        self.save_hits()
        before = old.record.parsed_signature
        twin = self.twin_of(triaged, but=before)
        if twin and self[twin].record.reduced:
            self._merge(before, twin)
        else:
            entry = self._hand_over(before, self._catalog.keep(triaged, replacing=old))
            entry.failure = Failure(triaged.finding, triaged.module)
            entry.reduce_seconds = triaged.reduce_seconds
        self._tidy()

    def _tidy(self) -> None:
        """An unreduced finding goes once a reduced one explains it, as any such failure would."""
        self.save_hits()
        firm = [each for each, entry in self.items() if entry.record.reduced and not entry.record.flaky]
        for signature, entry in [each for each in self.items() if not each[1].record.reduced]:
            if twin := next((each for each in firm if _is_of(each, entry.failure)), None):
                self._merge(signature, twin)

    def _merge(self, old: Signature, into: Signature) -> None:
        stored = [self._catalog.findings[self[each].record.signature] for each in (old, into)]
        self._hand_over(old, self._catalog.merge(*stored))

    def _hand_over(self, before: Signature, heir: Stored) -> ActiveFinding:
        self._heirs[before] = after = heir.record.parsed_signature
        was = self.pop(before)
        entry = self.setdefault(after, was)
        if entry is not was:
            entry.hits = entry.saved_hits = entry.hits + was.hits
            entry.is_new, entry.is_met = entry.is_new and was.is_new, entry.is_met or was.is_met
        entry.record, entry.path = heir.record, heir.folder
        self._state.saw(heir.record.signature, 0, compiler=self.compiler)
        entry.status = self._state.standing_of(heir.record).status
        return entry

    def save_hits(self) -> None:
        for entry in self.values():
            if entry.hits > entry.saved_hits:
                self._state.saw(
                    entry.record.signature,
                    entry.hits - entry.saved_hits,
                    is_new=entry.is_new,
                    compiler=self.compiler,
                )
                entry.saved_hits = entry.hits
            entry.status = self._state.standing_of(entry.record).status


def _is_of(signature: Signature, failure: Failure) -> bool:
    return signature.kind == failure.finding.kind and signature.may_explain(*failure)
