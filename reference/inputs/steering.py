"""A search for the integers that steer a kernel: its arguments, and those it loads from global memory.

Dry runs climb from an undefined choice to a defined one, and then look for paths not yet taken.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from random import Random
from typing import NamedTuple

from numpy.random import Generator

from ptoir.ir import Function, Op
from ptoir.types import Pointer, Scalar
from reference.inputs.bindings import Bindings
from reference.inputs.data import Choice, Data
from reference.inputs.styles import Integers, Pinned
from reference.interpreter.control import MANY_TRIPS
from reference.interpreter.errors import WORK_LIMIT, Undefined
from reference.interpreter.machine import Path
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.numerics import integer_range

_TRIALS = 400
_PATIENCE = 60
"""Trials without anything new, after which a search that has a defined run ends."""
_SEARCH_WORK = 2 * WORK_LIMIT
_SMALL = (0, 1, 2, 3, 4, 5, 7)

Knob = tuple[int, int | None]
"""An argument's index, with the position of an element if it is a buffer. None stands for all the others."""
Setting = dict[Knob, int]


@dataclass(frozen=True)
class _Trial:
    setting: Setting
    choice: Choice
    fault: Undefined | None
    progress: int
    work: int
    features: frozenset[Op | Path]
    knobs: tuple[Knob, ...]


class Steering(NamedTuple):
    choices: list[Choice]
    """Of defined runs, the most telling first."""
    fault: Undefined | None
    """Of the undefined run that got furthest."""


def free_integers(data: Data) -> list[int]:
    """The integer arguments that nothing has settled."""
    return [
        index
        for index, arg in enumerate(data.kernel.args)
        if isinstance(arg.type, Scalar) and not arg.type.is_float and index not in data.settled
    ]


