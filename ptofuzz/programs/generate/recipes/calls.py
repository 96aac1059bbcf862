"""Recipes for functions that take tiles and windows: helpers, and the kernel itself."""

from collections.abc import Sequence
from dataclasses import replace

from ptofuzz.programs.generate import data, operands, tiles, transfers, windows
from ptofuzz.programs.generate.builder import Builder, Live, Scope, Size, Storage
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.recipes import fill_region
from ptoir.ir import Block, Function, Op, Value, make_op
from ptoir.op_table import USAGE
from ptoir.rewrite import substitute
from ptoir.types import Pointer, Scalar, Tile, View
from reference.geometry.tiles import layout

_OF_THE_OWNER = ("pto.set_validshape", "pto.tassign", "pto.set_flag", "pto.wait_flag", "pto.declare_tile")
"""Ops that must lie in the function that allocates the tile, or that orders the pipes."""


def tile_helper(b: Builder) -> None:
    """Any few recipes, as the body of a function that is given what they use."""
    scope = Scope([], b.scope.slot)
    with b.entering(scope):
        fill_region(b)
        transfers.flush(b)
    before, inside = _split(b, scope.ops)
    taken = _free_values(inside)
    is_movable = all(isinstance(each.type, Scalar | Pointer | View | Tile) for each in taken)
    if (
        b.uses("own-flags")
        or not is_movable
        or any(op.name in _OF_THE_OWNER for op in Block(tuple(scope.ops)).walk())
    ):
        b.scope.ops += scope.ops
        return
    b.scope.ops += before
    constants = {op.result: op for op in b.constants.values()}
    passed = [value for value in taken if value not in constants]
    ops = (*(constants[value] for value in taken if value in constants), *inside, make_op("func.return"))
    callee = Function(f"helper{len(b.callees)}", Block(ops, tuple(passed)), is_private=True)
    own = {value: Value(value.type, value.name) for value in taken}
    b.callees.append(substitute(callee, own, definitions=True))
    # ptoas orders nothing across a call, so a kernel that works there drains the pipes itself.
    is_fenced = not b.uses("unfenced-calls")
    _drain(b, is_fenced)
    b.emit("func.call", (), {"callee": callee.name}, values=passed)
    _drain(b, is_fenced)


def _drain(b: Builder, is_wanted: bool) -> None:
    if is_wanted:
        b.emit("pto.barrier", (), {"pipe": "PIPE_ALL"})


def _split(b: Builder, ops: Sequence[Op]) -> tuple[list[Op], list[Op]]:
    """The ops that stay with the caller, and the others. What a staying op needs stays with it."""
    names = [] if b.uses("helper-tiles") else ["pto.alloc_tile"]
    wanted = {op.result for op in ops if op.name in names}
    if b.uses("window-arguments"):
        wanted |= {window for op in ops if (window := _plain_window(op))}
    for op in reversed(ops):
        if USAGE[op.name].effect in ("computes", "declares", "views") and wanted.intersection(op.results):
            wanted.update(op.operands)
    before: list[Op] = []
    inside: list[Op] = []
    late: set[Value] = set()
    for op in ops:
        is_pure = USAGE[op.name].effect in ("computes", "declares", "views")
        stays = is_pure and wanted.intersection(op.results) and late.isdisjoint(op.operands)
        (before if stays else inside).append(op)
        late.update(() if stays else op.results)
    return before, inside


def _plain_window(op: Op) -> Value | None:
    """The window of a transfer that means the same where nothing is known of the view."""
    if op.name not in ("pto.tload", "pto.tstore"):
        return None
    window, tile = (op["src"], op["dst"].tile) if op.name == "pto.tload" else (op["dst"], op["src"].tile)
    return window if tile.loc == "vec" and layout(tile) == "ND" else None


def _free_values(ops: Sequence[Op]) -> list[Value]:
    every = list(Block(tuple(ops)).walk())
    defined = {value for op in every for value in op.results}
    defined.update(arg for op in every for region in op.regions for arg in region.args)
    return list(dict.fromkeys(value for op in every for value in op.operands if value not in defined))


def _static_tile(b: Builder) -> tuple[Tile, tuple[int, int]]:
    rows, cols = (size.high for size in operands.pick_valid(b))
    tile = tiles.vec_type(b, operands.pick_element(b), (Size.of(rows), Size.of(cols)))
    return replace(tile, valid=(rows, cols)), (rows, cols)


def tile_argument(b: Builder) -> None:
    """The kernel is given a tile, which later ops may read and write like any other."""
    tile, (rows, cols) = _static_tile(b)
    numbers = data.uniform(operands.pick_range(b, tile.element))
    value, valid = b.argument(tile, [numbers.contents] * RUNS, "given"), (Size.of(rows), Size.of(cols))
    storage = Storage("vec", 0, 0, numbers.estimate, 0, is_shared=True)
    # With a parent, no recipe takes it for a tile whose address it knows.
    b.scope.tiles.append(Live(value, valid, storage, Live(value, valid, storage), is_unread=True))


def view_argument(b: Builder) -> None:
    """Load through a window that the kernel is given, or through a part of a view that it is given."""
    of, (rows, cols) = _static_tile(b)
    tile = tiles.allocate(b, of, (Size.of(rows), Size.of(cols)))
    numbers = data.uniform(operands.pick_range(b, tile.element))
    runs, planned = [numbers.contents] * RUNS, windows.dense(rows, cols)
    if b.chance("window-as-argument"):
        window = b.argument(View((rows, cols), tile.element, is_partition=True), runs, "window")
    else:
        top, left = b.choices.between(0, 3), b.choices.between(0, 9)
        view = b.argument(View((rows + top, cols + left), tile.element), runs, "view")
        axes = (axis._replace(offset=Size.of(at)) for axis, at in zip(planned.axes, (top, left), strict=True))
        window = windows.partition(b, view, planned._replace(axes=tuple(axes)))
    b.emit("pto.tload", src=window, dst=tiles.write(b, tile, numbers.estimate))
