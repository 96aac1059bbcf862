"""Recipes that ask for sizes, and for the fields of structs, before and after those change."""

from ptofuzz.programs.generate import data, operands, scalars, sizes, tiles, transfers, windows
from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.recipes import control, views
from ptoir.ir import Value
from ptoir.types import F16, F32, I8, I16, I32, I64, INDEX, UI8, UI32, Scalar, Struct

_FIELDS = (I32, F32, I64, I16, I8, F16, UI32, UI8)


def view_sizes(b: Builder) -> None:
    """Load a tile, and ask the view or the window about an axis."""
    tile = operands.fresh(b, layout="DN" if b.uses("column-major", "operand") else "ND")
    numbers, planned = (
        data.uniform(operands.pick_range(b, tile.element)),
        transfers.plan_for(b, tile, tile.element),
    )
    view = transfers.view(b, tile, planned, tile.element, numbers, "in")
    window = windows.partition(b, view, planned)
    b.emit("pto.tload", src=window, dst=tiles.write(b, tile, numbers.estimate))
    for _ in range(b.choices.between(1, 2)):
        axes = [b.choices.below(len(planned.axes)) for _ in range(RUNS)]
        axis = sizes.at_run_time(b, axes, "axis") if b.chance("run-time-axis") else b.constant(axes[0])
        name = b.pick_op(("pto.get_tensor_view_dim", "pto.get_tensor_view_stride"))
        scalars.store(b, b.define(name, INDEX, "size", src=b.choices.pick((view, window)), axis=axis))


def _valid_size(b: Builder, tile: Value) -> Value:
    if b.uses("helper-queries"):
        return b.define(b.pick_op(("pto.tile_valid_rows", "pto.tile_valid_cols")), INDEX, "size", src=tile)
    both = b.value(INDEX, "size"), b.value(INDEX, "size")
    b.emit("pto.get_validshape", both, src=tile)
    return b.choices.pick(both)


def valid_sizes(b: Builder) -> None:
    """Ask any tile, or one before and after it is resized. The first answer is used last."""
    if not b.chance("query-around-resize"):
        scalars.store(b, _valid_size(b, operands.source(b).value))
        return
    tile = views.resizable(b)
    before = _valid_size(b, tile.value)
    views.resize(b, tile, tile.value.tile.shape)
    scalars.store(b, _valid_size(b, tile.value))
    scalars.store(b, before)
    operands.fill(b, tile)


def _struct_type(b: Builder, depth: int) -> Struct:
    def field() -> Scalar | Struct:
        return _struct_type(b, depth - 1) if depth and b.chance("nested-struct") else b.choices.pick(_FIELDS)

    return Struct(tuple(field() for _ in range(b.choices.between(1, 3))))


def struct(b: Builder) -> None:
    """Every field is set, and one of them is read both before and after it is set again."""
    record = b.define("pto.declare_struct", _struct_type(b, 2), "struct")
    leaves = record.struct.leaves

    def put(path: tuple[int, ...]) -> None:
        b.emit(
            "pto.struct_set", (), {"path": path}, dst=record, value=scalars.within(b, leaves[path], data.MILD)
        )

    def get(path: tuple[int, ...]) -> Value:
        return b.define("pto.struct_get", leaves[path], "x", {"path": path}, src=record)

    for path in leaves:
        put(path)
    changed = b.choices.pick(list(leaves))
    old = get(changed)
    if b.uses("scf.if"):
        control.branch(b, scalars.condition(b), lambda: put(changed), lambda: None)
    else:
        put(changed)
    for value in (get(changed), old, get(b.choices.pick(list(leaves)))):
        scalars.store(b, value)
