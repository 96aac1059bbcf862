"""What every data op asks of its operands at run time."""

import numpy as np

from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import Tile
from reference.arithmetic.values import Values, unknown
from reference.elementwise_ops import ELEMENTWISE_OPS
from reference.geometry.tiles import BLOCK
from reference.geometry.windows import Axes, fold
from reference.interpreter.errors import DATA_OP_WORK, Undefined, Unsettled
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.program import Sight
from reference.interpreter.windows import contiguous_index, window_axes, window_index, window_of
from reference.rules.confined import may_overlap

_MAY_BE_EMPTY = frozenset(name for name, spec in OPS.items() if spec.family in ("elementwise", "partial"))
_MAY_BE_EMPTY |= {"pto.tprefetch", "pto.tprint"}
_NOT_EMPTY_ON_A3 = frozenset(name for name, row in ELEMENTWISE_OPS.items() if row.operands.not_empty_on_a3)


def handler(data_op: DataOp) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        _check_operands(machine, op)
        data_op.check(machine, op)
        is_open, machine.is_result_open = machine.is_result_open, False
        if not machine.is_dry:
            (_forget_result if is_open else data_op.apply)(machine, op)
            if "tmp" in op.roles:
                machine.tile(op, "tmp").forget()

    return handle


def _forget_result(machine: Machine, op: Op) -> None:
    """Make undefined all that the op writes under any reading of the sources."""
    if op.name == "pto.tstore":
        buffer = window_of(machine, op).origin.buffer
        index = np.union1d(window_index(machine, op), contiguous_index(machine, op))[None]
        buffer.write(index, unknown(buffer.element, index.shape))
    else:
        destination = machine.tile(op, "dst").whole()
        destination.write_blocks(unknown(destination.element, destination.valid))


def _check_operands(machine: Machine, op: Op) -> None:
    operands = [machine.env[value] for value in op.operands]
    tiles = [(role, each) for role, each in zip(op.roles, operands, strict=True) if isinstance(each, TileRef)]
    largest = 0
    for role, tile in tiles:
        largest = max(largest, tile.index.size)
        machine.require(tile.address % BLOCK == 0, "{} starts at byte {} of its memory", role, tile.address)
        if role == "tmp":
            for other_role, other in tiles:
                is_apart = other_role == role or not overlap(tile.whole(), other)
                require_no_overlap(machine, is_apart, f"tmp overlaps {other_role}")
        elif 0 in tile.valid:
            is_harmless = op.name in _MAY_BE_EMPTY and not (
                machine.arch == "a3" and op.name in _NOT_EMPTY_ON_A3
            )
            machine.require_settled(is_harmless, "{} has the empty valid shape {}x{}", role, *tile.valid)
    machine.spend(DATA_OP_WORK, largest)
    if op in machine.program.unsettled:
        _check_rules(machine, op)


def _check_rules(machine: Machine, op: Op) -> None:
    window = window_axes(machine, op) if op in machine.program.transfers else None
    operands = tuple(
        machine.integer(value) if role in ("row", "col") else getattr(machine.env[value], "valid", None)
        for role, value in zip(op.roles, op.operands, strict=True)
    )
    breach = machine.program.breach(op, Sight(operands, window))
    if breach is None:
        machine.checks_passed += 1
    elif breach.is_confined:
        cause = f"it breaks the open rule {breach.rule}"
        machine.leave_open(cause, breach.message, miss=_misfit(machine, op, window))
    else:
        fault = Unsettled if breach.is_open else Undefined
        raise fault(breach.message, miss=_misfit(machine, op, window), rule=breach.rule)


def _misfit(machine: Machine, op: Op, window: Axes | None) -> int:
    """How far the shapes that most rules want equal are from each other."""
    shapes = [machine.env[value].valid for value in op.operands if isinstance(value.type, Tile)]
    if window:
        shapes[1:] = [fold(window.shape, machine.program.transfers[op].layout)]
    return sum(max(sizes) - min(sizes) for sizes in zip(*shapes, strict=True)) or 1


def overlap(first: TileRef, second: TileRef) -> bool:
    """Whether two valid regions share a byte."""
    if first.cells is not second.cells or first.end <= second.address or second.end <= first.address:
        return False
    if first.address == second.address:
        return 0 not in first.valid + second.valid
    unit = max(first.element.size, second.element.size)
    these, those = (tile.region * tile.element.size // unit for tile in (first, second))
    return bool(np.isin(these, those, kind="table").any())


def coincide(first: TileRef, second: TileRef) -> bool:
    """Whether two valid regions are the same bytes, element for element."""
    if first.cells is not second.cells or first.element.size != second.element.size:
        return False
    return (first.index is second.index and first.valid == second.valid) or np.array_equal(
        first.region, second.region
    )


def is_read_first(source: TileRef, destination: TileRef) -> bool:
    """Whether no element of a source is overwritten before its turn, be the order by rows or by columns."""
    if not overlap(source, destination) or coincide(source, destination):
        return True
    if source.element.size != destination.element.size or source.valid != destination.valid:
        return False
    _, *places = np.intersect1d(source.region, destination.region, assume_unique=True, return_indices=True)
    (read_row, read_col), (row, col) = (np.divmod(each, source.valid[1]) for each in places)
    return bool(np.all((read_row <= row) & (read_col == col)))


def require_packed(machine: Machine, tile: TileRef) -> None:
    machine.require_settled(tile.is_contiguous, "it counts through a sub-tile whose lines lie apart")


def require_no_overlap(machine: Machine, holds: bool, reason: str) -> None:
    """Require that operands lie apart. For most ops a breach leaves only the result open."""
    if holds or machine.op is None or not may_overlap(machine.op):
        machine.require(holds, reason)
    else:
        machine.leave_open(reason, reason)


def require_apart(machine: Machine, source: TileRef, destination: TileRef) -> None:
    require_no_overlap(machine, not overlap(source, destination), "its destination overlaps a source")


def require_apart_or_in_place(machine: Machine, source: TileRef, destination: TileRef) -> None:
    is_safe = not overlap(source, destination) or coincide(source, destination)
    require_no_overlap(machine, is_safe, "its destination overlaps a source at a shift")


def copy_into(machine: Machine, destination: TileRef, values: Values) -> None:
    """Write as a copy within vec does, which on a3 moves whole blocks."""
    if machine.arch == "a3":
        destination.write_blocks(values)
    else:
        destination.write(values)
