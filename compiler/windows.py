"""What is known at compile time about views and windows of global memory."""

from collections.abc import Sequence
from typing import TypeVar

from compiler.flow import Flow
from ptoir.ir import Op, Value
from ptoir.types import Extent

RANK = 5

LAYOUT = "gm_layout"
"""The attribute of a tload, a tstore or a copy between ranks that names its GM layout."""
AXIS_ORDER = "axis_order"
"""The attribute of a partition_view that lists its five axes in their new order."""

T = TypeVar("T")
Extents = tuple[Extent, ...]


def product(*factors: Extent) -> Extent:
    total = 1
    for factor in factors:
        if factor is None:
            return None
        total *= factor
    return total


def differ(a: Extent, b: Extent) -> bool:
    return a is not None and b is not None and a != b


def exceeds(a: Extent, b: Extent) -> bool:
    return a is not None and b is not None and a > b


def padded(entries: Sequence[T], filler: T) -> tuple[T, ...]:
    return (*[filler] * (RANK - len(entries)), *entries)


def moved(entries: Sequence[T], partition: Op) -> tuple[T, ...]:
    """Sizes or strides in the order that the singleton-axis pass has marked, if it has."""
    return tuple(entries[axis] for axis in partition.attrs.get(AXIS_ORDER, range(RANK)))


def extents(flow: Flow, op: Op) -> Extents:
    """The axes of a make_tensor_view or partition_view: constant operands, else what the type says."""
    given = flow.constants(op.all("shape") + op.all("sizes"))
    declared = op.result.view.shape
    if len(given) != len(declared):
        return given
    return tuple(
        known if constant is None else constant for constant, known in zip(given, declared, strict=True)
    )


def view_strides(flow: Flow, view: Op) -> Extents:
    strides = flow.constants(view.all("strides"))
    return padded(strides, product(extents(flow, view)[0], strides[0]))


def view_of(flow: Flow, window: Value) -> Op | None:
    """The make_tensor_view behind a window, unless control flow hides it."""
    partition = flow.definitions.get(window)
    if partition is None or partition.name != "pto.partition_view":
        return None
    view = flow.definitions.get(partition["src"])
    return view if view is not None and view.name == "pto.make_tensor_view" else None


def window_axes(flow: Flow, window: Value) -> Extents:
    partition = flow.definitions.get(window)
    if partition is None or partition.name != "pto.partition_view":
        return padded(window.view.shape, 1) if len(window.view.shape) <= RANK else (None,) * RANK
    return moved(padded(extents(flow, partition), 1), partition)


def window_strides(flow: Flow, window: Value) -> Extents:
    view = view_of(flow, window)
    return (None,) * RANK if view is None else moved(view_strides(flow, view), flow.definitions[window])


def transfer_operands(op: Op) -> tuple[Value, Value]:
    """The window and the tile of a tload or tstore."""
    return (op["src"], op["dst"]) if op.name == "pto.tload" else (op["dst"], op["src"])
