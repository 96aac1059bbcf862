"""Worker processes that each keep a harness, are replaced when they die, and end when their parent does.

Not a ProcessPoolExecutor: that loses every task with one worker, and hangs if it dies while answering.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ptofuzz.execute.harness import Harness
from ptofuzz.pool.temporary import clear, move_into, temporary_folder

P = ParamSpec("P")
T = TypeVar("T")


class WorkerLost(BrokenExecutor):
    """The task may well succeed on another."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def answer(harness: Harness, request: bytes) -> bytes:
    """A worker's side of a call."""
    try:
        task, args, kwargs = pickle.loads(request)
        return pickle.dumps((task(harness, *args, **kwargs), None))
    except Exception as error:
        error.add_note(f"In the worker: {traceback.format_exc()}")
        return pickle.dumps((None, error))


def result_of(reply: bytes) -> Any:
    result, error = pickle.loads(reply)
    if error:
        raise error
    return result


def tune_collector() -> None:
    """Programs are many small objects without cycles, which the default settings scan again and again."""
    gc.freeze()
    gc.set_threshold(200_000, 10, 10)


class Workers:
    """Forked, so that they start with the imports made and the compiler probed."""

    def __init__(self, harness: Harness, jobs: int) -> None:
        self.slots = jobs
        self._harness = harness
        self._workers: list[_Worker] = []
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._callers = ThreadPoolExecutor(jobs)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(temporary_folder())
            stack.callback(self._stop)
            self.tend()
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def submit(
        self, task: Callable[Concatenate[Harness, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> Future[T]:
        """The arguments are read when a worker is free, so they must not change."""
        self.tend()
        return self._callers.submit(self._call, (task, args, kwargs))

    def tend(self) -> None:
        """Replaces lost workers. Not where a loss is noticed: a fork from there would copy held locks."""
        for worker in [each for each in self._workers if each.is_lost]:
            self._workers.remove(worker)
            worker.kill()
            clear(worker.folder)
        while len(self._workers) < self.slots:
            self._workers.append(_Worker(self._harness))
            self._idle.put(self._workers[-1])

    def _call(self, request: object) -> Any:
        worker = self._idle.get()
        try:
            worker.pipe.send_bytes(pickle.dumps(request))
            reply = worker.pipe.recv_bytes()
        except (EOFError, OSError):
            worker.is_lost = True
            raise WorkerLost("a worker process has died") from None
        finally:
            if not worker.is_lost:
                self._idle.put(worker)
        return result_of(reply)

    def _stop(self) -> None:
        self._callers.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
            self._idle.put(worker)  # Frees a caller that waits for one.
        self._callers.shutdown()


class _Worker:
    def __init__(self, harness: Harness) -> None:
        self.is_lost = False
        self.folder = Path(tempfile.mkdtemp(prefix="worker-"))
        self.pipe, theirs = multiprocessing.Pipe()
        with theirs:
            context = multiprocessing.get_context("fork")
            self._process = context.Process(target=_serve, args=(harness, theirs, self.folder))
            self._process.start()

    def kill(self) -> None:
        """It holds nothing of value. Its files and compilers go with the temporary folder."""
        self._process.kill()
        self._process.join()


def _serve(harness: Harness, pipe: Connection, folder: Path) -> None:
    # Out of the way of Ctrl-C, which would make a compiler seem to crash.
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    move_into(folder)
    harness.stopwatch.take()
    tune_collector()
    threading.Thread(target=_follow_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(answer(harness, pipe.recv_bytes()))


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.killpg(0, signal.SIGKILL)
