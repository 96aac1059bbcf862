"""The tiles that hold the scales of MX products."""

from compiler.storage import tile_format
from ptoir.ir import Op, Value
from ptoir.types import E8M0, Tile

BIND = "pto.tget_scale_addr"
GROUP = 32
"""The elements that share one scale."""
LINES = 16
"""The rows of a left operand, or columns of a right one, that a box of scales covers."""

SIDES = {"zz": "left", "nn": "right"}
WINDOW_LAYOUTS = {"left": "mx_a_zz", "right": "mx_b_nn"}


def side_of(tile: Tile) -> str | None:
    """Return the operand whose scales a tile in mat or scaling is laid out for, if any."""
    holds_scales = tile.element is E8M0 and tile.fractal == 32 and tile.loc in ("mat", "scaling")
    return SIDES.get(tile_format(tile)) if holds_scales else None


def lies_beside_operand(value: Value) -> bool:
    """Whether a tile is in the memory beside left or right, where its operand's address gives its own."""
    return isinstance(value.type, Tile) and value.type.loc == "scaling" and side_of(value.type) is not None


def scale_layout(op: Op) -> str | None:
    """Return the GM layout of a transfer that loads scales, or None for any other."""
    side = side_of(op["dst"].tile) if op.name == "pto.tload" else None
    if side is None:
        return None
    return "nd" if (side, op["dst"].tile.shape[0]) == ("left", 1) else WINDOW_LAYOUTS[side]
