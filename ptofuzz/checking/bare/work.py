"""What each call did in one launch, by its trace."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from compiler.trace import Access, Await, Event, Operation, Raise


@dataclass(frozen=True)
class Work:
    idle: frozenset[int]
    """The sites that issued only ops which touched no byte."""
    stored: Counter[int]
    """The bytes that each site wrote to global memory."""
    loads: list[Access]
    """The reads of global memory."""
    geometry: int
    """A hash of which tile bytes each site touched, however often."""
    has_effect: bool
    """Whether it did more than set flags and wait for them."""

    @classmethod
    def of(cls, events: Sequence[Event], sites: Sequence[int]) -> Self:
        placed = [*zip(events, sites, strict=True)]
        busy = {site for event, site in placed if type(event) is not Operation or event.accesses}
        accesses = [(each, site) for op, site in placed if type(op) is Operation for each in op.accesses]
        in_gm = [(each, site) for each, site in accesses if isinstance(each.memory, int)]
        stored = Counter[int]()
        for each, site in in_gm:
            stored[site] += each.length * each.rows * (each.use != "reads")
        return cls(
            frozenset(sites) - busy,
            stored,
            [each for each, _ in in_gm if each.use == "reads"],
            hash(frozenset(pair for pair in accesses if isinstance(pair[0].memory, str))),
            bool(accesses) or any(type(event) in (Await, Raise) for event in events),
        )
