"""Tasks under way on local or remote workers. One that is lost is started again."""

import logging
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from compiler.results import ToolError
from ptofuzz.execute.harness import Harness
from ptofuzz.pool.local import WorkerLost

LONGEST_SILENCE = 1800.0
"""Several times what the longest task takes."""
_TRIES = 3
_MOST_ERRORS_IN_A_ROW = 25
_LEAST_FREE_BYTES = 4 << 20

T = TypeVar("T")
_log = logging.getLogger(__name__)


class Pool(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks it can run at once, as of now."""

    def submit(self, task: Callable[..., T], /, *args: Any) -> Future[T]: ...

    def tend(self) -> None:
        """Replaces the workers that are lost, or raises ToolError if there can be no more."""


@dataclass(eq=False)
class _Task:
    call: tuple[Any, ...]
    then: Callable[[Any], None]
    future: Future[Any]
    tries: int = 1
    started: float = field(default_factory=time.monotonic)


Lane = list[_Task]
"""Tasks of one sort, oldest first."""


class TaskQueue:
    def __init__(self, pool: Pool, on_error: Callable[[], None]) -> None:
        """`on_error` is called for each task that is given up."""
        self._pool, self._on_error = pool, on_error
        self._news = threading.Event()
        self._errors_in_a_row = 0
        self._last_answer = time.monotonic()

    @property
    def silence(self) -> float:
        """The seconds since a worker last ended a task."""
        return time.monotonic() - self._last_answer

    @property
    def slots(self) -> int:
        return max(self._pool.slots, 1)

    def start(self, lane: Lane, then: Callable[[T | None], None], task: Callable[..., T], *args: Any) -> None:
        """`collect` gives `then` the result of `task(harness, *args)`, or None if that is given up."""
        lane.append(_Task((task, *args), then, self._submit((task, *args))))

    def has_room(self, lane: Lane) -> bool:
        """A few tasks wait their turn, so that no worker waits for the coordinator."""
        return sum(not task.future.done() for task in lane) <= self.slots + self.slots // 4

    def wait(self, seconds: float) -> None:
        self._news.wait(seconds)
        self._news.clear()
        self._pool.tend()

    def collect(self, lane: Lane, *, keeps_order: bool) -> None:
        """Hand on the results of the tasks that have ended; if order is kept, of the oldest at most."""
        oldest = lane[0]
        for task in lane:
            # Other workers answer, so one has stalled with this task.
            is_overdue = self._last_answer > task.started + LONGEST_SILENCE
            if is_overdue and not task.future.done():
                task.future = Future()
                task.future.set_exception(WorkerLost("a worker has stalled"))
        for task in [each for each in lane if each.future.done()]:
            # A tool's failure may be no more than a g++ that the kernel killed for its memory.
            if task.tries < _TRIES and isinstance(error := task.future.exception(), WorkerLost | ToolError):
                _log.warning("a task starts again: %s", error)
                task.future, task.tries = self._submit(task.call), task.tries + 1
                task.started = time.monotonic()
            elif task is oldest or not keeps_order:
                lane.remove(task)
                task.then(self._result(task.future))
                self._news.set()

    def _submit(self, call: tuple[Any, ...]) -> Future[Any]:
        future = self._pool.submit(_on_a_sound_disk, *call)
        future.add_done_callback(lambda _: self._hear())
        return future

    def _hear(self) -> None:
        self._last_answer = time.monotonic()
        self._news.set()

    def _result(self, future: Future[T]) -> T | None:
        """A bug of our own on one rare program must not end a night's run, nor pass unnoticed."""
        try:
            result = future.result()
        except (ToolError, OSError):
            raise
        except Exception as error:
            self._on_error()
            self._errors_in_a_row += 1
            if self._errors_in_a_row >= _MOST_ERRORS_IN_A_ROW:
                raise
            if isinstance(error, WorkerLost):
                _log.error("%s; its task is given up after %d tries", error, _TRIES)
            else:
                _log.exception("ptofuzz failed on one of its own tasks, and goes on. Please report this:")
            return None
        self._errors_in_a_row = 0
        return result


def _on_a_sound_disk(harness: Harness, task: Callable[..., T], *args: Any) -> T:
    result = task(harness, *args)
    require_room()
    return result


def require_room() -> None:
    """A compiler that cannot write its output would seem to crash, or to emit bad C++."""
    if shutil.disk_usage(tempfile.gettempdir()).free < _LEAST_FREE_BYTES:
        raise ToolError("No space left on the disk of the temporary files. Free some, or set TMPDIR.")
