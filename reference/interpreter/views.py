"""Ops that name memory without touching it."""

from ptoir.ir import Op
from ptoir.types import Tile
from reference.geometry.slots import slot_type, spanned_bytes
from reference.geometry.tiles import (
    CAPACITY,
    PLANNING_ALIGNMENT,
    USABLE,
    box,
    clipped_valid,
    subset_valid,
)
from reference.interpreter.cells import Cells
from reference.interpreter.errors import Undefined
from reference.interpreter.generations import own_cells
from reference.interpreter.handles import GlobalPointer, LocalPointer, Pair, Tensor, TileRef, index_map
from reference.interpreter.machine import Handler, Machine

VALID_ROLES = ("valid_row", "valid_col")
_RESERVED = "A tile lies in the bytes of vec that ptoas spares, and nothing checks that they are free."


def _make_tensor_view(machine: Machine, op: Op) -> None:
    origin: GlobalPointer = machine.env[op["src"]]
    view = Tensor(
        origin, machine.integers(op, "shape"), machine.integers(op, "strides"), op.attrs.get("layout")
    )
    for extent, declared in zip(view.shape, op.result.view.shape, strict=True):
        if declared is not None:
            machine.require_range(extent, declared, declared, "its type has {} for {}", declared, extent)
    if min(view.shape) > 0:
        origin.buffer.declare(view.last + 1)
    machine.env[op.result] = view


def _partition_view(machine: Machine, op: Op) -> None:
    view: Tensor = machine.env[op["src"]]
    sizes, position, escape = machine.integers(op, "sizes"), view.origin.offset, view.escape
    for offset, size, extent, stride in zip(
        machine.integers(op, "offsets"), sizes, view.shape, view.strides, strict=True
    ):
        position += offset * stride
        if (miss := max(1 - size, -offset, offset + size - extent)) > 0:
            reason = f"its window of {size} at offset {offset} does not lie in an axis of {extent}"
            escape = escape or Undefined(reason, miss=miss)
        machine.checks_passed += escape is None
    declared = op.result.view.shape
    may_differ = declared != sizes and len(declared) == len(sizes)
    if may_differ and any(d not in (None, s) for d, s in zip(declared, sizes, strict=True)):
        escape = Undefined(f"its window has the sizes {sizes} but the type {op.result.type}")
    origin = GlobalPointer(view.origin.buffer, position)
    machine.env[op.result] = Tensor(origin, sizes, view.strides, view.layout, escape)


def _addptr(machine: Machine, op: Op) -> None:
    pointer, offset = machine.env[op["src"]], machine.integer(op["offset"])
    element = op.result.pointer.element
    machine.require_settled(
        element.bits != 4 or offset == 0, "it is open whether it counts bytes or 4-bit elements"
    )
    if isinstance(pointer, LocalPointer):
        machine.env[op.result] = LocalPointer(pointer.space, pointer.address + offset * element.size)
    else:
        machine.env[op.result] = GlobalPointer(pointer.buffer, pointer.offset + offset)


def checked_valid(machine: Machine, sizes: list[int], tile: Tile) -> Pair:
    for size, limit in zip(sizes, tile.shape, strict=True):
        machine.require_range(size, 0, limit, "a valid size of {} does not fit an axis of {}", size, limit)
    return sizes[0], sizes[1]


def stated_valid(machine: Machine, op: Op, tile: Tile) -> Pair:
    """The valid shape that an op's operands give, and where it has none, the tile's type."""
    sizes = [
        machine.integer(op[role]) if role in op.roles else whole if declared is None else declared
        for role, declared, whole in zip(VALID_ROLES, tile.valid, tile.shape, strict=True)
    ]
    valid = checked_valid(machine, sizes, tile)
    if None in tile.valid:
        machine.paths.add((op, valid == tile.shape))
    return valid


