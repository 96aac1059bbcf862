"""A search for the integers that steer a kernel: its arguments, and those it loads from global memory.

Kernels mostly compute bounds and offsets linearly from them. So the search nudges one integer, sees how
a failed check, a loop bound or a comparison moves, and jumps to where that would be right. Random
changes then look for what this misses.
"""

import math
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from itertools import permutations, product
from random import Random
from typing import NamedTuple

from ptoir.cores import placement
from ptoir.dialect import TILE_SELECT
from ptoir.ir import Op
from reference.inputs.data import Choice, Data
from reference.inputs.gauges import Gauge, aims, miss_of
from reference.inputs.picks import picks
from reference.inputs.sources import Sources
from reference.inputs.trials import CLAMPS, FORKS, MOST_MIXED_PATHS, SWITCHES, Knob, OutOfWork, Trial, Trials
from reference.interpreter.control import MANY_TRIPS
from reference.interpreter.errors import Exhausted, Undefined
from reference.interpreter.machine import Path
from reference.interpreter.program import Program
from reference.interpreter.views import VALID_ROLES

_NUDGES = (1, 64, -1, 4096)
"""The larger ones get past a division."""
_REPAIRS = 24
_MUTATIONS = 400
_PATIENCE = 40
"""Mutations that may show nothing new once some run is defined."""
_SMALL = (0, 1, 2, 3, 4, 5, 7)
_FRESH_STARTS = 3
_MIXING_TRIALS = 200
_CLAMPING_TRIALS = 40


class Steering(NamedTuple):
    choices: list[Choice]
    """Of defined runs, the most telling first."""
    fault: Undefined | None
    """Of the undefined run that got furthest."""
    reached: Set[Op] = frozenset()
    """The ops that some inputs lead to, whether or not their run is defined."""


def steer(program: Program, data: Data, random: Random, most: int) -> Steering:
    trials = Trials(program, data)
    with suppress(OutOfWork):
        if (first := trials.uniform(1)).knobs:
            _Search(program, data, trials, random).run(first, most)
    trials.finish_a_long_one()
    for overrun in trials.overruns:
        if overrun.op not in trials.covered:
            # Runs that merely avoid the op would hide that a given array is too small for it.
            return Steering([], overrun)
    if not trials.defined and (furthest := trials.furthest) and _is_steered_by_tiles(furthest):
        return Steering([replace(furthest.choice, read=frozenset(range(len(data.args))))], furthest.fault)
    fault = trials.furthest.fault if trials.furthest else None
    return Steering(picks(trials.defined, most), fault, trials.reached)


def _is_steered_by_tiles(trial: Trial) -> bool:
    """A dry run only guesses what a tile holds, so a run with data may be defined where it is not."""
    return not isinstance(trial.fault, Exhausted) and any(op.name == "pto.tgetval" for op in trial.entered)


