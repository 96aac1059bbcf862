"""The findings that a run has seen fail, and their folders and rows."""

from dataclasses import dataclass
from pathlib import Path

from ptofuzz.findings.record import Dossier, Record
from ptofuzz.signature import Signature
from ptofuzz.state import State, Status
from ptofuzz.state.catalog import Catalog, Stored


@dataclass
class Entry:
    record: Record
    path: Path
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


class Entries(dict[Signature, Entry]):
    """Only these explain a failure. A stored finding that does not fail here must not hide a new bug."""

    def __init__(self) -> None:
        self._heirs: dict[Signature, Signature] = {}
        self.aliases: list[Signature] = []
        """Other signatures that reductions of these bugs have ended in."""

    def keep_in(self, catalog: Catalog, state: State) -> None:
        self._catalog, self._state = catalog, state

    def hit(self, signature: Signature, hits: int = 1) -> None:
        while signature not in self:  # A batch may name one that has been replaced since it started.
            signature = self._heirs[signature]
        self[signature].hits += hits
        self[signature].is_met = True

    def confirm(self, stored: Stored, elapsed: float) -> None:
        """Its replay has failed."""
        entry = Entry(stored.record, stored.folder, is_new=False, found_after=elapsed)
        self.setdefault(signature_of(stored.record), entry).hits += 1
        self.save_hits()

    def add(self, dossier: Dossier, found_after: float) -> None:
        record = dossier.record
        is_new = record.signature not in self._catalog.findings
        is_fixed = self._state.standing(record.signature).fixed_at is not None
        if record.flaky and is_fixed and not is_new:
            return  # A regression has to repeat.
        stored = self._catalog.keep(dossier)
        entry = Entry(stored.record, stored.folder, is_new, found_after, dossier.reduce_seconds)
        entry = self.setdefault(dossier.signature, entry)
        entry.record, entry.path = stored.record, stored.folder
        self.hit(dossier.signature)
        self.save_hits()

    def twin_of(self, dossier: Dossier, but: Signature | None = None) -> Signature | None:
        """The finding that a reduced program shows once more."""
        others = [each for each in self if each != but]
        alike = (
            each
            for each in others
            if each.may_explain(dossier.finding, dossier.module) or each.is_twin(dossier.signature)
        )
        return dossier.signature if dossier.signature in others else next(alike, None)

    def add_alias(self, alias: Signature, twin: Signature) -> None:
        if alias not in self and alias not in self._heirs:
            self._heirs[alias] = twin
            self.aliases.append(alias)

    def improve(self, name: str, dossier: Dossier) -> None:
        """Replaces an unreduced finding with what a second reduction has made of it."""
        old, record = self._catalog.findings.get(name), dossier.record
        if old is None or old.record.reduced:
            return
        if not (record.reduced or record.ops < old.record.ops or record.reruns > old.record.reruns):
            return
        self.save_hits()
        before = signature_of(old.record)
        twin = self.twin_of(dossier, but=before)
        if twin and self[twin].record.reduced:
            heir = self._catalog.merge(old, self._catalog.findings[self[twin].record.signature])
        else:
            heir = self._catalog.keep(dossier, replacing=old)
        self._heirs[before] = after = signature_of(heir.record)
        was = self.pop(before)
        entry = self.setdefault(after, was)
        if entry is not was:
            entry.hits = entry.saved_hits = entry.hits + was.hits
            entry.is_new = False
        entry.record, entry.path, entry.reduce_seconds = heir.record, heir.folder, dossier.reduce_seconds
        self._state.saw(heir.record.signature, 0)
        self.save_hits()

    def save_hits(self) -> None:
        for entry in self.values():
            if entry.hits > entry.saved_hits:
                self._state.saw(entry.record.signature, entry.hits - entry.saved_hits, is_new=entry.is_new)
                entry.saved_hits = entry.hits
            entry.status = self._state.standing(entry.record.signature).status


def signature_of(record: Record) -> Signature:
    """Back from its text."""
    head, _, traits = record.signature.removesuffix("]").rpartition(" [")
    return Signature(record.kind, head.partition(": ")[2], tuple(filter(None, traits.split(", "))))
