"""A campaign's time: when it stops fuzzing, stops reducing, and stops waiting."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from compiler.results import ToolError

_GRACE_SECONDS = 10.0
"""How far past the campaign's time a reduction may go."""
_OVERTIME_SECONDS = 15.0
"""How far past it anything may go."""
_LEAST_SECONDS = 2.0
"""Left for fuzzing, however long the start has taken."""


class Deadline(float):
    """A value of `time.monotonic`. It travels as the time left, since another machine has another clock."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _deadline_in, (self - time.monotonic(),)

    @property
    def has_passed(self) -> bool:
        return time.monotonic() >= self


def _deadline_in(seconds: float) -> Deadline:
    return Deadline(time.monotonic() + seconds)


class Clock:
    def __init__(self, seconds: float | None) -> None:
        self._started = time.monotonic()
        self.seconds = math.inf if seconds is None else seconds
        self.fuzzing = self.reducing = self.end = Deadline(-math.inf)
        self._move_to(self._started + self.seconds)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def share(self, part: float) -> Deadline:
        """The end of that part of the time which is left."""
        return _deadline_in(part * (self.fuzzing - time.monotonic()))

    def restart_if_late(self) -> None:
        """After a wait that is no fault of the target, such as the first build of the runtime."""
        self._move_to(max(self.fuzzing, time.monotonic() + _LEAST_SECONDS))

    def leave_time_to_fuzz(self) -> None:
        self.fuzzing = max(self.fuzzing, _deadline_in(_LEAST_SECONDS))
        self.end = max(self.end, _deadline_in(2 * _LEAST_SECONDS))

    def _move_to(self, moment: float) -> None:
        self.fuzzing = Deadline(moment)
        self.reducing = Deadline(moment + _GRACE_SECONDS)
        self.end = Deadline(moment + _OVERTIME_SECONDS)


class _Alarm(BaseException):
    """No `except` of the interrupted code is meant for it."""


@contextmanager
def limited(deadline: float, complaint: str) -> Iterator[None]:
    """Breaks off what the main thread does at the deadline, with a ToolError."""
    if math.isinf(deadline):
        yield
        return

    def ring(*_: object) -> NoReturn:
        raise _Alarm

    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.alarm(min(max(math.ceil(deadline - time.monotonic()), 1), 1 << 30))
        yield
    except _Alarm:
        raise ToolError(complaint) from None
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
