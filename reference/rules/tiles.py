"""Tile types, valid shapes, and the ops that rename a tile's bytes."""

from dataclasses import replace

from ptoir.ir import Op
from ptoir.types import FP4_PAIRS, Tile
from reference.geometry.slots import slot_type
from reference.geometry.tiles import (
    BLOCK,
    box,
    byte_size,
    is_aligned,
    is_boxed,
    is_left_vector,
    is_scale_row,
    is_scale_tile,
    layout,
    unpacked,
)
from reference.rules.cube import GEMVS
from reference.rules.dtypes import CODED, F8, elements
from reference.rules.facts import Facts
from reference.rules.rule import AXES, DATA_OPS, family, op_rule, pto, tile_operands, tile_rule

VALID_ROLES = ("valid_row", "valid_col")
_GIVEN_VALID = pto("alloc_tile alloc_multi_tile set_validshape")
_SIZED = DATA_OPS - {
    *family("mask", "rearrange", "sort", "ring"),
    *pto("tgetval tsetval tprefetch tprint"),
    *GEMVS,
}
"""The others never ask some of their operands for a valid size."""
_NARROW = F8 | CODED
_UNSTORABLE = elements("i1 index f64 4 hif8x2 bf16x2")
_BOXED_IN_VEC = ("vec", "ZZ", 32, 1)
"""The loc, layout, fractal and element size of exponents that a move has put in boxes."""


@tile_rule("tile-shape", "hard", "A shape is positive and holds the valid shape")
def tile_shape(tile: Tile) -> str | None:
    for axis, size, valid in zip(AXES, tile.shape, tile.valid, strict=True):
        if size < 1:
            return f"a tile cannot have {size} {axis}"
        if valid is not None and not 0 <= valid <= size:
            return f"{valid} valid {axis} do not fit in {size}"
    return None


@tile_rule("tile-fractal", "hard", "A fractal is 512, 1024 or 32")
def tile_fractal(tile: Tile) -> str | None:
    return None if tile.fractal in (512, 1024, 32) else f"fractal {tile.fractal} is not 512, 1024 or 32"


@tile_rule("tile-alignment", "hard", "A tile is made of whole blocks or boxes")
def tile_alignment(tile: Tile) -> str | None:
    # pto-isa checks a tile of pairs by its numbers, and `tile-form` has the rest.
    if is_aligned(tile) or (
        tile.element in FP4_PAIRS and (layout(tile) != "ND" or is_aligned(unpacked(tile)))
    ):
        return None
    if is_boxed(tile):
        return "the shape is no multiple of the {}x{} box".format(*box(tile))
    return f"a {'row' if tile.blayout == 'row_major' else 'column'} is no multiple of {BLOCK} bytes"


@tile_rule("tile-form", "open", "A tile has a storage form that the sources describe")
def tile_form(tile: Tile) -> str | None:
    if tile.element in FP4_PAIRS and not ((tile.loc, layout(tile)) == ("vec", "ND") and is_aligned(tile)):
        return "ptoas and pto-isa agree on where the pairs lie only in ND vec tiles of whole blocks"
    holds_scales = (
        is_scale_tile(tile) or (tile.loc, layout(tile), tile.fractal, tile.element.size) == _BOXED_IN_VEC
    )
    if (layout(tile) == "NN" and not holds_scales) or (tile.loc == "acc" and layout(tile) != "NZ"):
        return f"{layout(tile)} storage in {tile.loc} is not established"
    if (tile.fractal == 32 and not holds_scales) or (tile.fractal == 1024) != (tile.loc == "acc"):
        return f"fractal {tile.fractal} in {tile.loc} is not established"
    if tile.compact > (1 if tile.loc in ("left", "right", "acc") else 0):
        return "compact storage is not established"
    if tile.element in _UNSTORABLE:
        return f"storage of {tile.element} is not established"
    has_partial_box = tile.shape[0] % box(tile)[0] and not (is_left_vector(tile) or is_scale_row(tile))
    return "storage of a partial box is not established" if has_partial_box else None


@op_rule("valid-operand", "hard", "Valid operands go with `?` axes", _GIVEN_VALID)
def valid_operand(op: Op, facts: Facts) -> str | None:
    tile = slot_type(op.result if op.results else op["src"])
    for role, valid in zip(VALID_ROLES, tile.valid, strict=True):
        if (role in op.roles) != (valid is None):
            return f"{role} must be given exactly when that axis is `?`, in {tile}"
    return None


@op_rule("valid-range", "ruling", "A constant valid size fits its tile", (*_GIVEN_VALID, "pto.subview"))
def valid_range(op: Op, facts: Facts) -> str | None:
    shape = op.attrs.get("sizes") or slot_type(op.result if op.results else op["src"]).shape
    for role, size in zip(VALID_ROLES, shape, strict=True):
        valid = facts.constant(op.get(role))
        if valid is not None and not 0 <= valid <= size:
            return f"{role} is {valid}, outside 0..{size}"
    return None


@op_rule("valid-zero", "open", "No op works on a statically empty tile", _SIZED)
def valid_zero(op: Op, facts: Facts) -> str | None:
    for role, tile in tile_operands(op):
        if 0 in tile.valid:
            return f"{role} has a static valid size of 0, in {tile}"
    return None


@op_rule("valid-source", "policy", "Only an allocated tile changes its valid shape", pto("set_validshape"))
def valid_source(op: Op, facts: Facts) -> str | None:
    maker = facts.definitions.get(op["src"])
    while maker is not None and maker.name in ("pto.treshape", "pto.bitcast"):
        maker = facts.definitions.get(maker["src"])
    is_own = maker and maker.name in ("pto.alloc_tile", "pto.declare_tile")
    return None if is_own else "the tile does not come from alloc_tile or declare_tile"


@op_rule("reshape-mismatch", "hard", "A reshape keeps loc, bytes and boxing", pto("treshape"))
def reshape_mismatch(op: Op, facts: Facts) -> str | None:
    src, result = op["src"].tile, op.result.tile
    for what, before, after in (
        ("loc", src.loc, result.loc),
        ("byte size", byte_size(src), byte_size(result)),
        ("boxing", is_boxed(src), is_boxed(result)),
    ):
        if before != after:
            return f"the {what} changes from {src} to {result}"
    return None


@op_rule(
    "reshape-dtype", "policy", "ptoas reshapes no 8-bit floats and no coded types", pto("treshape bitcast")
)
def reshape_dtype(op: Op, facts: Facts) -> str | None:
    refused = [each for each in (op["src"].tile.element, op.result.tile.element) if each in _NARROW]
    return f"ptoas does not reshape or bitcast a tile of {refused[0]}" if refused else None


@op_rule("bitcast-same-type", "policy", "A bitcast changes the element type", pto("bitcast"))
def bitcast_same_type(op: Op, facts: Facts) -> str | None:
    element = op.result.tile.element
    return f"the element type stays {element}" if op["src"].tile.element == element else None


@op_rule("bitcast-form", "open", "A bitcast changes nothing else, and never widens", pto("bitcast"))
def bitcast_form(op: Op, facts: Facts) -> str | None:
    src, result = op["src"].tile, op.result.tile
    if replace(src, element=result.element) != result or result.element.size > src.element.size:
        return f"{src} cannot be read in place as {result}"
    return None
