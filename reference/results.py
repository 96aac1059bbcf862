"""What the reference says of a program."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ptoir.ir import Op
from ptoir.launch import Bytes, Launch
from ptoir.types import Scalar

Verdict = Literal["valid", "invalid", "unspecified", "unsupported", "unparsable"]
Grade = Literal["hard", "hard-rt", "ruling", "policy", "optional", "open"]
"""The first three make a program invalid. The others excuse a compiler that refuses it.

Under `policy` ptoas means to refuse, and under `optional` no compiler need accept: the meaning is clear.
Under `open` the sources conflict or are silent on the meaning.
"""


@dataclass(frozen=True, slots=True)
class Violation:
    rule: str
    """A stable name, such as `store-window`."""
    grade: Grade
    message: str
    op: Op | None
    is_confined: bool = False
    """Whether an open rule leaves only the result of `op` in doubt, and not the whole program."""


class Knowledge(IntEnum):
    """What is known of one element of global memory after a run."""

    UNTOUCHED = 0
    """Never written: it must keep its bytes."""
    EXACT = 1
    BOUNDED = 2
    """A number from `low` to `high`, either zero standing for both; any NaN if the bounds are NaN."""
    UNDEFINED = 3


@dataclass(frozen=True, slots=True)
class ExpectedRange:
    """A run of whole elements. Packed i4 counts each byte as one element."""

    offset: int
    """In bytes."""
    data: Bytes
    """The exact result, or the nearest to the true value where there are bounds."""
    knowledge: NDArray[np.uint8]
    low: NDArray[np.float64] | None = None
    high: NDArray[np.float64] | None = None
    """One for each element; None if no element is BOUNDED."""


@dataclass(frozen=True, slots=True)
class ExpectedBuffer:
    """A pointer argument after a run. Outside the ranges it holds what it held before."""

    element: Scalar
    ranges: tuple[ExpectedRange, ...]
    """Sorted and disjoint."""
    scratch: int = 0
    """How many of its undefined elements are the slots of a ring or a barrier's workspace, and no output."""


@dataclass(frozen=True, slots=True)
class Expectation:
    """One run whose behaviour is defined."""

    launch: Launch
    buffers: dict[int, ExpectedBuffer]
    """By the argument's index; every pointer argument has one."""
    executed: frozenset[Op]
    is_suspicion: bool = False
    """Whether an output rests on grade-D behaviour, so that a mismatch is only a suspicion."""
    has_negative_bound: bool = False
    """Whether an `scf.for` starts or ends below zero."""
    unchecked: tuple[str, ...] = ()
    """What an open question left unchecked in this run, in sentences."""


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    reason: str = ""
    """Why it is not valid, in a sentence."""
    violations: tuple[Violation, ...] = ()
    """Those of a valid program excuse a compiler that refuses it, and nothing else."""
    expectations: tuple[Expectation, ...] = ()
    unchecked: tuple[str, ...] = ()
    """What the reference knowingly left out of a valid program, in sentences without addresses or counts."""
