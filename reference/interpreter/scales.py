"""The scales of an MX product, which lie in a memory of their own beside left and another beside right.

The matrix unit takes no address for them: it looks at a sixteenth of each factor's address. A scale tile
is a name for some of that memory, and `tget_scale_addr` makes it the name for a factor's place.
"""

import numpy as np

from ptoir.ir import Op
from ptoir.types import F64
from reference.arithmetic.values import Values, union
from reference.geometry.tiles import BLOCK, box, byte_size, scaled_space
from reference.interpreter.cells import Cells
from reference.interpreter.handles import TileRef, index_map
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler
from reference.numerics import decode, mx
from reference.rules.scales import K_STEP, SCALED_ROLES

_ADDRESS_SHIFT = 4
_ELSEWHERE = "its scales are not where the matrix unit looks, to which tget_scale_addr binds them"
_PART_OF_A_STEP = f"K is no multiple of {K_STEP}, and the matrix unit reads on into the padding"
_OTHER_PITCH = "the matrix unit packs the boxes of scales by K, and their tile has another shape"


def _beside(machine: Machine, factors: Cells, space: str) -> Cells:
    """Return the scale memory that goes with the cells of a left or right tile."""
    if factors not in machine.scales[space]:
        machine.scales[space][factors] = machine.program.tile_cells()
    return machine.scales[space][factors]


def _put(tile: TileRef, cells: Cells, address: int) -> None:
    cells.reserve(address + byte_size(tile.type) + BLOCK)
    tile.cells, tile.index = cells, index_map(tile.type, address)
    tile.__post_init__()


def _scale_tile(machine: Machine, op: Op, role: str) -> TileRef:
    """Return a scale tile. An address of its own counts in the scale memory, and not among the tables."""
    tile = machine.tile(op, role)
    if tile.cells is machine.arenas.get("scaling"):
        space = scaled_space(tile.type)
        _put(tile, _beside(machine, machine.arena(space, 0), space), tile.address)
    return tile


def _place_of(machine: Machine, factor: TileRef) -> tuple[Cells, int]:
    return _beside(machine, factor.cells, factor.type.loc), factor.address >> _ADDRESS_SHIFT


def _bind(machine: Machine, op: Op) -> None:
    _put(machine.tile(op, "dst"), *_place_of(machine, machine.tile(op, "src")))


def check_scale_move(machine: Machine, op: Op) -> None:
    """Bind the destination now if the text binds it next, as ptoas's own samples expect."""
    if binding := machine.program.early_bindings.get(op):
        _bind(machine, binding)
    tile = _scale_tile(machine, op, "dst")
    memories = machine.scales[scaled_space(tile.type)].values()
    if all(tile.cells is not each for each in memories):
        for each in memories:  # A planner may have put it over the scales of any factor.
            each.forget(slice(None), tile.element)


def check_scales(machine: Machine, op: Op) -> None:
    depth = machine.tile(op, "lhs").valid[1]
    machine.require(depth == machine.tile(op, "rhs").valid[0], "its factors differ in K")
    if depth % K_STEP:
        machine.leave_open(_PART_OF_A_STEP, _PART_OF_A_STEP, miss=-depth % K_STEP)
    for role, (scale_role, axis) in SCALED_ROLES.items():
        factor, scales = machine.tile(op, role), _scale_tile(machine, op, scale_role)
        cells, address = _place_of(machine, factor)
        if scales.cells is not cells or scales.address != address:
            machine.leave_open(_ELSEWHERE, _ELSEWHERE)
        has_one_line = factor.valid[1 - axis] <= box(scales.type)[1 - axis]
        if scales.type.shape[axis] * mx.GROUP != depth and not has_one_line:
            machine.leave_open(_OTHER_PITCH, _OTHER_PITCH)


def scaled(machine: Machine, op: Op, role: str, factor: Values) -> Values:
    """Return a factor with each group along K multiplied by its scale, which float64 does exactly."""
    scale_role, axis = SCALED_ROLES[role]
    rows, cols = factor.data.shape
    groups = (rows, cols // mx.GROUP) if axis else (rows // mx.GROUP, cols)
    scales = machine.tile(op, scale_role).with_valid(groups).read()
    scales = scales.rearranged(lambda plane: plane.repeat(mx.GROUP, axis))
    powers, (low, high) = mx.powers(scales.data), factor.interval()
    numbers = decode(factor.data, factor.element) * powers
    values = Values(F64, numbers, factor.undefined, factor.bounded, low * powers, high * powers)
    return values.masked(union(scales.inexact, np.isnan(powers)))


OPS: dict[str, Handler] = {"pto.tget_scale_addr": handler(DataOp(_bind, lambda machine, op: None))}
