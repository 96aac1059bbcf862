"""A view of global memory and its windows, as numbers that can be changed together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ptofuzz.programs.edit.editor import Editor, with_attrs
from ptofuzz.programs.edit.flow import TRANSFERS, Flow, Number, transfer_tile
from ptofuzz.programs.edit.transfers import dense_strides, static
from ptoir.ir import Op, Value
from ptoir.types import Tile

Item = TypeVar("Item")
Numbers = tuple[Number, ...]


def known(numbers: Sequence[Number | None]) -> tuple[int, ...] | None:
    """The numbers, if all are constants."""
    constants = tuple(number for number in numbers if isinstance(number, int))
    return constants if len(constants) == len(numbers) else None


def with_item(items: Sequence[Item], index: int, *new: Item) -> tuple[Item, ...]:
    return (*items[:index], *new, *items[index + 1 :])


@dataclass(frozen=True)
class Window:
    op: Op
    offsets: Numbers
    sizes: Numbers
    transfers: tuple[Op, ...]
    """The loads and stores that go through it."""

    def moved(self, offsets: Numbers, sizes: Numbers) -> Window:
        return Window(self.op, offsets, sizes, self.transfers)


@dataclass(frozen=True)
class Tensor:
    op: Op
    shape: Numbers
    strides: Numbers
    layout: str | None
    windows: tuple[Window, ...]

    @property
    def transfers(self) -> list[Op]:
        return [op for window in self.windows for op in window.transfers]

    @property
    def tiles(self) -> list[Tile]:
        """The type of the tile in each transfer."""
        return [transfer_tile(op).tile for op in self.transfers]

    @property
    def is_column_major(self) -> bool:
        if len(self.shape) < 2 or self.strides[-2] != 1:
            return False
        return self.strides[-1] != 1 or self.shape[-1] != 1

    def strides_for(self, shape: Sequence[int]) -> tuple[int, ...]:
        return dense_strides(shape, is_column_major=self.is_column_major)

    def is_dense_over(self, extents: Numbers) -> bool:
        """Whether elements that span these extents lie side by side."""
        if (shape := known(extents)) is None:
            return False
        axes = zip(shape, self.strides, self.strides_for(shape), strict=True)
        return all(extent == 1 or stride == dense for extent, stride, dense in axes)

    def reach(self, axis: int) -> int | None:
        """The end of the furthest window along an axis. A run-time offset counts as 0."""
        ends = [(static(window.offsets)[axis] or 0, window.sizes[axis]) for window in self.windows]
        if any(isinstance(size, Value) for _, size in ends):
            return None
        return max((offset + size for offset, size in ends if isinstance(size, int)), default=None)

    def densely(self, shape: Numbers) -> Tensor:
        extents = known(shape)
        return replace(self, shape=shape, strides=self.strides_for(extents) if extents else self.strides)

    def with_windows(self, windows: Sequence[Window]) -> Tensor:
        """Other windows, with as much room after them as before. A dense view stays dense."""
        moved = replace(self, windows=tuple(windows))
        shape = list(self.shape)
        for axis, extent in enumerate(self.shape):
            old, new = self.reach(axis), moved.reach(axis)
            if isinstance(extent, int) and new is not None:
                shape[axis] = new + (0 if old is None else extent - old)
        if self.is_dense_over(self.shape):
            return moved.densely(tuple(shape))
        return replace(moved, shape=tuple(shape))

    def with_axes(self, axes: Sequence[int]) -> Tensor:
        """Return the view with only some of its axes, in the given order."""

        def picked(numbers: Numbers) -> Numbers:
            return tuple(numbers[axis] for axis in axes)

        windows = tuple(each.moved(picked(each.offsets), picked(each.sizes)) for each in self.windows)
        return replace(self, shape=picked(self.shape), strides=picked(self.strides), windows=windows)

    def write(self, editor: Editor) -> None:
        editor.replace(self.op, with_attrs(self.op, layout=self.layout))
        editor.update(self.op, shape=editor.indices(self.shape), strides=editor.indices(self.strides))
        view = editor.retyped(self.op.result).view
        extents = static(self.shape) if any(view.shape) else (None,) * len(self.shape)
        editor.retype(self.op.result, replace(view, shape=extents))
        for window in self.windows:
            op = window.op
            editor.update(op, offsets=editor.indices(window.offsets), sizes=editor.indices(window.sizes))
            if window.sizes != editor.flow.numbers(op, "sizes"):
                editor.retype(op.result, replace(editor.retyped(op.result).view, shape=static(window.sizes)))


def _window(flow: Flow, op: Op) -> Window:
    transfers = tuple(user for user in flow.users[op.result] if user.name in TRANSFERS)
    return Window(op, flow.numbers(op, "offsets"), flow.numbers(op, "sizes"), transfers)


def tensors(flow: Flow) -> list[Tensor]:
    """The views whose operands are one for each axis."""
    found = []
    for op in flow.named("pto.make_tensor_view"):
        windows = tuple(_window(flow, it) for it in flow.users[op.result] if it.name == "pto.partition_view")
        shape, strides = flow.numbers(op, "shape"), flow.numbers(op, "strides")
        lists = [shape, strides, *(part for window in windows for part in (window.offsets, window.sizes))]
        if shape and all(len(part) == len(op.result.view.shape) for part in lists):
            found.append(Tensor(op, shape, strides, op.attrs.get("layout"), windows))
    return found
