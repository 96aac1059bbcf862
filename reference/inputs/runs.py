"""Choose a kernel's runs so that their outputs are worth comparing."""

import math
from collections.abc import Sequence, Set
from random import Random
from typing import NamedTuple

from numpy.random import Generator

from ptoir.ir import Function, Op
from reference.inputs.bindings import Bindings
from reference.inputs.data import GENERAL, LONG_RUN, Choice, Data, Palette, palettes
from reference.inputs.picks import FEWEST_RUNS
from reference.inputs.steering import steer
from reference.interpreter.errors import Exhausted, Undefined
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.results import Expectation
from reference.tally import Tally, tally

MOST_RUNS = 6
_GOOD_SHARE = 0.9
_SPARE_COST = LONG_RUN // 8
"""For runs that only vary the data."""
_NO_COINCIDENCE = 128
"""Outputs enough that other data would hardly leave the very same number of them to compare."""


class Runs(NamedTuple):
    expectations: list[Expectation]
    fault: Undefined | None
    """Why some run was undefined."""
    reached: Set[Op] = frozenset()
    """The ops that a search found some inputs to lead to."""


class _Attempt(NamedTuple):
    expectation: Expectation
    palette: Palette
    tally: Tally

    @property
    def share(self) -> float:
        return self.tally.compared / self.tally.written if self.tally.written else 1.0


def _is_good(expectation: Expectation) -> bool:
    written, compared = tally([expectation])
    return compared >= _GOOD_SHARE * written


def _better(first: _Attempt, second: _Attempt | None) -> _Attempt:
    return second if second and second.share > first.share else first


class Chooser:
    """For one kernel under one set of bindings."""

    def __init__(self, program: Program, kernel: Function, bindings: Bindings, rng: Generator) -> None:
        self._program, self._kernel, self._rng = program, kernel, rng
        self._data = Data(program.module, kernel, bindings, rng)
        self._poor: set[Palette] = set()
        """Palettes that left too little to compare."""
        self._fault: Undefined | None = None
        self._cost = 0
        self._too_costly = math.inf
        """Of a run that passed a limit on memory, which a dry run cannot foresee."""

    def one(self) -> Runs:
        """The run that a suggestion stands for."""
        if not self._data.free_integers:
            run = Run(self._program, self._kernel, self._data.arguments(Choice()))
            settled = self._data.settled
            open_inputs = [each for index, each in run.buffers.items() if index not in settled]
            if not run.fault:
                expectation = run.expectation()
                if not any(buffer.is_read for buffer in open_inputs) or _is_good(expectation):
                    return Runs([expectation], None)
            elif isinstance(run.fault, Exhausted) or not any(each.scalars for each in open_inputs):
                return Runs([], run.fault)
        return self.several(1)

    def several(self, most: int = MOST_RUNS) -> Runs:
        choices, self._fault, reached = steer(
            self._program, self._data, Random(int(self._rng.integers(1 << 62))), most
        )
        options = list(palettes(self._program.module))
        found: list[Expectation] = []
        used: set[Palette] = set()
        for number in range(max(len(choices), min(most, FEWEST_RUNS)) if choices else 0):
            choice, is_extra = choices[number % len(choices)], number >= len(choices)
            order = sorted(options, key=lambda palette: (palette in self._poor, palette in used))
            if choice.cost >= self._too_costly:
                continue
            if is_extra:
                order = [palette for palette in order if palette not in used | self._poor]
                if self._cost + choice.cost > _SPARE_COST or not self._has_open_inputs(choice):
                    break
            attempt = self._best(choice, order if self._has_open_inputs(choice) else [GENERAL], used)
            if attempt and attempt.share < _GOOD_SHARE and choice.fuller:
                attempt = _better(attempt, self._attempt(choice.fuller, attempt.palette))
            if attempt and (attempt.share >= _GOOD_SHARE or not is_extra):
                found.append(attempt.expectation)
        return Runs(found, self._fault, reached)

    def _has_open_inputs(self, choice: Choice) -> bool:
        return bool((choice.read or frozenset()) - self._data.settled)

    def _best(self, choice: Choice, order: Sequence[Palette], used: set[Palette]) -> _Attempt | None:
        """The first palette that leaves enough to compare, or else the one that leaves most."""
        best: _Attempt | None = None
        for palette in order:
            attempt = self._attempt(choice, palette)
            if attempt and attempt.share >= _GOOD_SHARE:
                used.add(palette)
                return attempt
            if best and attempt and attempt.tally == best.tally and best.tally.compared >= _NO_COINCIDENCE:
                # The shapes are to blame and not the data, as where a kernel stores rows that it never set.
                self._poor.discard(best.palette)
                used.add(best.palette)
                break
            best = _better(best, attempt) if best else attempt
            self._poor.add(palette)
            if self._cost > (1 if best else 4) * LONG_RUN or choice.cost >= self._too_costly:
                break
        return best

    def _attempt(self, choice: Choice, palette: Palette) -> _Attempt | None:
        run = Run(self._program, self._kernel, self._data.arguments(choice, palette=palette))
        self._cost += run.machine.cost
        if run.fault:
            self._fault = run.fault
            if isinstance(run.fault, Exhausted):
                self._too_costly = min(self._too_costly, choice.cost)
            return None
        expectation = run.expectation()
        return _Attempt(expectation, palette, tally([expectation]))
