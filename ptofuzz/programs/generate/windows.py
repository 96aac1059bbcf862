"""Windows of global memory that match a tile's valid shape."""

from typing import Literal, NamedTuple

from ptofuzz.programs.generate import sizes
from ptofuzz.programs.generate.builder import ONE, ZERO, Builder, Size, Valid
from ptoir.ir import Value
from ptoir.types import Extent, Scalar, Tile, View
from reference.geometry import tiles, windows
from reference.geometry.windows import GmLayout

Ranks = Literal["split", "units", "leading", "dense"]
"""What a transfer allows beyond two axes: real axes, unit axes anywhere, or unit axes in front.

An NZ window is `dense` where the transfer ignores its strides.
"""

BOX_ROWS = 16
_FAR_PITCH = 40_000


class Axis(NamedTuple):
    size: Size
    offset: Size
    extent: Size
    stride: Size


class _Shape(NamedTuple):
    sizes: list[Size]
    order: list[int]
    """The axes from the contiguous one outwards."""
    rigid: int
    """How many of the first of those must be dense, and as large in the view as in the window."""


class Plan(NamedTuple):
    """A view and a window of it, for any pointer."""

    layout: GmLayout
    axes: tuple[Axis, ...]
    skip: Size | None = None
    """How far `addptr` moves the pointer first."""


def plan(b: Builder, valid: Valid, element: Scalar, layout: GmLayout, ranks: Ranks) -> Plan:
    """Plan a window for a valid shape. Plans recur, since each new shape or stride is a new C++ type."""
    key = valid, layout, ranks, element.size if layout == "NZ" else 0
    if key not in b.scope.windows or b.chance("new-window-plan"):
        shape = _fractal(b, valid, element, ranks) if layout == "NZ" else _matrix(b, valid, layout, ranks)
        is_far = layout == "ND" and ranks == "split" and b.uses("far-offsets")
        skip = _offset(b, b.choices.below(40)) if b.uses("pto.addptr") else None
        b.scope.windows[key] = Plan(layout, _place(b, shape, layout, is_far=is_far), skip)
    found: Plan = b.scope.windows[key]
    return found


def dense(rows: int, cols: int) -> Plan:
    height, width = Size.of(rows), Size.of(cols)
    return Plan("ND", (Axis(height, ZERO, height, width), Axis(width, ZERO, width, ONE)))


