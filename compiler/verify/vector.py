"""Rules on the elementwise, reduce and broadcast families."""

from itertools import combinations

from compiler.flow import Flow
from compiler.storage import BLOCK, tile_format
from compiler.verify.rule import Rules, elements, family, mismatch, pto, tiles, valid_differs
from compiler.windows import differ
from ptoir.ir import Op

RULES = Rules()

_VECTOR = family("elementwise", "reduce", "broadcast")
_BINARY = pto("tadd tsub tmul tdiv tmax tmin")
_TILE_SCALAR = pto("tadds tsubs tmuls tdivs tmaxs tmins")
_FLOAT_UNARY = pto("texp tlog trecip tsqrt trsqrt")
_REDUCTIONS = family("reduce")
_ROW_OPS = pto("trowexpandmul trowexpandsub trowexpanddiv")

_ARITHMETIC = "i16 i32 f16 f32"
_UP_TO_32 = "8 16 32 f16 bf16 f32"
ELEMENTS = {
    name: {"a3": elements(a3), "a5": elements(a5)}
    for names, a3, a5 in (
        (pto("tadd tsub tmax tmin tadds tsubs tmuls tmaxs tmins tneg"), _ARITHMETIC, f"{_UP_TO_32} 64"),
        (pto("tmul"), _ARITHMETIC, "16 32 64 f16 bf16 f32"),
        (pto("tdiv"), "f16 f32", "16 32 64 f16 f32"),
        (pto("tdivs"), _ARITHMETIC, "8 16 32 64 f16 f32"),
        (pto("tabs"), "f16 f32", "i8 i16 i32 f16 f32"),
        (_FLOAT_UNARY, "f16 f32", "f16 f32"),
        (pto("texpands"), _UP_TO_32, f"{_UP_TO_32} 64"),
        (pto("tci"), "16 32", "16 32"),
        (_REDUCTIONS, _ARITHMETIC, f"{_UP_TO_32} 64"),
        (pto("trowexpand tcolexpand"), _UP_TO_32, f"{_UP_TO_32} 64 f8"),
        (pto("trowexpandmul trowexpandsub tcolexpandmul"), _ARITHMETIC, _UP_TO_32),
        (pto("trowexpanddiv"), "f16 f32", _UP_TO_32),
    )
    for name in names
}

_ROW_MAJOR = ("nd", "zn", "zz")
_FORMATS: dict[str, dict[str, tuple[str, ...]]] = {
    **{name: dict.fromkeys(("src0", "src1", "dst"), _ROW_MAJOR) for name in (*_BINARY, "pto.tcolexpandmul")},
    **{name: {"src": _ROW_MAJOR, "dst": _ROW_MAJOR} for name in (*_FLOAT_UNARY, "pto.tabs")},
    **{name: {"dst": _ROW_MAJOR} for name in _ROW_OPS},
    **{name: {"src": ("nd",), "dst": ("nd", "dn")} for name in _REDUCTIONS},
    "pto.tcolexpand": {"src": ("nd",), "dst": ("nd",)},
    "pto.trowexpand": {"src": ("nd", "dn"), "dst": ("nd",)},
}


@RULES.add("operand-dtype", *(name for name in _VECTOR if name != "pto.tcvt"))
def _same_element(flow: Flow, op: Op) -> str | None:
    element = op["dst"].tile.element
    if op.name in ("pto.texpands", "pto.tci") and op["scalar"].type != element:
        return mismatch(op, "scalar", "dst", "element type")
    for (first, a), (second, b) in combinations(tiles(op).items(), 2):
        if a.element != b.element:
            return mismatch(op, first, second, "element type")
    return None


@RULES.add("operand-valid", *family("elementwise"), "pto.tcolexpandmul")
def _same_valid(flow: Flow, op: Op) -> str | None:
    roles = ("src0", "dst") if op.name == "pto.tcolexpandmul" else tiles(op)
    for first, second in combinations(roles, 2):
        if valid_differs(op[first], op[second]):
            return mismatch(op, first, second, "valid shape")
    return None


@RULES.add("vector-dtype", *ELEMENTS)
def _dtype(flow: Flow, op: Op) -> str | None:
    element = op["dst"].tile.element
    return None if element in ELEMENTS[op.name][flow.arch] else f"does not take {element} on {flow.arch}"


@RULES.add(
    "vector-loc", *_TILE_SCALAR, *_FLOAT_UNARY, *_REDUCTIONS, *pto("tabs tneg trowexpand tcolexpand texpands")
)
def _loc(flow: Flow, op: Op) -> str | None:
    allowed = ("vec", "mat") if op.name == "pto.texpands" else ("vec",)
    for role, tile in tiles(op).items():
        if tile.loc not in allowed:
            return f"expects {role} in {' or '.join(allowed)}, but got {tile}"
    return None


@RULES.add("vector-layout", *_FORMATS)
def _layout(flow: Flow, op: Op) -> str | None:
    for role, formats in _FORMATS[op.name].items():
        tile = op[role].tile
        if tile_format(tile) not in formats:
            return f"expects {role} to be {' or '.join(formats).upper()}, but got {tile}"
    target = op["dst"].tile
    if op.name in _REDUCTIONS and tile_format(target) == "dn" and target.shape[1] != 1:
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


@RULES.add("reduce-valid", *_REDUCTIONS)
def _reduce(flow: Flow, op: Op) -> str | None:
    return _rows_and_column(op, "dst")


@RULES.add("expand-valid", *pto("trowexpand tcolexpand tcolexpandmul"))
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


@RULES.add("row-operand", *_ROW_OPS)
def _row_operand(flow: Flow, op: Op) -> str | None:
    if _broadcasts(flow, op, "src0", "src1") or _broadcasts(flow, op, "src1", "src0"):
        return None
    return (
        f"expects one source with the valid shape of {op['dst'].type} and one with a value for each row, "
        f"but got {op['src0'].type} and {op['src1'].type}"
    )
