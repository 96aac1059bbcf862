"""CPU time by stage, child processes included."""

import resource
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._depth = 0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """A stage within another counts for the outer one."""
        start = cpu_seconds()
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if not self._depth:
                self.seconds[name] += cpu_seconds() - start

    def take(self) -> dict[str, float]:
        """The times so far; the count starts again."""
        taken, self.seconds = self.seconds, defaultdict(float)
        return dict(taken)
