"""The bytes from which some outputs were computed, followed back through the journal of a run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compiler.journal import Call, Journal, Positions, Touch
from ptofuzz.triage.locate.listing import Listing
from ptoir.dialect import OPS

_ONE_TO_ONE = frozenset(
    {"TLOAD", "TSTORE", "TMOV", "TEXTRACT", "TINSERT"}
    | {name[4:].upper() for name, spec in OPS.items() if spec.family in ("elementwise", "partial")}
)
"""The calls that make each element of a result from the elements at that place in their operands."""


class _Part(NamedTuple):
    """Some elements of an access."""

    touch: Touch
    chosen: NDArray[np.bool_] | slice

    def positions(self) -> Positions:
        return self.touch.positions().reshape(-1, self.touch.size)[self.chosen].ravel()


_WHOLE = slice(None)


class Feeding:
    """Of a call that is not one to one, every operand is taken to feed the whole result."""

    def __init__(self, journal: Journal, listing: Listing, outputs: Mapping[int, Positions]) -> None:
        """`outputs` has a byte of each element that is of interest, by the number of its argument."""
        self._listing = listing
        self._parts: dict[Call, list[_Part]] = {}
        self._wanted = _no_bytes(journal, outputs)
        for memory, positions in outputs.items():
            self._wanted[memory][positions] = True
        self._steering = listing.feeding(line for line, each in listing.statements.items() if each.decides)
        """The lines whose numbers may flow into a branch, or into a call that feeds the outputs."""
        self.lines: set[int] = set()
        """Those of the calls that feed the outputs."""
        for call in reversed(journal.calls):
            self._follow(call)

    def __contains__(self, call: Call | None) -> bool:
        return call in self._parts

    def is_spoilt(self, victim: Call, writer: Call) -> bool:
        """Whether one call writes bytes that another needs for its share in the outputs."""
        return any(
            part.touch.is_near(write) and np.isin(part.positions(), write.positions()).any()
            for part in self._parts.get(victim, ())
            for write in writer.writes
        )

    def _follow(self, call: Call) -> None:
        results = [*self._taken(call)]
        is_read_as_number = not call.writes and call.line in self._steering
        if not (results or is_read_as_number):
            return
        operands = [_Part(read, _sources(call, read, results)) for read in call.reads]
        for part in operands:
            self._wanted[part.touch.memory][part.positions()] = True
        # What it writes beside its results is scratch, on which they may depend.
        others = (each for each in call.writes if all(each is not part.touch for part in results))
        self._parts[call] = [*results, *operands, *(_Part(each, _WHOLE) for each in others)]
        if call.line not in self.lines:
            self.lines.add(call.line)
            self._steering |= self._listing.feeding([call.line])

    def _taken(self, call: Call) -> Iterator[_Part]:
        """Yield the wanted elements that a call writes. What they held before is no longer wanted."""
        for write in reversed(call.writes):
            wanted = self._wanted[write.memory]
            if wanted[slice(*write.span)].any():
                positions = write.positions()
                chosen = np.asarray(wanted[positions].reshape(-1, write.size).any(axis=1))
                wanted[positions] = False
                yield from [_Part(write, chosen)] * bool(chosen.any())


def _sources(call: Call, read: Touch, results: list[_Part]) -> NDArray[np.bool_] | slice:
    """Return the elements of an operand that feed the results."""
    shapes = {(each.rows.size, each.cols.size) for each in (read, *(part.touch for part in results))}
    return results[0].chosen if call.name in _ONE_TO_ONE and len(results) == len(shapes) == 1 else _WHOLE


def _no_bytes(journal: Journal, outputs: Mapping[int, Positions]) -> dict[int, NDArray[np.bool_]]:
    """Return a false flag for each byte of each memory that the run reaches."""
    ends = defaultdict(int, {memory: int(positions.max()) + 1 for memory, positions in outputs.items()})
    for touch in (each for call in journal.calls for each in (*call.reads, *call.writes)):
        ends[touch.memory] = max(ends[touch.memory], touch.span[1])
    return {memory: np.zeros(end, np.bool_) for memory, end in ends.items()}
