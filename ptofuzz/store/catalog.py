"""The finding folders and their rows, kept in step. The folders are the truth.

A finding that replaces another is written first, and names the other in `formerly`. So a kill at any
step leaves enough on disk for the next start to finish the replacement.
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from ptofuzz.publish.tables import printable
from ptofuzz.store import folders as store
from ptofuzz.store.state import State
from ptofuzz.support.errors import NewerFormat, UsageError
from ptofuzz.triage.record import Dossier, Record

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored:
    folder: Path
    record: Record

    @property
    def names(self) -> list[str]:
        """Its signatures, the present one last."""
        return [*self.record.formerly, self.record.signature]

    def replaces(self, other: "Stored") -> bool:
        is_later = len(self.names) > len(other.names)
        may_go = not other.record.reduced or other.record.signature == self.record.signature
        return is_later and may_go and other.record.signature in self.record.formerly


def stored_findings(crashes: Path) -> list[Stored]:
    """A damaged one is named and passed over. A newer release's is refused, or it would be found again."""
    found = []
    for folder in store.finding_folders(crashes):
        try:
            found.append(Stored(folder, store.read_record(folder)))
        except NewerFormat:
            raise
        except (UsageError, OSError) as error:
            _log.warning("passed over: %s", printable(str(error)))
    return found


class Catalog:
    def __init__(self, crashes: Path, state: State) -> None:
        """Mends what a killed run has left."""
        self._crashes, self._state = crashes, state
        store.prepare(crashes)
        found = stored_findings(crashes)
        for heir in [each for each in found if each.record.formerly]:
            for old in [each for each in found if heir in found and heir.replaces(each)]:
                self._retire(old, heir)
                found.remove(old)
        self.findings = {each.record.signature: _renamed(each) for each in found}
        state.adopt({name: each.folder.stat().st_mtime for name, each in self.findings.items()})
        self.untried: set[str] = set()
        """The findings that this run is to replay and has not yet."""
        self.passing: set[str] = set()
        """Those whose reproducer has passed in this run."""

    def keep(self, dossier: Dossier, replacing: Stored | None = None) -> Stored:
        """A finding with that signature stays as it is, unless this is its better."""
        name = dossier.record.signature
        same = self.findings.get(name) or self._written_meanwhile(dossier)
        if same and same != replacing and not self._is_bettered(same, dossier.record):
            return self.merge(replacing, same) if replacing else self.findings.setdefault(name, same)
        olds = list({each.folder: each for each in (replacing, same) if each}.values())
        record = replace(dossier.record, formerly=[each for old in olds for each in old.names])
        heir = Stored(store.write(self._crashes, replace(dossier, record=record)), record)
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
        heir = Stored(into.folder, replace(into.record, formerly=[*into.record.formerly, *old.names]))
        store.amend(heir.folder, formerly=heir.record.formerly)
        self._retire(old, heir)
        del self.findings[old.record.signature]
        self.findings[heir.record.signature] = heir
        return heir

    def _retire(self, old: Stored, heir: Stored) -> None:
        self._state.merge(old.record.signature, heir.record.signature)
        store.retire(old.folder, heir.folder)

    def _written_meanwhile(self, dossier: Dossier) -> Stored | None:
        """By `reduce`, or by a run with another state."""
        folder = self._crashes / dossier.signature.slug
        return next(iter(stored_findings(folder)), None) if folder.is_dir() else None


def _renamed(stored: Stored) -> Stored:
    return replace(stored, folder=store.take_own_name(stored.folder))
