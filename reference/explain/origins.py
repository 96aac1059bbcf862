"""Which cause each undefined output goes back to, found by keeping more and more of the causes."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping

import numpy as np

from reference.explain.arguments import Setup
from reference.explain.causes import Cause, Origin
from reference.explain.mending import MendedRun
from reference.interpreter.cells import Index
from reference.interpreter.errors import UndefinedOperand
from reference.interpreter.run import Run
from reference.results import ExpectedBuffer, Knowledge

MOST_RUNS = 24
"""Of the launch, for all its undefined outputs together."""

Elements = dict[int, Index]
"""Sorted positions, by the index of the argument. None of the arrays is empty."""


def undefined_elements(buffers: Mapping[int, ExpectedBuffer]) -> Elements:
    found = {
        index: np.concatenate(
            [
                each.offset // buffer.element.size + np.flatnonzero(each.knowledge == Knowledge.UNDEFINED)
                for each in buffer.ranges
            ]
        )
        for index, buffer in buffers.items()
        if buffer.ranges
    }
    return {index: positions for index, positions in found.items() if positions.size}


def origins_of(setup: Setup, undefined: Elements) -> tuple[Origin, ...]:
    """Give each element to the first cause that, together with those before it, leaves it undefined."""
    if not undefined:
        return ()
    survey = MendedRun(setup)
    causes, runs, unknown = _ranked(survey), 1, list[Elements]()

    def share_out(elements: Elements, start: int, end: int) -> Iterator[Origin]:
        """These are defined under the first `start` causes, and undefined under the first `end`."""
        nonlocal runs
        if not elements:
            return
        if end - start == 1:
            yield Origin(causes[start], elements)
            return
        middle, runs = (start + end) // 2, runs + 1
        is_possible = start < end and runs <= MOST_RUNS
        run = MendedRun(setup, survey=survey, kept=set(causes[:middle])).run if is_possible else None
        if run is None or run.fault:
            unknown.append(elements)
            return
        early, late = _parted(elements, run)
        yield from share_out(early, start, middle)
        yield from share_out(late, middle, end)

    # Ordinary numbers may themselves break a rule, and the survey has then not seen every cause.
    unexplained, rest = (undefined, {}) if survey.run.fault else _parted(undefined, survey.run)
    found = tuple(share_out(rest, 0, len(causes)))
    left = _merged([unexplained, *unknown])
    return (*found, Origin(Cause("unknown"), left)) if left else found


def steering_cause(setup: Setup, failed: Run) -> Cause | None:
    """Return what made the number undefined at which a run stopped, or None if it only has bounds."""
    until = failed.machine.work

    def stops_there(run: Run) -> bool:
        return isinstance(run.fault, UndefinedOperand) and (run.machine.op, run.machine.work) == place

    place = failed.machine.op, until
    survey = MendedRun(setup, until)
    causes = _ranked(survey)
    if stops_there(survey.run) or not causes:
        return None
    first = bisect_left(
        range(1, len(causes)),
        True,
        key=lambda n: stops_there(MendedRun(setup, until, survey, set(causes[:n])).run),
    )
    return causes[first]


def _ranked(survey: MendedRun) -> list[Cause]:
    return sorted(survey.causes, key=lambda cause: cause.rank)


def _parted(elements: Elements, run: Run) -> tuple[Elements, Elements]:
    """Return those of some elements that a run leaves undefined, and the others."""
    lost = undefined_elements({index: run.buffers[index].after() for index in elements})
    masks = {index: np.isin(positions, lost.get(index, [])) for index, positions in elements.items()}
    return (
        {index: elements[index][mask] for index, mask in masks.items() if mask.any()},
        {index: elements[index][~mask] for index, mask in masks.items() if not mask.all()},
    )


def _merged(parts: list[Elements]) -> Elements:
    indices = sorted({index for part in parts for index in part})
    return {
        index: np.sort(np.concatenate([part[index] for part in parts if index in part])) for index in indices
    }
