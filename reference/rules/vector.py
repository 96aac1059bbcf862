"""What the ops of the vector unit ask of all their operands (ruling 5)."""

from ptoir.ir import Op
from ptoir.types import F16, F32, Scalar, Tile
from reference import elementwise_ops
from reference.geometry.tiles import BLOCK, layout, unpacked
from reference.numerics import has_tcvt
from reference.numerics.fp4 import FP4_CASTS
from reference.rules.dtypes import SUPPORT, listed
from reference.rules.facts import Facts
from reference.rules.rule import (
    family,
    is_below,
    is_idle,
    op_rule,
    pto,
    shapes_differ,
    tile_operands,
    types_of,
)

VECTOR_OPS = family("elementwise", "partial", "mask", "reduce", "broadcast", "rearrange", "sort")
_ASSERTED = {name: row.operands for name, row in elementwise_ops.ELEMENTWISE_OPS.items()}
BITWISE_SCALAR = tuple(name for name, each in _ASSERTED.items() if each is elementwise_ops.BITWISE_SCALAR)
COMPARISONS = pto("tcmp tcmps")
REDUCTIONS = family("reduce")
ROW_REDUCTIONS = tuple(name for name in REDUCTIONS if name.startswith("pto.trow"))
COLUMN_REDUCTIONS = tuple(name for name in REDUCTIONS if name.startswith("pto.tcol"))
ARG_REDUCTIONS = tuple(name for name in REDUCTIONS if "arg" in name)
EXPANSIONS = pto("trowexpand tcolexpand")
ROW_OPS = tuple(name for name in family("broadcast") if "row" in name and name not in EXPANSIONS)
COLUMN_OPS = tuple(name for name in family("broadcast") if "col" in name and name not in EXPANSIONS)
FILLS = pto("texpands tci")
IN_VEC = (
    *(name for name, each in _ASSERTED.items() if each.in_vec),
    *(*COMPARISONS, *REDUCTIONS, *EXPANSIONS, *family("sort")),
    *pto("texpands tconcat tconcatidx tscatter"),
)

_ROW_MAJOR = ("ND", "ZN", "ZZ")


def _row_major(names: tuple[str, ...], roles: str) -> dict[str, dict[str, tuple[str, ...]]]:
    return {name: dict.fromkeys(roles.split(), _ROW_MAJOR) for name in names}


LAYOUTS: dict[str, dict[str, tuple[str, ...]]] = {
    **{
        name: dict.fromkeys(each.row_major.split(), _ROW_MAJOR)
        for name, each in _ASSERTED.items()
        if each.row_major
    },
    **_row_major((*COLUMN_OPS, "pto.tsel"), "src0 src1 dst"),
    **_row_major(pto("tsels tmrgsort"), "src dst"),
    **_row_major((*ROW_OPS, "pto.tcmps"), "dst"),
    **_row_major(pto("ttrans"), "src"),
    **_row_major(pto("thistogram"), "src dst"),
    **_row_major(pto("trandom"), "dst"),
    **_row_major(pto("tsort32"), "src indices dst"),
    **{name: {"src": ("ND",), "dst": ("ND", "DN")} for name in ROW_REDUCTIONS},
    **{name: {"src": ("ND",), "dst": ("ND",)} for name in (*COLUMN_REDUCTIONS, "pto.tcolexpand")},
    "pto.trowexpand": {"src": ("ND", "DN"), "dst": ("ND",)},
}
"""What pto-isa asserts of each operand."""

_NOT_DATA = ("mask", "indices", "offsets", "count", "indices0", "indices1", "dst_indices")
_REFUSED_SCALARS = {"pto.tdivs": ("index",), "pto.tci": (), "pto.ttri": ("index",), "pto.tgather": ()}
_SCALAR_OF_SRC = pto("trems tfmods taxpy tpows")
_DN_ROLES = {"pto.trowexpand": "src", "pto.texpands": "dst"} | dict.fromkeys(ROW_REDUCTIONS, "dst")
_SAME_SHAPE = {
    **dict.fromkeys(pto("tcvt taxpy"), ("src",)),
    **dict.fromkeys(COLUMN_OPS, ("src0",)),
    **dict.fromkeys(pto("tprelu tpartmax tpartmin taddsc tcmp"), ("src0", "src1")),
    "pto.taddc": ("src0", "src1", "src2"),
}
"""The sources to which ptoas wants to give the shape of dst."""


def data_operands(op: Op) -> list[tuple[str, Tile]]:
    """The tile operands that hold the op's numbers, not masks or positions. The last gives its type."""
    is_dst_apart = op.name in COMPARISONS or op.name in ARG_REDUCTIONS or "count" in op.roles
    is_dst_apart |= op.name == "pto.thistogram"
    return [
        (role, tile)
        for role, tile in tile_operands(op)
        if role not in _NOT_DATA and not (role == "dst" and is_dst_apart)
    ]


def data_element(op: Op) -> Scalar:
    return data_operands(op)[-1][1].element


@op_rule("vector-dtype", "hard", "The op exists for the element type", SUPPORT)
def vector_dtype(op: Op, facts: Facts) -> str | None:
    support, element = SUPPORT[op.name][facts.arch], data_element(op)
    if any(element in types for types in support):
        return None
    if not any(support):
        return f"{facts.arch} does not have it"
    return f"on {facts.arch} it takes {listed(support.plain | support.policy)}, not {element}"


