"""Reading stored findings of any released format. People edit these folders, so any may be damaged."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from oracles.kinds import RUN_TIME_KINDS
from ptofuzz.execute.reproduce import Claim
from ptofuzz.execute.run_lines import run_line_words
from ptofuzz.execute.sources import read_case
from ptofuzz.programs.arrays import Arrays, load_arrays
from ptofuzz.store.folders import INPUTS, RECORD, REPRO, finding_folders
from ptofuzz.store.report import planted_faults
from ptofuzz.support.errors import NewerFormat, UsageError
from ptofuzz.support.text import printable
from ptofuzz.triage.record import FORMAT_VERSION, Record, first_id
from ptofuzz.triage.severities import gravity
from ptoir.errors import SourceError
from ptoir.parser import read_text

Shown = TypeVar("Shown")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored:
    folder: Path
    record: Record

    def claim(self) -> Claim:
        """Return its reproducer on its inputs. Raises UsageError if those cannot be read."""
        with _explained(self.folder):
            needs_inputs = self.record.kind in RUN_TIME_KINDS or (self.folder / INPUTS).exists()
            inputs = load_arrays(self.folder / INPUTS) if needs_inputs else {}
            return Claim(read_case(self.folder / REPRO, self.record.arch, inputs), self.record.symptom)


@dataclass(frozen=True)
class Loaded(Stored):
    """A finding with its files, for those who show it."""

    repro: str
    inputs: Arrays


def read_record(folder: Path) -> Record:
    with _explained(folder):
        fields = json.loads((folder / RECORD).read_bytes())
        if fields["format"] > FORMAT_VERSION:
            raise NewerFormat.of(folder / RECORD, fields["format"])
        return msgspec.convert(_from_format_1(folder, fields) if fields["format"] == 1 else fields, Record)


def _from_format_1(folder: Path, fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no id, and its configuration stood in the reproducer alone."""
    words: list[str] = []
    with suppress(OSError, SourceError):
        words = run_line_words(read_text(folder / REPRO))
    return {"id": first_id(str(fields["signature"])), "flags": words} | fields | {"format": FORMAT_VERSION}


def stored_findings(crashes: Path) -> list[Stored]:
    """Return them all. A damaged one is named and passed over; a newer release's would be found again."""
    found = []
    for folder in finding_folders(crashes):
        try:
            found.append(Stored(folder, read_record(folder)))
        except NewerFormat:
            raise
        except UsageError as error:
            _log.warning("passed over: %s", printable(str(error)))
    return found


def read_findings(crashes: Path, show: Callable[[Loaded], Shown]) -> tuple[list[Shown], list[str]]:
    """Return what `show` makes of each finding, the gravest first, and a message for each damaged folder."""
    ranked, damaged = [], []
    without_record = (each.parent for each in crashes.glob(f"*/{REPRO}"))
    for folder in sorted({*finding_folders(crashes), *without_record}):
        try:
            with _explained(folder):
                record = read_record(folder)
                if not (repro := read_text(folder / REPRO)).strip():
                    raise UsageError(f"{folder / REPRO} is empty")
                # Many repositories keep *.npz out of git, and the rest still tells the bug.
                inputs = load_arrays(folder / INPUTS) if (folder / INPUTS).exists() else {}
                rank = bool(planted_faults(record)), gravity(record)
                ranked.append((rank, show(Loaded(folder, record, repro, inputs))))
        except UsageError as error:
            damaged.append(str(error))
    return [shown for _, shown in sorted(ranked, key=lambda each: each[0])], damaged


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    """Turn whatever a damaged folder causes into a UsageError that names the file."""
    try:
        yield
    except UsageError:
        raise
    except SourceError as error:
        raise UsageError(error.located(str(folder / REPRO))) from None
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None
    except (LookupError, TypeError, ValueError) as error:
        raise UsageError(f"{folder / RECORD} is damaged: {type(error).__name__}: {error}") from None
