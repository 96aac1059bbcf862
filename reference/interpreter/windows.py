"""Which elements of global memory a `tload` or `tstore` reaches."""

from functools import lru_cache

import numpy as np

from ptoir.ir import Op
from reference.geometry import windows
from reference.geometry.windows import EXPLICIT, FOLDS, SCALE_LAYOUTS, Axes, GmLayout
from reference.interpreter.cells import Index
from reference.interpreter.handles import Tensor
from reference.interpreter.machine import Machine

_ORIGIN = np.zeros(1, np.int64)


def window_of(machine: Machine, op: Op) -> Tensor:
    window: Tensor = machine.env[op["src" if op.name == "pto.tload" else "dst"]]
    return window


def window_axes(machine: Machine, op: Op) -> Axes:
    window, transfer = window_of(machine, op), machine.program.transfers[op]
    if window.escape:
        raise window.escape
    if op not in machine.program.unsettled or (transfer.layout in SCALE_LAYOUTS and len(window.shape) == 2):
        return transfer.window
    axes = windows.right_aligned(window.shape, window.strides)
    return windows.reordered(axes, transfer.order) if transfer.order else axes


def check_window(machine: Machine, op: Op) -> None:
    window, transfer, axes = window_of(machine, op), machine.program.transfers[op], window_axes(machine, op)
    machine.require(min(window.strides) >= 0, "its view has the strides {}", window.strides)
    if transfer.view is None and window.layout:
        named = EXPLICIT[window.layout]
        followed = named if transfer.is_load else windows.store_layout(named, transfer.tile)
        machine.require(followed == transfer.layout, "its tile does not go with a view that is {}", named)
    if machine.arch == "a3" and transfer.is_load and transfer.pair in windows.REBOXING_LOADS["a3"]:
        pitch = axes.strides[4 if transfer.layout == "DN" else 3]
        machine.require_settled(pitch != 0, "a3 cannot box lines whose stride is 0")
    window.origin.buffer.claim(window.origin.offset, window.last)
    if transfer.is_load:
        window.origin.buffer.is_read = True
    else:
        excess = crowding(axes, transfer.layout)
        machine.require(excess == 0, "its window overlaps itself", miss=excess)
    if transfer.tile.loc == "acc" and transfer.layout == "NZ":
        machine.require_settled(
            _is_packed(axes), "the NPU ignores the strides of an NZ window that is not packed"
        )


def window_index(machine: Machine, op: Op) -> Index:
    """The position in the buffer of each element of the tile's valid region."""
    layout = machine.program.transfers[op].layout
    offsets = _offsets(window_axes(machine, op), layout)
    if layout in SCALE_LAYOUTS:  # The window is whole boxes.
        rows, cols = machine.tile(op, "dst").valid
        offsets = offsets[:rows, :cols]
    return offsets + window_of(machine, op).origin.offset


def every_position(window: Tensor) -> Index:
    """Return the positions of a window's elements, with all but its last axis folded into rows."""
    return _offsets(windows.right_aligned(window.shape, window.strides), "ND") + window.origin.offset


def contiguous_index(machine: Machine, op: Op) -> Index:
    """Return the positions that the NPU takes, which ignores the stride of the contiguous axis."""
    (shape, strides), transfer = window_axes(machine, op), machine.program.transfers[op]
    steps = tuple(1 if axis == transfer.contiguous_axis else each for axis, each in enumerate(strides))
    return _offsets(Axes(shape, steps), transfer.layout) + window_of(machine, op).origin.offset


@lru_cache(maxsize=128)
def _offsets(axes: Axes, layout: GmLayout) -> Index:
    rows, cols = (_along(axes, folded) for folded in FOLDS[layout])
    return rows[:, None] + cols


def _along(axes: Axes, folded: tuple[int, ...]) -> Index:
    offsets = _ORIGIN
    for axis in folded:
        extent, stride = axes.shape[axis], axes.strides[axis]
        if extent != 1:
            assert extent is not None and stride is not None
            steps = np.arange(extent) * stride
            offsets = steps if offsets is _ORIGIN else (offsets[:, None] + steps).ravel()
    return offsets


def _is_packed(axes: Axes) -> bool:
    return all(
        extent == 1 or stride == windows.product(axes.shape[axis + 1 :])
        for axis, (extent, stride) in enumerate(zip(*axes, strict=True))
    )


@lru_cache(maxsize=1024)
def crowding(axes: Axes, layout: GmLayout) -> int:
    """By how much a stride is too short to keep the elements apart. Interleaved axes need a closer look."""
    reach = 0
    for stride, extent in sorted((s or 0, d or 0) for d, s in zip(*axes, strict=True) if d != 1):
        if stride <= reach:
            offsets = _offsets(axes, layout)
            return 0 if np.unique(offsets).size == offsets.size else reach + 1 - stride
        reach += (extent - 1) * stride
    return 0
