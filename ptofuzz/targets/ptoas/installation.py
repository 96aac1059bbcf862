"""The files that a compiler's command really runs, by which one build is told from another.

A launcher and its `--version` stay the same across rebuilds, while the native module behind them changes.
"""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ptofuzz.targets.ptoas.process import run_limited

_LOADED = re.compile(r"(?:calling init|initialize program): (.+)")
_IMPORTED = re.compile(r"^# (?:\S+\.pyc matches|code object from) (/.+\.py)$", re.MULTILINE)
_NAMED_IN_A_SCRIPT = re.compile(r"""(?:(?<=")[^"$\n]+(?=")|(?<=')[^'\n]+(?=')|[\w./+-]+)""")
_CODE = re.compile(r"\.(?:so(?:\.\d+)*|py|sh)$")
# These differ between machines that have the same compiler.
_OF_THE_SYSTEM = re.compile(r"^(?:/usr)?/(?:s?bin|lib\w*)/|/lib/python3[.\d]*/|/(?:lib)?python[.\d]*[^/]*$")
_LONGEST_SCRIPT = 1 << 16

_Stamp = tuple[int, int, int] | None


class Installation:
    def __init__(self, command: Sequence[str], seconds: float) -> None:
        self.files = sorted(_files_of(command, seconds))
        self._stamps = [*map(_stamp, self.files)]
        self.digest = self._read_digest()
        """Of the files' contents alone, so that it is the same on another machine."""

    def has_changed(self) -> bool:
        stamps = [*map(_stamp, self.files)]
        if stamps != self._stamps and self._read_digest() == self.digest:
            self._stamps = stamps
        return stamps != self._stamps

    def _read_digest(self) -> str:
        contents = set()
        for path in self.files:
            with suppress(OSError), path.open("rb") as file:
                contents.add(hashlib.file_digest(file, "sha256").digest())
        return hashlib.sha256(b"".join(sorted(contents))).hexdigest()


def _files_of(command: Sequence[str], seconds: float) -> set[Path]:
    words = [Path(shutil.which(word) or word) for word in command]
    named = {path for place, path in enumerate(words) if is_code(path) or (place < 2 and _is_file(path))}
    found = named | {each for path in named for each in _named_by(path)} | _loaded(command, seconds)
    paths = (path.absolute() for path in found)
    return {path for path in paths if "ptoas" in str(path).lower() or not _OF_THE_SYSTEM.search(str(path))}


def _loaded(command: Sequence[str], seconds: float) -> set[Path]:
    """The programs, libraries and Python modules that a call loads, as the loader and Python tell."""
    with tempfile.TemporaryDirectory(prefix="ptofuzz-") as folder:
        telling = loader_logging(Path(folder)) | {"PYTHONVERBOSE": "1"}
        names = _IMPORTED.findall(run_limited([*command, "--version"], seconds, environment=telling).log)
        return {*filter(_is_file, map(Path, names)), *logged_files(Path(folder))}


def loader_logging(folder: Path) -> dict[str, str]:
    """Return the environment in which the dynamic loader notes in a folder what it loads."""
    return {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{folder}/loaded"}


def logged_files(folder: Path) -> set[Path]:
    logs = (log.read_text(errors="replace") for log in folder.glob("loaded.*"))
    names = {name for log in logs for name in _LOADED.findall(log)}
    return set(filter(_is_file, (Path(shutil.which(name) or name) for name in names)))


def _named_by(script: Path) -> Iterator[Path]:
    """The code that a script names or has beside it, which it may load only once it has an input."""
    if script.stat().st_size > _LONGEST_SCRIPT:
        return
    with suppress(OSError):
        for name in _NAMED_IN_A_SCRIPT.findall(script.read_text(errors="replace")):
            yield from filter(is_code, (Path(name), script.parent / name.lstrip("/")))
        yield from script.parent.glob("*.so")


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (a word may be too long for a path)


def is_code(path: Path) -> bool:
    return _is_file(path) and bool(_CODE.search(path.name) or os.access(path, os.X_OK))


def _stamp(path: Path) -> _Stamp:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_ctime_ns
    return None
