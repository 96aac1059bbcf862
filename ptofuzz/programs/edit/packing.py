"""Keeping the ops round a matrix product agreed on the pitch of its tiles when their sizes change."""

from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.retype import with_tile_fields
from ptoir.ir import Function, Op
from ptoir.types import Arch
from reference.geometry.pitches import inner_axis, is_matrix_tile, own_pitch
from reference.geometry.tiles import box
from reference.rules.cube import PRODUCTS


def with_compact_tiles(function: Function, arch: Arch) -> Function:
    """Return the function with `compact` on the tiles of each space in which a product may pack its lines.

    A whole space changes together, so that aliases, sub-tiles and carried tiles keep one form.
    """
    if not any(op.name in PRODUCTS for op in function.body.walk()):
        return function
    flow = Flow(function)
    spaces = {
        op[role].tile.loc
        for op in flow.named(*PRODUCTS)
        for role in ("lhs", "rhs", "dst")
        if is_matrix_tile(op[role].tile, arch) and not op[role].tile.compact and _may_pack(flow, op, role)
    }
    return with_tile_fields(flow, spaces, compact=1) if spaces else function


def _may_pack(flow: Flow, op: Op, role: str) -> bool:
    """Whether an operand may have several lines of boxes, whose valid part is a box or more too short."""
    tile = op[role].tile
    inner, sides = inner_axis(tile), box(tile)
    valid = flow.valid_shape(op[role], op) or (None, None)
    length, reach = valid[inner], valid[1 - inner]
    shortest = length if isinstance(length, int) else 1
    furthest = reach if isinstance(reach, int) else tile.shape[1 - inner]
    return shortest <= own_pitch(tile) - sides[inner] and furthest > sides[1 - inner]
