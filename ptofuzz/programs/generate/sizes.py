"""Sizes, offsets and strides: which numbers to favour, and the ways to make one known only at run time."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ptofuzz.programs.generate.builder import Builder, Size
from ptofuzz.programs.generate.data import RUNS
from ptoir.ir import Value
from ptoir.types import I16, I32, I64, INDEX
from reference.numerics import dtype_of

_EDGES = (2, 3, 1, 4, 5, 7, 8, 9, 15, 16, 17, 6, 12, 24, 31, 32, 33, 48, 63, 64, 65)


def edge(b: Builder, limit: int) -> int:
    """A size from 1 to `limit`, mostly at or next to a power of two."""
    if b.chance("ragged-size"):
        return b.choices.between(1, limit)
    return b.choices.pick(_edges_up_to(limit))


@lru_cache(maxsize=256)
def _edges_up_to(limit: int) -> list[int]:
    return [size for size in _EDGES if size <= limit]


def round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def varying(b: Builder, low: int, high: int, hint: str, step: int = 1) -> Size:
    """A multiple of `step` that reaches both ends, from run to run or from trip to trip."""
    slot = b.scope.slot.value
    if slot and low < high and b.chance("size-by-trip"):
        moved = b.arith("muli", slot, step * b.choices.between(1, 2))
        if b.chance("growing-by-trip"):
            return Size(low, high, b.arith("minsi", b.arith("addi", moved, low), high, hint))
        return Size(low, high, b.arith("maxsi", b.arith("subi", b.constant(high), moved), low, hint))
    middle = [low + step * b.choices.between(0, (high - low) // step) for _ in range(RUNS - 2)]
    first, last = b.choices.shuffled([high, low])
    return Size(low, high, at_run_time(b, [first, *middle, last], hint))


def up_to(b: Builder, limit: int, hint: str, toggle: str = "runtime-valid", least: int = 1) -> Size:
    """Return `limit`, or with the toggle a run-time size that reaches it and is never below `least`."""
    if b.uses(toggle):
        return varying(b, b.choices.between(least, limit), limit, hint)
    return Size.of(limit)


def at_run_time(b: Builder, runs: Sequence[int], hint: str) -> Value:
    """An index that has these values in the suggested runs."""
    if b.uses("computed-operands"):
        return _DISGUISES[b.pick_op(_DISGUISES)](b, runs, hint)
    return b.argument(INDEX, runs, hint)


def _cast(b: Builder, runs: Sequence[int], hint: str) -> Value:
    of = b.choices.pick([of for of in (I32, I64, I16) if max(map(abs, runs)) < 1 << of.bits - 1])
    return b.define("arith.index_cast", INDEX, hint, src=b.argument(of, runs, hint))


def _loaded(b: Builder, runs: Sequence[int], hint: str) -> Value:
    of, at = I32 if b.uses("index-i32-casts") else I64, b.choices.between(0, 2)
    table = b.pointer(of, [np.array([*range(1, at + 1), run], dtype_of(of)) for run in runs], "table")
    loaded = b.define("pto.load_scalar", of, hint, src=table, offset=b.constant(at))
    return b.define("arith.index_cast", INDEX, hint, src=loaded)


def _inverse(name: str, undo: Callable[[int, int], int]) -> Callable[[Builder, Sequence[int], str], Value]:
    def disguise(b: Builder, runs: Sequence[int], hint: str) -> Value:
        other = b.choices.between(2, 5)
        return b.arith(name, b.argument(INDEX, [undo(run, other) for run in runs], hint), other, hint)

    return disguise


def _clamped(b: Builder, runs: Sequence[int], hint: str) -> Value:
    high = max(runs)
    return b.arith("minsi", b.argument(INDEX, [run + 3 * (run == high) for run in runs], hint), high, hint)


_DISGUISES = {
    "arith.index_cast": _cast,
    "arith.addi": _inverse("addi", lambda run, other: run - other),
    "arith.subi": _inverse("subi", lambda run, other: run + other),
    "arith.divsi": _inverse("divsi", lambda run, other: run * other + (run >= 0)),
    "arith.minsi": _clamped,
    "pto.load_scalar": _loaded,
}
