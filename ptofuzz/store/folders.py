"""The `crashes` folder: one folder for each finding."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs, to_builtins

from ptofuzz.programs.arrays import save_arrays
from ptofuzz.store.report import render_report
from ptofuzz.support.disk import drafting, flush, remove_drafts, replace_file
from ptofuzz.support.errors import UsageError
from ptofuzz.triage.record import Record, Triaged

RECORD, REPRO, INPUTS = "finding.json", "repro.pto", "inputs.npz"
_REPORT, _CPP = "report.md", "kernel.cpp"
OWN_FILES = (RECORD, REPRO, INPUTS, _REPORT, _CPP, ".gitignore")
_NEXT = "-next"


def prepare(crashes: Path) -> None:
    """Fails now, and not when there is a finding to lose. Removes what a killed run was writing."""
    crashes.mkdir(parents=True, exist_ok=True)
    remove_drafts(crashes)
    with drafting(crashes):
        pass


def store(crashes: Path, triaged: Triaged) -> tuple[Path, bool]:
    """The finding's folder, and whether it is new. One that exists is kept: its owner may have edited it."""
    folder = crashes / triaged.signature.slug
    return (folder, False) if (folder / RECORD).exists() else (write(crashes, triaged), True)


def write(crashes: Path, triaged: Triaged) -> Path:
    """A folder that is whole or absent. If its name is taken, that gets a suffix."""
    with drafting(crashes) as drafts:
        draft = drafts / "finding"
        draft.mkdir()
        save_arrays(draft / INPUTS, triaged.inputs)
        texts = {
            REPRO: triaged.repro,
            _REPORT: render_report(triaged.record, triaged.repro, bool(triaged.inputs)),
            ".gitignore": f"{_CPP}\n",
        }
        texts |= {_CPP: triaged.cpp, RECORD: _as_text(to_builtins(triaged.record))}
        for name, text in texts.items():
            if text:
                (draft / name).write_text(text, encoding="utf-8")
        for path in draft.iterdir():
            flush(path)
        name = triaged.signature.slug
        while (crashes / name).exists():
            name += _NEXT
        return draft.rename(crashes / name)


def take_own_name(folder: Path) -> Path:
    """Drops the suffix that `write` gave it, if that name is free by now."""
    own = folder.with_name(folder.name.removesuffix(_NEXT))
    return folder if own.exists() else folder.rename(own)


def amend(folder: Path, **values: object) -> None:
    """Changes those fields of the record, and leaves the others as they stand."""
    replace_file(
        folder / RECORD, _as_text(json.loads((folder / RECORD).read_bytes()) | values).encode(), folder.parent
    )


def record_commit(folder: Path, record: Record, commit: str) -> None:
    """Store the commit that brought the bug. The report gets it too, unless somebody has edited that."""
    amend(folder, commit=commit)
    with suppress(OSError, UnicodeError):
        report, repro = ((folder / name).read_text(encoding="utf-8") for name in (_REPORT, REPRO))
        for has_inputs in (False, True):
            if report == render_report(record, repro, has_inputs):
                text = render_report(structs.replace(record, commit=commit), repro, has_inputs)
                replace_file(folder / _REPORT, text.encode(), folder.parent)


def retire(folder: Path, heir: Path) -> None:
    """Removes a finding at one stroke. Files that its owner has added go to the heir."""
    if not folder.exists():
        return  # Its owner, or a run with another state, has been quicker.
    for path in list(folder.iterdir()):
        if path.name not in OWN_FILES:
            name = path.name
            while (heir / name).exists():
                name += _NEXT
            path.rename(heir / name)
    with drafting(folder.parent) as drafts:
        folder.rename(drafts / "finding")


def _as_text(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2) + "\n"


def finding_folders(path: Path) -> list[Path]:
    """Those in a `crashes` folder, or the one that `path` is."""
    if not path.is_dir():
        raise UsageError(f"{path}: no such folder")
    return [path] if (path / RECORD).exists() else sorted(each.parent for each in path.glob(f"*/{RECORD}"))
