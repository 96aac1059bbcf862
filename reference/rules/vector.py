"""The elementwise, reduce and broadcast families (ruling 5)."""

from ptoir.ir import Op
from ptoir.types import Tile
from reference.geometry.tiles import BLOCK, byte_size, is_boxed, layout
from reference.numerics import has_tcvt
from reference.rules.dtypes import SUPPORT, listed
from reference.rules.facts import Facts
from reference.rules.rule import differ, family, op_rule, pto, shapes_differ, tile_operands, types_of

VECTOR_OPS = family("elementwise", "reduce", "broadcast")
BINARY = pto("tadd tsub tmul tdiv tmax tmin")
TILE_SCALAR = pto("tadds tsubs tmuls tdivs tmaxs tmins")
UNARY = pto("tabs texp tlog trecip tsqrt trsqrt")
"""Without `tneg`, which pto-isa checks as the tile-scalar op that it is made of."""
REDUCTIONS = family("reduce")
EXPANSIONS = pto("trowexpand tcolexpand")
ROW_OPS = pto("trowexpandmul trowexpandsub trowexpanddiv")
FILLS = pto("texpands tci")
IN_VEC = (*TILE_SCALAR, *UNARY, *REDUCTIONS, *EXPANSIONS, "pto.tneg", "pto.texpands")

_ROW_MAJOR = ("ND", "ZN", "ZZ")
LAYOUTS: dict[str, dict[str, tuple[str, ...]]] = {
    **{name: dict.fromkeys(("src0", "src1", "dst"), _ROW_MAJOR) for name in (*BINARY, "pto.tcolexpandmul")},
    **{name: {"src": _ROW_MAJOR, "dst": _ROW_MAJOR} for name in UNARY},
    **{name: {"dst": _ROW_MAJOR} for name in ROW_OPS},
    **{name: {"src": ("ND",), "dst": ("ND", "DN")} for name in REDUCTIONS},
    "pto.tcolexpand": {"src": ("ND",), "dst": ("ND",)},
    "pto.trowexpand": {"src": ("ND", "DN"), "dst": ("ND",)},
}
"""What pto-isa asserts of each operand."""

_REFUSED_SCALARS = dict.fromkeys((*TILE_SCALAR, "pto.texpands"), ("index", "signed", "unsigned")) | {
    "pto.tdivs": ("index",),
    "pto.tci": (),
}
_DN_ROLES = {"pto.trowexpand": "src", "pto.texpands": "dst"} | dict.fromkeys(REDUCTIONS, "dst")


@op_rule("vector-dtype", "hard", "The op exists for the element type", SUPPORT)
def vector_dtype(op: Op, facts: Facts) -> str | None:
    support, element = SUPPORT[op.name][facts.arch], op["dst"].tile.element
    if any(element in types for types in support):
        return None
    return f"on {facts.arch} it takes {listed(support.plain | support.policy)}, not {element}"


@op_rule("vector-dtype-policy", "policy", "ptoas accepts the element type", SUPPORT)
def vector_dtype_policy(op: Op, facts: Facts) -> str | None:
    element = op["dst"].tile.element
    if element in SUPPORT[op.name][facts.arch].policy:
        return f"ptoas does not accept {element} on {facts.arch}"
    if "scalar" in op.roles and op["scalar"].scalar.kind in _REFUSED_SCALARS[op.name]:
        return f"ptoas does not accept a scalar of {op['scalar'].type}"
    return None


@op_rule("operand-dtype", "ruling", "Operands have one element type", SUPPORT)
def operand_dtype(op: Op, facts: Facts) -> str | None:
    element = op["dst"].tile.element
    if op.name in FILLS and op["scalar"].type != element:
        return f"the element types differ: {types_of(op, 'scalar', 'dst')}"
    for role, tile in tile_operands(op):
        if tile.element != element:
            return f"the element types differ: {types_of(op, role, 'dst')}"
    return None


@op_rule(
    "operand-valid", "ruling", "Operands have one valid shape", (*family("elementwise"), "pto.tcolexpandmul")
)
def operand_valid(op: Op, facts: Facts) -> str | None:
    operands = [pair for pair in tile_operands(op) if (op.name, pair[0]) != ("pto.tcolexpandmul", "src1")]
    for index, (role, tile) in enumerate(operands):
        for other_role, other in operands[:index]:
            if shapes_differ(tile.valid, other.valid):
                return f"the valid shapes differ: {types_of(op, other_role, role)}"
    return None


@op_rule("operand-shape", "policy", "Source and destination have one shape", pto("tcvt tcolexpandmul"))
def operand_shape(op: Op, facts: Facts) -> str | None:
    role = "src" if op.name == "pto.tcvt" else "src0"
    is_same = op[role].tile.shape == op["dst"].tile.shape
    return None if is_same else f"the shapes differ: {types_of(op, role, 'dst')}"


def _outside_vec(op: Op) -> str | None:
    locs = ("vec", "mat") if op.name == "pto.texpands" else ("vec",)
    for role, tile in tile_operands(op):
        if tile.loc not in locs:
            return f"{role} must be in {' or '.join(locs)}, and is {tile}"
    return None


@op_rule("vector-loc", "hard", "Operands are in vec", IN_VEC)
def vector_loc(op: Op, facts: Facts) -> str | None:
    return _outside_vec(op)


