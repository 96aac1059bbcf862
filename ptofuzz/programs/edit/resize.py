"""Changing the shapes and valid shapes of tiles, with everything that has to agree with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import gcd

from ptofuzz.programs.edit.editor import Editor, with_attrs
from ptofuzz.programs.edit.flow import ALLOCATIONS, SUB_TILES, Flow, Number, is_tile, transfer_tile
from ptofuzz.programs.edit.tensors import Tensor, Window, known, tensors
from ptofuzz.programs.edit.transfers import static
from ptoir.ir import Function, Op
from ptoir.op_table import USAGE
from ptoir.types import Extent, Tile
from reference.geometry.slots import slot_type
from reference.geometry.tiles import is_boxed, subset_valid
from reference.geometry.windows import EXPLICIT, FOLDS, RANK, GmLayout, preferred_layout, product

AXES = (0, 1)
OFFSET_ROLES = ("row", "col")
VALID_ROLES = ("valid_row", "valid_col")
FULL = 1 << 62
"""A valid size that stands for the whole shape."""


@dataclass(frozen=True)
class Resizing:
    """What each size becomes, by its axis and its old number, so that equal sizes stay equal."""

    shape: Callable[[int, int], int] = lambda axis, size: size
    valid: Callable[[int, Extent], Extent] = lambda axis, size: size

    def valid_size(self, tile: Tile, axis: int, size: Extent) -> Extent:
        new = self.valid(axis, size)
        # What was out of range may be the point of the program.
        if new is None or (size or 0) > tile.shape[axis]:
            return size if new == FULL else new
        return min(new, self.shape(axis, tile.shape[axis]))

    def tile(self, tile: Tile) -> Tile:
        rows, cols = (self.shape(axis, tile.shape[axis]) for axis in AXES)
        valid_rows, valid_cols = (self.valid_size(tile, axis, tile.valid[axis]) for axis in AXES)
        return replace(tile, shape=(rows, cols), valid=(valid_rows, valid_cols))


def resize(flow: Flow, resizing: Resizing) -> Function:
    """Resize every tile. Types, operands and windows agree afterwards just where they did before."""
    editor = Editor(flow)
    for value in filter(is_tile, flow.values):
        editor.retype(value, resizing.tile(value.tile))
    for op in flow.ops:
        if USAGE[op.name].shapes == "part":
            _keep_inside(editor, op)
        if op.name in SUB_TILES:
            _infer_sub_tile(editor, op)
        if op.name in (*ALLOCATIONS, "pto.set_validshape", "pto.subview"):
            _resize_valid_operands(editor, op, resizing)
    for tensor in tensors(flow):
        windows = [_resized_window(editor, tensor, window, resizing) for window in tensor.windows]
        if tuple(windows) != tensor.windows:
            tensor.with_windows(windows).write(editor)
    return editor.finish()


def _keep_inside(editor: Editor, op: Op) -> None:
    part = op.result if op.results else op["dst"]
    whole, part = (part, op["src"]) if op.name == "pto.tinsert" else (op["src"], part)
    for axis, role in enumerate(OFFSET_ROLES):
        offset = editor.flow.number(op[role])
        if isinstance(offset, int) and offset + part.tile.shape[axis] <= whole.tile.shape[axis]:
            room = editor.retyped(whole).tile.shape[axis] - editor.retyped(part).tile.shape[axis]
            editor.update(op, **{role: editor.index(min(offset, room))})


def _infer_sub_tile(editor: Editor, op: Op) -> None:
    tile = editor.retyped(op.result).tile
    editor.replace(op, with_attrs(editor.current(op), sizes=tile.shape))
    if op.name != "pto.subset":
        return
    old, valid = op.result.tile, list(tile.valid)
    old_parent, parent = op["src"].tile, editor.retyped(op["src"]).tile
    for axis, offset in enumerate(static(editor.flow.numbers(op, *OFFSET_ROLES))):
        if old.valid[axis] == subset_valid(old_parent.valid[axis], offset, old.shape[axis]):
            inside = min(offset or 0, max(0, parent.shape[axis] - tile.shape[axis]))
            valid[axis] = subset_valid(parent.valid[axis], inside, tile.shape[axis])
    editor.retype(op.result, replace(tile, valid=(valid[0], valid[1])))


def _resize_valid_operands(editor: Editor, op: Op, resizing: Resizing) -> None:
    value = op.result if op.results else op["src"]
    old, new = slot_type(value), slot_type(editor.retyped(value))
    if op.name == "pto.set_validshape" and None not in new.valid and None in old.valid:
        editor.remove(op)
        return
    for axis, role in enumerate(VALID_ROLES):
        if role not in op.roles:
            continue
        size, fixed = editor.flow.number(op[role]), new.valid[axis]
        if fixed is not None and old.valid[axis] is None:
            editor.update(op, **{role: None if op.name in ALLOCATIONS else editor.index(fixed)})
        elif isinstance(size, int) and (resized := resizing.valid_size(old, axis, size)) is not None:
            editor.update(op, **{role: editor.index(resized)})


def folded_axes(tensor: Tensor, window: Window, tile: Tile) -> tuple[list[int], list[int]]:
    """The axes of a window over which the tile's rows run, and those for its columns."""
    rank = len(window.sizes)
    real = [axis for axis, size in enumerate(window.sizes) if size != 1]
    if is_boxed(tile) and tile.loc == "mat" and len(real) == 2:
        return real[:1], real[1:]
    gm: GmLayout = EXPLICIT[tensor.layout] if tensor.layout else preferred_layout(tile)
    if not tensor.layout and is_boxed(tile) and rank == RANK and len(real) > 2:
        gm = "NZ"
    rows, cols = ([axis + rank - RANK for axis in axes if axis + rank >= RANK] for axes in FOLDS[gm])
    return rows, cols


def _resized_window(editor: Editor, tensor: Tensor, window: Window, resizing: Resizing) -> Window:
    sizes = list(window.sizes)
    for transfer in window.transfers[:1]:
        value = transfer_tile(transfer)
        old, new = value.tile, editor.retyped(value).tile
        for axis, group in enumerate(folded_axes(tensor, window, old)):
            factors = [window.sizes[each] for each in group]
            extent, wanted = product(static(factors)), new.valid[axis]
            agreed = extent is None or old.valid[axis] in (None, extent)
            if extent is not None and (wanted is None or not agreed):
                wanted = resizing.valid_size(old, axis, extent)
            if group and wanted is not None and wanted != extent:
                for each, size in zip(group, _factored(wanted, factors), strict=True):
                    sizes[each] = size
    return replace(window, sizes=tuple(sizes))


def _factored(extent: int, like: Sequence[Number]) -> list[int]:
    """Factors of `extent`. The inner ones stay as they were where they can, and so do the units."""
    outermost = next((axis for axis, size in enumerate(like) if size != 1), len(like) - 1)
    factors = [1] * len(like)
    for axis in range(len(like) - 1, outermost, -1):
        factors[axis] = gcd(extent, (known([like[axis]]) or (1,))[0]) or 1
        extent //= factors[axis]
    factors[outermost] = extent
    return factors
