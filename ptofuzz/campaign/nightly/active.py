"""The findings that a run has seen fail, and their folders and rows."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ptofuzz.store import State, Status
from ptofuzz.store.catalog import Catalog
from ptofuzz.store.reading import Stored
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import Diagnosis
from ptofuzz.triage.record import Record, Triaged
from ptofuzz.triage.signature import Signature


@dataclass
class ActiveFinding:
    record: Record
    path: Path
    cause: Cause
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
    """The other signatures at which reductions of this bug have ended."""
    guises: dict[Cause, None] = field(default_factory=dict)
    """Its cause as it showed in failures that were reduced to it."""


class ActiveFindings(dict[Signature, ActiveFinding]):
    """Only these explain a failure. A stored finding that does not fail here must not hide a new bug."""

    def __init__(self) -> None:
        self.compiler = ""
        """The version of the one under test."""
        self.learnt: dict[str, list[Cause]] = {}
        """The guises that earlier runs have seen, by signature."""
        self._heirs: dict[Signature, Signature] = {}
        """A batch may name an entry that has been replaced since it started."""

    def keep_in(self, catalog: Catalog, state: State) -> None:
        self._catalog, self._state = catalog, state

    @property
    def known(self) -> tuple[Cause, ...]:
        return tuple(cause for entry in self.values() for cause in (entry.cause, *entry.guises))

    def guises(self) -> dict[str, list[Cause]]:
        """Return those of each stored finding that has any, whether or not this run has seen it fail."""
        now = {
            str(name): [replace(it, signature=name) for it in entry.guises] for name, entry in self.items()
        }
        return {name: it for name, it in (self.learnt | now).items() if it and name in self._catalog.findings}

    def _present(self, signature: Signature) -> Signature:
        while signature not in self:
            signature = self._heirs[signature]
        return signature

    def hit(self, signature: Signature, hits: int = 1) -> None:
        entry = self[self._present(signature)]
        entry.hits += hits
        entry.is_met = True

    def confirm(self, stored: Stored, cause: Cause, elapsed: float) -> None:
        """Take in a stored finding whose replay has failed."""
        entry = ActiveFinding(stored.record, stored.folder, cause, is_new=False, found_after=elapsed)
        entry.guises = dict.fromkeys(self.learnt.get(str(cause.signature), ()))
        self.setdefault(cause.signature, entry).hits += 1
        self.save_hits()

    def add(self, triaged: Triaged, found_after: float) -> Signature | None:
        """Store a bug that no active finding stands for, and return its name if it has become one."""
        stored = None if triaged.record.reduced else self._not_replayed(triaged.record)
        triaged = self._apart(triaged)
        record = triaged.record
        is_new = record.signature not in self._catalog.findings
        if record.flaky and not is_new and self._is_fixed(record):
            return None  # A regression has to repeat.
        is_new = is_new and stored is None
        stored = stored or self._catalog.keep(triaged)
        cause = replace(triaged.cause, signature=stored.record.parsed_signature)
        entry = ActiveFinding(
            stored.record, stored.folder, cause, is_new, found_after, triaged.reduce_seconds
        )
        self.setdefault(cause.signature, entry)
        self.hit(cause.signature)
        self.save_hits()
        return cause.signature

    def _apart(self, triaged: Triaged, but: Record | None = None) -> Triaged:
        failing = [entry.record for entry in self.values() if entry.record != but]
        return triaged.apart_from(
            failing, [it.record for it in self._catalog.findings.values() if it.record != but]
        )

    def _is_fixed(self, record: Record) -> bool:
        return self._state.standing(record.signature).fixed_at is not None

    def _not_replayed(self, record: Record) -> Stored | None:
        """A run that ends before its replays do must not store their bugs again, unreduced."""
        untried = (each for name, each in self._catalog.findings.items() if name in self._catalog.untried)
        alike = (each for each in untried if record.cause and each.record.cause == record.cause)
        return next((each for each in alike if not self._is_fixed(each.record)), None)

    def same_as(self, cause: Cause, but: Signature | None = None) -> Signature | None:
        """Return the finding that a reduction has ended at."""
        return next((name for name, it in self.items() if name != but and it.cause.is_same_as(cause)), None)

    def learn(self, known: Signature, failure: Diagnosis, ended_at: Cause) -> None:
        """Note how a known bug showed before a reduction, so that the next such failure needs none."""
        entry = self[self._present(known)]
        if entry.record.reduced and not entry.cause.fits(failure):
            entry.guises[replace(ended_at.seen_as(failure), signature=entry.cause.signature)] = None
        if str(ended_at.signature) not in (*entry.record.names, *entry.twins):
            entry.twins.append(str(ended_at.signature))

    def improve(self, name: str, triaged: Triaged) -> None:
        """Replaces an unreduced finding with what a second reduction has made of it."""
        old, record = self._catalog.findings.get(name), triaged.record
        if old is None or old.record.reduced:
            return
        if not (record.reduced or record.ops < old.record.ops or record.reruns > old.record.reruns):
            return
        self.save_hits()
        before = old.record.parsed_signature
        same = self.same_as(triaged.cause, but=before)
        if same and self[same].record.reduced:
            self._merge(before, same)
        else:
            triaged = self._apart(triaged, but=old.record)
            entry = self._hand_over(before, self._catalog.keep(triaged, replacing=old))
            entry.cause, entry.reduce_seconds = triaged.cause, triaged.reduce_seconds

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
