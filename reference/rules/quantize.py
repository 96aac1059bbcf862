"""`tquant` and `tdequant`, which scale each row, and `tquant.mx`, which scales each group of 32."""

from math import prod

from ptoir.ir import Op
from ptoir.types import E2M1X2, E4M3, F32, UI8, Scalar, Tile
from reference.geometry.tiles import BLOCK, REPEAT, byte_size, layout, unpacked
from reference.numerics.mx import GROUP
from reference.rules.dtypes import FLOATS, Elements, elements, listed
from reference.rules.facts import Facts
from reference.rules.rule import (
    differ,
    exceeds,
    is_off_grid,
    op_rule,
    pto,
    rounded_up,
    shapes_differ,
    spelled,
    tile_operands,
    types_of,
)

BY_ROW = pto("tquant tdequant")
_MX = pto("tquant.mx")
_BYTES = elements("8")
_F32 = frozenset({F32})
_INT8_TYPES = {"INT8_SYM": elements("i8"), "INT8_ASYM": frozenset({UI8})}
_MX_TARGETS = {"MXFP8": E4M3, "MXFP4_E2M1": E2M1X2}
_PAIRED_GROUPS = 2 * GROUP


def mx_target(op: Op) -> Scalar:
    """Return the format of the codes that a `tquant.mx` writes."""
    return _MX_TARGETS[op.attrs["quant_type"]]


def _is_down_columns(op: Op) -> bool:
    return bool(op.attrs.get("grpAxis") == "axis0")


@op_rule(
    "quantize-operands", "hard", "The attributes and operands are those of one form", (*_MX, "pto.tquant")
)
def quantize_operands(op: Op, facts: Facts) -> str | None:
    kind = op.attrs["quant_type"]
    if kind not in (_MX_TARGETS if op.name in _MX else _INT8_TYPES):
        return f"it has no quant_type {kind}"
    if op.name not in _MX:
        is_right = ("zero_point" in op.roles) == (kind == "INT8_ASYM")
        return None if is_right else "INT8_ASYM takes a zero point, and INT8_SYM takes none"
    if facts.arch != "a5":
        return f"{facts.arch} has no MX quantization"
    if ("boxed_exp" in op.roles) != ("storeMode" in op.attrs):
        return "storeMode and a fifth result go together"
    if op.attrs.get("interleave") and not _is_down_columns(op):
        return "only groups along axis0 can be interleaved"
    return None


def _wanted_elements(op: Op) -> dict[str, Elements]:
    if op.name == "pto.tdequant":
        return {"src": elements("i8 i16")}
    if op.name == "pto.tquant":
        return {"dst": _INT8_TYPES.get(op.attrs["quant_type"], _BYTES)}
    is_fp4, source = op.attrs["quant_type"] == "MXFP4_E2M1", frozenset({op["src"].tile.element})
    return {
        "src": FLOATS - _F32 if is_fp4 else FLOATS,
        "dst": frozenset({E2M1X2}) if is_fp4 else _BYTES,
        **dict.fromkeys(("group_exp", "boxed_exp"), _BYTES),
        **dict.fromkeys(("group_max", "group_scale"), source),
    }


@op_rule("quantize-dtype", "hard", "Each operand has its element type", (*BY_ROW, *_MX))
def quantize_dtype(op: Op, facts: Facts) -> str | None:
    wanted = _wanted_elements(op)
    for role, tile in tile_operands(op):
        if tile.element not in wanted.get(role, _F32):
            return f"{role} must hold {listed(wanted.get(role, _F32))}: {types_of(op, role)}"
    return None


@op_rule("quantize-shape", "hard", "Source, destination and parameters suit each other", BY_ROW)
def quantize_shape(op: Op, facts: Facts) -> str | None:
    src, scale, dst = (op[role].tile for role in ("src", "scale", "dst"))
    if shapes_differ(src.valid, dst.valid):
        return f"the valid shapes differ: {types_of(op, 'src', 'dst')}"
    if "zero_point" in op.roles and op["zero_point"].type != scale:
        return f"pto-isa takes one type for both parameters: {types_of(op, 'scale', 'zero_point')}"
    is_dequant = op.name == "pto.tdequant"
    if (is_dequant or facts.arch == "a3") and "col_major" in (src.blayout, dst.blayout):
        return f"src and dst must be row_major: {types_of(op, 'src', 'dst')}"
    if is_dequant and facts.arch == "a5" and differ(scale.valid[0], dst.valid[0]):
        return f"scale must have the valid rows of dst: {types_of(op, 'scale', 'dst')}"
    is_column = scale.blayout == "col_major" and not shapes_differ(scale.valid, (dst.valid[0], 1))
    if not is_dequant and facts.arch == "a3" and not is_column:
        return f"on a3 scale must be one col_major column of dst: {types_of(op, 'scale', 'dst')}"
    return None


@op_rule("quantize-policy", "policy", "ptoas accepts the operands", (*_MX, "pto.tquant"))
def quantize_policy(op: Op, facts: Facts) -> str | None:
    src = op["src"].tile
    if op.name in _MX:
        if any(None in tile.valid for _, tile in tile_operands(op)):
            return "ptoas wants static valid shapes"
        return "ptoas does not interleave f32" if op.attrs.get("interleave") and src.element == F32 else None
    if "tmp" not in op.roles:
        return None
    tmp = op["tmp"].tile
    is_like_src = (tmp.shape, tmp.blayout) == (src.shape, src.blayout) and not shapes_differ(
        tmp.valid, src.valid
    )
    if tmp.element != F32 or (facts.arch == "a3" and not is_like_src):
        return f"ptoas does not accept this tmp: {types_of(op, 'src', 'tmp')}"
    return None


