"""How much runs show: the outputs that are worth comparing, and the ops that they reach."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ptoir.ir import Module
from reference.numerics import decode, dtype_of
from reference.results import Expectation, ExpectedBuffer, Knowledge

TIGHT_BOUND = 0.02
"""Bounds wider than this share of a buffer's largest magnitude would let nearly anything pass."""
_FORMALITIES = ("arith.constant", "scf.yield", "scf.condition", "func.return")


class Tally(NamedTuple):
    written: int
    compared: int


def count(expectations: Sequence[Expectation], *kinds: Knowledge) -> int:
    """How many outputs are known in one of some ways."""
    ranges = (known for each in expectations for buffer in each.buffers.values() for known in buffer.ranges)
    found = sum(int(np.count_nonzero(known.knowledge == kind.value)) for known in ranges for kind in kinds)
    if Knowledge.UNDEFINED in kinds:
        found -= sum(buffer.scratch for each in expectations for buffer in each.buffers.values())
    return found


def defines_an_output(expectations: Sequence[Expectation]) -> bool:
    return any(count([each], Knowledge.EXACT, Knowledge.BOUNDED) for each in expectations)


def writes_only_undefined(expectations: Sequence[Expectation]) -> bool:
    """Return whether the runs write outputs, but leave none defined."""
    return not defines_an_output(expectations) and count(expectations, Knowledge.UNDEFINED) > 0


def tally(expectations: Sequence[Expectation]) -> Tally:
    """How many elements the runs write, and how many of those a wrong value could not hide in."""
    exact = count(expectations, Knowledge.EXACT)
    tight = sum(_count_tight(buffer) for each in expectations for buffer in each.buffers.values())
    return Tally(exact + count(expectations, Knowledge.BOUNDED, Knowledge.UNDEFINED), exact + tight)


def executed_share(module: Module, expectations: Sequence[Expectation]) -> float:
    """Constants and terminators do not count: most stand outside the loops, and would flatter the share."""
    ops = {op for op in module.walk() if op.name not in _FORMALITIES}
    missed = ops.difference(*(each.executed for each in expectations))
    return 1 - len(missed) / len(ops) if ops else 1.0


@np.errstate(invalid="ignore", over="ignore")
def _count_tight(buffer: ExpectedBuffer) -> int:
    widths = [
        np.where(known.low < known.high, known.high - known.low, 0)[known.knowledge == Knowledge.BOUNDED]
        for known in buffer.ranges
        if known.low is not None and known.high is not None
    ]
    if not widths:
        return 0
    largest = 0.0
    for known in buffer.ranges:
        is_output = (known.knowledge == Knowledge.EXACT) | (known.knowledge == Knowledge.BOUNDED)
        magnitudes = np.abs(decode(known.data.view(dtype_of(buffer.element))[is_output], buffer.element))
        largest = magnitudes.max(where=np.isfinite(magnitudes), initial=largest)
    return int(np.count_nonzero(np.concatenate(widths) <= TIGHT_BOUND * largest))
