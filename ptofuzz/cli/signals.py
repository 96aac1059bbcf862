"""Ctrl-C and SIGTERM wait while ptofuzz loads, so that they find a command ready for them."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOPS = (signal.SIGINT, signal.SIGTERM)


def hold() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)


def release() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)


@contextmanager
def handled_by(stop: Callable[[], None]) -> Iterator[None]:
    """Afterwards they are ignored: all that is left is to print the result."""
    for number in _STOPS:
        signal.signal(number, lambda *_: stop())
    release()
    try:
        yield
    finally:
        for number in _STOPS:
            signal.signal(number, signal.SIG_IGN)
