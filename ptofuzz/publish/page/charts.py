"""Coverage and findings over time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ptofuzz.store import Checkpoint

WIDTH, HEIGHT = 400, 120
_MOST_POINTS = 400

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    title: str
    top: int
    lines: dict[str, list[Point]]
    """In the units of WIDTH and HEIGHT, with y downwards."""


@dataclass(frozen=True)
class Timeline:
    """Its axis is the time spent fuzzing: by the calendar, a run would be a step between two gaps."""

    start: float
    end: float
    seconds: float
    programs: int
    run_starts: list[float]
    charts: list[Chart]


def timeline_of(history: Sequence[Checkpoint]) -> Timeline | None:
    if not history:
        return None
    last_of_run = {point.run: point for point in history}
    before, seconds = {}, 0.0
    for run, last in last_of_run.items():
        before[run], seconds = seconds, seconds + last.seconds
    scale = WIDTH / (seconds or 1)
    kept = [*history[: -1 : 1 + len(history) // _MOST_POINTS], history[-1]]

    def chart(title: str, measure: Callable[[Checkpoint], tuple[str, int]]) -> Chart:
        top, lines = max(1, *(measure(point)[1] for point in kept)), defaultdict(list)
        for point in kept:
            name, value = measure(point)
            x, y = (before[point.run] + point.seconds) * scale, HEIGHT * (1 - value / top)
            lines[name].append((round(x, 1), round(y, 1)))
        return Chart(title, top, dict(lines))

    return Timeline(
        start=history[0].time - history[0].seconds,
        end=history[-1].time,
        seconds=seconds,
        programs=sum(last.programs for last in last_of_run.values()),
        run_starts=[round(each * scale, 1) for each in before.values()],
        charts=[
            chart("Features covered", lambda point: (point.target, point.features)),
            chart("Open findings", lambda point: ("", point.findings)),
        ],
    )
