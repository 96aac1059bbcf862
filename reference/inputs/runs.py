"""Choose a kernel's runs so that their outputs are worth comparing."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from numpy.random import Generator

from ptoir.ir import Function
from reference.inputs.bindings import Bindings
from reference.inputs.data import GENERAL, Choice, Data, Palette, palettes
from reference.inputs.picks import FEWEST_RUNS
from reference.inputs.steering import steer
from reference.interpreter.errors import WORK_LIMIT, Exhausted, Undefined
from reference.interpreter.program import Program
from reference.interpreter.run import Run
from reference.results import Expectation
from reference.tally import tally

MOST_RUNS = 6
_GOOD_SHARE = 0.9
_SPARE_WORK = WORK_LIMIT // 8
"""For runs that only vary the data."""


class Runs(NamedTuple):
    expectations: list[Expectation]
    fault: Undefined | None
    """Why some run was undefined."""


class _Attempt(NamedTuple):
    expectation: Expectation
    share: float


def _share(expectation: Expectation) -> float:
    written, compared = tally([expectation])
    return compared / written if written else 1.0


class Chooser:
    """For one kernel under one set of bindings."""

    def __init__(self, program: Program, kernel: Function, bindings: Bindings, rng: Generator) -> None:
        self._program, self._kernel, self._rng = program, kernel, rng
        self._data = Data(program.module, kernel, bindings, rng)
        self._poor: set[Palette] = set()
        """Palettes that left too little to compare."""
        self._fault: Undefined | None = None
        self._work = 0

    def one(self) -> Runs:
        """The run that a suggestion stands for."""
        if not self._data.free_integers:
            run = Run(self._program, self._kernel, self._data.arguments(Choice()))
            settled = self._data.settled
            open_inputs = [each for index, each in run.buffers.items() if index not in settled]
            if not run.fault:
                expectation = run.expectation()
                if not any(buffer.is_read for buffer in open_inputs) or _share(expectation) >= _GOOD_SHARE:
                    return Runs([expectation], None)
            elif isinstance(run.fault, Exhausted) or not any(each.scalars for each in open_inputs):
                return Runs([], run.fault)
        return self.several(1)

    def several(self, most: int = MOST_RUNS) -> Runs:
        choices, self._fault = steer(
            self._program, self._data, Random(int(self._rng.integers(1 << 62))), most
        )
        options = list(palettes(self._program.module))
        found: list[Expectation] = []
        used: set[Palette] = set()
        for number in range(max(len(choices), min(most, FEWEST_RUNS)) if choices else 0):
            choice, is_extra = choices[number % len(choices)], number >= len(choices)
            order = sorted(options, key=lambda palette: (palette in self._poor, palette in used))
            if is_extra:
                order = [palette for palette in order if palette not in used | self._poor]
                if self._work + choice.work > _SPARE_WORK or not self._has_open_inputs(choice):
                    break
            attempt = self._best(choice, order if self._has_open_inputs(choice) else [GENERAL], used)
            if attempt and (attempt.share >= _GOOD_SHARE or not is_extra):
                found.append(attempt.expectation)
        return Runs(found, self._fault)

    def _has_open_inputs(self, choice: Choice) -> bool:
        return bool((choice.read or frozenset()) - self._data.settled)

    def _best(self, choice: Choice, order: Sequence[Palette], used: set[Palette]) -> _Attempt | None:
        """The first palette that leaves enough to compare, or else the one that leaves most."""
        best = None
        for palette in order:
            run = Run(self._program, self._kernel, self._data.arguments(choice, palette=palette))
            self._work += run.machine.work
            if run.fault:
                self._fault, share = run.fault, -1.0
            else:
                expectation = run.expectation()
                share = _share(expectation)
                if best is None or share > best.share:
                    best = _Attempt(expectation, share)
            if share >= _GOOD_SHARE:
                used.add(palette)
                break
            self._poor.add(palette)
            if self._work > WORK_LIMIT:
                break
        return best
