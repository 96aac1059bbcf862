"""The ways out of the accumulator: tile-level stores and moves, and the micro-op."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ptoir.ir import Op
from ptoir.types import F32, UI64, Arch, Scalar
from reference.arithmetic.values import Values, union
from reference.geometry.tiles import BLOCK, CAPACITY
from reference.interpreter.buffers import GlobalBuffer
from reference.interpreter.cells import Index
from reference.interpreter.conversions import quantized, scalar_values
from reference.interpreter.handles import GlobalPointer, LocalPointer
from reference.interpreter.machine import Machine
from reference.interpreter.scalar import unsigned
from reference.numerics import MODES, Fixpipe, Mode, decode, select_mode, word_of
from reference.numerics.modes import Payload

_BOX = 16
"""The columns of an accumulator that lie together."""


def tile_mode(op: Op, destination: Scalar, arch: Arch) -> Mode:
    """The mode that the types and the payload of a tile-level op select."""
    payload: Payload = "vec" if "fp" in op.roles else "scalar" if "quant" in op.roles else "none"
    form: Literal["store", "move"] = "store" if op.name == "pto.tstore" else "move"
    mode = select_mode(op["src"].tile.element, destination, payload, arch, form)
    assert isinstance(mode, Mode), "the rules let no other pair through"
    return mode


def leaving(machine: Machine, op: Op, values: Values, destination: Scalar, first_column: int = 0) -> Values:
    """What a tile-level op makes of its source's values, which it converts only if they are accumulators."""
    if op["src"].tile.loc != "acc":
        return values
    mode, relu = tile_mode(op, destination, machine.arch), op.attrs.get("reluPreMode") == "normal_relu"
    pipe = Fixpipe(mode, destination, machine.arch, relu=relu)
    if "fp" in op.roles:
        words = _column_words(machine, op, values.data.shape[1], first_column)
    elif "quant" in op.roles:
        word = machine.env[op["quant"]]
        words = scalar_values(None if word is None else unsigned(word, UI64), UI64)
    else:
        return quantized(machine, values, pipe)
    return quantized(machine, values.masked(words.inexact), replace(pipe, words=words.data[0]))


def _column_words(machine: Machine, op: Op, count: int, first_column: int) -> Values:
    """No source says whether an extract counts words from its own first column or the accumulator's."""
    table = machine.tile(op, "fp").whole().read().reinterpreted(UI64)
    words = table.rearranged(lambda plane: plane[:1, :count])
    if not first_column:
        return words
    columns = np.arange(first_column, first_column + count)
    rivals = table.rearranged(lambda plane: plane[:1].take(columns, axis=1, mode="clip"))
    return words.masked(union(rivals.inexact, (rivals.data != words.data) | (columns >= table.data.shape[1])))


def check_micro_op(machine: Machine, op: Op) -> None:
    rows, cols, source_stride, stride = _geometry(machine, op)
    machine.require(rows > 0 and cols > 0, "it moves {}x{} elements", rows, cols)
    machine.require(
        source_stride >= rows, "a source stride of {} is less than its {} rows", source_stride, rows
    )
    machine.require(
        stride >= cols or (rows == 1 and stride >= 0), "its rows of {} lie {} apart", cols, stride
    )
    boxes = (cols - 1) // _BOX * source_stride + rows
    _require_inside(machine, machine.env[op["src"]], boxes * _BOX * op["src"].pointer.element.size)
    for role, element in (("payload", UI64), ("slope", F32)):
        if isinstance(table := _operand(machine, op, role), LocalPointer) and _takes(op, role):
            _require_inside(machine, table, cols * element.size)
    if op.attrs.get("pre_relu") == "vector_relu":
        machine.require_settled(
            op["slope"].pointer.element == F32, "no source says how narrow slopes are stored"
        )
    destination: GlobalPointer = machine.env[op["dst"]]
    last = ((rows - 1) * stride + cols - 1) // _per_byte(op)
    destination.buffer.claim(destination.offset, destination.offset + last)
    machine.spend(0, rows * cols)


