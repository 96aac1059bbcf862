"""The finding folders and their rows, kept in step. The folders are the truth.

A finding that replaces another is written first, and names the other in `formerly`. So a kill at any
step leaves enough on disk for the next start to finish the replacement.
"""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from ptofuzz.store import folders
from ptofuzz.store.reading import Stored, stored_findings
from ptofuzz.store.state import State
from ptofuzz.triage.record import Record, Triaged


class Catalog:
    def __init__(self, crashes: Path, state: State) -> None:
        """Mends what a killed run has left."""
        self._crashes, self._state = crashes, state
        folders.prepare(crashes)
        found = stored_findings(crashes)
        for heir in [each for each in found if each.record.formerly]:
            for old in [each for each in found if heir in found and heir.record.replaces(each.record)]:
                self._retire(old, heir)
                found.remove(old)
        self.findings = {each.record.signature: _renamed(each) for each in found}
        state.adopt({name: each.folder.stat().st_mtime for name, each in self.findings.items()})
        self.untried: set[str] = set()
        """The findings that this run is to replay and has not yet."""
        self.passing: set[str] = set()
        """Those whose reproducer has passed in this run."""

    def keep(self, triaged: Triaged, replacing: Stored | None = None) -> Stored:
        """A finding with that signature stays as it is, unless this is its better."""
        name = triaged.record.signature
        same = self.findings.get(name) or self._written_meanwhile(triaged)
        if same and same != replacing and not self._is_bettered(same, triaged.record):
            return self.merge(replacing, same) if replacing else self.findings.setdefault(name, same)
        olds = list({each.folder: each for each in (replacing, same) if each}.values())
        formerly = [each for old in olds for each in old.record.names]
        first = olds[0].record if olds else triaged.record
        record = structs.replace(triaged.record, id=first.id, commit=first.commit, formerly=formerly)
        heir = Stored(folders.write(self._crashes, replace(triaged, record=record)), record)
        for old in olds:
            self._retire(old, heir)
            self.findings.pop(old.record.signature, None)
        self.passing.discard(name)
        self.findings[name] = _renamed(heir)
        return self.findings[name]

    def _is_bettered(self, stored: Stored, by: Record) -> bool:
        """A reproducer that passes would have its bug fixed and back again in every run."""
        return by.signature in self.passing or (by.reduced and not stored.record.reduced)

    def merge(self, old: Stored, into: Stored) -> Stored:
        """An unreduced finding has turned out to be one that is stored already."""
        heir = Stored(
            into.folder, structs.replace(into.record, formerly=[*into.record.formerly, *old.record.names])
        )
        folders.amend(heir.folder, formerly=heir.record.formerly)
        self._retire(old, heir)
        del self.findings[old.record.signature]
        self.findings[heir.record.signature] = heir
        return heir

    def _retire(self, old: Stored, heir: Stored) -> None:
        self._state.merge(old.record.signature, heir.record.signature)
        folders.retire(old.folder, heir.folder)

    def _written_meanwhile(self, triaged: Triaged) -> Stored | None:
        """By `reduce`, or by a run with another state."""
        folder = self._crashes / triaged.signature.slug
        return next(iter(stored_findings(folder)), None) if folder.is_dir() else None


def _renamed(stored: Stored) -> Stored:
    return replace(stored, folder=folders.take_own_name(stored.folder))
