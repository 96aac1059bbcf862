"""Ops that move elements within vec. An index counts through its tile's storage, whatever is valid."""

import numpy as np

from ptoir.ir import Op
from ptoir.types import F32, UI32
from reference.arithmetic.values import joined, unknown
from reference.geometry.patterns import pattern_of
from reference.geometry.tiles import BLOCK
from reference.interpreter.cells import Index
from reference.interpreter.conversions import scalar_values
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import copy_into, handler, require_apart, require_packed
from reference.interpreter.ties import one_of_each_run
from reference.numerics.formats import Mask


def _check(machine: Machine, op: Op) -> None:
    """A source may be read past its valid region, and the destination written past its own."""
    destination = machine.tile(op, "dst").whole()
    for role in ("src", "src0", "src1", "indices", "offsets"):
        if role in op.roles:
            require_apart(machine, machine.tile(op, role).whole(), destination)
    if op.name in ("pto.tgather", "pto.tgatherb"):
        require_packed(machine, machine.tile(op, "src"))
    if op.name in ("pto.tgather", "pto.tscatter"):
        require_packed(machine, destination)


def _transpose(machine: Machine, op: Op) -> None:
    source = machine.tile(op, "src")
    machine.tile(op, "dst").with_valid(source.valid[::-1]).replace(source.read().rearranged(np.transpose))


def _concatenate(machine: Machine, op: Op) -> None:
    values = joined([machine.tile(op, role).read() for role in ("src0", "src1")])
    rows, cols = values.data.shape
    copy_into(machine, machine.tile(op, "dst").with_valid((rows, cols)), values)


def _positions(machine: Machine, indices: TileRef, last: int) -> tuple[Index, Mask | None]:
    """The indices, and which of them are only bounded. A stray one may fault, so it spoils the run."""
    values = indices.read()
    machine.require_defined(values.undefined is None, "an index")
    low, high = values.interval()
    for index in (int(low.min()), int(high.max())):
        machine.require_range(index, 0, last, "the index {} is outside 0..{}", index, last)
    return low.astype(np.int64), values.bounded


def _gather(machine: Machine, op: Op) -> None:
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    if "maskPattern" in op.attrs:
        # Words taken from floats are the positions among sorted pairs, which have bounds as ui32.
        is_position = source.element is F32 and not destination.element.is_float
        picked = source.region[pattern_of(op).picked]
        destination.replace(source.cells.read(picked, UI32 if is_position else source.element))
        return
    positions, is_open = _positions(machine, machine.tile(op, "indices"), source.index.size - 1)
    destination.write(source.cells.read(source.index.item(0) + positions, source.element).masked(is_open))


def _gather_blocks(machine: Machine, op: Op) -> None:
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    (rows, cols), size = destination.valid, destination.element.size
    table = machine.tile(op, "offsets").with_valid((rows, cols * size // BLOCK))
    offsets, is_open = _positions(machine, table, source.end - source.address - BLOCK)
    machine.require(is_open is None and not (offsets % BLOCK).any(), "an offset is no multiple of {}", BLOCK)
    index = np.add.outer((source.address + offsets) // size, np.arange(BLOCK // size))
    destination.write(source.cells.read(index.reshape(rows, cols), destination.element))


def _scatter(machine: Machine, op: Op) -> None:
    """It first clears the whole destination. Of the elements sent to one place, any may stay."""
    values, destination = machine.tile(op, "src").read(), machine.tile(op, "dst")
    if op.attrs.get("maskPattern") == "P1111":
        copy_into(machine, destination, values)
        return
    destination.whole().write(scalar_values(0, destination.element))
    if "maskPattern" in op.attrs:
        destination.cells.write(destination.region[pattern_of(op).picked], values)
        return
    positions, is_open = _positions(machine, machine.tile(op, "indices"), destination.index.size - 1)
    if is_open is not None:
        destination.cells.write(destination.index, unknown(destination.element, (1, 1)))
        return
    order = np.argsort(positions, axis=None, kind="stable")
    places, starts = np.unique(positions.ravel()[order], return_index=True)
    survivors = one_of_each_run(values.rearranged(lambda plane: plane.ravel()[order]), starts)
    destination.cells.write(destination.index.item(0) + places, survivors)


OPS: dict[str, Handler] = {
    "pto.ttrans": handler(DataOp(_check, _transpose)),
    "pto.tconcat": handler(DataOp(_check, _concatenate)),
    "pto.tgather": handler(DataOp(_check, _gather)),
    "pto.tgatherb": handler(DataOp(_check, _gather_blocks)),
    "pto.tscatter": handler(DataOp(_check, _scatter)),
}
