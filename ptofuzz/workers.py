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

_harness: Harness | None = None
"""A worker's own; None once it has been told to stop."""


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
            process.terminate()
        self._pool.shutdown(cancel_futures=True)


def _start(harness: Harness) -> None:
    global _harness
    _harness = harness
    harness.stopwatch.take()
    # Programs are many small objects without cycles, which the default settings scan again and again.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, _stop)


def _perform(task: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
    if _harness is None:
        raise SystemExit
    return task(_harness, *args, **kwargs)


def _stop(_signal: int, _frame: FrameType | None) -> None:
    """Unwinds the task at hand, which ends its compilers and removes its scratch files."""
    global _harness
    if _harness is not None:
        _harness = None
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        raise SystemExit


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_CLEAN_UP_SECONDS)
    os._exit(1)
