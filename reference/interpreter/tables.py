"""`mgather` and `mscatter`, which move the rows or elements of a table in global memory by indices."""

from functools import partial

import numpy as np

from ptoir.ir import Op
from ptoir.types import Tile
from reference.arithmetic.bounds import exact
from reference.arithmetic.sums import row_sums
from reference.arithmetic.values import Values, anywhere, between, either, joined, union, unknown
from reference.geometry import tables
from reference.geometry.tables import goes_by_rows, table_roles
from reference.geometry.windows import Axes, product, right_aligned
from reference.interpreter.cells import Index
from reference.interpreter.errors import DATA_OP_WORK
from reference.interpreter.handles import Tensor
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, require_apart, require_apart_or_in_place, require_packed
from reference.interpreter.ties import one_of_each_run
from reference.numerics import dtype_of
from reference.numerics.formats import Mask

_LAST_INDEX = (1 << 32) - 1


def claimed_axes(machine: Machine, op: Op, role: str, *, is_read: bool) -> Axes:
    """Return the five axes of a window, all of whose elements must exist."""
    window: Tensor = machine.env[op[role]]
    if window.escape:
        raise window.escape
    machine.require(min(window.strides) >= 0, "its view has the strides {}", window.strides)
    window.origin.buffer.claim(window.origin.offset, window.last)
    window.origin.buffer.is_read |= is_read
    return right_aligned(window.shape, window.strides)


def require_no(machine: Machine, doubt: str | None) -> None:
    machine.require_settled(doubt is None, "{}", doubt)


def forget_scratch(machine: Machine, op: Op, tile: Tile) -> None:
    buffer, start = machine.env[op["scratch"]].origin
    index = start + np.arange(tile.shape[0] * tile.shape[1])[None]
    buffer.write(index, unknown(buffer.element, index.shape))


def _meet(first: Tensor, second: Tensor) -> bool:
    is_shared = first.origin.buffer is second.origin.buffer
    return is_shared and first.origin.offset <= second.last and second.origin.offset <= first.last


def _check(machine: Machine, op: Op) -> None:
    table_role, data_role = table_roles(op)
    data, is_read = machine.tile(op, data_role), op.name == "pto.mgather" or "scatterAtomicOp" in op.attrs
    table = claimed_axes(machine, op, table_role, is_read=is_read)
    machine.require_settled(machine.env[op[table_role]].layout in (None, "nd"), "its table is not ND")
    require_no(machine, tables.table_doubt(op, machine.arch, table, data.valid[1]))
    if data.type.loc == "mat":
        require_packed(machine, data)
        indices = claimed_axes(machine, op, "indices", is_read=True)
        require_no(machine, tables.index_doubt(op, indices, data.valid))
    elif op.name == "pto.mgather":
        require = require_apart if goes_by_rows(op) else require_apart_or_in_place
        require(machine, machine.tile(op, "indices"), data)
    elif goes_by_rows(op):
        is_apart = product(table.shape[:4]) == 1 or (table.strides[3] or 0) >= data.valid[1]
        machine.require(is_apart, "the rows of its table overlap")
    if "scratch" in op.roles:
        require_no(
            machine, tables.scratch_doubt(claimed_axes(machine, op, "scratch", is_read=False), data.type)
        )
        scratch, *sources = (machine.env[op[role]] for role in ("scratch", "src", "indices"))
        machine.require(not any(_meet(scratch, each) for each in sources), "scratch overlaps a source")


def _indices(machine: Machine, op: Op, valid: tuple[int, int]) -> Values:
    """Return one index for each element, or a column with one for each row."""
    indices = machine.env[op["indices"]]
    if isinstance(indices, Tensor):
        buffer, start = indices.origin
        rows, pitch = np.arange(valid[0])[:, None], right_aligned(indices.shape, indices.strides).strides[3]
        return buffer.read(start + (rows if goes_by_rows(op) else rows * (pitch or 0) + np.arange(valid[1])))
    values: Values = indices.read()
    return values.rearranged(lambda plane: plane.reshape(-1, 1)) if goes_by_rows(op) else values


