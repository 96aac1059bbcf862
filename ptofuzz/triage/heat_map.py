"""Where the wrong elements of a divergence lie, in the rows and columns of their buffer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from compiler.results import Run
from oracles.compare import differences, stretches, wrong_elements
from ptofuzz.execute.trial import Trial
from ptoir.ir import Module
from ptoir.launch import Launch
from reference.interpreter import run as interpreter
from reference.interpreter.errors import REAL_LAUNCH
from reference.interpreter.program import Program
from reference.judge import arguments
from reference.results import Expectation, Knowledge

UNTOUCHED, UNDEFINED, RIGHT, WRONG, STRAY = ".", "?", "o", "1234", "x"
"""WRONG runs through the quarters of the largest difference. STRAY was written, and must not be."""
_CODES = UNTOUCHED + UNDEFINED + RIGHT + WRONG + STRAY
"""A cell that stands for several elements shows the last of their codes in this order."""

MAX_ROWS, MAX_COLUMNS = 48, 96
_MARGIN = 2
_USUAL_PITCH = 32
_WHOLE_PITCH = 64
"""Rows up to this long are shown from end to end."""

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class HeatMap:
    argument: str
    origin: int
    pitch: int
    """Row r and column c is element `origin + r * pitch + c`."""
    rows: list[int]
    columns: list[int]
    """Where each starts. Stretches that nothing writes are left out."""
    cell: list[int]
    """The rows and columns in one cell."""
    cells: list[str]


def heat_map(trial: Trial) -> HeatMap | None:
    found = trial.finding
    if not (found and found.mismatch and found.launch and trial.execution):
        return None
    module, launch = trial.case.module, found.launch
    index = [arg.name for arg in module.function(launch.kernel).args].index(found.mismatch.argument)
    runs = zip(trial.judgement.expectations, trial.execution.runs, strict=False)
    expectation, run = next(each for each in runs if each[0].launch is launch)
    return heat_map_of(module, expectation, run, index, found.mismatch.index)


def heat_map_of(
    module: Module, expectation: Expectation, run: Run, index: int, first_wrong: int, pitch: int | None = None
) -> HeatMap:
    """Return the map of one buffer. Without a pitch, its rows are those of the kernel's stores."""
    positions, codes = _coded(expectation, run, index)
    origin, pitch = (0, pitch) if pitch else _layout(module, expectation.launch, index, first_wrong)
    rows, columns = np.divmod(positions - origin, pitch)
    last_row = (run.buffers[index].size // expectation.buffers[index].element.size - 1 - origin) // pitch
    row_starts, height = _axis(rows, last_row, MAX_ROWS)
    column_starts, width = _axis(
        np.arange(pitch) if pitch <= _WHOLE_PITCH else columns, pitch - 1, MAX_COLUMNS
    )
    grid = np.zeros((row_starts.size, column_starts.size), np.int64)
    places = (row_starts.searchsorted(rows, "right") - 1, column_starts.searchsorted(columns, "right") - 1)
    np.maximum.at(grid, places, codes)
    cells = ["".join(_CODES[code] for code in line) for line in grid]
    starts = row_starts.tolist(), column_starts.tolist()
    name = module.function(expectation.launch.kernel).args[index].name
    return HeatMap(name, origin, pitch, *starts, [height, width], cells)


def _coded(expectation: Expectation, run: Run, index: int) -> tuple[Numbers, Numbers]:
    """The position and the code of each element that should be written, or was."""
    element, parts = expectation.buffers[index].element, []
    for known, got in stretches(expectation, run, index):
        wrong = wrong_elements(element, known, got)
        (at,) = np.nonzero(wrong | (known.knowledge != Knowledge.UNTOUCHED))
        start = known.offset // element.size
        parts.append((start + at, known.knowledge[at], wrong[at], differences(element, known, got)[at]))
    positions, knowledge, wrong, errors = map(np.concatenate, zip(*parts, strict=True))
    is_stray = knowledge == Knowledge.UNTOUCHED
    largest = errors[wrong & ~is_stray & np.isfinite(errors)].max(initial=0) or 1
    quarters = np.ceil(np.minimum(errors, largest) / largest * len(WRONG)).clip(1).astype(np.int64)
    codes = np.select(
        [is_stray, wrong, knowledge == Knowledge.UNDEFINED],
        [_CODES.index(STRAY), _CODES.index(RIGHT) + quarters, _CODES.index(UNDEFINED)],
        _CODES.index(RIGHT),
    )
    return positions, codes


def _layout(module: Module, launch: Launch, index: int, first_wrong: int) -> tuple[int, int]:
    """The origin and the pitch that make a rectangle of the store nearest to the first wrong element."""
    kernel = module.function(launch.kernel)
    program = Program(module, is_tolerant=True, limits=REAL_LAUNCH)
    run = interpreter.Run(program, kernel, arguments(module, launch), blocks=launch.blocks, is_dry=True)
    values, stores = run.machine.env, []
    for op in filter(run.machine.executed.__contains__, module.walk()):
        if op.name == "pto.tstore" and op["dst"] in values:
            window = values[op["dst"]]
            stores.append((window.origin, window.shape, window.strides))
        elif op.name == "pto.mte_l0c_gm" and op["dst"] in values:
            rows, columns, stride = (values[op[role]] for role in ("m", "n", "dst_stride"))
            per_byte = 2 if op["dst"].pointer.element.bits == 4 else 1
            stores.append((values[op["dst"]], (rows, columns // per_byte), (stride // per_byte, 1)))
    stores = [each for each in stores if each[0].buffer is run.buffers[index]]
    if not stores:
        return 0, _USUAL_PITCH
    (_, start), shape, strides = min(
        stores, key=lambda each: (each[0].offset > first_wrong, abs(first_wrong - each[0].offset))
    )
    axes = list(zip(shape, strides, strict=True))
    width = max((extent for extent, stride in axes if stride == 1), default=1)
    # The stride of an axis of one element is arbitrary, so it counts only where there is no other.
    pitches = [(extent == 1, stride) for extent, stride in axes if stride >= max(width, 2)]
    pitch = min(pitches)[1] if pitches else max(width, _USUAL_PITCH)
    return start % pitch - pitch if start % pitch + width > pitch else 0, pitch


def _axis(used: Numbers, last: int, most: int) -> tuple[Numbers, int]:
    """Where each cell starts, and how many rows or columns it holds."""
    near = np.unique(used)[:, None] + np.arange(-_MARGIN, _MARGIN + 1)
    shown = np.unique(near.clip(0, max(last, used.max())))
    step = -(-shown.size // most)
    return shown[::step], step
