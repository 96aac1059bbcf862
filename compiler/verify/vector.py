"""Rules that the ops in vec share, and those on reductions and broadcasts."""

from itertools import combinations

from compiler.flow import Flow
from compiler.storage import BLOCK, tile_format
from compiler.verify.operands import (
    COLUMN_COMBINATIONS,
    COLUMN_LOCATORS,
    COLUMN_REDUCTIONS,
    COMPARISONS,
    ELEMENTS,
    FORMATS,
    IN_VEC,
    ROW_COMBINATIONS,
    ROW_LOCATORS,
    ROW_REDUCTIONS,
    VECTOR_OPS,
)
from compiler.verify.rule import Rules, family, mismatch, pto, tiles, valid_differs
from compiler.windows import differ
from ptoir.ir import Op
from ptoir.types import F16, F32, FP4_PAIRS, Extent, Tile

RULES = Rules()

_OWN_TARGET = frozenset((*COMPARISONS, *ROW_LOCATORS, *COLUMN_LOCATORS, "pto.thistogram"))


def _data_roles(op: Op) -> list[str]:
    """The tiles that hold the op's data, and not masks, indices or counts."""
    is_own = op.name in _OWN_TARGET or "count" in op.roles
    return [role for role, _ in tiles(op) if role.startswith("src") or (role == "dst" and not is_own)]


@RULES.add("operand-dtype", *(name for name in VECTOR_OPS if name not in pto("tcvt tgatherb")))
def _same_element(flow: Flow, op: Op) -> str | None:
    if op.name in ("pto.texpands", "pto.tci") and op["scalar"].type != op["dst"].tile.element:
        return mismatch(op, "scalar", "dst", "element type")
    only_copies = op.name == "pto.ttrans" or (op.name == "pto.tgather" and "maskPattern" in op.attrs)
    for first, second in combinations(_data_roles(op), 2):
        a, b = op[first].tile.element, op[second].tile.element
        widens = op.name == "pto.taxpy" and {first: a, second: b} == {"src": F16, "dst": F32}
        if a != b and not widens and not (only_copies and a.size == b.size):
            return mismatch(op, first, second, "element type")
    return None


def _valid_numbers(tile: Tile) -> tuple[Extent, Extent]:
    """Return the valid shape in numbers, of which a pair of fp4 holds two."""
    rows, cols = tile.valid
    if tile.element not in FP4_PAIRS:
        return rows, cols
    return (rows, cols and 2 * cols) if tile.blayout == "row_major" else (rows and 2 * rows, cols)


@RULES.add("operand-valid", *family("elementwise"), *COLUMN_COMBINATIONS, *pto("tcmp tsels"))
def _same_valid(flow: Flow, op: Op) -> str | None:
    roles = ("src0", "dst") if op.name in COLUMN_COMBINATIONS else _data_roles(op)
    for first, second in combinations(roles, 2):
        if any(map(differ, _valid_numbers(op[first].tile), _valid_numbers(op[second].tile))):
            return mismatch(op, first, second, "valid shape")
    return None


@RULES.add("vector-dtype", *ELEMENTS)
def _dtype(flow: Flow, op: Op) -> str | None:
    for role in ("dst",) if op.name == "pto.tgatherb" else _data_roles(op):
        element = op[role].tile.element
        if element not in ELEMENTS[op.name][flow.arch]:
            return f"does not take {element} on {flow.arch}"
    return None


@RULES.add("vector-loc", *IN_VEC)
def _loc(flow: Flow, op: Op) -> str | None:
    allowed = ("vec", "mat") if op.name == "pto.texpands" else ("vec",)
    for role, tile in tiles(op):
        if tile.loc not in allowed:
            return f"expects {role} in {' or '.join(allowed)}, but got {tile}"
    return None


@RULES.add("vector-layout", *FORMATS["a3"] | FORMATS["a5"])
def _layout(flow: Flow, op: Op) -> str | None:
    formats = FORMATS[flow.arch].get(op.name, {})
    for role, tile in tiles(op):
        if role in formats and tile_format(tile) not in formats[role]:
            return f"expects {role} to be {' or '.join(formats[role]).upper()}, but got {tile}"
    target = op["dst"].tile
    if op.name in ROW_REDUCTIONS and tile_format(target) == "dn" and target.shape[1] != 1:
        return f"expects a col_major dst to have one column, but got {target}"
    return None


@RULES.add("iota-shape", "pto.tci")
def _iota(flow: Flow, op: Op) -> str | None:
    rows, cols = op["dst"].tile.shape
    return None if rows == 1 < cols else f"expects one row of several columns, but got {op['dst'].type}"


def _rows_and_column(op: Op, column: str | None) -> str | None:
    if valid_differs(op["src"], op["dst"], (0,)):
        return mismatch(op, "src", "dst", "valid rows")
    if column and differ(op[column].tile.valid[1], 1):
        return f"expects {column} to have one valid column, but got {op[column].type}"
    return None


@RULES.add("reduce-valid", *ROW_REDUCTIONS, *COLUMN_REDUCTIONS)
def _reduce(flow: Flow, op: Op) -> str | None:
    if op.name in ROW_REDUCTIONS:
        return _rows_and_column(op, "dst")
    if op.name in COLUMN_LOCATORS and differ(op["dst"].tile.valid[0], 1):
        return f"expects dst to have one valid row, but got {op['dst'].type}"
    return mismatch(op, "src", "dst", "valid columns") if valid_differs(op["src"], op["dst"], (1,)) else None


@RULES.add("expand-valid", *pto("trowexpand tcolexpand"), *COLUMN_COMBINATIONS)
def _expand(flow: Flow, op: Op) -> str | None:
    if op.name == "pto.trowexpand":
        return _rows_and_column(op, "src" if flow.arch == "a5" else None)
    row = "src" if "src" in op.roles else "src1"
    return mismatch(op, row, "dst", "valid columns") if valid_differs(op[row], op["dst"], (1,)) else None


def _broadcasts(flow: Flow, op: Op, full: str, column: str) -> bool:
    tile = op[column].tile
    if op[full].tile.blayout != "row_major" or valid_differs(op[full], op["dst"]):
        return False
    if tile.blayout == "row_major" and flow.arch == "a3" and "tmp" in op.roles:
        return False
    width = BLOCK // tile.element.size if tile.blayout == "row_major" else 1
    return not valid_differs(op[column], op["dst"], (0,)) and not differ(tile.valid[1], width)


@RULES.add("row-operand", *ROW_COMBINATIONS)
def _row_operand(flow: Flow, op: Op) -> str | None:
    if _broadcasts(flow, op, "src0", "src1") or _broadcasts(flow, op, "src1", "src0"):
        return None
    return (
        f"expects one source with the valid shape of {op['dst'].type} and one with a value for each row, "
        f"but got {op['src0'].type} and {op['src1'].type}"
    )
