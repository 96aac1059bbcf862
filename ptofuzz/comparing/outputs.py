"""The buffers of a device or of a golden script, held to what the reference expects of a launch."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from compiler.journal import Positions
from compiler.results import Run
from oracles.compare import mismatch_of, shown, stretches, wrong_elements, wrong_positions
from ptofuzz.comparing.results import OutputVerdict, WrongElement
from ptofuzz.triage.heat_map import HeatMap, heat_map_of
from ptoir.ir import Module
from ptoir.launch import RANK_STRIDE, Buffer, Bytes, Segment
from reference.results import Expectation, ExpectedRange, Knowledge
from reference.tally import count, tally

MOST_LISTED = 8
"""Of the wrong elements of one buffer."""

Elements = Mapping[int, Positions]
"""Ascending positions of elements, by the number of their argument."""


@dataclass(frozen=True)
class Observed:
    """Some of the buffers after a launch."""

    module: Module
    expectation: Expectation
    buffers: Mapping[int, Buffer]
    unknown: Set[int]
    """The arguments whose contents before the launch are not known."""

    @cached_property
    def run(self) -> Run:
        """The buffers, but for the elements that should have kept contents that nobody knows."""
        known = {
            index: self._written_part(index) if index in self.unknown else buffer
            for index, buffer in self.buffers.items()
        }
        return Run("finished", known)

    @cached_property
    def wrong(self) -> Elements:
        found = {index: wrong_positions(self.expectation, self.run, index) for index in self.buffers}
        return {index: positions for index, positions in found.items() if positions.size}

    def verdicts(self, sources: Mapping[str, str], pitches: Mapping[str, int]) -> list[OutputVerdict]:
        """Judge each buffer that should have changed, or has. A pitch is the length of an array's rows."""
        names = [arg.name for arg in self.module.function(self.expectation.launch.kernel).args]
        verdicts = (
            self._verdict(index, names[index], sources.get(names[index], ""), pitches.get(names[index]))
            for index in sorted(self.buffers)
        )
        return [each for each in verdicts if each.written or each.wrong]

    def differing(self, other: "Observed") -> Elements:
        """Return the elements that have other bits there, in the buffers that both have."""
        found = {}
        for index in self.buffers.keys() & other.buffers.keys():
            size = self.expectation.buffers[index].element.size
            ours, theirs = self.run.buffers[index], other.run.buffers[index]
            parts = [
                (offset + np.flatnonzero(data != theirs.read(offset, data.size))) // size
                for offset, data in theirs.overwritten(ours).segments
            ]
            found[index] = np.unique(np.concatenate([np.zeros(0, np.int64), *parts]))
        return found

    def _written_part(self, index: int) -> Buffer:
        before, expected = self.expectation.launch.args[index], self.expectation.buffers[index]
        assert isinstance(before, Buffer)

        def part(known: ExpectedRange) -> Segment:
            is_written = np.repeat(known.knowledge != Knowledge.UNTOUCHED, expected.element.size)
            got = self.buffers[index].read(known.offset, known.data.size)
            return Segment(known.offset, np.where(is_written, got, known.data))

        return before.overwritten(Buffer(before.size, tuple(map(part, expected.ranges))))

    def _verdict(self, index: int, name: str, source: str, pitch: int | None) -> OutputVerdict:
        expected = self.expectation.buffers[index]
        alone = [replace(self.expectation, buffers={index: expected})]
        (written, compared), undefined = tally(alone), count(alone, Knowledge.UNDEFINED)
        loose = written - compared - undefined
        verdict = OutputVerdict(name, expected.element.name, source, written, compared, loose, undefined)
        if index not in self.wrong:
            return verdict
        first = int(self.wrong[index][0])
        mismatch = mismatch_of(name, self.expectation, self.run, index)
        heat = heat_map_of(self.module, self.expectation, self.run, index, first, pitch)
        parts = sorted(stretches(self.expectation, self.run, index), key=lambda part: part[0].offset)
        listed = (each for known, got in parts for each in self._listed(index, known, got, heat))
        elements = sorted(islice(listed, MOST_LISTED), key=lambda each: (each.rank, each.index))
        strays = (
            wrong_elements(expected.element, known, got)[known.knowledge == Knowledge.UNTOUCHED]
            for known, got in parts
        )
        return replace(
            verdict,
            wrong=self.wrong[index].size,
            stray=sum(int(each.sum()) for each in strays),
            first=first % self._per_rank(index),
            max_diff=mismatch.max_diff if mismatch else None,
            elements=elements,
            heat_map=heat,
        )

    def _per_rank(self, index: int) -> int:
        """Return how many elements lie between the start of one rank's array and that of the next."""
        size = RANK_STRIDE if self.expectation.launch.ranks > 1 else self.buffers[index].size
        return size // self.expectation.buffers[index].element.size

    def _listed(self, index: int, known: ExpectedRange, got: Bytes, heat: HeatMap) -> Iterator[WrongElement]:
        element = self.expectation.buffers[index].element
        for at in np.flatnonzero(wrong_elements(element, known, got))[:MOST_LISTED].tolist():
            rank, position = divmod(known.offset // element.size + at, self._per_rank(index))
            bounds = None
            if known.knowledge[at] == Knowledge.BOUNDED and known.low is not None and known.high is not None:
                bounds = f"{known.low[at]:.9g}", f"{known.high[at]:.9g}"
            row, column = divmod(position - heat.origin, heat.pitch)
            yield WrongElement(
                index=position,
                row=row,
                column=column,
                rank=rank,
                expected=shown(known.data, element, at),
                bounds=bounds,
                actual=shown(got, element, at),
                is_stray=bool(known.knowledge[at] == Knowledge.UNTOUCHED),
            )


def in_common(these: Elements, those: Elements) -> Elements:
    shared = {
        index: np.intersect1d(these[index], those[index], assume_unique=True)
        for index in these
        if index in those
    }
    return {index: positions for index, positions in shared.items() if positions.size}


def size_of(elements: Elements) -> int:
    return sum(positions.size for positions in elements.values())


def first_bytes(expectation: Expectation, elements: Elements) -> dict[int, Positions]:
    """Return the address of the first byte of each element."""
    return {index: each * expectation.buffers[index].element.size for index, each in elements.items()}