def _refuses_scalar(op: Op) -> bool:
    scalar = op["scalar"].scalar
    if op.name in _SCALAR_OF_SRC and scalar != op["src"].tile.element:
        return True
    if op.name == "pto.tlrelu":
        return scalar != F32
    return scalar.kind in _REFUSED_SCALARS.get(op.name, ("index", "signed", "unsigned"))


@op_rule("vector-dtype-policy", "policy", "ptoas accepts the element type", SUPPORT)
def vector_dtype_policy(op: Op, facts: Facts) -> str | None:
    element = data_element(op)
    if element in SUPPORT[op.name][facts.arch].policy:
        return f"ptoas does not accept {element} on {facts.arch}"
    if "scalar" in op.roles and _refuses_scalar(op):
        return f"ptoas does not accept a scalar of {op['scalar'].type}"
    if op.name == "pto.ttrans" and op["src"].tile.element != element:
        return f"ptoas does not change the element type: {types_of(op, 'src', 'dst')}"
    return None


def _may_differ(op: Op, source: Scalar, element: Scalar) -> bool:
    if op.name == "pto.ttrans" or (op.name == "pto.tgather" and "maskPattern" in op.attrs):
        return source.size == element.size
    return op.name == "pto.tgatherb" or (op.name, source, element) == ("pto.taxpy", F16, F32)


@op_rule("operand-dtype", "ruling", "Operands have one element type", SUPPORT)
def operand_dtype(op: Op, facts: Facts) -> str | None:
    *others, (last_role, last) = data_operands(op)
    if op.name in FILLS and op["scalar"].type != last.element:
        return f"the element types differ: {types_of(op, 'scalar', 'dst')}"
    for role, tile in others:
        if tile.element != last.element and not _may_differ(op, tile.element, last.element):
            return f"the element types differ: {role} is {tile} and {last_role} is {last}"
    return None


@op_rule(
    "operand-valid",
    "ruling",
    "Operands have one valid shape",
    (*family("elementwise"), *COLUMN_OPS, *pto("tcmp tsels")),
)
def operand_valid(op: Op, facts: Facts) -> str | None:
    if (op.name, facts.arch) == ("pto.tcmp", "a5"):
        return None
    operands = [pair for pair in data_operands(op) if pair[0] != "src1" or op.name not in COLUMN_OPS]
    for index, (role, tile) in enumerate(operands):
        for other_role, other in operands[:index]:
            if shapes_differ(unpacked(tile).valid, unpacked(other).valid):
                return f"the valid shapes differ: {types_of(op, other_role, role)}"
    return None


@op_rule("operand-shape", "policy", "Source and destination have one shape", _SAME_SHAPE)
def operand_shape(op: Op, facts: Facts) -> str | None:
    for role in () if (op.name, facts.arch) == ("pto.tcmp", "a3") else _SAME_SHAPE[op.name]:
        if unpacked(op[role].tile).shape != unpacked(op["dst"].tile).shape:
            return f"the shapes differ: {types_of(op, role, 'dst')}"
    return None


def _works_in_place(op: Op) -> bool:
    return op.operands.count(op["dst"]) > 1


@op_rule("operand-alias", "hard-rt", "a3 builds a bitwise op in dst", (*BITWISE_SCALAR, "pto.txor"))
def operand_alias(op: Op, facts: Facts) -> str | None:
    return "on a3 dst must not be another operand" if facts.arch == "a3" and _works_in_place(op) else None


@op_rule("operand-alias-policy", "policy", "ptoas wants operands apart", (*BITWISE_SCALAR, "pto.tprelu"))
def operand_alias_policy(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.tprelu":
        is_refused = facts.arch == "a3" and len(set(op.operands)) < len(op.operands)
    else:
        is_refused = facts.arch == "a5" and _works_in_place(op)
    return "ptoas does not accept one tile as two operands" if is_refused else None


@op_rule("shift-count", "policy", "A constant count is not negative", pto("tshls"))
def shift_count(op: Op, facts: Facts) -> str | None:
    count = facts.constant(op["scalar"])
    return f"ptoas does not shift by {count}" if is_below(count, 0) else None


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
    if op.name in ROW_REDUCTIONS and layout(dst) == "DN" and dst.shape[1] != 1:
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
    if _broadcasts(op, facts, "src0", "src1") or _broadcasts(op, facts, "src1", "src0") or is_idle(op):
        return None
    return f"src0 must match dst, and src1 be one column of it: {types_of(op, 'src0', 'src1', 'dst')}"


@op_rule("convert-pair", "open", "The arch has the conversion", pto("tcvt"))
def convert_pair(op: Op, facts: Facts) -> str | None:
    src, dst = op["src"].tile.element, op["dst"].tile.element
    if has_tcvt(src, dst, facts.arch) or (facts.arch == "a5" and (src, dst) in FP4_CASTS):
        return None
    return f"{facts.arch} has no conversion from {src} to {dst}"


def _has_known_layout(op: Op, role: str, tile: Tile) -> bool:
    if layout(tile) == "DN":
        return _DN_ROLES.get(op.name) == role or (
            op.name in ROW_OPS and role == "src1" and tile.shape[1] == 1
        )
    return layout(tile) == "ND"


@op_rule("vector-form", "open", "The op has a form that the sources agree on", VECTOR_OPS)
def vector_form(op: Op, facts: Facts) -> str | None:
    element = data_element(op)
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
