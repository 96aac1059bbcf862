"""Rules on tile types, their addresses and their valid shapes."""

from compiler.flow import ALLOCATIONS, Flow
from compiler.storage import (
    BLOCK,
    box,
    byte_size,
    capacity,
    footprint,
    is_boxed,
    pitch_axis,
    slot_of,
    tile_format,
)
from compiler.verify.rule import AXES, Rules, pto
from ptoir.ir import Op
from ptoir.types import FP4_PAIRS

RULES = Rules()

_NEW_TYPES = (*ALLOCATIONS, *pto("declare_tile treshape bitcast"))
VALID_ROLES = ("valid_row", "valid_col")


@RULES.add("tile-shape", *_NEW_TYPES)
def _shape(flow: Flow, op: Op) -> str | None:
    tile = slot_of(op.result)
    if any(
        size < 1 or not 0 <= (valid or 0) <= size for size, valid in zip(tile.shape, tile.valid, strict=True)
    ):
        return f"expects a positive shape and a valid shape within it, but got {tile}"
    return None


@RULES.add("tile-fractal", *_NEW_TYPES)
def _fractal(flow: Flow, op: Op) -> str | None:
    fractal = slot_of(op.result).fractal
    return None if fractal in (32, 512, 1024) else f"expects a fractal of 32, 512 or 1024, but got {fractal}"


@RULES.add("tile-alignment", *_NEW_TYPES)
def _alignment(flow: Flow, op: Op) -> str | None:
    tile = slot_of(op.result)
    # The ISA checks fp4 by a shape that counts nibbles, whose axis is clear only in an ND tile.
    is_fp4 = tile.element in FP4_PAIRS
    if is_fp4 and tile_format(tile) != "nd":
        return None
    if not is_boxed(tile):
        line = tile.shape[pitch_axis(tile)] * (2 if is_fp4 else tile.element.size)
        what = AXES[1 - pitch_axis(tile)]
        return (
            f"expects {what} of a multiple of {BLOCK} bytes, but got {line} in {tile}"
            if line % BLOCK
            else None
        )
    (rows, cols), (height, width) = tile.shape, box(tile)
    any_height = tile.loc == "vec" or tile.fractal == 32 or rows == 1
    if cols % width or (rows % height and not any_height):
        return f"expects a whole number of {height}x{width} boxes, but got {tile}"
    return None


@RULES.add("valid-operand", *ALLOCATIONS, "pto.set_validshape")
def _valid_operand(flow: Flow, op: Op) -> str | None:
    tile = slot_of(op.get("src") or op.result)
    for role, valid in zip(VALID_ROLES, tile.valid, strict=True):
        if (role in op.roles) != (valid is None):
            return f"expects a {role} operand exactly where that axis is '?', but got {tile}"
    return None


@RULES.add("valid-range", *ALLOCATIONS, *pto("set_validshape subview declare_tile"))
def _valid_range(flow: Flow, op: Op) -> str | None:
    shape = op.attrs.get("sizes") or slot_of(op.get("src") or op.result).shape
    for role, size in zip(VALID_ROLES, shape, strict=True):
        for valid in flow.constants(op.all(role)):
            if valid is not None and not 0 <= valid <= size:
                return f"expects {role} in 0..{size}, but got {valid}"
    return None


@RULES.add("reshape-mismatch", "pto.treshape")
def _reshape(flow: Flow, op: Op) -> str | None:
    source, result = op["src"].tile, op.result.tile
    if (source.loc, byte_size(source), is_boxed(source)) != (result.loc, byte_size(result), is_boxed(result)):
        return f"must keep the loc, the byte size and whether there are boxes, but got {source} and {result}"
    return None


@RULES.add("addr-alignment", *ALLOCATIONS, "pto.tassign")
def _address_alignment(flow: Flow, op: Op) -> str | None:
    for address in flow.constants(op.all("addr")):
        if address is not None and address % BLOCK:
            return f"expects addr to be a multiple of {BLOCK}, but got {address}"
    return None


@RULES.add("addr-range", *ALLOCATIONS, "pto.tassign")
def _address_range(flow: Flow, op: Op) -> str | None:
    tile = slot_of(op.result)
    size, limit = footprint(op.result), capacity(flow.arch, tile.loc)
    for address in flow.constants(op.all("addr")):
        if not 0 <= (address or 0) <= limit - size:
            return f"{tile.loc} overflow: {size} bytes at addr {address or 0} do not lie within its {limit}"
    return None
