"""Dry runs of a kernel under settings of the integers that steer it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from ptoir.ir import Op, Value
from ptoir.types import Pointer
from reference.inputs.data import LONG_RUN, Choice, Data
from reference.inputs.styles import Integers, Pinned
from reference.interpreter.control import MANY_TRIPS
from reference.interpreter.errors import WORK_LIMIT, OutOfBuffer, OutOfOps, Undefined
from reference.interpreter.machine import Path
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.interpreter.views import VALID_ROLES
from reference.numerics import integer_range

Knob = tuple[int, int | None]
"""An argument's index, with the position of an element if it is a buffer. None stands for all the others."""
Setting = Mapping[Knob, int]
Mix = frozenset[Path]
"""Two paths through different loops or branches, taken in one run; or the side of one clamp."""

FORKS = ("scf.if", "cf.cond_br")
SWITCHES = ("scf.for", "scf.while", *FORKS)
CLAMPS = ("arith.minsi", "arith.maxsi", "arith.minui", "arith.maxui")
MOST_MIXED_PATHS = 48

_SEARCH_COST = LONG_RUN * 3 // 2
_SEARCH_WORK = LONG_RUN * 2
"""A search goes on past its cost, and up to this work, while some op has not run."""
_SEARCH_WORK_PER_OP = 400
"""For a kernel so long that this is more."""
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
    numbers: Mapping[Value, int]
    """What each integer was last."""
    work: int
    is_cut_short: bool
    """Whether it ran out of work below the limit of a run."""

    def number(self, knob: Knob) -> int:
        return self.setting.get(knob, self.setting[knob[0], None])

    @cached_property
    def coverage(self) -> frozenset[Op | Path]:
        return self.entered | self.paths

    @property
    def is_cheap(self) -> bool:
        return self.choice.cost < LONG_RUN // 50

    @cached_property
    def fullness(self) -> int:
        """The sum of the valid sizes that its tiles were last given."""
        return sum(
            self.numbers.get(op[role], 0) for op in self.entered for role in VALID_ROLES if role in op.roles
        )

    @cached_property
    def mixes(self) -> frozenset[Mix]:
        """Those of a costly run do not count, nor those of one with more paths than could be paired."""
        paths = [path for path in self.paths if path[0].name in SWITCHES]
        if not self.is_cheap or len(paths) > MOST_MIXED_PATHS:
            return frozenset()
        pairs = (pair for pair in combinations(paths, 2) if pair[0][0] is not pair[1][0])
        return frozenset(map(frozenset, (*pairs, *([side] for side in self._sides()))))

    def _sides(self) -> Iterator[Path]:
        """Yield each clamp with the sign of the difference between its last operands, unless that is 0."""
        for op in self.entered:
            if op.name in CLAMPS:
                lhs, rhs = map(self.numbers.get, op.operands)
                if lhs is not None and rhs is not None and lhs != rhs:
                    yield op, 1 if lhs > rhs else -1


class OutOfWork(Exception):
    """The search has used up its share."""


class Trials:
    """Runs each setting once, and keeps what the runs show."""

    def __init__(self, program: Program, data: Data) -> None:
        self._program, self._data = program, data
        self._known: dict[frozenset[tuple[Knob, int]], Trial] = {}
        self._work = self._cost = 0
        self._ops = frozenset(data.ops)
        self._most_work = max(_SEARCH_WORK, _SEARCH_WORK_PER_OP * len(self._ops))
        self.defined: list[Trial] = []
        self.furthest: Trial | None = None
        """Of the undefined ones."""
        self.covered: set[Op | Path] = set()
        self.reached: set[Op] = set()
        """The ops of every block that some run began, whether or not that run was defined."""
        self.mixes: set[Mix] = set()
        self.overruns: list[OutOfBuffer] = []

    def __len__(self) -> int:
        return len(self._known)

    def uniform(self, number: int) -> Trial:
        data = self._data
        return self.run(
            {(index, None): number for index in data.free_integers + data.free_floats + data.free_tables}
        )

    def turned(self, trial: Trial, knobs: Iterable[Knob], by: int) -> Trial:
        return self.run({**trial.setting, **{knob: trial.number(knob) + by for knob in knobs}})

    def run(self, setting: Setting) -> Trial:
        setting = {knob: self._clamped(knob[0], number) for knob, number in setting.items()}
        key = frozenset(setting.items())
        if key not in self._known:
            if self._work > self._most_work or (self._cost > _SEARCH_COST and self._ops <= self.covered):
                raise OutOfWork
            # A run gets only part of what it may take, or one long loop would end the search.
            longest = max((trial.work for trial in self.defined), default=0)
            limit = min(max(LONG_RUN // 3, 4 * longest), WORK_LIMIT) if self._known else LONG_RUN
            self._known[key] = self._kept(self._dry_run(setting, limit))
        return self._known[key]

    def finish_a_long_one(self) -> None:
        """If only runs that were cut short got to some ops, the one that got to most may take all it can."""
        cut = [each for each in self._known.values() if each.is_cut_short and each.entered - self.covered]
        if cut:
            widest = max(cut, key=lambda trial: len(trial.entered))
            self._kept(self._dry_run(widest.setting, WORK_LIMIT))

    def _kept(self, trial: Trial) -> Trial:
        self._work += _TRIAL_WORK + trial.work
        self._cost += _TRIAL_WORK + min(trial.choice.cost, LONG_RUN // 8)
        self.reached |= trial.entered
        if not trial.fault:
            self.defined.append(trial)
            self.covered |= trial.coverage
            self.mixes |= trial.mixes
        elif isinstance(trial.fault, OutOfBuffer):
            self.overruns.append(trial.fault)
        if trial.fault and (not self.furthest or trial.progress >= self.furthest.progress):
            self.furthest = trial
        return trial

    def _clamped(self, index: int, number: int) -> int:
        arg = self._data.args[index]
        scalar = arg.pointer.element if isinstance(arg.type, Pointer) else arg.scalar
        least, greatest = _FLOAT_SCALES if scalar.is_float else integer_range(scalar)
        return min(max(number, least), greatest)

    def _dry_run(self, setting: Setting, limit: int) -> Trial:
        data = self._data
        numbers = {index: setting[index, None] for index in data.free_integers + data.free_floats}
        args = data.arguments(Choice(numbers), {index: _table(setting, index) for index in data.free_tables})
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
        is_cut_short = isinstance(run.fault, OutOfOps) and limit < WORK_LIMIT
        return Trial(
            setting,
            tuple(knobs),
            Choice(numbers, pins, read, machine.cost),
            run.fault,
            0 if is_cut_short else machine.checks_passed,
            machine.executed,
            frozenset(machine.paths | repeats),
            {value: number for value, number in machine.env.items() if type(number) is int},
            machine.work,
            is_cut_short,
        )


def _table(setting: Setting, index: int) -> Pinned:
    """An odd number stands for itself and some below, so that loads from different places can differ."""
    usual = setting[index, None]
    pins = {at: number for (its, at), number in setting.items() if its == index and at is not None}
    return Pinned(Integers(usual - usual // 2 if usual % 2 and usual > 0 else usual, usual), pins)
