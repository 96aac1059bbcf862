"""The `crashes` folder: one folder for each finding."""

import json
import tempfile
from dataclasses import asdict, fields
from pathlib import Path

from ptofuzz.arrays import save_arrays
from ptofuzz.errors import UsageError
from ptofuzz.findings.record import FORMAT_VERSION, Dossier, Record
from ptofuzz.findings.report import render_report

RECORD, REPRO, INPUTS = "finding.json", "repro.pto", "inputs.npz"


def prepare(crashes: Path) -> None:
    """Fails now, and not when there is a finding to lose."""
    crashes.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=crashes).close()


def store(crashes: Path, dossier: Dossier) -> tuple[Path, bool]:
    """The finding's folder, and whether it is new. One that exists is kept: its owner may have edited it."""
    folder = crashes / dossier.signature.slug
    if (folder / RECORD).exists():
        return folder, False
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=crashes) as scratch:
        draft = Path(scratch, "finding")
        draft.mkdir()
        texts = {REPRO: dossier.repro, "report.md": render_report(dossier), ".gitignore": "kernel.cpp\n"}
        texts |= {"kernel.cpp": dossier.cpp, RECORD: json.dumps(asdict(dossier.record), indent=2) + "\n"}
        for name, text in texts.items():
            if text:
                (draft / name).write_text(text, encoding="utf-8")
        save_arrays(draft / INPUTS, dossier.inputs)
        draft.rename(folder)  # So the folder is whole or absent.
    return folder, True


def finding_folders(path: Path) -> list[Path]:
    """Those in a `crashes` folder, or the one that `path` is."""
    if not path.is_dir():
        raise UsageError(f"{path}: no such folder")
    return [path] if (path / RECORD).exists() else sorted(each.parent for each in path.glob(f"*/{RECORD}"))


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    try:
        stored = json.loads(path.read_bytes())
        is_newer = stored["format"] > FORMAT_VERSION
        if not is_newer:
            return Record(
                **{field.name: stored[field.name] for field in fields(Record) if field.name in stored}
            )
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged: {type(error).__name__}: {error}") from None
    raise UsageError(f"{path} has format {stored['format']}, from a newer ptofuzz: upgrade to read it")
