"""What each op asks of its `tmp`. Of a5's ops only the sorts and a binary `tcolsum` use theirs."""

from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import UI8, Arch, Extent, Scalar, Tile
from reference.geometry.tiles import BLOCK, REPEAT, byte_size, is_boxed, layout
from reference.rules.dtypes import CODED, F8
from reference.rules.facts import Facts
from reference.rules.precision import POWERS
from reference.rules.rule import (
    exceeds,
    is_below,
    is_larger,
    op_rule,
    overhangs,
    pto,
    rounded_up,
    shapes_differ,
    types_of,
)
from reference.rules.sort import GROUP
from reference.rules.vector import ARG_REDUCTIONS, ROW_OPS, ROW_REDUCTIONS, VECTOR_OPS, data_element

_WITH_TMP = tuple(name for name in VECTOR_OPS if any(each.role == "tmp" for each in OPS[name].operands))
_COLUMN_ARGS = pto("tcolargmax tcolargmin")
_VALID_AS = {"pto.txor": "dst", "pto.tgather": "indices", **dict.fromkeys(POWERS, "dst")}
"""The operand whose valid shape a3 asserts of tmp."""
_LIKE_SRC = (*ARG_REDUCTIONS, *pto("trowmin trowprod"))
"""ptoas 0.27 wants tmp to have the type and the valid shape of src."""
_LATER_ROW_OPS = pto("trowexpandmax trowexpandmin trowexpandexpdif")
_TYPED = (*_LIKE_SRC, *_LATER_ROW_OPS, *pto("ttrans tcolsum trem trems"))


def _asserted_element(op: Op, arch: Arch) -> Scalar | None:
    if op.name == "pto.tmrgsort" or (arch == "a3" and op.name in (*_COLUMN_ARGS, "pto.txor")):
        return data_element(op)
    if arch == "a3" and op.name in POWERS and data_element(op).is_float:
        return data_element(op)
    if arch == "a3" and "indices" in op.roles and op.name == "pto.tgather":
        return op["indices"].tile.element
    return UI8 if (op.name, arch) == ("pto.tprelu", "a3") else None


@op_rule(
    "tmp-mismatch",
    "hard",
    "`tmp` is what pto-isa asserts",
    (*_VALID_AS, *_COLUMN_ARGS, *pto("tprelu tmrgsort")),
)
def tmp_mismatch(op: Op, facts: Facts) -> str | None:
    element = _asserted_element(op, facts.arch) if "tmp" in op.roles else None
    if element is None:
        return None
    tmp, role = op["tmp"].tile, _VALID_AS.get(op.name)
    if tmp.element != element:
        return f"tmp must hold {element}: {types_of(op, 'tmp')}"
    if role and shapes_differ(tmp.valid, op[role].tile.valid):
        return f"the valid shapes differ: {types_of(op, role, 'tmp')}"
    return None


def _spreading_bytes(rows: Extent) -> int:
    """a3 spreads each element of a column over a block, eight rows at a time."""
    return 8192 if rows is None else rounded_up(rows if rows < 256 else 240, 8) * BLOCK


def _is_refused(op: Op, tmp: Tile, arch: Arch) -> bool:
    dst, is_other_type = op["dst"].tile, tmp.element != data_element(op)
    if op.name in _TYPED and (is_other_type or (tmp.blayout != "row_major" and op.name not in ROW_OPS)):
        return True
    if tmp.element in F8 | CODED:
        return True
    if op.name == "pto.ttrans" and arch == "a3":
        return _transposing_bytes(op["src"].tile, dst) > 0 and byte_size(tmp) < byte_size(op["src"].tile)
    if op.name == "pto.tcvt":
        return tmp.blayout != "row_major"
    if op.name == "pto.tci" and arch == "a3":
        return tmp.blayout != "row_major" or tmp.element.size != 4
    if op.name in POWERS:
        is_small = arch == "a3" and byte_size(tmp) < byte_size(dst)
        return not dst.element.is_float or is_other_type or is_small or shapes_differ(tmp.valid, dst.valid)
    if op.name in ROW_OPS and arch == "a3":
        return is_other_type or byte_size(tmp) < _spreading_bytes(dst.valid[0])
    if op.name in ARG_REDUCTIONS and arch == "a3" and tmp.valid != op["src"].tile.valid:
        return True
    if op.name in _LIKE_SRC:
        return shapes_differ(tmp.valid, op["src"].tile.valid)
    if op.name in ("pto.trem", "pto.trems"):
        rows = 2 if (op.name, arch) == ("pto.trem", "a3") else 1
        return overhangs((rows, dst.valid[1]), tmp.valid)
    if op.name == "pto.tsels" and arch == "a3":
        return is_other_type or byte_size(tmp) < op["src"].tile.shape[1] * dst.element.size
    if op.name == "pto.tsel" and arch == "a3":
        return tmp.element.size != 4
    if op.name == "pto.tprelu":
        return tmp.shape != dst.shape
    if op.name in ("pto.tsort32", "pto.txors", "pto.txor") and arch == "a3":
        return byte_size(tmp) < byte_size(op["src" if op.name == "pto.tsort32" else "dst"].tile)
    return op.name in _LATER_ROW_OPS and arch == "a5"


