"""Ops that move elements within vec: transposing, joining, gathering and scattering."""

from ptoir.ir import Op
from ptoir.types import SI32, Arch, Extent
from reference.geometry.patterns import pattern_of
from reference.geometry.tiles import BLOCK, REPEAT
from reference.rules.dtypes import Elements, elements, listed
from reference.rules.facts import Facts
from reference.rules.rule import (
    differ,
    exceeds,
    is_off_grid,
    op_rule,
    overhangs,
    pto,
    scaled,
    shapes_differ,
    types_of,
)
from reference.rules.vector import ARG_REDUCTIONS, data_element

_INDEXED = pto("tgather tscatter")
_SHORT, _LONG = elements("16"), elements("32")


@op_rule("transpose-form", "open", "dst has room for the transposed elements", pto("ttrans"))
def transpose_form(op: Op, facts: Facts) -> str | None:
    if overhangs(op["src"].tile.valid[::-1], op["dst"].tile.shape):
        return f"the transposed elements leave dst: {types_of(op, 'src', 'dst')}"
    return None


@op_rule("concat-valid", "hard-rt", "Two sources lie side by side in dst", pto("tconcat"))
def concat_valid(op: Op, facts: Facts) -> str | None:
    (rows0, cols0), (rows1, cols1), dst = op["src0"].tile.valid, op["src1"].tile.valid, op["dst"].tile
    cols = None if cols0 is None or cols1 is None else cols0 + cols1
    if differ(rows0, dst.valid[0]) or differ(rows1, dst.valid[0]):
        fault = "the valid rows differ"
    elif exceeds(cols, dst.shape[1]) or (facts.arch == "a5" and differ(cols, dst.valid[1])):
        fault = f"dst does not take {cols} columns"
    else:
        return None
    return f"{fault}: {types_of(op, 'src0', 'src1', 'dst')}"


@op_rule("gather-operands", "hard", "A gather or a scatter has one form", _INDEXED)
def gather_operands(op: Op, facts: Facts) -> str | None:
    forms = ("indices" in op.roles) + ("maskPattern" in op.attrs) + ("scalar" in op.roles)
    if forms != 1 or ("scalar" in op.roles) != ("count" in op.roles):
        return "it takes either indices, or a mask pattern, or a scalar and a count"
    return "a mask pattern takes no tmp" if "maskPattern" in op.attrs and "tmp" in op.roles else None


def _index_elements(op: Op, arch: Arch) -> Elements:
    size = data_element(op).size
    if op.name == "pto.tscatter":
        return _SHORT if size <= 2 else _LONG
    return _SHORT | _LONG if (op.name, arch) == ("pto.tgather", "a5") and size < 8 else _LONG


@op_rule(
    "index-dtype", "hard", "Positions have the op's integer type", (*_INDEXED, *ARG_REDUCTIONS, "pto.tsort32")
)
def index_dtype(op: Op, facts: Facts) -> str | None:
    role = "dst" if op.name in ARG_REDUCTIONS else "indices"
    if role not in op.roles or op[role].tile.element in (allowed := _index_elements(op, facts.arch)):
        return None
    return f"{role} must hold {listed(allowed)}: {types_of(op, role)}"


@op_rule("index-signed", "policy", "ptoas gives positions as i32 or ui32", ARG_REDUCTIONS)
def index_signed(op: Op, facts: Facts) -> str | None:
    return "ptoas does not accept a dst of si32" if op["dst"].tile.element == SI32 else None


def _pattern_misfit(op: Op) -> str | None:
    """The sparse tile is the dense one, stretched along the pattern's axis."""
    dense, sparse = ("dst", "src") if op.name == "pto.tgather" else ("src", "dst")
    (axis, _, step), (rows, cols) = pattern_of(op), op[dense].tile.valid
    stretched: tuple[Extent, Extent] = (rows, scaled(cols, step)) if axis else (scaled(rows, step), cols)
    if shapes_differ(stretched, op[sparse].tile.valid):
        return f"the pattern takes one element in {step}: {types_of(op, 'src', 'dst')}"
    return None


def _has_spare_columns(op: Op, role: str) -> bool:
    return differ(op[role].tile.valid[1], op[role].tile.shape[1])


@op_rule("pattern-valid", "hard-rt", "The valid shapes suit the mask pattern", _INDEXED)
def pattern_valid(op: Op, facts: Facts) -> str | None:
    if "maskPattern" not in op.attrs:
        return None
    if op.name == "pto.tscatter":
        return _pattern_misfit(op)
    if facts.arch == "a3" and pattern_of(op).axis == 1 and _has_spare_columns(op, "dst"):
        return f"every column of dst must be valid: {types_of(op, 'dst')}"
    return None


@op_rule("gather-columns", "policy", "ptoas gathers whole rows, and scatters into no less", _INDEXED)
def gather_columns(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.tscatter":
        is_smaller = "indices" in op.roles and overhangs(op["src"].tile.valid, op["dst"].tile.valid)
        return f"dst is smaller than src: {types_of(op, 'src', 'dst')}" if is_smaller else None
    for role in ("indices", "dst"):
        if role in op.roles and _has_spare_columns(op, role):
            return f"ptoas wants every column of {role} valid: {types_of(op, role)}"
    return None


def _pattern_doubt(op: Op) -> str | None:
    src, dst = op["src"].tile, op["dst"].tile
    if pattern_of(op).axis == 0 and exceeds(src.valid[0], dst.shape[0]):
        return f"pto-isa writes a row of dst for each row of src: {types_of(op, 'src', 'dst')}"
    if pattern_of(op).axis == 1 and _has_spare_columns(op, "dst") and differ(dst.valid[0], 1):
        return f"pto-isa packs the rows, whatever the shape of dst: {types_of(op, 'dst')}"
    return _pattern_misfit(op)


def _block_doubt(op: Op, arch: Arch) -> str | None:
    offsets, dst = op["offsets"].tile, op["dst"].tile
    size, unit = scaled(dst.valid[1], dst.element.size), REPEAT if arch == "a3" else BLOCK
    if is_off_grid(size, unit):
        return f"a row of dst is no multiple of {unit} bytes: {types_of(op, 'dst')}"
    if offsets.element not in _LONG or overhangs((dst.valid[0], size and size // BLOCK), offsets.shape):
        return f"offsets is not 32 bits for each block of dst: {types_of(op, 'offsets', 'dst')}"
    return None


@op_rule("gather-form", "open", "A gather or a scatter has a settled form", (*_INDEXED, "pto.tgatherb"))
def gather_form(op: Op, facts: Facts) -> str | None:
    if op.name == "pto.tgatherb":
        return _block_doubt(op, facts.arch)
    if "scalar" in op.roles:
        return "ptoas compares with a scalar, and pto-isa with a tile"
    if "indices" not in op.roles:
        return _pattern_doubt(op) if op.name == "pto.tgather" and "maskPattern" in op.attrs else None
    role, indices = "dst" if op.name == "pto.tgather" else "src", op["indices"].tile
    if (op[role].tile.element.size, indices.element.size) in ((4, 2), (1, 4)):
        return f"a5 misreads indices of this width: {types_of(op, 'indices', role)}"
    if shapes_differ(indices.valid, op[role].tile.valid):
        return f"there is not one index for each element: {types_of(op, 'indices', role)}"
    return None
