"""The `crashes` folder: one folder for each finding."""

import json
from dataclasses import asdict
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ptofuzz.programs.arrays import save_arrays
from ptofuzz.store.report import render_report
from ptofuzz.support.disk import drafting, flush, remove_drafts
from ptofuzz.support.errors import NewerFormat, UsageError
from ptofuzz.triage.record import FORMAT_VERSION, Dossier, Record

RECORD, REPRO, INPUTS = "finding.json", "repro.pto", "inputs.npz"
_REPORT, _CPP = "report.md", "kernel.cpp"
_NEXT = "-next"
_FIELD_TYPES = get_type_hints(Record)


def prepare(crashes: Path) -> None:
    """Fails now, and not when there is a finding to lose. Removes what a killed run was writing."""
    crashes.mkdir(parents=True, exist_ok=True)
    remove_drafts(crashes)
    with drafting(crashes):
        pass


def store(crashes: Path, dossier: Dossier) -> tuple[Path, bool]:
    """The finding's folder, and whether it is new. One that exists is kept: its owner may have edited it."""
    folder = crashes / dossier.signature.slug
    return (folder, False) if (folder / RECORD).exists() else (write(crashes, dossier), True)


def write(crashes: Path, dossier: Dossier) -> Path:
    """A folder that is whole or absent. If its name is taken, that gets a suffix."""
    with drafting(crashes) as scratch:
        draft = scratch / "finding"
        draft.mkdir()
        save_arrays(draft / INPUTS, dossier.inputs)
        texts = {REPRO: dossier.repro, _REPORT: render_report(dossier), ".gitignore": f"{_CPP}\n"}
        texts |= {_CPP: dossier.cpp, RECORD: _as_text(asdict(dossier.record))}
        for name, text in texts.items():
            if text:
                (draft / name).write_text(text, encoding="utf-8")
        for path in draft.iterdir():
            flush(path)
        name = dossier.signature.slug
        while (crashes / name).exists():
            name += _NEXT
        return draft.rename(crashes / name)


def take_own_name(folder: Path) -> Path:
    """Drops the suffix that `write` gave it, if that name is free by now."""
    own = folder.with_name(folder.name.removesuffix(_NEXT))
    return folder if own.exists() else folder.rename(own)


def amend(folder: Path, **values: object) -> None:
    """Changes those fields of the record, and leaves the others as they stand."""
    with drafting(folder.parent) as scratch:
        draft = scratch / "record"
        draft.write_text(_as_text(json.loads((folder / RECORD).read_bytes()) | values), encoding="utf-8")
        flush(draft)
        draft.replace(folder / RECORD)


def retire(folder: Path, heir: Path) -> None:
    """Removes a finding at one stroke. Files that its owner has added go to the heir."""
    if not folder.exists():
        return  # Its owner, or a run with another state, has been quicker.
    for path in list(folder.iterdir()):
        if path.name not in (RECORD, REPRO, INPUTS, _REPORT, _CPP, ".gitignore"):
            name = path.name
            while (heir / name).exists():
                name += _NEXT
            path.rename(heir / name)
    with drafting(folder.parent) as scratch:
        folder.rename(scratch / "finding")


def _as_text(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2) + "\n"


def finding_folders(path: Path) -> list[Path]:
    """Those in a `crashes` folder, or the one that `path` is."""
    if not path.is_dir():
        raise UsageError(f"{path}: no such folder")
    return [path] if (path / RECORD).exists() else sorted(each.parent for each in path.glob(f"*/{RECORD}"))


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT_VERSION:
            raise NewerFormat.of(path, stored["format"])
        record = Record(**{name: stored[name] for name in _FIELD_TYPES if name in stored})
    except NewerFormat:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged: {type(error).__name__}: {error}") from None
    for name, hint in _FIELD_TYPES.items():
        if not _fits(getattr(record, name), hint):
            raise UsageError(f"{path} is damaged: '{name}' cannot be {getattr(record, name)!r:.60}")
    return record


def _fits(value: object, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Literal:
        return value in parts
    if origin is UnionType:
        return any(_fits(value, part) for part in parts)
    if origin is list:
        return isinstance(value, list) and all(_fits(each, parts[0]) for each in value)
    return isinstance(value, origin or hint)
