"""From a wrong output back to the first step that differs, and how it does."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from compiler.journal import Call, Positions, Touch
from ptofuzz.triage.locate import paths
from ptofuzz.triage.locate.pairing import Pairing
from ptofuzz.triage.site import Manner
from ptoir.ir import Op
from reference.recording import Access, Step, TileOperand

IN_A_TILE = "of a tile"
MISSING, EXTRA, OUT_OF_TURN = "missing", "extra", "out of turn"
_MOST_READS = 64


class Origin(NamedTuple):
    manner: Manner
    step: Step | None
    """None for a call that stands for no step."""
    other: Call | Step | None = None
    """What overwrote its operand or ran out of turn, or the push that fed a wrong pop."""
    facts: tuple[str, ...] = ()
    writer: Step | None = None
    """The step whose right result was spoilt or missed."""


class Source(NamedTuple):
    """Bytes that a step reads, and the step that wrote them."""

    read: Access
    step: Step
    write: int
    positions: Positions


class Origins:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing, self._recording = pairing, pairing.recording
        self._writes: dict[object, list[tuple[Step, int]]] = {}
        for step in self._recording.steps:
            for number, write in enumerate(step.writes):
                self._writes.setdefault(write.memory, []).append((step, number))

    def of_output(self, wrong: Mapping[int, Positions]) -> Origin | None:
        """Return where the wrong bytes of some buffers come from."""
        pairing = self._pairing

        def reaches_output(step: Step) -> bool:
            ours = [(self._recording.buffers.get(each.memory, -1), each) for each in step.writes]
            theirs = [(each.memory, each) for call in pairing.calls[step] for each in call.writes]
            writes: list[tuple[int, Access | Touch]] = [*ours, *theirs]
            return any(_covers(write, wrong[memory]) for memory, write in writes if memory in wrong)

        if step := next(
            (each for each in pairing.calls if reaches_output(each) and pairing.differs(each)), None
        ):
            return self.behind(step)
        for call in pairing.journal.calls:
            if call not in pairing.steps and any(
                _covers(w, wrong[w.memory]) for w in call.writes if w.memory in wrong
            ):
                return Origin("sequence", None, call, (EXTRA,))
        step = next(filter(pairing.differs, pairing.calls), None)
        return self.behind(step) if step else self.first_unpaired()

    def of_number(self, op: Op | None, moment: int) -> Origin | None:
        """Return why memory was wrong, if that is why an op read a wrong number from it."""
        reader = next(
            (each for each in self._recording.steps if each.moment == moment and each.op is op), None
        )
        origin = self.behind(reader) if reader else None
        return origin if origin and (origin.step is not reader or origin.other) else None

    def of_reader(self, op: Op) -> Origin | None:
        """The same, where it is not known which execution of the op read that number."""
        steps = (step for step in self._recording.steps if step.op is op)
        return next(
            filter(None, (self.of_number(op, step.moment) for step in islice(steps, _MOST_READS))), None
        )

    def first_unpaired(self) -> Origin | None:
        """Return the first step without a call, or call without a step, that has an effect."""
        pairing, turn = self._pairing, 0
        extra = next(
            (call for call in pairing.journal.calls if call not in pairing.steps and call.writes), None
        )
        for step, calls in pairing.calls.items():
            turn = calls[0].turn if calls else turn
            if extra and extra.turn < turn:
                break
            if not calls and step.writes:
                return Origin("sequence", step, None, (MISSING,))
        return Origin("sequence", None, extra, (EXTRA,)) if extra else None

    def behind(self, step: Step) -> Origin:
        """Follow wrong operands back from a step that differs, to one whose operands were written right."""
        while True:
            calls = self._pairing.calls.get(step)
            if calls == ():
                return Origin("sequence", step, None, (MISSING,))
            strays = bool(calls and self._pairing.results.strays(step, calls))
            # A pop reads nothing itself. What it gets is what its pushes read on other cores.
            readers = [] if strays and step.op.name == "pto.tload" else step.senders or [step]
            sources = [(reader, each) for reader in readers for each in self._sources(reader)]
            if not (wrong := [each.step for _, each in sources if self._is_wrong(each)]):
                break
            step = min(wrong, key=lambda each: each.number)
        if strays:
            return Origin("addresses", step)
        disturbances = (self._disturbance(reader, each) for reader, each in sources)
        return next(filter(None, disturbances), Origin("computes", step, next(iter(step.senders), None)))

    def _sources(self, step: Step) -> Iterator[Source]:
        for read in step.reads:
            positions = read.positions()
            left = np.unique(positions if read.undefined is None else positions[~read.undefined])
            for writer, number in reversed(self._writes.get(read.memory, ())):
                write = writer.writes[number]
                if not left.size:
                    break
                if writer.number < step.number and _hits(left, *write.span):
                    is_hit = np.isin(left, write.positions())
                    if is_hit.any():
                        yield Source(read, writer, number, left[is_hit])
                        left = left[~is_hit]

    def _is_wrong(self, source: Source) -> bool:
        if source.step not in self._pairing.calls:
            return False
        outcome = self._pairing.outcomes(source.step)[source.write]
        if not outcome.compared:
            return self._pairing.differs(source.step)
        return bool(np.isin(source.positions, outcome.wrong).any())

    def _disturbance(self, step: Step, source: Source) -> Origin | None:
        """Return why a step did not read what was rightly written for it, if it did not."""
        pairing = self._pairing
        calls, writers = pairing.calls.get(step), pairing.calls.get(source.step)
        if not writers or (place := pairing.outcomes(source.step)[source.write].place) is None:
            return None
        if calls and writers[-1].turn > calls[0].turn:
            return Origin("sequence", step, source.step, self._facts(step, source, OUT_OF_TURN))
        earlier = (each for each in reversed(self._recording.steps[: step.number]) if pairing.calls.get(each))
        turn = calls[0].turn if calls else pairing.calls[next(earlier)][-1].turn + 1
        positions = source.positions + place.shift
        reads = [
            each.positions() for call in calls or () for each in call.reads if each.memory == place.memory
        ]
        if calls and not (reads and np.isin(positions, np.concatenate(reads)).any()):
            is_of_tile = (
                place.memory < 0 and bool(reads) and not self._has_all_its_tiles(step, source, place.shift)
            )
            return (
                Origin("addresses", step, None, self._facts(step, source, IN_A_TILE), source.step)
                if is_of_tile
                else None
            )
        for written in pairing.results.last_writes(place.memory, positions, turn):
            if written.call.turn <= writers[-1].turn and not written.touch.is_poison:
                continue
            culprit = pairing.steps.get(written.call)
            if written.touch.is_poison:
                return Origin(
                    "overwritten", step, written.call, self._facts(step, source, "by a last_use mark")
                )
            if culprit is None:
                return Origin("sequence", None, written.call, (EXTRA,), source.step)
            if pairing.results.strays(culprit, pairing.calls[culprit]):
                return Origin("addresses", culprit)
            is_due = any(
                each.memory is source.read.memory and _hits(source.positions, *each.span)
                for each in culprit.writes
            )
            is_in_turn = source.step.number < culprit.number < step.number
            if is_due and not is_in_turn:
                return Origin("sequence", step, written.call, self._facts(step, source, OUT_OF_TURN))
            return Origin("overwritten", step, written.call, self._facts(step, source))
        return None

    def _has_all_its_tiles(self, step: Step, source: Source, shift: int) -> bool:
        """Whether the call was given the tile where its writer put it, whatever part it then read."""
        given = {each.address for call in self._pairing.calls[step] for each in call.tiles}
        return all(tile.address + shift in given for tile in _tiles(step, source, is_written=False))

    def _facts(self, step: Step, source: Source, *more: str) -> tuple[str, ...]:
        tiles = _tiles(source.step, source, is_written=True), _tiles(step, source, is_written=False)
        where = [paths.GLOBAL_MEMORY] * (source.read.memory in self._recording.buffers)
        return paths.as_facts(
            [*paths.of_path(self._recording, source.step, step), *paths.of_tiles(*tiles), *where, *more]
        )


def _tiles(step: Step, source: Source, *, is_written: bool) -> list[TileOperand]:
    """Return the operands through which a step reaches the bytes of a source."""
    tiles = [
        each
        for each in step.tiles
        if each.cells is source.read.memory and _hits(source.positions, each.address, each.end)
    ]
    return [each for each in tiles if paths.is_written(each) == is_written] or tiles


def _covers(write: Access | Touch, ascending: Positions) -> bool:
    """Windows that lie side by side have spans that overlap, so the span alone does not tell."""
    near = ascending[slice(*ascending.searchsorted(write.span))]
    return bool(near.size and np.isin(near, write.positions()).any())


def _hits(ascending: Positions, low: int, high: int) -> bool:
    return bool(ascending.searchsorted(low) < ascending.searchsorted(high))
