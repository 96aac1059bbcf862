"""The vector ops that carry indices beside their numbers. Headers and goldens decide against the prose."""

from itertools import product

import numpy as np

from ptoir.ir import Op
from ptoir.types import UI32
from reference.arithmetic.values import Values, anywhere, either, union
from reference.geometry.tiles import BLOCK, REPEAT
from reference.interpreter.cells import Index
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, require_apart, require_apart_or_in_place, require_packed
from reference.rules.indexed import BINS, EXTREMA, counted_byte, filter_count

_SOURCES = ("src", "src0", "src1", "indices", "indices0", "indices1")


def _check_apart(machine: Machine, op: Op) -> None:
    destination = machine.tile(op, "dst").whole()
    for role in _SOURCES:
        if role in op.roles:
            require_apart(machine, machine.tile(op, role).whole(), destination)


def _check_histogram(machine: Machine, op: Op) -> None:
    _check_apart(machine, op)
    require_packed(machine, machine.tile(op, "dst"))


def _histogram(machine: Machine, op: Op) -> None:
    """Each bin counts the bytes up to its own, among the elements whose higher bytes match the indices."""
    source, indices = machine.tile(op, "src").read(), machine.tile(op, "indices")
    rows, size, filters = source.data.shape[0], source.element.size, filter_count(op)
    numbers, is_lost = source.data.astype(np.int64), anywhere(source.inexact, axis=1)
    is_counted = np.ones(numbers.shape, np.bool_)
    for depth in range(filters):
        wanted = (indices.with_valid((rows, 1)) if size == 2 else indices.part((depth, 0), (1, 1))).read()
        is_counted &= numbers >> 8 * (size - 1 - depth) & 0xFF == wanted.data
        is_lost = union(is_lost, wanted.inexact)
    bins = (numbers >> 8 * counted_byte(op) & 0xFF) + BINS * np.arange(rows)[:, None]
    counts = np.bincount(bins[is_counted], minlength=rows * BINS).reshape(rows, BINS)
    totals = Values(UI32, counts.cumsum(axis=1).astype(np.uint32)).masked(is_lost)
    machine.tile(op, "dst").with_valid((rows, BINS)).write(totals)


def _counts(machine: Machine, op: Op, role: str, room: Index | int) -> Index:
    """Return the columns that each row takes. An index holds them times its own size in bytes."""
    rows = machine.tile(op, "dst").valid[0]
    indices = machine.tile(op, role).with_valid((rows, 1)).read()
    machine.require_defined(indices.inexact is None or not indices.inexact.any(), "a count")
    machine.require(indices.data.min() >= 0, "a count is negative")
    return np.minimum(indices.data.astype(np.int64) // indices.element.size, room)


def _concatenate(machine: Machine, op: Op) -> None:
    """The columns of dst that neither source reaches keep what they held."""
    destination = machine.tile(op, "dst")
    (rows, cols), size = destination.valid, destination.element.size
    first = _counts(machine, op, "indices0", cols)
    second = _counts(machine, op, "indices1", cols - first)
    if machine.arch == "a3":
        # The vector unit copies the first part, and the second where that starts a block.
        copied = np.concatenate([first, second[first * size % BLOCK == 0][:, None]])
        is_one_repeat = copied.min() > 0 and copied.max() * size <= REPEAT
        machine.require_settled(
            is_one_repeat, "a3 copies a part of no columns, or of several repeats, wrongly"
        )
        last = np.where(second > 0, second * (first * size % BLOCK == 0), first)
        ends = destination.index[:rows, :1] + first + second
        destination.cells.forget(ends[last * size % 2 == 1], destination.element)
    for role, counts, starts in (("src0", first, np.zeros_like(first)), ("src1", second, first)):
        source = machine.tile(op, role)
        machine.require(counts.max() <= source.index.shape[1], "a count passes the end of a row of {}", role)
        row, col = np.nonzero(np.arange(cols) < counts)
        values = source.cells.read(source.index[row, col], source.element)
        destination.cells.write(destination.index[row, col + starts[row, 0]], values)


def _check_extremum(machine: Machine, op: Op) -> None:
    numbers, indices = machine.tile(op, "dst"), machine.tile(op, "dst_indices")
    require_apart(machine, numbers.whole(), indices.whole())
    for kind, side, destination in product(("src", "indices"), "01", (numbers, indices)):
        source = machine.tile(op, kind + side)
        is_own = (kind == "src") == (destination is numbers) and source.valid == destination.valid
        is_one_pass = machine.arch == "a5" or numbers.element.size == indices.element.size
        (require_apart_or_in_place if is_own and is_one_pass else require_apart)(machine, source, destination)
    for destination in (numbers, indices):
        require_packed(machine, destination)


def _extremum(machine: Machine, op: Op) -> None:
    """A tie goes to src0. The archs compare in opposite senses, so a NaN leaves the choice open."""
    first, second = machine.tile(op, "src0"), machine.tile(op, "src1")
    shared = min(first.valid[0], second.valid[0]), min(first.valid[1], second.valid[1])
    lhs, rhs = (each.with_valid(shared).read() for each in (first, second))
    (low0, high0), (low1, high1) = (each.interval() for each in (lhs, rhs))
    is_first, is_second = (
        (low0 >= high1, high0 < low1) if op.name == EXTREMA[0] else (high0 <= low1, low0 > high1)
    )
    is_lost = union(lhs.undefined, rhs.undefined, np.isnan(low0) | np.isnan(low1))
    for kind, role in (("src", "dst"), ("indices", "dst_indices")):
        sides, destination = [machine.tile(op, kind + side) for side in "01"], machine.tile(op, role)
        one, other = (each.with_valid(shared).read() for each in sides)
        if shared != destination.valid:
            rest = sides[first.valid != destination.valid].read()
            if machine.arch == "a3":  # It copies whole rows.
                destination.part((0, 0), (destination.valid[0], destination.type.shape[1])).forget()
            destination.write(rest)
        destination.with_valid(shared).write(either(one, other, is_first, is_second).masked(is_lost))


OPS: dict[str, Handler] = {
    "pto.thistogram": handler(DataOp(_check_histogram, _histogram)),
    "pto.tconcatidx": handler(DataOp(_check_apart, _concatenate)),
    **dict.fromkeys(EXTREMA, handler(DataOp(_check_extremum, _extremum))),
}