@op_rule("vector-layout", "hard", "Operands have the layouts that the op walks", LAYOUTS)
def vector_layout(op: Op, facts: Facts) -> str | None:
    for role, allowed in LAYOUTS[op.name].items():
        if layout(op[role].tile) not in allowed:
            wanted = "row_major" if allowed == _ROW_MAJOR else " or ".join(allowed)
            return f"{role} must be {wanted}: {types_of(op, role)}"
    dst = op["dst"].tile
    if op.name in REDUCTIONS and layout(dst) == "DN" and dst.shape[1] != 1:
        return f"a DN dst must be one column: {types_of(op, 'dst')}"
    return None


@op_rule("fill-layout", "policy", "On a3 ptoas fills only row_major tiles", pto("texpands"))
def fill_layout(op: Op, facts: Facts) -> str | None:
    dst = op["dst"].tile
    return f"ptoas does not fill {dst}" if (facts.arch, dst.loc, layout(dst)) == ("a3", "vec", "DN") else None


@op_rule("iota-shape", "hard", "`tci` fills one row", pto("tci"))
def iota_shape(op: Op, facts: Facts) -> str | None:
    rows, cols = op["dst"].tile.shape
    return f"dst must be one row: {types_of(op, 'dst')}" if rows != 1 or cols == 1 else None


@op_rule("reduce-valid", "hard-rt", "A reduction gives one number for each row", REDUCTIONS)
def reduce_valid(op: Op, facts: Facts) -> str | None:
    if shapes_differ(op["dst"].tile.valid, (op["src"].tile.valid[0], 1)):
        return f"dst must have the valid rows of src and one valid column: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("expand-valid", "hard-rt", "A broadcast keeps the other axis", (*EXPANSIONS, "pto.tcolexpandmul"))
def expand_valid(op: Op, facts: Facts) -> str | None:
    role = "src" if op.name in EXPANSIONS else "src1"
    src, dst = op[role].tile.valid, op["dst"].tile.valid
    if op.name != "pto.trowexpand":
        fault = "the valid columns differ" if differ(src[1], dst[1]) else None
    elif differ(src[0], dst[0]):
        fault = "the valid rows differ"
    else:
        fault = "on a5 src has one valid column" if facts.arch == "a5" and differ(src[1], 1) else None
    return fault and f"{fault}: {types_of(op, role, 'dst')}"


def _broadcasts(op: Op, facts: Facts, full_role: str, column_role: str) -> bool:
    """Whether one source may be a whole tile and the other a number for each of its rows."""
    full, column, dst = op[full_role].tile, op[column_role].tile, op["dst"].tile
    if full.blayout != "row_major" or shapes_differ(full.valid, dst.valid):
        return False
    if column.blayout == "col_major":
        return not shapes_differ(column.valid, (dst.valid[0], 1))
    takes_blocks = facts.arch == "a5" or "tmp" not in op.roles
    return takes_blocks and not shapes_differ(column.valid, (dst.valid[0], BLOCK // dst.element.size))


@op_rule("row-operand", "hard-rt", "One source is whole and the other is a column", ROW_OPS)
def row_operand(op: Op, facts: Facts) -> str | None:
    if _broadcasts(op, facts, "src0", "src1") or _broadcasts(op, facts, "src1", "src0"):
        return None
    return f"src0 must match dst, and src1 be one column of it: {types_of(op, 'src0', 'src1', 'dst')}"


@op_rule("convert-pair", "open", "The arch has the conversion", pto("tcvt"))
def convert_pair(op: Op, facts: Facts) -> str | None:
    src, dst = op["src"].tile.element, op["dst"].tile.element
    return None if has_tcvt(src, dst, facts.arch) else f"{facts.arch} has no conversion from {src} to {dst}"


def _has_known_layout(op: Op, role: str, tile: Tile) -> bool:
    if layout(tile) == "DN":
        return _DN_ROLES.get(op.name) == role or (
            op.name in ROW_OPS and role == "src1" and tile.shape[1] == 1
        )
    return layout(tile) == "ND"


@op_rule("vector-form", "open", "The op has a form that the sources agree on", VECTOR_OPS)
def vector_form(op: Op, facts: Facts) -> str | None:
    element = op["dst"].tile.element
    if op.name in SUPPORT and element in SUPPORT[op.name][facts.arch].doubtful:
        return f"it is not established for {element} on {facts.arch}"
    for role, tile in tile_operands(op):
        if tile.loc == "vec" and not _has_known_layout(op, role, tile):
            return f"it is not established for this layout: {types_of(op, role)}"
    if op.name in ROW_OPS and not _broadcasts(op, facts, "src0", "src1"):
        return "it is not established with the column as src0"
    if op.name == "pto.trecip" and facts.arch == "a3" and op["src"] is op["dst"]:
        return "a3 overwrites dst before it reads src"
    return _outside_vec(op)


@op_rule("tmp-form", "open", "Scratch space is a vec tile of its own, and large enough", VECTOR_OPS)
def tmp_form(op: Op, facts: Facts) -> str | None:
    if "tmp" not in op.roles:
        return None
    tmp = op["tmp"].tile
    if op.operands.count(op["tmp"]) > 1:
        return "tmp is also another operand"
    if tmp.loc != "vec" or is_boxed(tmp) or (op.name == "pto.trsqrt" and layout(tmp) != "ND"):
        return f"tmp must be a plain vec tile: {types_of(op, 'tmp')}"
    if op.name in REDUCTIONS and facts.arch == "a3":
        src = op["src"].tile
        if tmp.element != src.element or 2 * byte_size(tmp) < byte_size(src):
            return f"tmp may not hold the partial results: {types_of(op, 'src', 'tmp')}"
    return None
