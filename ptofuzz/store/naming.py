"""The stored finding that a user means by a name on the command line."""

from pathlib import Path

from ptofuzz.store.folders import RECORD
from ptofuzz.store.reading import Stored, read_record, stored_findings
from ptofuzz.support.errors import UsageError

NAME_HELP = "Its folder, id or signature, or part of its folder's name."


def find_finding(name: str, crashes: Path) -> Stored:
    """Return the finding at this path, wherever it lies, or else the one of this name in `crashes`."""
    path = Path(name)
    folder = path.parent if _is_file(path) else path
    if name and _is_file(folder / RECORD):
        return Stored(folder, read_record(folder))
    return named_among(name, stored_findings(crashes), crashes)


def named_among(name: str, stored: list[Stored], crashes: Path) -> Stored:
    """Return the one finding with this id, signature or folder, or else with this in its folder's name."""
    exact = [
        each
        for each in stored
        if name in (each.record.id, each.record.signature) or Path(name).name == each.folder.name
    ]
    matches = exact or [each for each in stored if name and name in each.folder.name]
    if not matches:
        raise UsageError(f"there is no finding '{name}' in {crashes}; `ptofuzz findings` lists them")
    if len(matches) > 1:
        raise UsageError(f"'{name}' fits several findings: {', '.join(each.folder.name for each in matches)}")
    return matches[0]


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A signature may be too long for a path.
        return False