@op_rule("tmp-policy", "policy", "`tmp` is what ptoas asks for", _WITH_TMP)
def tmp_policy(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.tcolsum" and ("tmp" in op.roles) != ("isBinary" in op.attrs):
        return "ptoas takes tmp and isBinary only together"
    if (op.name, facts.arch) == ("pto.tgather", "a3") and "indices" in op.roles and "tmp" not in op.roles:
        return "on a3 ptoas gathers by indices only with a tmp"
    if "tmp" in op.roles and _is_refused(op, op["tmp"].tile, facts.arch):
        return f"ptoas does not accept this tmp: {types_of(op, 'tmp', 'dst')}"
    return None


def _box_height(tile: Tile) -> int:
    return 32 if tile.element.size == 1 else 16


def boxed_bytes(src: Tile) -> int:
    """The bytes of the boxes in which a3 transposes a valid region."""
    rows, cols = src.valid
    return rounded_up(rows or 0, _box_height(src)) * rounded_up((cols or 0) * src.element.size, BLOCK)


def _transposing_bytes(src: Tile, dst: Tile) -> int:
    """a3 goes through tmp in boxes, unless the rows of dst are too short for them."""
    return 0 if dst.shape[1] % _box_height(src) else boxed_bytes(src)


def wrapping_bytes(src: Tile, dst: Tile) -> int:
    """a3 narrows a float without saturation by way of 32-bit integers in tmp."""
    (rows, cols), pair = (dst.valid[0] or 0, dst.valid[1] or 0), (src.element.name, dst.element.bits)
    if dst.element.is_float or pair not in (("f32", 16), ("f16", 16), ("f16", 8)) or not cols:
        return 0
    if pair[0] == "f16":
        width = min(cols, 64)
        return max(rounded_up(4 * width, BLOCK), (128 + rounded_up(2 * width, BLOCK)) * (pair[1] == 8))
    last_row = rounded_up(4 * (cols % 64), BLOCK)
    return max(REPEAT * min(cols // 64, 255), last_row and 4 * (min(rows, 255) - 1) * src.shape[1] + last_row)


def _is_short_on_a3(op: Op, tmp: Tile) -> bool:
    dst, size = op["dst"].tile, byte_size(tmp)
    if op.name in ROW_REDUCTIONS:
        return tmp.element != op["src"].tile.element or 2 * size < byte_size(op["src"].tile)
    if op.name in _COLUMN_ARGS:
        regions = 3 if tmp.element.size == 2 else 1
        return size < regions * min(
            rounded_up((op["src"].tile.valid[1] or 0) * tmp.element.size, BLOCK), REPEAT
        )
    if op.name == "pto.tcvt":
        return op.attrs.get("sat_mode") != "ON" and size < wrapping_bytes(op["src"].tile, dst)
    if op.name == "pto.tci":
        return size < (768 if dst.element.size == 4 else 1792)
    if op.name == "pto.ttrans":
        return size < _transposing_bytes(op["src"].tile, dst)
    if op.name == "pto.tgather":
        return dst.element.size == 2 and size < 4 * (dst.valid[0] or 0) * dst.shape[1]
    if op.name == "pto.tprelu":
        rows, cols = dst.valid
        return is_below(tmp.valid[0], (rows or 0) + 1) or exceeds(cols, 8 * tmp.shape[1])
    if op.name == "pto.trem":
        return is_below(tmp.valid[1], dst.shape[1] + rounded_up(dst.shape[1], 64) // 32)
    if op.name == "pto.trems":
        return tmp.element != dst.element or is_larger(dst.valid[1], tmp.valid[1])
    return op.name == "pto.txors" and (tmp.element != dst.element or shapes_differ(tmp.valid, dst.valid))


def _is_short(op: Op, tmp: Tile, arch: Arch) -> bool:
    if op.name == "pto.tmrgsort":
        merged = sum(value.tile.valid[1] or 0 for value in op.all("src"))
        return max(merged, op["dst"].tile.valid[1] or 0) > tmp.shape[1]
    if op.name == "pto.tsort32":
        src = op["src"].tile
        cols = src.valid[1] or 0
        return cols % GROUP != 0 and byte_size(tmp) < rounded_up(cols, GROUP) * src.element.size
    if op.name == "pto.tcolsum":
        height, width = op["src"].tile.valid
        is_narrow = overhangs((height and height // 2, width), tmp.shape) or tmp.element != data_element(op)
        return bool(op.attrs.get("isBinary")) and is_narrow
    return arch == "a3" and _is_short_on_a3(op, tmp)


@op_rule("tmp-form", "open", "Scratch space is a vec tile of its own, and large enough", _WITH_TMP)
def tmp_form(op: Op, facts: Facts) -> str | None:
    if "tmp" not in op.roles:
        return None
    tmp = op["tmp"].tile
    if op.operands.count(op["tmp"]) > 1:
        return "tmp is also another operand"
    may_be_dn = op.name in (*ROW_REDUCTIONS, *ROW_OPS, "pto.tcvt", "pto.tci")
    if tmp.loc != "vec" or is_boxed(tmp) or (layout(tmp) != "ND" and not may_be_dn):
        return f"tmp must be a plain vec tile: {types_of(op, 'tmp')}"
    if _is_short(op, tmp, facts.arch):
        return f"tmp may not hold the partial results: {types_of(op, op.roles[0], 'tmp')}"
    return None
