"""The bytes over which two ops conflict."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from compiler.trace import Access, Core, Operation
from oracles.races.history import conflict


class Conflict(NamedTuple):
    first: Access
    second: Access
    spans: list[range]
    """All that the ops share in the way of these two accesses, in rising order."""


def conflict_of(first: Operation, second: Operation, cores: tuple[Core, Core] | None = None) -> Conflict:
    """Return the first conflict of two ops that have one. `cores` issued them, if the launch has several."""
    pairs = (
        (a, b)
        for a, b in product(first.accesses, second.accesses)
        if a.memory == b.memory and conflict(a.use, b.use)
        if not cores or isinstance(a.memory, int) or (a.owner or cores[0]) == (b.owner or cores[1])
    )
    overlaps = [(a, b, shared) for a, b in pairs if (shared := list(_overlaps(a, b)))]
    a, b, _ = overlaps[0]
    alike = {span for x, y, shared in overlaps if (x[:2], y[:2]) == (a[:2], b[:2]) for span in shared}
    return Conflict(a, b, sorted(alike, key=lambda span: span.start))


def _overlaps(a: Access, b: Access) -> Iterator[range]:
    mine, theirs = iter(a.starts), iter(b.starts)
    x, y = next(mine, None), next(theirs, None)
    while x is not None and y is not None:
        if shared := range(max(x, y), min(x + a.length, y + b.length)):
            yield shared
        if x + a.length < y + b.length:
            x = next(mine, None)
        else:
            y = next(theirs, None)
