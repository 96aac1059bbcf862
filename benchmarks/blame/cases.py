"""Illegal outputs with a known cause: sabotaged C++, or a change by hand."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random

import numpy as np

from benchmarks.blame import sabotage, waits
from benchmarks.blame.kernels import Kernel
from benchmarks.blame.listing import Listing
from benchmarks.blame.sabotage import Sabotage
from compiler.results import Run
from compiler.runner import Runner, Unit
from ptoir.launch import Buffer, Bytes
from reference.results import Knowledge

Way = Callable[[Listing], Iterator[Sabotage]]
WAYS: dict[str, Way] = {
    way.__name__.replace("_", "-"): way
    for way in (
        sabotage.another_op,
        sabotage.swapped_operands,
        sabotage.wrong_source,
        sabotage.dropped_call,
        sabotage.wrong_scalar,
        sabotage.wrong_offset,
        sabotage.wrong_stride,
        waits.dropped_wait,
        sabotage.doubled_call,
        sabotage.wrong_rounding,
        sabotage.wrong_valid_shape,
        sabotage.wrong_address,
        sabotage.wrong_bound,
        waits.dropped_flag,
    )
}
_ROUNDS = 12
_ROW = 16
"""The elements that a change by hand takes for a row."""


@dataclass(frozen=True)
class BoardCase:
    kind: str
    kernel: Kernel
    changes: Mapping[int, str]
    """What `compare`'s C++ has in place of the compiler's lines."""
    outputs: Run
    answers: frozenset[tuple[str, int]] = frozenset()
    """The names and lines of the ops that count. A control has none."""

    def is_right(self, report: Mapping[str, object]) -> bool:
        if not self.answers:
            return report.get("legal") is False and report.get("blame") == "neither"
        op = report.get("op")
        is_named = isinstance(op, dict) and (op["name"], op["line"]) in self.answers
        return report.get("legal") is False and report.get("blame") == "compiler" and is_named


def sabotaged(runner: Runner, kernels: Sequence[Kernel], count: int, rng: Random) -> list[BoardCase]:
    """Return `count` cases, spread evenly over the kinds, or fewer if the kernels do not yield them."""
    return _drawn(runner, kernels, WAYS, count, rng, lambda case: case)


def controls(runner: Runner, kernels: Sequence[Kernel], each: int, rng: Random) -> list[BoardCase]:
    """Return `each` cases of every kind for which neither the kernel nor the compiler is to blame."""
    cases: list[BoardCase] = []
    for kind in _BY_HAND:
        sound = (BoardCase(kind, k, {}, k.sound) for k in rng.sample(kernels, len(kernels)))
        cases += islice(filter(None, (_by_hand(case, kind, rng) for case in sound)), each)
    return cases + _drawn(
        runner,
        kernels,
        _ELSEWHERE,
        each * len(_ELSEWHERE),
        rng,
        lambda case: _by_hand(case, "flipped-bit", rng),
    )


def _drawn(
    runner: Runner,
    kernels: Sequence[Kernel],
    ways: Mapping[str, Way],
    count: int,
    rng: Random,
    finish: Callable[[BoardCase], BoardCase | None],
) -> list[BoardCase]:
    """Each round builds, in one batch, a sabotage for every case that is still missing."""
    missing = Counter(islice(cycle(ways), count))
    supplies = {kind: _supply(kernels, way, Random(rng.random())) for kind, way in ways.items()}
    cases = []
    for number in range(_ROUNDS):
        tries = [
            (kind, *each) for kind in +missing for each in islice(supplies[kind], missing[kind] + number)
        ]
        units = [
            Unit(kernel.cpp.edited(edit.on_board or edit.changes), kernel.module, [kernel.expectation.launch])
            for _, kernel, edit in tries
        ]
        for (kind, kernel, edit), execution in zip(tries, runner.execute(units), strict=True):
            for run in execution.runs:
                if missing[kind] and run.status == "finished" and kernel.is_illegal(run):
                    case = BoardCase(kind, kernel, edit.changes, run, answers(kernel, edit))
                    if finished := finish(case):
                        cases.append(finished)
                        missing[kind] -= 1
    return sorted(cases, key=lambda case: list(ways).index(case.kind))


def _supply(kernels: Sequence[Kernel], way: Way, rng: Random) -> Iterator[tuple[Kernel, Sabotage]]:
    """Take one sabotage of each kernel in turn, so that long kernels do not crowd out the others."""
    left = {kernel: [each for each in way(kernel.cpp) if _can_show(kernel, each)] for kernel in kernels}
    while turn := [kernel for kernel in kernels if left[kernel]]:
        for kernel in rng.sample(turn, len(turn)):
            yield kernel, left[kernel].pop(rng.randrange(len(left[kernel])))


def _can_show(kernel: Kernel, edit: Sabotage) -> bool:
    ops = [kernel.cpp.ops.get(line) for line in edit.answers]
    return None not in ops and ops[0] in kernel.expectation.executed


def answers(kernel: Kernel, edit: Sabotage) -> frozenset[tuple[str, int]]:
    makers = (op for op in kernel.module.walk() if set(op.results) & set(edit.declared))
    ops = (*(kernel.cpp.ops[line] for line in edit.answers), *makers)
    return frozenset((op.name, op.position.line) for op in ops if op.position)


def _flip(elements: Bytes, at: int, rng: Random) -> None:
    elements[at, rng.randrange(elements.shape[1])] ^= 1 << rng.randrange(8)


def _zero(elements: Bytes, at: int, rng: Random) -> None:
    elements[at - at % _ROW :][:_ROW] = 0


def _shift(elements: Bytes, at: int, rng: Random) -> None:
    block = elements[at - at % _ROW :][: 4 * _ROW]
    block[:] = np.roll(block, rng.choice((1, _ROW)), axis=0)


_BY_HAND = {"flipped-bit": _flip, "zeroed-row": _zero, "shifted-block": _shift}
_ELSEWHERE = {"fault-elsewhere": sabotage.fault_of_values, "race-elsewhere": waits.race_of_last_store}
"""A bit is flipped, and the C++ has a fault of which the outputs hold no trace."""
CONTROLS = (*_BY_HAND, *_ELSEWHERE)


def _by_hand(case: BoardCase, change: str, rng: Random) -> BoardCase | None:
    """Change the sound outputs, at a written element that the case's own fault leaves alone.

    A race may reach more than one order of its ops shows, so it rules out the whole of its argument.
    """
    kernel = case.kernel
    for index, expected in rng.sample([*kernel.established.buffers.items()], len(kernel.established.buffers)):
        size = expected.element.size
        sound, spoiled = (_elements(run.buffers[index], size) for run in (kernel.sound, case.outputs))
        is_free = np.zeros(len(sound), bool)
        for known in expected.ranges:
            is_defined = np.isin(known.knowledge, (Knowledge.EXACT, Knowledge.BOUNDED))
            is_free[known.offset // size :][: is_defined.size] = is_defined
        is_same = (sound == spoiled).all(axis=1)
        is_free &= is_same.all() if case.kind == "race-elsewhere" else is_same
        if is_free.any():
            _BY_HAND[change](sound, int(rng.choice(np.flatnonzero(is_free))), rng)
            run = Run("finished", kernel.sound.buffers | {index: Buffer.dense(sound.reshape(-1))})
            if kernel.is_illegal(run):
                return replace(case, outputs=run, answers=frozenset())
    return None


def _elements(buffer: Buffer, size: int) -> Bytes:
    return buffer.read(0, buffer.size).reshape(-1, size)