def _places(machine: Machine, op: Op, mode: str | None) -> tuple[Index, Mask, Mask | None]:
    """Return where each valid element lies in the table's buffer, which are left out, and which are unsure.

    An index is taken as unsigned, so a negative one lies past the table's end.
    """
    table_role, data_role = table_roles(op)
    table, valid = machine.env[op[table_role]], machine.tile(op, data_role).valid
    indices, pitch = _indices(machine, op, valid), right_aligned(table.shape, table.strides).strides[3] or 0
    count = int(np.prod(table.shape[:-1] if goes_by_rows(op) else table.shape))
    numbers = indices.data.astype(np.int64) & _LAST_INDEX
    if mode is None:
        machine.require_defined(indices.undefined is None, "an index")
        low, high = indices.interval()
        for index in (int(low.min()), int(high.max())):
            machine.require_range(index, 0, count - 1, "the index {} is outside 0..{}", index, count - 1)
    is_left_out = (numbers >= count) & (mode in ("zero", "skip"))
    numbers = numbers % count if mode == "wrap" else np.minimum(numbers, count - 1)
    offsets = numbers * pitch + np.arange(valid[1]) if goes_by_rows(op) else numbers
    is_unsure = None if indices.inexact is None else np.broadcast_to(indices.inexact, valid)
    return table.origin.offset + offsets, np.broadcast_to(is_left_out, valid), is_unsure


def _gather(machine: Machine, op: Op) -> None:
    destination, mode = machine.tile(op, "dst"), op.attrs.get("gatherOob")
    places, is_zero, is_unsure = _places(machine, op, mode)
    values = machine.env[op["src"]].origin.buffer.read(places)
    zero = Values(values.element, np.zeros((1, 1), dtype_of(values.element)))
    if is_zero.any():
        values = either(zero.broadcast(places.shape), values, is_zero, ~is_zero)
    values = values.masked(is_unsure)
    if destination.type.loc == "vec":
        is_by_blocks = machine.arch == "a3" and goes_by_rows(op)
        (destination.write_blocks if is_by_blocks else destination.write)(values)
    elif mode == "zero" or not goes_by_rows(op):
        destination.whole().write(zero)
        destination.write(values)
    else:
        destination.replace(values)
    if "scratch" in op.roles:
        forget_scratch(machine, op, destination.type)


def _combined(machine: Machine, operation: str, terms: Values) -> Values:
    """Return what an atomic operation makes of each row of terms, in any order."""
    wraps = not machine.external
    if operation == "add" and terms.data.shape[1] == 2:
        return exact(
            np.add, [terms.rearranged(partial(np.take, indices=[at], axis=1)) for at in (0, 1)], wraps=wraps
        )
    if operation == "add":
        return row_sums(terms, wraps=wraps)
    extreme = partial(np.max if operation == "max" else np.min, axis=1, keepdims=True)
    low, high = map(extreme, terms.interval())
    values = between(terms.element, extreme(terms.data), low, high, np.ones(low.shape, np.bool_))
    return values.masked(union(anywhere(terms.undefined, axis=1), np.isnan(low)))


def _scatter(machine: Machine, op: Op) -> None:
    """Of the elements that go to one place the last stays, unless `scatterConflict = default` lets any."""
    table: Tensor = machine.env[op["dst"]]
    buffer, source = table.origin.buffer, machine.tile(op, "src")
    places, is_skipped, is_unsure = _places(machine, op, op.attrs.get("scatterOob"))
    if is_unsure is not None and is_unsure.any():
        machine.spend(DATA_OP_WORK, int(np.prod(table.shape)))
        steps = [
            np.arange(extent) * stride for extent, stride in zip(table.shape, table.strides, strict=True)
        ]
        everything = np.unique(table.origin.offset + sum(np.ix_(*steps)))[None]
        buffer.write(everything, unknown(buffer.element, everything.shape))
        return
    kept = np.flatnonzero(~is_skipped)
    if not kept.size:
        return
    order = kept[np.argsort(places.ravel()[kept], kind="stable")]
    targets, starts, counts = np.unique(places.ravel()[order], return_index=True, return_counts=True)
    values = source.read().reinterpreted(buffer.element).rearranged(lambda plane: plane.ravel()[order])
    if operation := op.attrs.get("scatterAtomicOp"):
        for count in np.unique(counts):
            where, runs = targets[counts == count, None], starts[counts == count, None] + np.arange(count)
            terms = joined([buffer.read(where), values.rearranged(partial(np.take, indices=runs))])
            buffer.write(where, _combined(machine, operation, terms))
    elif op.attrs.get("scatterConflict") == "default":
        buffer.write(targets, one_of_each_run(values, starts))
    else:
        buffer.write(targets, values.rearranged(lambda plane: plane[starts + counts - 1]))


OPS: dict[str, Handler] = {
    "pto.mgather": handler(DataOp(_check, _gather)),
    "pto.mscatter": handler(DataOp(_check, _scatter)),
}
