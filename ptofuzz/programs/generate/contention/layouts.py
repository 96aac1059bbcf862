"""A scene of views whose layout is left to inference, and is close to being taken for another."""

from functools import partial
from math import prod

from ptofuzz.programs import tile_types
from ptofuzz.programs.generate import data, tiles, transfers, windows
from ptofuzz.programs.generate.builder import ZERO, Builder, Live, Size, whole
from ptofuzz.programs.generate.contention.walk import Walk
from ptofuzz.programs.generate.weights import contention as weights
from ptoir.ir import Value
from ptoir.types import F16, F32, Scalar, View
from reference.geometry.windows import GmLayout, fitting_layouts, fold, right_aligned

_NUMBERS = data.uniform(data.MILD)


def _axes(b: Builder, layout: GmLayout) -> tuple[list[int], list[int]]:
    """Return extents and strides. An axis of one element may have any stride, which tempts an inference."""
    rows, cols = (b.choices.pick(weights.LAYOUT_SIDES) for _ in range(2))
    lines, length = (rows, cols) if layout == "ND" else (cols, rows)
    pitch = length + (layout == "ND" and b.chance("padded-lines"))
    if lines == 1 and b.chance("unit-pitch"):
        pitch = 1
    stack = list(b.choices.pick(weights.LAYOUT_STACKS))
    outer = [prod(stack[axis + 1 :]) * lines * max(pitch, length) for axis in range(len(stack))]
    return [*stack, rows, cols], [*outer, *[pitch, 1][:: 1 if layout == "ND" else -1]]


def _window(
    b: Builder, view: Value, shape: list[int], layout: GmLayout, element: Scalar
) -> tuple[Value, Live]:
    """Return a window of the last matrix or of the last two, and a new tile that suits it."""
    sizes = [*(min(extent, b.choices.between(1, 2)) for extent in shape[:-2]), *shape[-2:]]
    axes = (
        windows.Axis(Size.of(size), Size.of(extent - size), ZERO, ZERO)
        for size, extent in zip(sizes, shape, strict=True)
    )
    rows, cols = (size or 0 for size in fold(right_aligned(sizes, sizes).shape, layout))
    tile = tile_types.fitted(tile_types.whole("vec", element, (rows, cols), "DN" if layout == "DN" else "ND"))
    return windows.partition(b, view, windows.Plan(layout, tuple(axes))), tiles.allocate(
        b, tile, whole((rows, cols))
    )


def _transfer(b: Builder, view: Value, shape: list[int], layout: GmLayout, is_load: bool) -> None:
    window, tile = _window(b, view, shape, layout, view.view.element)
    if is_load:
        b.emit("pto.tload", src=window, dst=tile.value)
        transfers.store(b, tile)
    else:
        b.emit("pto.tstore", src=transfers.load(b, tile, _NUMBERS).value, dst=window)


def close_layouts(b: Builder) -> None:
    """Single rows and columns that fit ND and DN alike, and stacks with nearly the sizes of NZ's boxes."""
    b.toggles = b.toggles & {"addresses", "sections", "kernel-kind", "contention", "mixed-consumers"}
    walk = Walk(b, {}, 0)
    for _ in range(b.choices.between(1, 2)):
        element = b.choices.pick((F32, F16))
        layout: GmLayout = "DN" if b.chance("column-major-view") else "ND"
        shape, strides = _axes(b, layout)
        fitting = fitting_layouts(right_aligned(shape, strides))
        is_load, shown = (
            b.chance("inferred-for-load"),
            tuple(shape) if b.chance("shown-extents") else (None,) * len(shape),
        )
        pointer = b.pointer(element, [_NUMBERS.contents] * data.RUNS if is_load else None, "io")
        extents, steps = ([b.constant(number) for number in each] for each in (shape, strides))
        view = b.define(
            "pto.make_tensor_view", View(shown, element), "view", src=pointer, shape=extents, strides=steps
        )
        # ptoas 0.60 asks the tile only about a single column.
        usual = layout if layout in fitting and shape[-1] == 1 else fitting[0]
        consumers = fitting if b.uses("mixed-consumers") else [usual]
        for its in b.choices.shuffled(consumers):
            body = partial(_transfer, b, view, shape, its, is_load)
            walk.around(body, b.choices.pick(weights.REGIONS)) if b.chance(
                "region-around-transfer"
            ) else body()
