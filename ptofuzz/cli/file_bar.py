"""How far `check` is, on standard error: a bar on a terminal, else a plain line now and then."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

_LOG_SECONDS = 30.0


class FileBar:
    def __init__(self, progress: Progress, total: int) -> None:
        self._progress, self._total = progress, total
        self._task = progress.add_task("", total=total)
        self._logged = time.monotonic()

    def show(self, done: int) -> None:
        self._progress.update(self._task, completed=done, refresh=True)
        if self._progress.disable and time.monotonic() > self._logged + _LOG_SECONDS:
            print(f"{done}/{self._total} files", file=sys.stderr)
            self._logged = time.monotonic()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Standard output may be the same terminal."""
        self._progress.stop()
        yield
        self._progress.start()


@contextmanager
def file_bar(total: int) -> Iterator[FileBar]:
    console = Console(stderr=True)
    # No refresh thread, because the workers are forked while this shows.
    with Progress(
        BarColumn(),
        MofNCompleteColumn(),
        "files",
        TimeElapsedColumn(),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not console.is_interactive,
    ) as progress:
        yield FileBar(progress, total)
