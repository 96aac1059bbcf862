"""The workers of a Dask scheduler, in place of local processes."""

import logging
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, Self, TypeVar

from compiler.results import ToolError
from ptofuzz.execute.harness import Harness
from ptofuzz.pool.local import WorkerLost, result_of
from ptofuzz.pool.remote import Briefing, perform
from ptofuzz.support.errors import UsageError

CONNECT_SECONDS, FIRST_WORKER_SECONDS = 10.0, 20.0
_DESERTED_SECONDS = 600.0
_POLL_SECONDS = 1.0

T = TypeVar("T")
_log = logging.getLogger(__name__)


class Cluster:
    """A context manager. Tasks and results travel as bytes, so Dask neither searches nor hashes them."""

    def __init__(self, address: str) -> None:
        if not address.strip():
            raise UsageError("--scheduler is empty: give the address of a Dask scheduler, as tcp://HOST:8786")
        if find_spec("distributed") is None:
            raise UsageError("--scheduler needs Dask: install ptofuzz with its extra, as in 'ptofuzz[dask]'")
        self._address = address
        self._slots = 0
        self._last_worker_at = time.monotonic()
        self._closed = threading.Event()
        # Dask drops a task when its future is collected.
        self._running: set[Any] = set()

    def __enter__(self) -> Self:
        from distributed import Client

        class ClosedByHand(Client):
            def __del__(self) -> None:
                """Dask's would close one that never connected as Python exits: 20 s, then a traceback."""

        # Its own account of a lost connection, or of a task left at the end, is a page of tracebacks.
        for name in ("distributed", "distributed.client", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client: Any = ClosedByHand(self._address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except Exception as error:  # Each transport has its own: TLS without keys is a TypeError.
            raise ToolError(f"no Dask scheduler answers at '{self._address}': {error}") from None
        threading.Thread(target=self._count_workers, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with suppress(OSError):
            self._client.close(timeout=2)

    def brief(self, harness: Harness) -> None:
        """Says what the workers are to test, and waits for the first of them."""
        self._briefing = pickle.dumps(Briefing.of(harness))
        deadline = time.monotonic() + FIRST_WORKER_SECONDS
        while not self._slots:
            if time.monotonic() > deadline:
                raise ToolError(
                    f"the Dask scheduler at {self._address} has no workers. "
                    f"Start some: dask worker {self._address} --nworkers auto --nthreads 1"
                )
            time.sleep(0.1)

    @property
    def slots(self) -> int:
        return self._slots

    def tend(self) -> None:
        if self._client.status == "closed":
            raise ToolError(f"the Dask scheduler at {self._address} has stopped answering")
        if time.monotonic() > self._last_worker_at + _DESERTED_SECONDS:
            raise ToolError(f"the Dask scheduler at {self._address} has had no workers for ten minutes")

    def submit(self, task: Callable[..., T], /, *args: Any) -> Future[T]:
        future: Future[T] = Future()
        request = pickle.dumps((task, args, {}))
        try:
            remote = self._client.submit(perform, self._briefing, request, pure=False)
        except Exception:
            if self._client.status == "running":
                raise
            raise ToolError(f"the Dask scheduler at {self._address} has stopped answering") from None
        self._running.add(remote)
        remote.add_done_callback(lambda _: self._fetch(remote, future))
        return future

    def _fetch(self, remote: Any, future: Future[T]) -> None:
        try:
            future.set_result(result_of(self._reply(remote)))
        except Exception as error:
            future.set_exception(error)
        self._running.discard(remote)

    def _reply(self, remote: Any) -> bytes:
        try:
            return bytes(remote.result(timeout=CONNECT_SECONDS))
        except (ImportError, RuntimeError) as error:
            raise ToolError(
                f"Dask cannot run the task: {str(error).strip().splitlines()[0]} "
                "The scheduler and every worker need this same ptofuzz installed."
            ) from None
        except ToolError:
            raise
        except Exception as error:
            raise WorkerLost(f"Dask has lost a task ({type(error).__name__})") from None

    def _count_workers(self) -> None:
        """In a thread, since a scheduler that hangs must not hold up the end of the run."""
        while not self._closed.is_set():
            with suppress(Exception):  # `tend` tells of a scheduler that is gone.
                slots = sum(self._client.nthreads().values())
                if slots != self._slots:
                    _log.warning("Dask has %d worker thread%s", slots, "s" * (slots != 1))
                if slots:
                    self._last_worker_at = time.monotonic()
                self._slots = slots
            self._closed.wait(_POLL_SECONDS)
