"""Loads, stores and moves."""

import numpy as np

from ptoir.ir import Op
from reference.interpreter.boxing import check_boxing
from reference.interpreter.conversions import converted, scalar_of
from reference.interpreter.errors import DATA_OP_WORK
from reference.interpreter.fixpipe import leaving
from reference.interpreter.handles import GlobalPointer, Pair, TileRef
from reference.interpreter.machine import DataOp, Handler, Machine, Number
from reference.interpreter.operands import handler, require_apart_or_in_place
from reference.interpreter.padding import pad_after_load
from reference.interpreter.placement import as_addressed, track_boxes, write_boxes
from reference.interpreter.scalar import as_element, bind_element
from reference.interpreter.scales import check_scale_move
from reference.interpreter.windows import check_window, window_index, window_of
from reference.numerics import Cast


def _scalar_place(machine: Machine, op: Op, role: str) -> GlobalPointer:
    buffer, start = machine.env[op[role]]
    position = start + machine.integer(op["offset"])
    buffer.claim(position, position)
    machine.spend(DATA_OP_WORK)
    return GlobalPointer(buffer, position)


def _note_input(place: GlobalPointer, number: Number | None) -> Number | None:
    if number is not None and not place.buffer.is_written(place.offset):
        place.buffer.scalars[place.offset] = number
    return number


def scalar_at(place: GlobalPointer) -> Number | None:
    """Return the number in one element, which a search for inputs may then turn."""
    return _note_input(place, scalar_of(place.buffer.read(np.full((1, 1), place.offset))))


def _load_scalar(machine: Machine, op: Op) -> None:
    place = _scalar_place(machine, op, "src")
    bind_element(machine, op.result, place.buffer.read(np.full((1, 1), place.offset)))
    _note_input(place, machine.env[op.result])


def _store_scalar(machine: Machine, op: Op) -> None:
    buffer, position = _scalar_place(machine, op, "dst")
    buffer.write(np.full((1, 1), position), as_element(machine, op["value"], buffer.element))


def _load(machine: Machine, op: Op) -> None:
    tile, values = (
        machine.tile(op, "dst"),
        window_of(machine, op).origin.buffer.read(window_index(machine, op)),
    )
    if tile.is_part:
        tile.write_blocks(values)
    else:
        tile.replace(values)
        if machine.arch == "a3":
            pad_after_load(tile)


def _is_atomic(op: Op) -> bool:
    return bool(op.attrs.get("atomicType") == "atomic_add")


def _check_store(machine: Machine, op: Op) -> None:
    check_window(machine, op)
    window_of(machine, op).origin.buffer.is_read |= _is_atomic(op)
    if op["src"].tile.loc == "acc":
        track_boxes(machine, op)


def _store(machine: Machine, op: Op) -> None:
    buffer, index = window_of(machine, op).origin.buffer, window_index(machine, op)
    source = as_addressed(machine, op)["src"] if op["src"].tile.loc == "acc" else machine.tile(op, "src")
    values = leaving(machine, op, source.read(), buffer.element).reinterpreted(buffer.element)
    if _is_atomic(op):
        buffer.add(index, values, wraps=not machine.external)
    else:
        buffer.write(index, values)


def _corner(machine: Machine, op: Op) -> Pair:
    return (machine.integer(op["row"]), machine.integer(op["col"])) if "row" in op.roles else (0, 0)


def _ends(machine: Machine, op: Op, source: TileRef, destination: TileRef) -> tuple[TileRef, TileRef]:
    """The parts of its source and its destination that a move concerns, which have one valid shape."""
    if op.name == "pto.tinsert":
        return source, destination.part(_corner(machine, op), source.type.shape, source.valid)
    return source.part(_corner(machine, op), destination.type.shape, destination.valid), destination


def _check_move(machine: Machine, op: Op) -> None:
    if op["src"].tile.loc == "vec":
        check_boxing(machine, op)
    elif op["dst"].tile.fractal == 32:
        check_scale_move(machine, op)
    require_apart_or_in_place(machine, *_ends(machine, op, machine.tile(op, "src"), machine.tile(op, "dst")))
    track_boxes(machine, op)


def _move(machine: Machine, op: Op) -> None:
    tiles = as_addressed(machine, op)
    source, destination = _ends(machine, op, tiles["src"], tiles["dst"])
    first_column = _corner(machine, op)[1] if op.name == "pto.textract" else 0
    values = leaving(machine, op, source.read(), destination.element, first_column)
    if destination.type.loc == "bias" and source.element.size != destination.element.size:
        values = converted(machine, values, Cast(source.element, destination.element, machine.arch))
    if destination.type.loc in ("left", "right"):
        write_boxes(machine.tile(op, "dst"), destination, values)
    elif (source.type.loc, destination.type.loc) != ("vec", "vec"):
        # Between spaces, hardware moves whole boxes, whatever the valid shape.
        destination.replace(values)
    elif machine.arch == "a3" and op.name == "pto.tmov":
        destination.write_blocks(values)
    else:
        destination.write(values)


OPS: dict[str, Handler] = {
    "pto.load_scalar": _load_scalar,
    "pto.store_scalar": _store_scalar,
    "pto.tload": handler(DataOp(check_window, _load)),
    "pto.tstore": handler(DataOp(_check_store, _store)),
    **dict.fromkeys(("pto.tmov", "pto.textract", "pto.tinsert"), handler(DataOp(_check_move, _move))),
}
