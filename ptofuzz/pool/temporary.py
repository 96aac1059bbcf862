"""One temporary folder for a run, and the end of all that the run started, however it dies.

Every process that a run starts inherits the folder's name in its environment. That finds it again when its
parent is gone, whichever process group it has moved to. As a program, this module clears such a folder.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ptofuzz.support.disk import abandoned_folders, held_folder

_PREFIX, _MARK = "ptofuzz-run-", "PTOFUZZ_TEMPORARY"
# A shell waits for the pipe to close, which spares each run the start of a second Python.
_JANITOR = ("/bin/sh", "-c", 'trap "" INT TERM HUP; read -r _; exec "$@"', "janitor")


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """It is TMPDIR meanwhile. Within another, it is that other."""
    root = Path(tempfile.gettempdir())
    if os.environ.get(_MARK) == str(root):
        yield root
        return
    for stale in abandoned_folders(root, _PREFIX):
        clear(stale)
    before = {name: os.environ.get(name) for name in ("TMPDIR", _MARK)}
    with held_folder(root, _PREFIX) as folder, _janitor(folder):
        try:
            move_into(folder)
            yield folder
        finally:
            tempfile.tempdir = str(root)
            for name in before:
                del os.environ[name]
            os.environ.update({name: value for name, value in before.items() if value is not None})
            clear(folder)


def move_into(folder: Path) -> None:
    """From now on, this process's temporary files and children belong to that folder."""
    tempfile.tempdir = os.environ["TMPDIR"] = os.environ[_MARK] = str(folder)


def clear(folder: Path) -> None:
    """Kills the processes that belong to it or to a folder within it, and removes it."""
    import psutil  # type: ignore[import-untyped]

    killed = {os.getpid()}
    while strays := [
        process
        for process in psutil.process_iter(["environ"])
        if Path((process.info["environ"] or {}).get(_MARK, "")).is_relative_to(folder)
        and process.pid not in killed
    ]:
        for process in strays:
            killed.add(process.pid)
            with suppress(psutil.Error):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _janitor(folder: Path) -> Iterator[None]:
    """A process that clears the folder if this one and its forks die first."""
    with subprocess.Popen(
        [*_JANITOR, sys.executable, "-P", "-m", __name__, str(folder)],
        stdin=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
    ) as janitor:
        try:
            yield
        finally:
            janitor.kill()


if __name__ == "__main__":
    clear(Path(sys.argv[1]))