def claim_bytes(machine: Machine, op: Op) -> tuple[Cells, int]:
    """Return the cells and the address of the tile or multi-tile that an op allocates or moves."""
    tile, size, address = slot_type(op.result), spanned_bytes(op.result), 0
    if "addr" in op.roles:
        address = machine.integer(op["addr"])
        machine.require(address % PLANNING_ALIGNMENT[tile.loc] == 0, "the address {} is misaligned", address)
        # A search keeps an address that it chooses out of the bytes that may be reserved.
        room = CAPACITY if op["addr"] in machine.program.constants else USABLE
        highest = room[machine.arch][tile.loc] - size
        if address + size > USABLE[machine.arch][tile.loc]:
            machine.unchecked[_RESERVED] = None
        machine.require_range(address, 0, highest, "{} bytes at {} do not fit in {}", size, address, tile.loc)
        cells = machine.arena(tile.loc, address + size)
    else:
        cells = own_cells(machine, op)
    return cells, address


def _alloc_tile(machine: Machine, op: Op) -> None:
    tile, (cells, address) = op.result.tile, claim_bytes(machine, op)
    index = index_map(tile, address // tile.element.size)
    machine.env[op.result] = TileRef(tile, cells, index, stated_valid(machine, op, tile))


def _set_validshape(machine: Machine, op: Op) -> None:
    tile = machine.tile(op, "src")
    tile.valid = stated_valid(machine, op, tile.type)


def _corner(machine: Machine, op: Op) -> Pair:
    parent = op["src"].tile
    corner = machine.integer(op["row"]), machine.integer(op["col"])
    for offset, size, extent, step in zip(corner, op.attrs["sizes"], parent.shape, box(parent), strict=True):
        machine.require_range(
            offset, 0, extent - size, "{} at offset {} leave an axis of {}", size, offset, extent
        )
        machine.require(
            offset % step == 0,
            "the offset {} is no multiple of the box's {}",
            offset,
            step,
            miss=offset % step,
        )
    return corner


def _bind_part(machine: Machine, op: Op, corner: Pair, valid: Pair) -> None:
    parent = machine.tile(op, "src")
    part = parent.part(corner, op.result.tile.shape, valid)
    machine.env[op.result] = TileRef(
        op.result.tile, part.cells, part.index, valid, is_part=True, parent=parent
    )


def _subset(machine: Machine, op: Op) -> None:
    parent, corner, sizes = machine.tile(op, "src"), _corner(machine, op), op.attrs["sizes"]
    valid = []
    for axis, role in enumerate(("row", "col")):
        offset, available = corner[axis], parent.valid[axis]
        valid.append(clipped_valid(available, offset, sizes[axis]))
        if op[role] not in machine.program.constants:
            stays_inside = subset_valid(parent.type.valid[axis], None, sizes[axis]) in (None, valid[axis])
            machine.require(stays_inside, "offset {} leaves the {} valid elements", offset, available)
        if machine.external:
            machine.require_settled(
                offset < available, "ptoas wraps offset {} past {} valid elements", offset, available
            )
    _bind_part(machine, op, corner, (valid[0], valid[1]))


def _subview(machine: Machine, op: Op) -> None:
    _bind_part(machine, op, _corner(machine, op), stated_valid(machine, op, op.result.tile))


def _alias(machine: Machine, op: Op) -> None:
    source, tile = machine.tile(op, "src"), op.result.tile
    if op.name == "pto.bitcast" and tile.element.size == source.element.size:
        index, parent = source.index, source
    else:
        machine.require_settled(source.is_contiguous, "it renames a sub-tile whose lines lie apart")
        start, misalignment = divmod(source.address, tile.element.size)
        machine.require(misalignment == 0, "the address {} is misaligned", source.address)
        index, parent = index_map(tile, start), None
    sizes = [kept if own is None else own for own, kept in zip(tile.valid, source.valid, strict=True)]
    valid = checked_valid(machine, sizes, tile)
    machine.env[op.result] = TileRef(tile, source.cells, index, valid, source.is_part, parent)


OPS: dict[str, Handler] = {
    "pto.make_tensor_view": _make_tensor_view,
    "pto.partition_view": _partition_view,
    "pto.addptr": _addptr,
    "pto.alloc_tile": _alloc_tile,
    "pto.set_validshape": _set_validshape,
    "pto.subset": _subset,
    "pto.subview": _subview,
    "pto.treshape": _alias,
    "pto.bitcast": _alias,
}
