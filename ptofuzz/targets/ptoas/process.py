"""Running a compiler's process within limits on its time and its output."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, NamedTuple

import psutil  # type: ignore[import-untyped]

from compiler.results import ToolError
from ptofuzz.targets.ptoas.instrumented.profiles import redirection
from ptofuzz.targets.ptoas.instrumented.steadiness import steady_children

MOST_OUTPUT_BYTES = 64 << 20
_LOOK_SECONDS = 0.05


class Ending(NamedTuple):
    status: int | None
    """None if it passed a limit."""
    log: str
    """All that it printed; after a limit, which one it was."""
    unfinished: str = ""
    """After a limit, all that it printed, if it was silent for the later half of its time."""


def run_limited(
    command: Sequence[str],
    seconds: float,
    output: Path | None = None,
    environment: Mapping[str, str] = {},
    *,
    hears_errors: bool = True,
    is_steady: bool = False,
) -> Ending:
    """Run a command for `seconds` of its own time, and hold its log and the file `output` to a size.

    An instrumented program's counters are thrown away, unless `environment` has a `redirection` for them.
    """
    started = time.time()
    # A file and not a pipe, which a wrapper's surviving child could hold open.
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        tempfile.TemporaryDirectory(prefix="ptofuzz-") as unread,
    ):
        try:
            with steady_children() if is_steady else nullcontext():
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log if hears_errors else subprocess.DEVNULL,
                    env={**os.environ, **redirection(Path(unread), is_read=False), **environment},
                    process_group=0,
                )
        except OSError as error:
            raise ToolError(f"cannot run '{command[0]}': {error.strerror}. Check --ptoas.") from None
        # A thread, because `wait` with a timeout polls, and that costs a quick compiler half its speed.
        watchdog = _Watchdog(process, seconds, log, output)
        try:
            watchdog.start()
            process.wait()
        finally:
            watchdog.finished.set()
            kill_group(process)
            process.wait()
        log.seek(0)
        if limit := watchdog.passed_limit or _flood(log, output):
            is_stuck = os.fstat(log.fileno()).st_mtime < (started + time.time()) / 2
            return Ending(None, limit, log.read(MOST_OUTPUT_BYTES) if is_stuck else "")
        return Ending(process.returncode, log.read())


class _Watchdog(threading.Thread):
    """Kills a process that passes a limit. Time that it spends waiting for a core does not count."""

    def __init__(
        self, process: subprocess.Popen[bytes], seconds: float, log: IO[str], output: Path | None
    ) -> None:
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self.passed_limit = ""
        self._process, self._seconds, self._log, self._output = process, seconds, log, output

    def run(self) -> None:
        started = looked = time.monotonic()
        computed = slept = 0.0
        while not self.finished.wait(_LOOK_SECONDS):
            with suppress(ValueError, OSError):  # The log is closed: the process has just ended.
                self.passed_limit = _flood(self._log, self._output)
            now = time.monotonic()
            # Most calls end before anybody needs to look at their processes.
            if now - started > min(self._seconds / 2, 1.0):
                cpu_seconds, is_runnable = _activity(self._process.pid)
                slept += 0.0 if is_runnable or cpu_seconds > computed else now - looked
                computed, looked = max(computed, cpu_seconds), now
            if computed + slept > self._seconds:
                self.passed_limit = f"no answer within {self._seconds:g} s"
            if self.passed_limit:
                kill_group(self._process)
                return


def _activity(pid: int) -> tuple[float, bool]:
    """The CPU time of a process and its descendants, and whether one of them wants a core."""
    seconds, is_runnable = 0.0, False
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
                is_runnable |= process.status() == psutil.STATUS_RUNNING
    return seconds, is_runnable


def _flood(log: IO[str], output: Path | None) -> str:
    size = os.fstat(log.fileno()).st_size
    with suppress(OSError):
        size = max(size, output.stat().st_size if output else 0)
    return f"no answer within {MOST_OUTPUT_BYTES >> 20} MiB of output" if size > MOST_OUTPUT_BYTES else ""


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