class Search:
    def __init__(
        self, program: Program, kernel: Function, bindings: Bindings, data: Data, rng: Generator
    ) -> None:
        self._program, self._kernel, self._data = program, kernel, data
        self._random = Random(int(rng.integers(1 << 62)))
        self._scalars = free_integers(data)
        self._tables = [
            index
            for index, arg in enumerate(kernel.args)
            if isinstance(arg.type, Pointer)
            and not arg.type.element.is_float
            and index not in data.settled
            and index not in bindings.fixed
        ]
        integers = (op.attrs["value"] for op in program.module.walk() if op.name == "arith.constant")
        self._constants = sorted({1, *(n for n in integers if isinstance(n, int) and abs(n) < 1 << 20)})
        self._defined: list[_Trial] = []
        self._furthest: _Trial | None = None
        self._seen: set[frozenset[tuple[Knob, int]]] = set()
        self._covered: set[Op | Path] = set()
        self._work = 0

    def run(self, count: int) -> Steering:
        """Up to `count` choices."""
        goals, stale = self._goals(), 0
        for _, setting in zip(range(_TRIALS), chain(self._openings(), self._mutations()), strict=False):
            stale = 0 if self._try(setting) else stale + 1
            is_done = goals <= self._covered and len(self._defined) >= 2 * count
            if is_done or self._work >= _SEARCH_WORK or (self._defined and stale >= _PATIENCE):
                break
        return Steering(self._picks(count), self._furthest.fault if self._furthest else None)

    def _goals(self) -> set[Path]:
        goals: set[Path] = set()
        for op in self._kernel.body.walk():
            is_fixed = op.name == "scf.for" and all(
                value in self._program.constants for value in op.operands[:3]
            )
            if op.name in ("scf.for", "scf.while") and not is_fixed:
                goals |= {(op, trips) for trips in (0, 1, MANY_TRIPS)}
            elif op.name == "scf.if":
                goals |= {(op, 0), (op, 1)}
        return goals

    def _openings(self) -> Iterator[Setting]:
        knobs: list[Knob] = [(index, None) for index in self._scalars + self._tables]
        yield dict.fromkeys(knobs, 1)
        if any(trial.knobs for trial in (*self._defined, self._furthest) if trial):
            yield from (dict.fromkeys(knobs, number) for number in (0, 3, 2))
            for number in self._random.sample(self._constants, min(len(self._constants), 12)):
                if not self._defined:
                    yield dict.fromkeys(knobs, number)

    def _mutations(self) -> Iterator[Setting]:
        while (parent := self._parent()).knobs:
            setting = dict(parent.setting)
            for _ in range(self._random.choice((1, 1, 1, 2, 2, 3))):
                knob = self._random.choice(parent.knobs)
                setting[knob] = self._number(setting, knob)
            yield setting

    def _parent(self) -> _Trial:
        """A defined run, the wider the likelier; or the undefined one that got furthest."""
        if self._furthest and (not self._defined or self._random.random() < 0.2):
            return self._furthest
        return max(self._random.choices(self._defined, k=3), key=lambda trial: len(trial.features))

    def _number(self, setting: Setting, knob: Knob) -> int:
        pick, constant = self._random.choice, self._random.choice(self._constants)
        current = setting.get(knob, setting[knob[0], None])
        return pick(
            (
                *(pick(_SMALL), pick(_SMALL), constant, constant, pick(list(setting.values()))),
                constant + pick((-1, 1)),
                constant * pick((2, 3, 4, pick(self._constants))) - pick((0, 0, 1, 3)),
                self._random.randint(0, abs(constant)),
                current + pick((-1, 1, constant)),
                pick((current * 2, current // 2)),
            )
        )

    def _try(self, setting: Setting) -> bool:
        """Whether it takes a new path."""
        setting = {knob: self._clamped(knob[0], number) for knob, number in setting.items()}
        if (key := frozenset(setting.items())) in self._seen:
            return False
        self._seen.add(key)
        trial = self._dry_run(setting)
        self._work += trial.work
        if trial.fault:
            if not self._furthest or trial.progress >= self._furthest.progress:
                self._furthest = trial
            return False
        self._defined.append(trial)
        is_new = not trial.features <= self._covered
        self._covered |= trial.features
        return is_new

    def _clamped(self, index: int, number: int) -> int:
        arg = self._kernel.args[index]
        least, greatest = integer_range(arg.pointer.element if isinstance(arg.type, Pointer) else arg.scalar)
        return min(max(number, least), greatest)

    def _dry_run(self, setting: Setting) -> _Trial:
        choice = Choice({index: setting[index, None] for index in self._scalars})
        styles = {index: self._table(setting, index) for index in self._tables}
        args = self._data.arguments(choice, styles)
        # Once some run is defined, a far longer one is not worth waiting for.
        longest = max((trial.work for trial in self._defined), default=WORK_LIMIT)
        limit = min(WORK_LIMIT, max(WORK_LIMIT // 4, 4 * longest))
        run = Run(self._program, self._kernel, args, is_dry=True, work_limit=limit)

        loaded = {index: buffer.scalars for index, buffer in run.buffers.items() if buffer.scalars}
        read = frozenset(index for index, buffer in run.buffers.items() if buffer.is_read or buffer.scalars)
        knobs: list[Knob] = [(index, None) for index in self._scalars]
        for index in loaded.keys() & self._tables:
            knobs += [(index, position) for position in (None, *list(loaded[index])[:8])]
        pins = {index: loaded[index] for index in loaded.keys() & self._tables}
        machine = run.machine
        reached = len(machine.paths | {*machine.executed})
        return _Trial(
            setting,
            replace(choice, pins=pins, read=read),
            run.fault,
            # Trips round a loop count for little, or the longest failing run would look the best.
            reached * 1000 + machine.checks_passed if machine.work < limit else 0,
            machine.work,
            frozenset(machine.executed | machine.paths),
            tuple(knobs),
        )

    def _table(self, setting: Setting, index: int) -> Pinned:
        """Odd defaults spread downwards, so that some runs load different numbers from different places."""
        usual = setting[index, None]
        pins = {at: number for (its, at), number in setting.items() if its == index and at is not None}
        return Pinned(Integers(usual - usual // 2 * (usual % 2 and usual > 0), usual), pins)

    def _picks(self, count: int) -> list[Choice]:
        """Each pick adds the most paths; then come runs whose numbers differ most from those picked."""
        left, picked = list(self._defined), list[_Trial]()
        covered: set[Op | Path] = set()
        used: set[tuple[Knob, int]] = set()

        def merit(trial: _Trial) -> tuple[int, int, bool, int, int]:
            fresh = [
                trial.setting[knob]
                for knob in trial.knobs
                if knob in trial.setting.keys() - _spent(trial, used)
            ]
            is_cheap = trial.work < WORK_LIMIT // 50
            variety = len(set(fresh) - {0})
            return len(trial.features - covered), len(trial.features), is_cheap, variety, -trial.work

        while left and len(picked) < count:
            best = max(left, key=merit)
            if best.features <= covered and (
                len(picked) >= 3 or sum(t.work for t in picked) > WORK_LIMIT // 10
            ):
                break
            left.remove(best)
            picked.append(best)
            covered |= best.features
            used |= best.setting.items()
        return [replace(trial.choice, work=trial.work) for trial in picked]


def _spent(trial: _Trial, used: set[tuple[Knob, int]]) -> set[Knob]:
    return {knob for knob, number in trial.setting.items() if (knob, number) in used}
