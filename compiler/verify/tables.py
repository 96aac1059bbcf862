"""Rules on `mgather` and `mscatter`."""

from compiler.flow import Flow
from compiler.storage import tile_format
from compiler.tables import table_operands, unit_of
from compiler.verify.rule import Rules, are_one_type, elements, mismatch, pto, valid_differs
from compiler.windows import differ, view_of
from ptoir.ir import Op, Value
from ptoir.types import Tile, element_of

RULES = Rules()

_OPS = pto("mgather mscatter")
_ATOMIC_ELEMENTS = {
    ("a3", "add"): "i8 i16 i32 f16 bf16 f32",
    ("a5", "add"): "32 f16 bf16 f32",
    ("a5", "max"): "32 f32",
    ("a5", "min"): "32 f32",
}


def _place(value: Value) -> str:
    return value.type.loc if isinstance(value.type, Tile) else "gm"


@RULES.add("table-operands", *_OPS)
def _operands(flow: Flow, op: Op) -> str | None:
    gathers = op.name == "pto.mgather"
    if gathers and "coalesce" not in op.attrs:
        return "expects a coalesce attribute, row or elem"
    if flow.arch == "a3" and "scatterConflict" in op.attrs:
        return "takes no scatterConflict on a3"
    places = _place(table_operands(op)[1]), _place(op["indices"])
    if places != ("vec", "vec") and not (gathers and places == ("mat", "gm")):
        return f"cannot index a tile in {places[0]} by indices in {places[1]}"
    if ("scratch" in op.roles) != (places[0] == "mat" and unit_of(op) == "elem"):
        return "expects a scratch exactly when it gathers elements into mat"
    return None


@RULES.add("table-dtype", *_OPS)
def _dtype(flow: Flow, op: Op) -> str | None:
    if element_of(op["indices"].type) not in elements("32"):
        return f"expects indices of 32-bit integers, but got {op['indices'].type}"
    for role in ("src", "scratch"):
        if role in op.roles and not are_one_type(op[role], op["dst"]):
            return mismatch(op, role, "dst", "element type")
    return None


@RULES.add("table-layout", *_OPS)
def _layout(flow: Flow, op: Op) -> str | None:
    table, data = table_operands(op)
    view, form = view_of(flow, table), tile_format(data.tile)
    named = view.attrs.get("layout") if view is not None else None
    if data.tile.loc == "mat":
        is_right = (form, data.tile.fractal, named or "nd") == ("nz", 512, "nd")
        return None if is_right else f"expects an ND table and NZ boxes of 512 bytes, but got {data.type}"
    if flow.arch == "a5":
        return None
    if form not in ("nd", "nz") or form != (named or form):
        return f"expects the table and the tile to be both ND or both NZ on a3, but got {data.type}"
    indices = op["indices"].tile
    return None if tile_format(indices) == "nd" else f"expects ND indices on a3, but got {indices}"


@RULES.add("table-indices", *_OPS)
def _indices(flow: Flow, op: Op) -> str | None:
    (table, data), indices = table_operands(op), op["indices"]
    if data.tile.loc == "mat":
        return None
    if unit_of(op) == "elem":
        is_wrong = valid_differs(indices, data)
        return (
            f"expects an index for each element of {data.type}, but got {indices.type}" if is_wrong else None
        )
    rows, cols = data.tile.valid
    shapes = [(1, rows), (rows, 1)] if flow.arch == "a5" else [(1, rows)]
    if all(any(map(differ, indices.tile.valid, shape)) for shape in shapes):
        return f"expects an index for each row of {data.type}, but got {indices.type}"
    if flow.arch == "a5" and differ(table.view.shape[-1], cols):
        return f"expects a table of {cols} columns on a5, but got {table.type}"
    return None


@RULES.add("scatter-atomic", "pto.mscatter")
def _atomic(flow: Flow, op: Op) -> str | None:
    atomic, element = op.attrs.get("scatterAtomicOp"), op["src"].tile.element
    if atomic is None or element in elements(_ATOMIC_ELEMENTS.get((flow.arch, atomic), "")):
        return None
    return f"has no atomic {atomic} of {element} on {flow.arch}"
