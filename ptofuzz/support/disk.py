"""Writing so that a kill or a full disk leaves nothing half-made for long."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT = ".writing-"
_HOLD = ".held"


@contextmanager
def held_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """A temporary folder, with a lock by which `abandoned_folders` knows that its maker lives."""
    while True:
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        hold = folder / _HOLD
        try:
            lock = hold.open("a")
        except FileNotFoundError:
            continue
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not hold.exists():
                continue  # Another process took it for abandoned before it was locked.
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
            return


def abandoned_folders(parent: Path, prefix: str) -> Iterator[Path]:
    """Those whose maker has died. Each stays locked until the next is asked for."""
    for folder in parent.glob(f"{prefix}*"):
        with suppress(OSError):  # It is held, gone, or another user's.
            if folder.is_symlink() or folder.stat().st_uid != os.getuid():
                continue
            with (folder / _HOLD).open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                yield folder


def remove_drafts(parent: Path) -> None:
    for folder in abandoned_folders(parent, DRAFT):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def drafting(parent: Path) -> Iterator[Path]:
    """A folder in which to write what is then renamed into `parent`."""
    try:
        with held_folder(parent, DRAFT) as folder:
            yield folder
    except OSError as error:
        # A failed write names no file, and a draft's name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, str(parent)) from None


def flush(path: Path) -> None:
    """Before a rename, or a power cut could leave the new name on an empty file."""
    with path.open("rb+") as file:
        os.fsync(file)


def replace_file(path: Path, content: bytes, drafts: Path | None = None) -> None:
    """Write a file at one stroke, so that a reader or a kill never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafting(drafts or path.parent) as folder:
        draft = folder / "draft"
        draft.write_bytes(content)
        flush(draft)
        draft.replace(path)