def apply_micro_op(machine: Machine, op: Op) -> None:
    rows, cols, source_stride, stride = _geometry(machine, op)
    row, col = np.arange(rows)[:, None], np.arange(cols)
    index = row * _BOX + col % _BOX + (col // _BOX * source_stride * _BOX if cols > _BOX else 0)
    accumulators = _read_local(machine, machine.env[op["src"]], index, op["src"].pointer.element)
    values = _through_clauses(machine, op, accumulators)
    buffer, start = machine.env[op["dst"]]
    if _per_byte(op) == 2:
        _write_nibbles(buffer, 2 * start + row * stride + col, values)
    else:
        buffer.write(start + row * stride + col, values)


def _geometry(machine: Machine, op: Op) -> list[int]:
    return [machine.integer(op[role]) for role in ("m", "n", "src_stride", "dst_stride")]


def _per_byte(op: Op) -> int:
    return 2 if op["dst"].pointer.element.bits == 4 else 1


def _operand(machine: Machine, op: Op, role: str) -> object:
    return machine.env[op[role]] if role in op.roles else None


def _mode(op: Op) -> Mode:
    return MODES[op.attrs.get("pre_quant", "no_convert")]


def _takes(op: Op, role: str) -> bool:
    """Whether a clause's operand is there and has an effect."""
    return role in op.roles and (role != "payload" or _mode(op).is_scaled)


def _require_inside(machine: Machine, pointer: LocalPointer, size: int) -> None:
    space, address = pointer
    machine.require(address % BLOCK == 0, "the address {} in {} is misaligned", address, space)
    fits = 0 <= address <= CAPACITY[machine.arch][space] - size
    machine.require(fits, "{} bytes at {} do not fit in {}", size, address, space)


def _read_local(machine: Machine, pointer: LocalPointer, index: Index, element: Scalar) -> Values:
    index = index + pointer.address // element.size
    return machine.arena(pointer.space, (int(index.max()) + 1) * element.size).read(index, element)


def _clause(machine: Machine, op: Op, role: str, entry: Scalar, cols: int) -> Values:
    """A clause's operand as one row: a scalar, or a table with one entry for each column."""
    operand = machine.env[op[role]]
    if isinstance(operand, LocalPointer):
        return _read_local(machine, operand, np.arange(cols)[None], entry)
    return scalar_values(operand, op[role].scalar)


def _through_clauses(machine: Machine, op: Op, accumulators: Values) -> Values:
    pipe = Fixpipe(
        _mode(op),
        op["dst"].pointer.element,
        machine.arch,
        relu=op.attrs.get("pre_relu") == "normal_relu",
        saturation=op.attrs.get("saturation"),
        is_micro_op=True,
    )
    for role, entry in (("payload", UI64), ("slope", F32), ("clip", F32)):
        if not _takes(op, role):
            continue
        given = _clause(machine, op, role, entry, accumulators.data.shape[1])
        accumulators, numbers = accumulators.masked(given.inexact), decode(given.data[0], given.element)
        if role == "payload":
            pipe = replace(pipe, words=given.data[0] if given.element == UI64 else word_of(numbers))
        else:
            pipe = replace(pipe, slope=numbers) if role == "slope" else replace(pipe, clip=float(numbers[0]))
    return quantized(machine, accumulators, pipe)


def _write_nibbles(buffer: GlobalBuffer, positions: Index, values: Values) -> None:
    """A byte is defined only if both of its halves are exact."""
    places, which = np.unique(positions >> 1, return_inverse=True)
    before = buffer.read(places)
    halves = before.data.view(np.uint8)[:, None] >> np.array([0, 4], np.uint8) & 0xF
    is_lost = np.zeros(halves.shape, np.bool_) | (
        False if before.inexact is None else before.inexact[:, None]
    )
    halves[which, positions & 1] = values.data.view(np.uint8) & 0xF
    is_lost[which, positions & 1] = False if values.inexact is None else values.inexact
    packed = (halves[:, 0] | halves[:, 1] << 4).view(before.data.dtype)
    buffer.write(places, Values(buffer.element, packed).masked(is_lost[:, 0] | is_lost[:, 1]))
