"""The attributes that change what a move does, and the move that lays MX exponents out in boxes."""

from math import prod

from ptoir.dialect import BOX_EXPONENTS
from ptoir.ir import Op
from reference.geometry.tiles import box, byte_size, layout
from reference.rules.dtypes import elements, listed
from reference.rules.facts import Facts
from reference.rules.moves import MOVES
from reference.rules.rule import is_below, op_rule, rounded_up, tile_operands, types_of

_DUAL_MODES = ("dual_mode_split_m", "dual_mode_split_n")
_SPLITS = {"split2": 2, "split4": 4}
_EXPONENTS = elements("ui8 hif8 e8m0")
_BOX_LINES = 16
_OFFSET_BYTES = 64
"""What the table of offsets in `tmp` takes, besides two bytes for each box."""


@op_rule("move-mode", "hard", "A mode is given only to the move that has it", MOVES)
def move_mode(op: Op, facts: Facts) -> str | None:
    if not op.attrs:
        return None
    src, dst = op["src"].tile, op["dst"].tile
    if "grpAxis" in op.attrs:
        return "grpAxis needs a scratch tile in vec"
    if "tinsertMode" in op.attrs and (src.loc, layout(src), dst.loc) != ("vec", "NZ", "mat"):
        return f"tinsertMode is for an NZ tile from vec to mat: {types_of(op, 'src', 'dst')}"
    if "accToVecMode" in op.attrs and (src.loc, dst.loc) != ("acc", "vec"):
        return f"accToVecMode is for a move from acc to vec: {types_of(op, 'src', 'dst')}"
    converts = src.element.size != dst.element.size or "fp" in op.roles or "quant" in op.roles
    if op.attrs.get("accToVecMode") in _DUAL_MODES and (converts or layout(dst) == "DN"):
        return f"a move to both vector cores neither converts nor transposes: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("move-mode-form", "open", "A move stays within one pair of cores, and no split is empty", MOVES)
def move_mode_form(op: Op, facts: Facts) -> str | None:
    mode = op.attrs.get("accToVecMode", "single_mode_vec0")
    if mode != "single_mode_vec0":
        return f"{mode} writes to the second vector core, and a launch runs only the first"
    if splits := _SPLITS.get(op.attrs.get("tinsertMode", "")):
        src = op["src"].tile
        if is_below(src.valid[1], (splits - 1) * box(src)[1] + 1):
            return f"it is open what a copy of no boxes does, and src has fewer than {splits} columns of them"
    return None


@op_rule("box-operands", "hard", "a5 boxes exponents from ND into ZZ, within vec", [BOX_EXPONENTS])
def box_operands(op: Op, facts: Facts) -> str | None:
    src, tmp, dst = (op[role].tile for role in ("src", "tmp", "dst"))
    if facts.arch != "a5" or {src.loc, tmp.loc, dst.loc} != {"vec"}:
        return f"only a move within a5's vec takes a tile outside scaling: {types_of(op, 'tmp')}"
    if "quant" in op.roles or "accToVecMode" in op.attrs or op.attrs.get("reluPreMode") == "normal_relu":
        return "a move with scratch space takes no word, ReLU or accToVecMode"
    if not src.element == tmp.element == dst.element or src.element not in _EXPONENTS:
        return f"its tiles must all hold one of {listed(_EXPONENTS)}: {types_of(op, 'src', 'tmp', 'dst')}"
    if (layout(src), layout(dst)) != ("ND", "ZZ"):
        return f"it moves from ND to ZZ: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("box-policy", "policy", "ptoas boxes exponents of a static number", [BOX_EXPONENTS])
def box_policy(op: Op, facts: Facts) -> str | None:
    is_static = all(None not in tile.valid for _, tile in tile_operands(op))
    return None if is_static else "ptoas wants static valid shapes"


@op_rule("box-form", "open", "The exponents are whole boxes that lie without gaps", [BOX_EXPONENTS])
def box_form(op: Op, facts: Facts) -> str | None:
    src, tmp, dst = (op[role].tile for role in ("src", "tmp", "dst"))
    if len({op["src"], op["tmp"], op["dst"]}) < 3:
        return "one tile is two operands"
    match src.valid, dst.valid:
        case (int(src_rows), int(src_cols)), (int(rows), int(cols)):
            pass
        case _:
            return None  # A run asks again.
    if op.attrs.get("grpAxis") == "axis0":
        is_paired, needed, scratch = src_rows % 2 == 0 and src_cols == src.shape[1], rows * cols, 0
    else:
        is_paired = cols % 2 == 0 and (src_rows == 1 or src_cols == src.shape[1])
        needed = rounded_up(rows, _BOX_LINES) * cols
        scratch = _OFFSET_BYTES + needed // _BOX_LINES
    if not is_paired or src_rows * src_cols != rows * cols:
        return f"src is not the exponents of dst, in pairs and without gaps: {types_of(op, 'src', 'dst')}"
    if min(prod(src.shape), prod(dst.shape)) < needed or byte_size(tmp) < scratch:
        return f"it takes {needed} bytes of src and of dst, and {scratch} of tmp"
    return None
