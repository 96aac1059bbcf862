"""What a bisection has learned, kept in a locked folder so that the same command can go on from it."""

import fcntl
import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal

import msgspec
from msgspec import Struct

from compiler.cache import cache_folder
from ptofuzz.support.disk import replace_file
from ptofuzz.support.errors import UsageError
from ptofuzz.triage.bisection.work_tree import remove_folder

_LOCK, _JOURNAL = "lock", "journal.json"
_KEPT_SECONDS = 14 * 86400

Answer = Literal["fails", "passes", "skipped"]


class Verdict(Struct, frozen=True):
    """What one commit does with the reproducer."""

    answer: Answer
    detail: str = ""
    log: str | None = None
    """The path of the output of its build, if that gave no compiler."""
    may_be_stale: bool = False
    """Whether its build wrote nothing, so that the answer may be that of the commit built before."""
    may_be_chance: bool = False
    """Whether its build was killed, which says nothing of the commit once the bisection is resumed."""


class Symptom(Struct, frozen=True):
    """How the bug shows at the bad end, to which the other commits are held."""

    manners: list[str]
    """The wrong results or races that count as this bug; empty if any does."""
    options: list[str]
    """The compiler's options without which the reproducer shows nothing."""
    tries: int
    """How many passes in a row make a commit good."""


class Journal(Struct):
    verdicts: dict[str, Verdict] = {}
    """By commit, in the order in which they were reached."""
    symptom: Symptom | None = None
    outputs: list[str] = []
    """The compiler's files that the latest working build made in the work tree."""
    latest: Answer = "skipped"
    """The answer of the commit that was built last."""
    is_building: bool = False


class Workspace:
    """The folder of one bisection: its journal, its work tree and the logs of its builds."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.tree, self.logs = folder, folder / "tree", folder / "logs"
        try:
            self.journal = msgspec.json.decode((folder / _JOURNAL).read_bytes(), type=Journal)
        except (FileNotFoundError, msgspec.DecodeError):
            self.journal = Journal()
            remove_folder(self.tree)
            remove_folder(self.logs)
        for commit in [commit for commit, each in self.journal.verdicts.items() if each.may_be_chance]:
            del self.journal.verdicts[commit]
        self.logs.mkdir(exist_ok=True)

    def save(self) -> None:
        replace_file(self.folder / _JOURNAL, msgspec.json.encode(self.journal))

    def finish(self) -> None:
        """Remove all but the logs of failed builds, so that the same command starts afresh."""
        (self.folder / _JOURNAL).unlink(missing_ok=True)
        remove_folder(self.tree)
        if not any(self.logs.glob("*")):
            remove_folder(self.folder)


@contextmanager
def workspace_for(arguments: object) -> Iterator[Workspace]:
    """Hold the folder that belongs to these arguments, and remove those that nobody has used for long."""
    parent = cache_folder("bisect").resolve()
    folder = parent / hashlib.sha256(ascii(arguments).encode()).hexdigest()[:12]
    for other in parent.glob(f"*/{_LOCK}"):
        with suppress(OSError):
            if other.parent != folder and time.time() - other.parent.stat().st_mtime > _KEPT_SECONDS:
                with _locked(other.parent):
                    remove_folder(other.parent)
    try:
        lock = _locked(folder)
    except BlockingIOError:
        raise UsageError(f"the same bisection is running already, in {folder}") from None
    with lock:
        yield Workspace(folder)


def _locked(folder: Path) -> IO[str]:
    """Return an open file whose lock dies with this process. Raises BlockingIOError if another has it."""
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / _LOCK).open("a")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            lock.close()
            raise
        if Path(lock.name).exists():
            return lock
        lock.close()  # Its holder has finished in between, and removed the folder.
