"""The numbers that a search reads off a dry run, to see how far it is from a path or from being defined."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ptoir.ir import Op, Value
from reference.inputs.trials import CLAMPS, Trial
from reference.interpreter.views import VALID_ROLES


class Gauge(NamedTuple):
    read: Callable[[Trial], int | None]
    """A number that a run shows, or None if it did not get there."""
    values: Sequence[Value]
    """What that number follows from."""


def aims(
    start: Trial, op: Op, path: int, makers: Mapping[Value, Op]
) -> Iterator[tuple[Gauge, Sequence[int]]]:
    """Gauges, each with the readings at which a run may take that path."""
    if op.name == "scf.for":
        yield (
            _difference(op["upper"], op["lower"]),
            [path * (start.numbers.get(op["step"]) or 1)],
        )
        return
    if op.name in CLAMPS:
        yield _difference(op["lhs"], op["rhs"]), [path]
        return
    if op.name == "pto.alloc_tile":
        for role, extent in zip(VALID_ROLES, op.result.tile.shape, strict=True):
            if role in op.roles:
                yield Gauge(partial(_last, op[role]), [op[role]]), [extent if path else extent - 1]
        return
    pending = [(op if "condition" in op.roles else op.regions[0].ops[-1])["condition"]]
    for value in pending:
        maker = makers.get(value)
        if maker and maker.name == "arith.cmpi":
            yield _difference(maker["lhs"], maker["rhs"]), (-1, 1, 0)
        elif maker and maker.name in ("arith.andi", "arith.ori", "arith.xori"):
            pending += [operand for operand in maker.operands if operand not in pending]


def miss_of(op: Op) -> Gauge:
    return Gauge(partial(_miss, op), op.operands)


def _miss(op: Op, trial: Trial) -> int | None:
    return trial.fault.miss if trial.fault and trial.fault.op is op else None


def _last(value: Value, trial: Trial) -> int | None:
    return trial.numbers.get(value)


def _difference(first: Value, second: Value) -> Gauge:
    def read(trial: Trial) -> int | None:
        minuend, subtrahend = trial.numbers.get(first), trial.numbers.get(second)
        return None if minuend is None or subtrahend is None else minuend - subtrahend

    return Gauge(read, (first, second))
