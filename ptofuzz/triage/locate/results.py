"""Whether some calls of the kernel left what a step of the reference did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compiler.journal import Call, Journal, Positions, Touch
from oracles.compare import wrong_elements
from reference.recording import Access, Recording, Step
from reference.results import Knowledge

TRANSFERS = ("pto.tload", "pto.tstore", "pto.store_scalar")


class Place(NamedTuple):
    """Where the kernel keeps some memory of the reference's."""

    memory: int
    shift: int


class Outcome(NamedTuple):
    """How the kernel did on one write of a step."""

    place: Place | None
    wrong: Positions
    """The bytes that differ, by their addresses in the reference."""
    compared: int
    """How many elements were known on both sides."""


class Written(NamedTuple):
    call: Call
    touch: Touch
    found: Positions
    """Which of the bytes that were asked for it was the last to write."""
    offsets: Positions
    """Where they lie in its data."""


class Results:
    def __init__(self, recording: Recording, journal: Journal) -> None:
        self._buffers = recording.buffers
        self._outcomes: dict[tuple[Step, tuple[Call, ...]], list[Outcome]] = {}
        self._writes: dict[int, list[tuple[Call, Touch]]] = defaultdict(list)
        for call in journal.calls:
            for touch in call.writes:
                self._writes[touch.memory].append((call, touch))
        self._spans = {
            memory: np.array([(call.turn, *touch.span) for call, touch in writes]).T
            for memory, writes in self._writes.items()
        }

    def last_writes(
        self, memory: int, positions: Positions, before: int, own: Call | None = None
    ) -> Iterator[Written]:
        """Yield the writes that some bytes hold before a turn, the latest first, but no poison of `own`."""
        if memory not in self._spans or not positions.size:
            return
        turns, lows, highs = self._spans[memory]
        left = np.arange(positions.size)
        for number in np.flatnonzero(
            (turns < before) & (lows <= positions.max()) & (highs > positions.min())
        )[::-1]:
            call, touch = self._writes[memory][number]
            if touch.is_poison and call is own:
                continue
            theirs = touch.positions()
            order = np.argsort(theirs, kind="stable")
            offsets = order[np.searchsorted(theirs[order], positions[left], "right") - 1]
            if (is_hit := theirs[offsets] == positions[left]).any():
                yield Written(call, touch, left[is_hit], offsets[is_hit])
                if not (left := left[~is_hit]).size:
                    return

    def outcomes(self, step: Step, calls: tuple[Call, ...]) -> list[Outcome]:
        """Return how some calls did on each write of a step."""
        if (step, calls) not in self._outcomes:
            self._outcomes[step, calls] = [self._outcome(step, write, calls) for write in step.writes]
        return self._outcomes[step, calls]

    def strays(self, step: Step, calls: Sequence[Call]) -> bool:
        """Whether a transfer touches other bytes of global memory than it should."""
        if step.op.name not in TRANSFERS or not calls:
            return False
        is_load = step.op.name == "pto.tload"
        ours = [each for each in (step.reads if is_load else step.writes) if each.memory in self._buffers]
        theirs = [
            each for call in calls for each in (call.reads if is_load else call.writes) if each.memory >= 0
        ]
        if not ours:
            return False
        memory = self._buffers[ours[0].memory]
        if any(each.memory != memory for each in theirs) or not theirs:
            return True
        if len(ours) == len(theirs) == 1 and _are_alike(ours[0], theirs[0]):
            return False
        wanted, touched = (
            np.concatenate([each.positions().ravel() for each in side]) for side in (ours, theirs)
        )
        # An element of the buffer's own type may be wider than the one that a cast pointer reaches.
        unit = ours[0].element.size
        return not np.array_equal(np.unique(wanted // unit), np.unique(touched // unit))

    def _outcome(self, step: Step, write: Access, calls: Sequence[Call]) -> Outcome:
        places = list(self._places(step, write, calls))
        if write.expected is None:
            return Outcome(places[0] if places else None, np.zeros(0, np.int64), 0)
        positions, is_known = write.positions(), write.expected.knowledge != Knowledge.UNDEFINED
        is_checkable = write.memory in self._buffers or any(each.cells is write.memory for each in step.tiles)
        best = Outcome(None, positions[is_known & is_checkable].ravel(), 0)
        for place in places:
            data, is_written, is_kept = self._contents(place, positions.ravel(), calls[-1])
            is_wrong = wrong_elements(write.element, write.expected, data)
            is_wrong |= ~is_written.reshape(positions.shape).all(axis=1)
            is_compared = is_known & is_kept.reshape(positions.shape).all(axis=1)
            outcome = Outcome(place, positions[is_wrong & is_compared].ravel(), int(is_compared.sum()))
            if best.place is None or outcome.wrong.size < best.wrong.size:
                best = outcome
            if not best.wrong.size:
                break
        return best

    def _places(self, step: Step, write: Access, calls: Sequence[Call]) -> Iterator[Place]:
        """Yield where the calls may have put it. The reference does not know a planner's addresses."""
        if write.memory in self._buffers:
            yield from [Place(self._buffers[write.memory], 0)] * bool(calls)
            return
        low, high = write.span
        starts = [
            each.address
            for each in step.tiles
            if each.cells is write.memory and each.address < high and low < each.end
        ]
        found: dict[tuple[int, int], None] = {}
        for call in reversed(calls):
            for touch in call.writes:
                if touch.memory < 0 and not touch.is_poison:
                    found |= dict.fromkeys(
                        [(touch.memory, argument_at(call, touch)), (touch.memory, touch.origin)]
                    )
        # An op in place may have nothing to write.
        addresses = found or [tile[:2] for call in calls for tile in call.tiles]
        yield from dict.fromkeys(
            Place(memory, address - start) for memory, address in addresses for start in starts
        )

    def _contents(
        self, place: Place, positions: Positions, call: Call
    ) -> tuple[NDArray[np.uint8], NDArray[np.bool_], NDArray[np.bool_]]:
        """Return some bytes after a call, whether each was ever written, and whether the journal kept it."""
        data = np.zeros(positions.size, np.uint8)
        is_written, is_kept = np.zeros(positions.size, np.bool_), np.ones(positions.size, np.bool_)
        for _, touch, found, offsets in self.last_writes(
            place.memory, positions + place.shift, call.turn + 1, call
        ):
            is_written[found] = not touch.is_poison
            if touch.data is not None:
                data[found] = touch.data[offsets]
            elif not touch.is_poison:
                is_kept[found] = False
        return data, is_written, is_kept


def argument_at(call: Call, touch: Touch) -> int:
    """Return the address of the tile through which a call made an access."""
    addresses = (
        each.address for each in call.tiles if each.memory == touch.memory and each.address <= touch.origin
    )
    return max(addresses, default=touch.origin)


def _are_alike(access: Access, touch: Touch) -> bool:
    """Whether two accesses are the same bytes in the same order, which is quick to see."""
    return (
        access.span == touch.span
        and access.element.size == touch.size
        and np.array_equal(np.diff(access.rows), np.diff(touch.rows))
        and np.array_equal(np.diff(access.cols), np.diff(touch.cols))
    )
