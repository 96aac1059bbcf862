"""Ctrl-C and SIGTERM wait while ptofuzz loads, so that they find a command ready for them."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_STOPS = (signal.SIGINT, signal.SIGTERM)
_REPEAT_SECONDS = 2.0
_LONGEST_TIMER = 1 << 30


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


class BrokenOff(BaseException):
    """The work was stopped from outside. No `except` of the interrupted code is meant for it."""

    def __init__(self, number: int) -> None:
        self.is_out_of_time = number == signal.SIGALRM


@contextmanager
def breaking_off(seconds: float) -> Iterator[None]:
    """Raise BrokenOff in the block after `seconds`, or at Ctrl-C or SIGTERM, and end the child processes.

    Afterwards these signals are ignored, so that the result can be written whole.
    """
    import psutil  # type: ignore[import-untyped]

    received: list[int] = []

    def break_off(number: int, _: object) -> None:
        received.append(number)
        # Python drops an exception that is raised in a finalizer, so it is raised until it arrives.
        signal.setitimer(signal.ITIMER_REAL, _REPEAT_SECONDS)
        # Ending g++ alone would leave its cc1plus running.
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        raise BrokenOff(received[0])

    try:
        for number in (*_STOPS, signal.SIGALRM):
            signal.signal(number, break_off)
        signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_TIMER))
        yield
    finally:
        for number in (*_STOPS, signal.SIGALRM):
            signal.signal(number, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
