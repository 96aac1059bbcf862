"""What each pipe is sure to have waited for, as vector clocks over the steps of one block."""

from collections.abc import Iterable

from compiler.passes.insert_sync.pipes import PIPES, Pipe
from compiler.passes.insert_sync.steps import Access, Route

_NEVER = -1


class Clocks:
    """Steps count from 1, so time 0 stands for all that came before the block."""

    def __init__(self, rows: Iterable[tuple[int, ...]] = ((_NEVER,) * len(PIPES),) * len(PIPES)) -> None:
        self._rows = list(rows)
        """`[waiter][pipe]` is the last step whose work on `pipe` the waiter has seen finish."""

    def copy(self) -> "Clocks":
        return Clocks(self._rows)

    def wait(self, route: Route, time: int, then: "Clocks") -> None:
        """For a flag that was set after the step `time`, when the clocks were `then`."""
        source, waiter = route
        row = list(map(max, self._rows[waiter], then._rows[source]))
        row[source] = max(row[source], time)
        self._rows[waiter] = tuple(row)

    def order(self, routes: Iterable[Route], time: int) -> None:
        for route in routes:
            self.wait(route, time, self)

    def has_seen(self, waiter: Pipe, access: Access, time: int) -> bool:
        row = self._rows[waiter]
        return (
            row[access.pipe] >= time
            or waiter in access.precedes
            or any(row[pipe] >= time for pipe in access.precedes)
        )

    def implies(self, earlier: Access, time: int, later: Access) -> bool:
        return (
            self.has_seen(later.pipe, earlier, time)
            or earlier.pipe in later.follows
            or any(self.has_seen(pipe, earlier, time) for pipe in later.follows)
        )

    def followed(self, access: Access) -> frozenset[Pipe]:
        """The pipes whose work from before the block is over when an access starts."""
        rows = [self._rows[waiter] for waiter in (access.pipe, *access.follows)]
        return access.follows.union([pipe for row in rows for pipe in PIPES if row[pipe] != _NEVER])

    def preceded(self, access: Access, time: int) -> frozenset[Pipe]:
        return frozenset([pipe for pipe in PIPES if self.has_seen(pipe, access, time)])
