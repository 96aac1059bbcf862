"""Reading every stored finding, for those who show them. People edit these folders, so any may be damaged."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ptofuzz.programs.arrays import Arrays, load_arrays
from ptofuzz.store.folders import INPUTS, RECORD, REPRO, finding_folders, read_record
from ptofuzz.store.report import MEANINGS, planted_faults
from ptofuzz.support.errors import UsageError
from ptofuzz.triage.record import Record
from ptoir.errors import SourceError
from ptoir.parser import read_text

Shown = TypeVar("Shown")


@dataclass(frozen=True)
class Stored:
    folder: Path
    record: Record
    repro: str
    inputs: Arrays


def read_findings(crashes: Path, show: Callable[[Stored], Shown]) -> tuple[list[Shown], list[str]]:
    """What `show` makes of each finding, the gravest first, and a message for each folder that is damaged."""
    ranked, damaged = [], []
    without_record = (each.parent for each in crashes.glob(f"*/{REPRO}"))
    for folder in sorted({*finding_folders(crashes), *without_record}):
        try:
            stored = _read(folder)
            ranked.append((_rank(stored.record), show(stored)))
        except UsageError as error:
            damaged.append(str(error))
        except SourceError as error:
            damaged.append(error.located(str(folder / REPRO)))
        except OSError as error:
            damaged.append(f"{error.filename}: {error.strerror}")
        except (LookupError, TypeError, ValueError, AttributeError) as error:  # From within a nested field.
            damaged.append(f"{folder / RECORD} is damaged: {type(error).__name__}: {error}")
    return [shown for _, shown in sorted(ranked, key=lambda each: each[0])], damaged


def _read(folder: Path) -> Stored:
    record = read_record(folder)
    if not (repro := read_text(folder / REPRO)).strip():
        raise UsageError(f"{folder / REPRO} is empty")
    # Many repositories keep *.npz out of git, and the rest still tells the bug.
    return Stored(folder, record, repro, load_arrays(folder / INPUTS) if (folder / INPUTS).exists() else {})


def _rank(record: Record) -> tuple[bool, int]:
    return bool(planted_faults(record)), list(MEANINGS).index(record.kind)
