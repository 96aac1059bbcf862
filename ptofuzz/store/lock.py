"""One run at a time on a state."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ptofuzz.support.errors import UsageError


@contextmanager
def run_lock(folder: Path) -> Iterator[None]:
    """A POSIX lock: it dies with its process, and forked workers do not inherit it."""
    with (folder / "lock").open("ab+", buffering=0) as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            lock.seek(0)
            holder = lock.read().decode(errors="replace").strip() or "just starting"
            raise UsageError(
                f"another run is using the state {folder} ({holder}). Wait, or pass another --state."
            ) from None
        lock.truncate(0)
        try:
            lock.write(f"process {os.getpid()} on {socket.gethostname()}\n".encode())
        except OSError as error:
            raise UsageError(f"{folder}: {error.strerror}") from None
        yield
