"""The geometry of the page's drawings. The templates turn it into SVG."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from oracles.finding import Race, Step
from ptofuzz.triage.heat_map import RIGHT, STRAY, UNDEFINED, UNTOUCHED, WRONG, HeatMap

_LOOKS = {UNTOUCHED: "untouched", UNDEFINED: "undefined", RIGHT: "right", STRAY: "stray"}
_LOOKS |= {code: f"wrong{code}" for code in WRONG}
_PIPE_ORDER = ("S", "MTE2", "MTE1", "M", "FIX", "V", "MTE3")
"""As data flows."""


@dataclass(frozen=True)
class Grid:
    """In cells."""

    map: HeatMap
    size: int
    """Of a cell, in pixels."""
    fills: dict[str, str]
    """A path for each look."""
    outline: str
    row_labels: list[tuple[int, int]]
    column_labels: list[tuple[int, int]]


def grid_of(heat: HeatMap) -> Grid:
    fills: dict[str, str] = {}
    for y, line in enumerate(heat.cells):
        x = 0
        for code, run in groupby(line):
            length = len(list(run))
            fills[_LOOKS[code]] = f"{fills.get(_LOOKS[code], '')}M{x} {y}h{length}v1h-{length}z"
            x += length
    size = max(6, min(22, 576 // len(heat.columns), 336 // len(heat.rows)))
    labels = _labels(heat.rows, heat.cell[0], 14 / size), _labels(heat.columns, heat.cell[1], 36 / size)
    return Grid(heat, size, fills, "".join(_border(heat.cells)), *labels)


def _border(cells: Sequence[str]) -> Iterator[str]:
    inside = {
        (x, y)
        for y, line in enumerate(cells)
        for x, code in enumerate(line)
        if code not in (UNTOUCHED, STRAY)
    }
    for x, y in sorted(inside):
        yield from (f"M{x} {y + (step > 0)}h1" for step in (-1, 1) if (x, y + step) not in inside)
        yield from (f"M{x + (step > 0)} {y}v1" for step in (-1, 1) if (x + step, y) not in inside)


def _labels(starts: Sequence[int], step: int, apart: float) -> list[tuple[int, int]]:
    """Each with its place. Where something was left out comes first, then round numbers, as room allows."""

    def importance(at: int) -> tuple[bool, int]:
        return at == 0 or starts[at] - starts[at - 1] != step, starts[at] & -starts[at]

    places: list[int] = []
    for at in sorted(range(len(starts)), key=importance, reverse=True):
        room = apart * max(1, len(str(starts[at])) / 4)
        if all(abs(at - other) >= room for other in places):
            places.append(at)
    return [(at, starts[at]) for at in places]


class Placed(NamedTuple):
    text: str
    core: str
    pipe: str | None
    """None for a step that spans all the lanes of its core."""
    is_marked: bool


@dataclass(frozen=True)
class Lanes:
    cores: dict[str, list[str]]
    """The pipes of each core. The only core of a launch has no name."""
    steps: list[Placed]


def lanes_of(race: Race) -> Lanes:
    steps = [
        Placed(_brief(step), step.core, None if pipe == "ALL" else pipe, at in race.marked)
        for at, step in enumerate(race.steps)
        for pipe in [step.pipe.removeprefix("PIPE_")]
    ]
    cores = {}
    for core in sorted({step.core for step in steps}, key=_place_of):
        used = dict.fromkeys(step.pipe for step in steps if step.core == core and step.pipe)
        cores[core] = [pipe for pipe in dict.fromkeys((*_PIPE_ORDER, *used)) if pipe in used] or ["S"]
    return Lanes(cores, steps)


def _brief(step: Step) -> str:
    """The lanes of several cores are narrow."""
    return re.sub(r"\b(PIPE|EVENT)_", "", step.text) if step.core else step.text


def _place_of(core: str) -> tuple[list[str], bool, str]:
    """Order cores by rank and block, with the cube before its lanes."""
    part, *owners = core.split(" of ")
    return owners[::-1], "cube" not in part, part
