"""Dry runs of a kernel under settings of the integers that steer it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from ptoir.ir import Op, Value
from ptoir.types import Pointer
from reference.inputs.data import Choice, Data
from reference.inputs.styles import Integers, Pinned
from reference.interpreter.control import MANY_TRIPS
from reference.interpreter.errors import WORK_LIMIT, OutOfBuffer, Undefined
from reference.interpreter.machine import Path
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.numerics import integer_range

Knob = tuple[int, int | None]
"""An argument's index, with the position of an element if it is a buffer. None stands for all the others."""
Setting = Mapping[Knob, int]
Mix = frozenset[Path]
"""Two paths through different loops or branches, taken in one run."""

SWITCHES = ("scf.for", "scf.while", "scf.if")

_SEARCH_WORK = WORK_LIMIT * 3 // 2
_TRIAL_WORK = 300
"""What it costs to set a run up."""
_KNOBS_PER_BUFFER = 8
_FLOAT_SCALES = -4, 4


@dataclass(frozen=True, eq=False)
class Trial:
    setting: Setting
    knobs: tuple[Knob, ...]
    """Those that this run turned out to have."""
    choice: Choice
    fault: Undefined | None
    progress: int
    entered: frozenset[Op]
    """The ops of every block that the run began."""
    paths: frozenset[Path]
    numbers: Mapping[Value, Any]
    """What each value was last."""

    def number(self, knob: Knob) -> int:
        return self.setting.get(knob, self.setting[knob[0], None])

    @property
    def coverage(self) -> frozenset[Op | Path]:
        return self.entered | self.paths

    @property
    def is_cheap(self) -> bool:
        return self.choice.work < WORK_LIMIT // 50

    @cached_property
    def mixes(self) -> frozenset[Mix]:
        """Those of a costly run do not count."""
        paths = [path for path in self.paths if path[0].name in SWITCHES and self.is_cheap]
        return frozenset(frozenset(pair) for pair in combinations(paths, 2) if pair[0][0] is not pair[1][0])


class OutOfWork(Exception):
    """The search has used up its share."""


class Trials:
    """Runs each setting once, and keeps what the runs show."""

    def __init__(self, program: Program, data: Data) -> None:
        self._program, self._data = program, data
        self._known: dict[frozenset[tuple[Knob, int]], Trial] = {}
        self._work = 0
        self.defined: list[Trial] = []
        self.furthest: Trial | None = None
        """Of the undefined ones."""
        self.covered: set[Op | Path] = set()
        self.mixes: set[Mix] = set()
        self.overruns: list[OutOfBuffer] = []

    def __len__(self) -> int:
        return len(self._known)

    def uniform(self, number: int) -> Trial:
        data = self._data
        return self.run(
            {(index, None): number for index in data.free_integers + data.free_floats + data.free_tables}
        )

    def changed(self, trial: Trial, knob: Knob, number: int) -> Trial:
        return self.run({**trial.setting, knob: number})

    def run(self, setting: Setting) -> Trial:
        setting = {knob: self._clamped(knob[0], number) for knob, number in setting.items()}
        key = frozenset(setting.items())
        if key not in self._known:
            if self._work > _SEARCH_WORK:
                raise OutOfWork
            trial = self._known[key] = self._dry_run(setting)
            self._work += _TRIAL_WORK + trial.choice.work
            if not trial.fault:
                self.defined.append(trial)
                self.covered |= trial.coverage
                self.mixes |= trial.mixes
            elif isinstance(trial.fault, OutOfBuffer):
                self.overruns.append(trial.fault)
            if trial.fault and (not self.furthest or trial.progress >= self.furthest.progress):
                self.furthest = trial
        return self._known[key]

    def _clamped(self, index: int, number: int) -> int:
        arg = self._data.kernel.args[index]
        scalar = arg.pointer.element if isinstance(arg.type, Pointer) else arg.scalar
        least, greatest = _FLOAT_SCALES if scalar.is_float else integer_range(scalar)
        return min(max(number, least), greatest)

    def _dry_run(self, setting: Setting) -> Trial:
        data = self._data
        numbers = {index: setting[index, None] for index in data.free_integers + data.free_floats}
        args = data.arguments(Choice(numbers), {index: _table(setting, index) for index in data.free_tables})
        # Only the first run may take all that a run can, or one long loop would end the search.
        longest = max((trial.choice.work for trial in self.defined), default=0)
        limit = min(WORK_LIMIT, max(WORK_LIMIT // 3, 4 * longest)) if self._known else WORK_LIMIT
        run = Run(self._program, data.kernel, args, is_dry=True, work_limit=limit)

        pins = {index: run.buffers[index].scalars for index in data.free_tables if run.buffers[index].scalars}
        read = frozenset(index for index, buffer in run.buffers.items() if buffer.is_read or buffer.scalars)
        knobs: list[Knob] = [(index, None) for index in (*numbers, *pins)]
        knobs += [(index, at) for index, loaded in pins.items() for at in list(loaded)[:_KNOBS_PER_BUFFER]]
        machine = run.machine
        repeats = {
            (block.ops[-1], MANY_TRIPS)
            for block, n in machine.visits.items()
            if block.ops and n >= MANY_TRIPS
        }
        return Trial(
            setting,
            tuple(knobs),
            Choice(numbers, pins, read, machine.work),
            run.fault,
            machine.checks_passed if machine.work < limit else 0,
            machine.executed,
            frozenset(machine.paths | repeats),
            machine.env,
        )


def _table(setting: Setting, index: int) -> Pinned:
    """An odd number stands for itself and some below, so that loads from different places can differ."""
    usual = setting[index, None]
    pins = {at: number for (its, at), number in setting.items() if its == index and at is not None}
    return Pinned(Integers(usual - usual // 2 if usual % 2 and usual > 0 else usual, usual), pins)
