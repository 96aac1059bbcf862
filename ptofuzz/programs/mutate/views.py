"""Mutators of global memory's views: offsets, strides, ranks and unit axes."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import Number
from ptofuzz.programs.edit.tensors import Tensor, Window, known, with_item
from ptofuzz.programs.edit.transfers import axis_order, static
from ptofuzz.programs.mutate.arithmetic import compute
from ptofuzz.programs.mutate.context import MutationContext, require
from ptoir.ir import Op
from reference.geometry.tiles import is_boxed, layout
from reference.geometry.windows import LAYOUT_WORDS, RANK, Axes, gm_layout

_STEPS = (1, 2, 3, 8, 17)


def layouts_of(tensor: Tensor) -> set[str]:
    """The layout that each transfer sees in the view, as the words of the attribute."""
    axes, element = Axes(static(tensor.shape), static(tensor.strides)), tensor.op.result.view.element
    return {LAYOUT_WORDS[gm_layout(axes, element, tensor.layout, tile)] for tile in tensor.tiles}


def plain_tensors(context: MutationContext) -> list[Tensor]:
    """The ND and DN views whose every use is in sight, each with its layout filled in."""
    found = []
    for tensor in context.own_tensors:
        values = (tensor.op.result, *(window.op.result for window in tensor.windows))
        layouts = layouts_of(tensor)
        is_in_order = all(_keeps_contiguous_axis(context, op) for op in tensor.transfers)
        if layouts in ({"nd"}, {"dn"}) and is_in_order and context.exposed.isdisjoint(values):
            found.append(replace(tensor, layout=layouts.pop()))
    return found


def _keeps_contiguous_axis(context: MutationContext, op: Op) -> bool:
    """Ruling 6 may make an outer axis the contiguous one, and then the strides do not nest."""
    transfer = context.facts.transfer(op)
    if transfer is None or transfer.order is None:
        return True
    axis = RANK - 2 if transfer.layout == "DN" else RANK - 1
    return transfer.order[axis] == axis


def write(editor: Editor, tensor: Tensor) -> None:
    """Write a changed view back. A layout that was inferred stays so, if the new numbers still imply it."""
    bare = replace(tensor, layout=None)
    is_inferable = tensor.layout == "nd" or known((*tensor.shape, *tensor.strides))
    if "layout" not in tensor.op.attrs and is_inferable and layouts_of(bare) == {tensor.layout}:
        tensor = bare
    tensor.write(editor)


def inside_out(tensor: Tensor) -> list[int]:
    """The axes from the contiguous one outwards."""
    return axis_order(len(tensor.shape), is_column_major=tensor.layout == "dn")


def spaced(editor: Editor, tensor: Tensor, changed: int) -> Tensor:
    """After an axis has grown, widen the strides outside it until no two elements coincide."""
    order, strides = inside_out(tensor), list(tensor.strides)
    for inner, outer in pairwise(order[order.index(changed) :]):
        span = compute(editor, tensor.op, "muli", tensor.shape[inner], strides[inner])
        strides[outer] = compute(editor, tensor.op, "maxsi", strides[outer], span)
    return replace(tensor, strides=tuple(strides))


def _map_windows(tensor: Tensor, change: Callable[[Window], Window]) -> Tensor:
    return replace(tensor, windows=tuple(map(change, tensor.windows)))


def shift_windows(context: MutationContext, editor: Editor) -> None:
    """The windows of a view move along an axis, which grows to hold them."""
    tensor, step = context.pick(plain_tensors(context)), context.pick(_STEPS)
    axis = context.choices.below(len(tensor.shape))

    def shifted(window: Window) -> Window:
        offset = compute(editor, window.op, "addi", window.offsets[axis], step)
        return replace(window, offsets=with_item(window.offsets, axis, offset))

    extent = compute(editor, tensor.op, "addi", tensor.shape[axis], step + context.choices.below(2))
    grown = replace(_map_windows(tensor, shifted), shape=with_item(tensor.shape, axis, extent))
    write(editor, spaced(editor, grown, axis))


def pad_stride(context: MutationContext, editor: Editor) -> None:
    tensor = context.pick(plain_tensors(context))
    axis = context.pick(inside_out(tensor)[1:])
    stride = compute(editor, tensor.op, "addi", tensor.strides[axis], context.pick(_STEPS))
    padded = replace(tensor, strides=with_item(tensor.strides, axis, stride))
    write(editor, spaced(editor, padded, axis))


def pack_strides(context: MutationContext, editor: Editor) -> None:
    """Padded or run-time strides become the dense constants."""
    tensor = context.pick([each for each in plain_tensors(context) if known(each.shape)])
    packed = densely(editor, tensor)
    require(packed.strides != tensor.strides)
    write(editor, packed)


def densely(editor: Editor, tensor: Tensor) -> Tensor:
    return spaced(editor, replace(tensor, strides=(1,) * len(tensor.shape)), inside_out(tensor)[0])


def add_unit_axis(context: MutationContext, editor: Editor) -> None:
    """Windows gain an axis of size 1, on which the view may have more."""
    tensor = context.pick([each for each in plain_tensors(context) if 1 < len(each.shape) < RANK])
    rank = len(tensor.shape)
    axis = context.choices.below(rank if _takes_inner_units(tensor) else rank - 1)
    extent = context.pick((1, 1, 2, 3))
    offset = context.choices.below(extent)

    def inserted(numbers: tuple[Number, ...], new: Number) -> tuple[Number, ...]:
        return with_item(numbers, axis, new, numbers[axis])

    grown = _map_windows(tensor, lambda old: old.moved(inserted(old.offsets, offset), inserted(old.sizes, 1)))
    grown = replace(grown, shape=inserted(tensor.shape, extent), strides=inserted(tensor.strides, 1))
    order = inside_out(grown)
    write(editor, spaced(editor, grown, order[order.index(axis) - 1]))


def _takes_inner_units(tensor: Tensor) -> bool:
    """Whether a unit axis may part the rows from the columns: it folds away, or ruling 6 moves it."""
    if all(tile.loc == "mat" and is_boxed(tile) for tile in tensor.tiles):
        return tensor.layout == "nd" and all(1 not in window.sizes[-2:] for window in tensor.windows)
    return _folds_rows(tensor)


def _folds_rows(tensor: Tensor) -> bool:
    """Return whether every axis of a view but the last folds into the rows of its tiles."""
    return tensor.layout == "nd" and all((tile.loc, layout(tile)) == ("vec", "ND") for tile in tensor.tiles)


def drop_unit_axis(context: MutationContext, editor: Editor) -> None:
    tensor, dropped = context.pick(
        [
            (tensor, axis)
            for tensor in plain_tensors(context)
            for axis in range(len(tensor.shape) - (1 if _folds_rows(tensor) else 2))
            if all(window.sizes[axis] == 1 for window in tensor.windows)
        ]
    )
    kept = [axis for axis in range(len(tensor.shape)) if axis != dropped]
    write(editor, tensor.with_axes(kept))


def split_axis(context: MutationContext, editor: Editor) -> None:
    """The rows of a view run over two axes where they ran over one."""
    tensor, axis, factor = context.pick(
        [
            (tensor, axis, factor)
            for tensor in plain_tensors(context)
            if _folds_rows(tensor) and len(tensor.shape) < RANK
            for axis in range(len(tensor.shape) - 1)
            for factor in (2, 3, 4, 8)
            if _divides(factor, tensor, axis)
        ]
    )

    def split(numbers: tuple[Number, ...], inner: int) -> tuple[Number, ...]:
        return with_item(numbers, axis, -(-(static(numbers)[axis] or 0) // factor), inner)

    stride = tensor.strides[axis]
    strides = with_item(tensor.strides, axis, compute(editor, tensor.op, "muli", stride, factor), stride)
    tensor = _map_windows(tensor, lambda old: old.moved(split(old.offsets, 0), split(old.sizes, factor)))
    write(editor, replace(tensor, shape=split(tensor.shape, factor), strides=strides))


def _divides(factor: int, tensor: Tensor, axis: int) -> bool:
    numbers = known([part[axis] for window in tensor.windows for part in (window.offsets, window.sizes)])
    return bool(numbers and known([tensor.shape[axis]]) and not any(number % factor for number in numbers))