def _row_doubt(op: Op, facts: Facts) -> str | None:
    src, scale = op["src"].tile, op["scale"].tile
    rows = op["dst"].tile.valid[0]
    if op.name == "pto.tdequant":
        is_known = layout(scale) in ("ND", "DN") and not exceeds(rows, scale.shape[0])
    else:
        is_line = scale.shape[layout(scale) == "DN"] == 1 and layout(scale) in ("ND", "DN")
        is_known = is_line and not exceeds(rows, prod(scale.shape))
    if not is_known:
        return f"scale is not one line with a number for each row: {types_of(op, 'scale', 'dst')}"
    if "tmp" in op.roles and facts.arch == "a3":
        # It first holds a block for each row, in whole repeats, and then the rounded source.
        tmp = op["tmp"].tile
        if tmp.loc != "vec" or byte_size(tmp) < max(byte_size(src), rounded_up((rows or 0) * BLOCK, REPEAT)):
            return f"tmp may not hold the partial results: {types_of(op, 'src', 'tmp')}"
    return None


def _scale_room(op: Op, groups: int) -> int:
    """Return the elements of `group_scale` that the flat form writes, which are whole vectors."""
    src = op["src"].tile
    count, valid_count = prod(src.shape), groups * GROUP
    is_doubled = src.element == F32 and count > 1024 and count % 256 == valid_count % 256 == 0
    return rounded_up(groups * (1 + is_doubled), REPEAT // src.element.size)


def _is_line_of(tile: Tile, rows: int, cols: int) -> bool:
    """Return whether a tile holds one element for each group, with no gaps between them."""
    return tile.valid == (1, rows * cols) or (tile.valid == (rows, cols) and tile.shape[1] == cols)


def _along_rows_doubt(op: Op, rows: int, cols: int) -> str | None:
    src, dst, exp = (op[role].tile for role in ("src", "dst", "group_exp"))
    groups = cols // GROUP
    if unpacked(dst).shape[1] != src.shape[1]:
        return "the NPU steps through dst by the rows of src"
    if not all(_is_line_of(op[role].tile, rows, groups) for role in ("group_max", "group_scale")):
        return f"group_max and group_scale are not {rows * groups} elements without gaps"
    if exp.shape[0] > 1:
        if src.element != F32 or rows == 1:
            return "ptoas says that pto-isa writes rows of exponents only for several rows of f32"
        return None if exp.valid == (rows, groups) else f"group_exp is not {rows}x{groups}"
    if src.shape[1] != cols or exp.valid != (1, rows * groups):
        return "one row of exponents needs a source without padding, and one element for each group"
    if src.element != F32 and op.attrs.get("quantScaleAlg") == "nv":
        return "ptoas says that pto-isa lacks nv for one row of exponents of 16-bit numbers"
    room = _scale_room(op, rows * groups)
    return (
        f"the NPU writes {room} elements of group_scale"
        if prod(op["group_scale"].tile.shape) < room
        else None
    )


def _down_columns_doubt(op: Op, rows: int, cols: int) -> str | None:
    src, dst = op["src"].tile, op["dst"].tile
    wanted = dict.fromkeys(("group_exp", "group_max", "group_scale"), ((rows // GROUP, cols), src.shape[1]))
    if op.attrs.get("interleave"):
        if rows % _PAIRED_GROUPS or op["group_exp"].tile.shape[0] * _PAIRED_GROUPS != src.shape[0]:
            return f"interleaving needs a row of group_exp for each {_PAIRED_GROUPS} rows"
        wanted["group_exp"] = (rows // _PAIRED_GROUPS, 2 * cols), rounded_up(2 * src.shape[1], BLOCK)
    for role, (valid, pitch) in wanted.items():
        if (op[role].tile.valid, op[role].tile.shape[1]) != (valid, pitch):
            return f"{role} is not {spelled(valid)} in rows of {pitch}"
    if dst.element == E2M1X2 and unpacked(dst).shape[1] != src.shape[1]:
        return "the NPU steps through dst by the rows of src"
    return None


def _group_doubt(op: Op) -> str | None:
    if "boxed_exp" in op.roles:
        return "no header of a5 has the form with a fifth result"
    if any(None in tile.valid for _, tile in tile_operands(op)):
        return None  # A run asks again.
    (rows, cols), is_down = op["src"].tile.valid, _is_down_columns(op)
    assert rows is not None and cols is not None
    if unpacked(op["dst"].tile).valid != (rows, cols) or is_off_grid(rows if is_down else cols, GROUP):
        return f"src is not whole groups of {GROUP}, each with its place in dst: {types_of(op, 'src', 'dst')}"
    return (_down_columns_doubt if is_down else _along_rows_doubt)(op, rows, cols)


@op_rule("quantize-form", "open", "The operands lie as the NPU walks them", (*BY_ROW, *_MX))
def quantize_form(op: Op, facts: Facts) -> str | None:
    for role, tile in tile_operands(op):
        if tile.loc != "vec" or (layout(tile) != "ND" and role not in ("scale", "zero_point")):
            return f"it is established only for plain vec tiles: {types_of(op, role)}"
    return _group_doubt(op) if op.name in _MX else _row_doubt(op, facts)