def _matrix(b: Builder, valid: Valid, layout: GmLayout, ranks: Ranks) -> _Shape:
    rows, cols = valid
    extra = b.choices.between(0, 3) if b.uses("ranks") else 0
    # With one column, the move would leave the rows where the columns belong.
    between = b.choices.between(0, 3 - extra) if ranks == "units" and cols != ONE else 0
    if ranks != "split":
        found = [*[ONE] * extra, rows, *[ONE] * between, cols]
    elif layout == "DN":
        *outer, inner = _factors(b, cols, extra + 1)
        found = [*outer, rows, inner]
    elif b.uses("whole-boxes") and rows.static and rows.static % BOX_ROWS == 0:
        # A stack of matrices, each as high as a box.
        found = [*_factors(b, Size.of(rows.static // BOX_ROWS), extra or 1), Size.of(BOX_ROWS), cols]
    else:
        found = (
            [cols] if rows == ONE and b.uses("ranks", "reshaped") else [*_factors(b, rows, extra + 1), cols]
        )
    last, *others = reversed(range(len(found)))
    if layout == "ND":
        return _Shape(found, [last, *others], 0)
    return _Shape(found, [*others[: between + 1], last, *others[between + 1 :]], between)


def _factors(b: Builder, size: Size, count: int) -> list[Size]:
    found = []
    for _ in range(count - 1):
        whole = size.static or 1
        factor = b.choices.pick([factor for factor in range(1, min(whole, 6) + 1) if whole % factor == 0])
        found.append(Size.of(factor))
        size = size if size.value else Size.of(whole // factor)
    return b.choices.shuffled([*found, size])


def _fractal(b: Builder, valid: Valid, element: Scalar, ranks: Ranks) -> _Shape:
    width = tiles.BLOCK // element.size
    boxes_down, boxes_across = Size.of(valid[0].high // BOX_ROWS), Size.of(valid[1].high // width)
    outer = _factors(b, boxes_across, 2) if b.uses("ranks", "reshaped") else [ONE, boxes_across]
    return _Shape(
        [*outer, boxes_down, Size.of(BOX_ROWS), Size.of(width)], [4, 3, 2, 1, 0], 4 if ranks == "dense" else 2
    )


def _place(b: Builder, shape: _Shape, layout: GmLayout, *, is_far: bool) -> tuple[Axis, ...]:
    """Lay a view around the window. Few axes get room around it, or buffers would grow large."""
    free = shape.order[shape.rigid :]
    roomy = {b.choices.pick(free), b.choices.pick(free)} if b.uses("offsets") else set()
    slotted = b.choices.pick(free) if b.loops else None
    axes: dict[int, Axis] = {}
    pitch = 1
    for position in shape.order:
        size, offset = shape.sizes[position], ZERO
        stride = _stride(b, pitch, layout) if position in free[1:] else Size.of(pitch)
        if position == slotted:
            offset = _slot_offset(b, size)
        elif is_far and position in free[1:][-1:]:
            stride = Size.of(pitch + _FAR_PITCH)
            offset = _offset(b, (1 << 32) // stride.high + 1)
        elif position in roomy:
            offset = _offset(b, 0)
        needed = offset.high + size.high + (b.choices.between(0, 2) if position in roomy else 0)
        is_dynamic = position in free and b.uses("runtime-extents")
        extent = sizes.varying(b, needed, needed, "extent") if is_dynamic else Size.of(needed)
        axes[position] = Axis(size, offset, extent, stride)
        pitch = needed * stride.high
    return tuple(axis for _, axis in sorted(axes.items()))


def _stride(b: Builder, pitch: int, layout: GmLayout) -> Size:
    unit = 32 * 16 if layout == "NZ" else 1
    if b.uses("runtime-strides"):
        return sizes.varying(b, pitch, pitch + unit * b.choices.between(0, 3), "stride", unit)
    if b.uses("padded-dn" if layout == "DN" else "padded-strides"):
        return Size.of(pitch + unit * b.choices.between(1, 9 if unit == 1 else 2))
    return Size.of(pitch)


def _offset(b: Builder, least: int) -> Size:
    offset = least + b.choices.between(0, 3)
    return sizes.varying(b, least, offset, "offset") if b.uses("runtime-offsets") else Size.of(offset)


def _slot_offset(b: Builder, size: Size) -> Size:
    """Return an offset that gives each trip a window of its own, so that a wrong trip count shows."""
    slot = b.scope.slot
    start = b.index(slot) if size.high == 1 else b.arith("muli", b.index(slot), size.high, "start")
    return Size(0, slot.high * size.high, start)


def make_view(b: Builder, pointer: Value, planned: Plan, tile: Tile) -> Value:
    element = pointer.pointer.element
    if planned.skip:
        pointer = b.define("pto.addptr", pointer.type, "base", src=pointer, offset=b.index(planned.skip))
    extents = tuple(axis.extent.static for axis in planned.axes)
    shown = extents if b.uses("static-view-types") else (None,) * len(extents)
    is_explicit = b.uses("explicit-layouts") or not _is_inferable(b, planned, element, tile)
    attrs = {"layout": windows.LAYOUT_WORDS[planned.layout]} if is_explicit else {}
    return _view(b, pointer, planned, shown, attrs)


def plain_view(b: Builder, pointer: Value, planned: Plan) -> Value:
    """Write a view that states its layout, and so means the same to any op."""
    return _view(
        b, pointer, planned, (None,) * len(planned.axes), {"layout": windows.LAYOUT_WORDS[planned.layout]}
    )


def _view(
    b: Builder, pointer: Value, planned: Plan, shown: tuple[Extent, ...], attrs: dict[str, str]
) -> Value:
    return b.define(
        "pto.make_tensor_view",
        View(shown, pointer.pointer.element),
        "view",
        attrs,
        src=pointer,
        shape=[b.index(axis.extent) for axis in planned.axes],
        strides=[b.index(axis.stride) for axis in planned.axes],
    )


def _is_inferable(b: Builder, planned: Plan, element: Scalar, tile: Tile) -> bool:
    view = windows.Axes(
        tuple(axis.extent.static for axis in planned.axes), tuple(axis.stride.static for axis in planned.axes)
    )
    if planned.layout != "ND" and None in (*view.shape, *view.strides):
        return False
    if len(windows.fitting_layouts(windows.right_aligned(*view))) > 1 and not b.uses("ambiguous-layouts"):
        return False
    return windows.gm_layout(view, element, None, tile) == planned.layout


def partition(b: Builder, view: Value, planned: Plan) -> Value:
    return b.define(
        "pto.partition_view",
        View(tuple(axis.size.static for axis in planned.axes), view.view.element, is_partition=True),
        "window",
        src=view,
        offsets=[b.index(axis.offset) for axis in planned.axes],
        sizes=[b.index(axis.size) for axis in planned.axes],
    )
