"""Worker processes that each keep a harness, and end when their parent does."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from types import FrameType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ptofuzz.harness import Harness

P = ParamSpec("P")
T = TypeVar("T")

_CLEAN_UP_SECONDS = 2.0
# Not SIGTERM, by which a pool that has lost a worker must be able to end the others outright.
_STOP = signal.SIGUSR1


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Forked, so that they start with the imports made and the compiler probed."""

    def __init__(self, harness: Harness, jobs: int) -> None:
        context = multiprocessing.get_context("fork")
        self._pool = ProcessPoolExecutor(jobs, context, initializer=_start, initargs=(harness,))

    def submit(
        self, task: Callable[Concatenate[Harness, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> Future[T]:
        return self._pool.submit(_perform, task, args, kwargs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in multiprocessing.active_children():
            if process.pid:
                os.kill(process.pid, _STOP)
        self._pool.shutdown(cancel_futures=True)


class _Worker:
    """The state of this process, if it is a worker."""

    harness: Harness
    is_busy = False
    is_stopped = False


def _start(harness: Harness) -> None:
    _Worker.harness = harness
    harness.stopwatch.take()
    # Programs are many small objects without cycles, which the default settings scan again and again.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(_STOP, _stop)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _perform(task: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
    try:
        _Worker.is_busy = True
        if _Worker.is_stopped:
            raise KeyboardInterrupt
        return task(_Worker.harness, *args, **kwargs)
    finally:
        _Worker.is_busy = False


def _stop(_signal: int, _frame: FrameType | None) -> None:
    """Unwinds the task at hand, which ends its compilers and removes its scratch files.

    An idle worker lives on until the pool dismisses it: dying in the queue would corrupt that for the others.
    """
    was_stopped, _Worker.is_stopped = _Worker.is_stopped, True
    if _Worker.is_busy and not was_stopped:
        raise KeyboardInterrupt


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), _STOP)
    time.sleep(_CLEAN_UP_SECONDS)
    os._exit(1)
