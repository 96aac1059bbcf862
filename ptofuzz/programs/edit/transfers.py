"""Plain loads and stores: a whole, dense tensor behind an argument of its own."""

from collections.abc import Sequence
from dataclasses import replace

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import Number
from ptoir.ir import Op, Value, make_op
from ptoir.types import I1, I64, INDEX, Pointer, Scalar, Tile, View
from reference.geometry.tiles import box, layout
from reference.geometry.windows import preferred_layout

_WIDENINGS = {INDEX: "arith.index_cast", I1: "arith.extui"}


def axis_order(rank: int, *, is_column_major: bool) -> list[int]:
    """Return the axes of a view from the contiguous one outwards."""
    axes = list(reversed(range(rank)))
    return [*axes[1::-1], *axes[2:]] if is_column_major else axes


def dense_strides(shape: Sequence[int], *, is_column_major: bool = False) -> tuple[int, ...]:
    strides, step = [0] * len(shape), 1
    for axis in axis_order(len(shape), is_column_major=is_column_major):
        strides[axis], step = step, step * shape[axis]
    return tuple(strides)


def static(numbers: Sequence[Number]) -> tuple[int | None, ...]:
    return tuple(None if isinstance(number, Value) else number for number in numbers)


def plain_window(
    editor: Editor, element: Scalar, tile: Tile, valid: Sequence[Number], *, is_store: bool
) -> list[Op]:
    """Return a view of a new argument, and then a window of it that matches the tile."""
    sizes = list(valid)
    shape = [size if isinstance(size, int) else most for size, most in zip(sizes, tile.shape, strict=True)]
    gm = preferred_layout(tile).lower()
    if layout(tile) == "NZ" and (tile.loc == "vec" or (tile.loc == "mat" and is_store)):
        height, width = box(tile)
        gm, shape = "nz", [1, shape[1] // width, shape[0] // height, height, width]
        sizes = list(shape)
    view = make_op(
        "pto.make_tensor_view",
        [Value(View((None,) * len(shape), element))],
        {} if gm == "nd" else {"layout": gm},
        src=editor.argument(Pointer(element), "out" if is_store else "in"),
        shape=editor.indices(shape),
        strides=editor.indices(dense_strides(shape, is_column_major=gm == "dn")),
    )
    window = make_op(
        "pto.partition_view",
        [Value(View(static(sizes), element, is_partition=True))],
        src=view.result,
        offsets=editor.indices([0] * len(sizes)),
        sizes=editor.indices(sizes),
    )
    return [view, window]


def allocation(editor: Editor, tile: Tile, valid: Sequence[Number]) -> Op:
    row, col = (editor.index(valid[axis]) if tile.valid[axis] is None else None for axis in (0, 1))
    return make_op("pto.alloc_tile", [Value(tile)], valid_row=row, valid_col=col)


def can_load(tile: Tile) -> bool:
    return tile.loc in ("vec", "mat", "left", "right")


def can_store(tile: Tile) -> bool:
    return tile.loc in ("vec", "acc") or (tile.loc == "mat" and layout(tile) in ("ND", "DN", "NZ"))


def load(editor: Editor, tile: Value, valid: Sequence[Number]) -> tuple[Value, list[Op]]:
    """Return a new argument, and the ops that fill the tile from it."""
    if tile.tile.loc in ("left", "right"):
        staging = allocation(
            editor, replace(tile.tile, loc="mat", blayout="col_major", slayout="row_major"), valid
        )
        pointer, ops = load(editor, staging.result, valid)
        return pointer, [staging, *ops, make_op("pto.tmov", src=staging.result, dst=tile)]
    view, window = plain_window(editor, tile.tile.element, tile.tile, valid, is_store=False)
    return view["src"], [view, window, make_op("pto.tload", src=window.result, dst=tile)]


def store(editor: Editor, tile: Value, valid: Sequence[Number]) -> tuple[Value, list[Op]]:
    """Return a new argument, and the ops that write the tile to it."""
    view, window = plain_window(editor, tile.tile.element, tile.tile, valid, is_store=True)
    return view["src"], [view, window, make_op("pto.tstore", src=tile, dst=window.result)]


def store_scalar(editor: Editor, value: Value) -> tuple[Value, list[Op]]:
    """Store a scalar to a new argument. Memory holds neither `index` nor `i1`, so those become i64."""
    ops = []
    if value.scalar in _WIDENINGS:
        ops.append(make_op(_WIDENINGS[value.scalar], [Value(I64)], src=value))
        value = ops[0].result
    pointer = editor.argument(Pointer(value.scalar), "out")
    return pointer, [*ops, make_op("pto.store_scalar", dst=pointer, offset=editor.index(0), value=value)]