class _Search:
    def __init__(self, program: Program, data: Data, trials: Trials, random: Random) -> None:
        self._trials, self._random = trials, random
        self._makers = {result: op for op in data.ops for result in op.results}
        self._takes_detours = not placement(program.module, data.kernel).is_one_core
        """Where cores wait for each other, one op that cannot be repaired hides the work of them all."""
        self._sources = Sources(data.kernel)
        self._goals = [goal for op in data.ops for goal in _paths_through(op, program)]
        self._clamps = [op for op in data.ops if op.name in CLAMPS]
        numbers = (op.attrs["value"] for op in program.module.walk() if op.name == "arith.constant")
        self._constants = sorted({1, *(n for n in numbers if isinstance(n, int) and abs(n) < 1 << 20)})

    def run(self, first: Trial, most: int) -> None:
        self._repair(first)
        for number in (0, 3, *self._random.sample(self._constants, min(len(self._constants), 8))):
            if not self._trials.defined:
                self._repair(self._trials.uniform(number))
        if any(self._tests_equality(op) and self._leads_to_new_ops(op, path) for op, path in self._goals):
            self._count_up()
        for goal in self._goals:
            if self._leads_to_new_ops(*goal):
                self._pursue(*goal)
        for goal in self._goals:
            self._pursue(*goal)
        self._mutate(most)
        for goal in self._goals:
            for _ in range(_FRESH_STARTS):
                if self._leads_to_new_ops(*goal):
                    self._pursue(*goal, at_random=True)
        if most > 1:
            self._mix()
            self._cross_clamps()

    def _leads_to_new_ops(self, op: Op, path: int) -> bool:
        if op.name == "cf.cond_br":
            return (op, path) not in self._trials.covered
        if op.name not in SWITCHES or (op.name != "scf.if" and path != 1):
            return False
        region = op.regions[path if op.name == "scf.if" else -1]
        return len(region.ops) > 1 and region.ops[0] not in self._trials.covered

    def _aim(self, trial: Trial, gauge: Gauge, targets: Sequence[int]) -> Iterator[Trial]:
        """Runs that each turn a knob so as to bring the gauge to a target; those that go below zero last."""
        if (reading := gauge.read(trial)) is None:
            return
        negative = []
        for knobs in self._turns(trial, gauge):
            for nudge in _NUDGES:
                nudged = self._trials.turned(trial, knobs, nudge)
                moved = gauge.read(nudged)
                if moved is None:
                    yield nudged
                elif moved != reading:
                    for target in targets:
                        jump = _away_from_zero((target - reading) * nudge / (moved - reading))
                        if min(map(trial.number, knobs)) + jump < 0:
                            negative.append((knobs, jump))
                        else:
                            yield self._trials.turned(trial, knobs, jump)
                    break
        for knobs, jump in negative:
            yield self._trials.turned(trial, knobs, jump)

    def _turns(self, trial: Trial, gauge: Gauge) -> list[list[Knob]]:
        """Whole arguments, and then all together, as the least of two lengths needs; then single elements."""
        unrelated = self._sources.unrelated(gauge.values)
        knobs = [
            knob for knob in self._random.sample(trial.knobs, len(trial.knobs)) if knob[0] not in unrelated
        ]
        whole = [knob for knob in knobs if knob[1] is None]
        tables = [knob for knob in whole if knob[0] in trial.choice.pins]
        groups = [group for group in (tables, whole) if len(group) > 1]
        return [*([knob] for knob in whole), *groups, *([knob] for knob in knobs if knob[1] is not None)]

    def _repair(self, trial: Trial) -> None:
        """Put each failed check right in turn, without avoiding its op."""
        overshoot = 0
        for _ in range(_REPAIRS):
            if not trial.fault or not (op := trial.fault.op):
                return
            tries = self._aim(trial, miss_of(op), [-overshoot * trial.fault.miss])
            better = self._better(trial, op, tries)
            if better is None:
                return
            # A check that fails again on a later trip of a loop needs more room than it asks for.
            overshoot = 4 * overshoot + 1 if better.fault and better.fault.op is op else 0
            trial = better

    def _better(self, trial: Trial, op: Op, tries: Iterator[Trial]) -> Trial | None:
        """The first try that gets past an op. Failing that, one that goes round it into ops not yet run."""
        detour = None
        for each in tries:
            if op in each.entered and (not each.fault or each.progress > trial.progress):
                return each
            if self._takes_detours and not detour and each.fault and op not in each.entered:
                detour = each if each.entered - trial.entered - self._trials.covered else None
        return detour

    def _pursue(self, op: Op, path: int, *, at_random: bool = False) -> None:
        starts = [trial for trial in self._trials.defined if op in trial.entered]
        # Three trips show what hundreds do.
        may_shorten = path == MANY_TRIPS and not any(t.is_cheap and (op, path) in t.paths for t in starts)
        if not starts or ((op, path) in self._trials.covered and not may_shorten):
            return
        start = (
            self._random.choice(starts) if at_random else max(starts, key=lambda trial: len(trial.entered))
        )
        for gauge, targets in aims(start, op, path, self._makers):
            for trial in self._aim(start, gauge, targets):
                if trial.fault and (trial.entered - self._trials.covered or op.name == "scf.for"):
                    self._repair(trial)
                if (op, path) in self._trials.covered:
                    return

    def _tests_equality(self, op: Op) -> bool:
        maker = self._makers.get(op["condition"]) if op.name in FORKS else None
        return maker is not None and maker.attrs.get("predicate") in ("eq", "ne")

    def _count_up(self) -> None:
        """Fill each table in turn with consecutive numbers, which a kernel may treat as one run of slots."""
        for start in self._trials.defined[:1]:
            for index, loaded in start.choice.pins.items():
                first = min(loaded)
                self._repair(
                    self._trials.run({**start.setting, **{(index, at): at - first for at in loaded}})
                )

    def _mix(self) -> None:
        """A race may show only if one loop has no trip and another branch is skipped, so pair the paths."""
        trials = self._trials
        last = len(trials) + _MIXING_TRIALS
        paths = [goal for goal in self._goals if goal[0].name in SWITCHES and goal in trials.covered]
        # Those that skip something come first.
        for kept, (op, path) in permutations(sorted(paths, key=lambda goal: goal[1])[:MOST_MIXED_PATHS], 2):
            if len(trials) > last:
                return
            wanted = frozenset({kept, (op, path)})
            if kept[0] is op or wanted in trials.mixes:
                continue
            starts = (t for t in trials.defined if t.is_cheap and kept in t.paths and op in t.entered)
            if start := next(starts, None):
                tries = (t for aim in aims(start, op, path, self._makers) for t in self._aim(start, *aim))
                any(wanted in trials.mixes for _ in tries)

    def _cross_clamps(self) -> None:
        """Have each minimum and maximum choose either operand, since its C++ may be wrong for only one."""
        trials = self._trials
        last = len(trials) + _CLAMPING_TRIALS
        for op, side in product(self._clamps, (-1, 1)):
            wanted = frozenset({(op, side)})
            starts = (t for t in trials.defined if t.is_cheap and op in t.entered)
            if len(trials) <= last and wanted not in trials.mixes and (start := next(starts, None)):
                tries = (t for aim in aims(start, op, side, self._makers) for t in self._aim(start, *aim))
                any(wanted in trials.mixes for _ in tries)

    def _mutate(self, most: int) -> None:
        trials, stale = self._trials, 0
        for _ in range(_MUTATIONS):
            is_done = trials.covered.issuperset(self._goals) and len(trials.defined) >= 4 * most
            if is_done or stale == _PATIENCE:
                return
            known, parent = len(trials.covered), self._parent()
            setting = dict(parent.setting)
            for knob in self._random.choices(parent.knobs, k=self._random.choice((1, 1, 2, 3))):
                setting[knob] = self._random_number(parent, knob)
            trial = trials.run(setting)
            if trial is trials.furthest or (trials.defined and trial.entered - trials.covered):
                self._repair(trial)
            stale = stale + 1 if trials.defined and len(trials.covered) == known else 0

    def _parent(self) -> Trial:
        """A defined run, the wider the likelier; or else the undefined one that got furthest."""
        if candidates := [trial for trial in self._trials.defined if trial.knobs]:
            return max(self._random.choices(candidates, k=4), key=lambda trial: len(trial.entered))
        furthest = self._trials.furthest
        return furthest if furthest and furthest.knobs else self._trials.uniform(1)

    def _random_number(self, trial: Trial, knob: Knob) -> int:
        pick, current = self._random.choice, trial.number(knob)
        constant = pick(self._constants)
        return pick(
            (
                *(pick(_SMALL), pick(_SMALL), constant, constant, trial.number(pick(trial.knobs))),
                constant * pick((1, 1, 2, 3, 4)) + pick((-3, -1, 0, 1)),
                self._random.randint(0, abs(constant)),
                current + pick((-1, 1, constant)),
                pick((current * 2, current // 2)),
            )
        )


def _paths_through(op: Op, program: Program) -> list[Path]:
    """Those that inputs could steer to, the longest first, since loops and branches may lie within."""
    has_run_time_valid = any(role in op.roles and op[role] not in program.constants for role in VALID_ROLES)
    if op.name in (*FORKS, TILE_SELECT) or (op.name == "pto.alloc_tile" and has_run_time_valid):
        return [(op, 0), (op, 1)]
    is_steerable = op.name == "scf.for" and not program.constants.issuperset(op.operands[:3])
    return [(op, trips) for trips in (1, MANY_TRIPS, 0)] if is_steerable or op.name == "scf.while" else []


def _away_from_zero(number: float) -> int:
    return math.ceil(number) if number > 0 else math.floor(number)
