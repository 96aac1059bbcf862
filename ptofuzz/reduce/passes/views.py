"""Simplifying views of global memory and their windows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import TRANSFERS, transfer_roles, transfer_tile
from ptofuzz.programs.edit.resize import folded_axes
from ptofuzz.programs.edit.tensors import Numbers, Tensor, known, tensors, with_item
from ptofuzz.programs.edit.transfers import plain_window, static
from ptofuzz.reduce.moves import Move, Reducible, short
from ptofuzz.reduce.passes.scalars import smaller_numbers
from ptoir.ir import Op, Value
from reference.geometry.windows import product

_ROOM_FOR_RUN_TIME_OFFSETS = 2


def make_all_plain(reducible: Reducible) -> Iterator[Move]:
    transfers = reducible.flow.named(*TRANSFERS)
    if len(transfers) > 1:
        yield reducible.edit("every window -> a whole dense tensor", partial(make_plain, transfers))


def make_plain(transfers: Sequence[Op], editor: Editor) -> None:
    for op in transfers:
        tile, role = transfer_tile(op), transfer_roles(op)[1]
        if valid := editor.flow.valid_shape(tile, op):
            ops = plain_window(editor, op[role].view.element, tile.tile, valid, is_store=role == "dst")
            editor.insert_before(op, *ops)
            editor.update(op, **{role: ops[-1].result})


def simplify_each(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    for op in flow.named(*TRANSFERS):
        yield reducible.edit(f"window of {short(op)} -> a whole dense tensor", partial(make_plain, [op]), op)
    for tensor in tensors(flow):
        for words, changed in (*_lower_ranks(tensor), *_plainer(tensor)):
            yield _rewriting(reducible, words, changed)


def _rewriting(reducible: Reducible, words: str, changed: Tensor) -> Move:
    """Return the move that writes a changed view back, named after the view's first transfer."""
    words = f"{short(changed.transfers[0])}: {words}" if changed.transfers else words
    return reducible.edit(words, changed.write, changed.op)


def _lower_ranks(tensor: Tensor) -> Iterator[tuple[str, Tensor]]:
    rank = len(tensor.shape)
    if len(tensor.windows) == 1 and rank != 2 and tensor.transfers:
        (window,) = tensor.windows
        groups = folded_axes(tensor, window, tensor.tiles[0])
        if sizes := known([product(static([window.sizes[axis] for axis in group])) for group in groups]):
            flat = replace(tensor, shape=sizes, strides=tensor.strides_for(sizes))
            yield f"rank {rank} -> 2", replace(flat, windows=(window.moved((0, 0), sizes),))
    for axis in range(rank if rank > 2 else 0):
        if all(window.sizes[axis] == 1 for window in tensor.windows):
            yield f"without unit axis {axis}", tensor.with_axes(with_item(range(rank), axis))


def _plainer(tensor: Tensor) -> Iterator[tuple[str, Tensor]]:
    if any(any(window.offsets) for window in tensor.windows):
        at_origin = [replace(window, offsets=(0,) * len(window.offsets)) for window in tensor.windows]
        yield "window offsets -> 0", replace(tensor, windows=tuple(at_origin))
    yield "view -> dense, no larger than its windows", tensor.densely(_tight_shape(tensor))
    if tensor.layout:
        yield f"without layout = {tensor.layout}", replace(tensor, layout=None)


def _tight_shape(tensor: Tensor) -> Numbers:
    shape = []
    for axis, extent in enumerate(tensor.shape):
        reach = tensor.reach(axis)
        if reach is not None and any(isinstance(window.offsets[axis], Value) for window in tensor.windows):
            reach += _ROOM_FOR_RUN_TIME_OFFSETS
        shape.append(extent if reach is None else reach)
    return tuple(shape)


def tighten(reducible: Reducible) -> Iterator[Move]:
    """Smaller numbers for a view that cannot be made plain."""
    for tensor in tensors(reducible.flow):
        for words, changed in (*_smaller_offsets(tensor), *_smaller_views(tensor)):
            yield _rewriting(reducible, words, changed)


def _smaller_offsets(tensor: Tensor) -> Iterator[tuple[str, Tensor]]:
    for index, window in enumerate(tensor.windows):
        for axis, offset in enumerate(window.offsets):
            for smaller in smaller_numbers(offset, (0, 1)) if isinstance(offset, int) else [0]:
                moved = replace(window, offsets=with_item(window.offsets, axis, smaller))
                old = offset if isinstance(offset, int) else "?"
                words = f"window offset {old} -> {smaller} on axis {axis}"
                yield words, tensor.with_windows(with_item(tensor.windows, index, moved))


def _smaller_views(tensor: Tensor) -> Iterator[tuple[str, Tensor]]:
    tight = _tight_shape(tensor)
    yield "view no larger than its windows", replace(tensor, shape=tight)
    for axis, extent in enumerate(tight):
        if isinstance(extent, int):
            yield f"view one longer on axis {axis}", tensor.densely(with_item(tight, axis, extent + 1))
            if tensor.shape[axis] != extent:
                words = f"view no larger than its windows on axis {axis}"
                yield words, tensor.densely(with_item(tensor.shape, axis, extent))
