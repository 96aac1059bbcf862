"""The types of sub-tiles (rulings 2 to 4): inferred here, and compared with what their uses declare."""

from collections.abc import Callable
from dataclasses import replace

from compiler.flow import Flow
from compiler.storage import box
from compiler.verify.rule import AXES, Rules, pto, shown
from compiler.verify.tiles import VALID_ROLES
from ptoir.ir import Op
from ptoir.types import Extent

RULES = Rules()

_SUBTILES = pto("subset subview")

Inference = Callable[[Extent, Extent, int], tuple[Extent, ...]]
"""From the parent's valid size, the offset and the size on one axis: the valid sizes that may be declared."""


def _offsets(flow: Flow, op: Op) -> tuple[Extent, ...]:
    return flow.constants((op["row"], op["col"]))


def infer_valid(parent: Extent, offset: Extent, size: int) -> tuple[Extent, ...]:
    if parent is None:
        return (None,)
    return (min(size, parent), None) if offset is None else (max(0, min(parent - offset, size)),)


@RULES.add("subtile-bounds", *_SUBTILES)
def _bounds(flow: Flow, op: Op) -> str | None:
    parent = op["src"].tile
    for axis, offset, size, extent in zip(
        AXES, _offsets(flow, op), op.attrs["sizes"], parent.shape, strict=True
    ):
        if size < 1 or not 0 <= (offset or 0) <= extent - size:
            return (
                f"expects the sub-tile to lie within {parent}, but got {size} {axis} from {shown((offset,))}"
            )
    return None


@RULES.add("subtile-type", *_SUBTILES)
def _type(flow: Flow, op: Op) -> str | None:
    declared = op.result.tile
    inferred = replace(op["src"].tile, shape=tuple(op.attrs["sizes"]), valid=declared.valid)
    return None if declared == inferred else f"infers the type {inferred}, but got {declared}"


@RULES.add("subtile-box", *_SUBTILES)
def _box(flow: Flow, op: Op) -> str | None:
    units = box(op["src"].tile)
    for offset, size, unit in zip(_offsets(flow, op), op.attrs["sizes"], units, strict=True):
        if size % unit or (offset or 0) % unit:
            return f"expects sizes and offsets that are multiples of the {shown(units)} box"
    return None


@RULES.add("subset-valid", "pto.subset")
def check_subset_valid(flow: Flow, op: Op, infer: Inference = infer_valid) -> str | None:
    declared = op.result.tile
    rows, cols = map(infer, op["src"].tile.valid, _offsets(flow, op), declared.shape)
    if op.result not in flow.used or (declared.valid[0] in rows and declared.valid[1] in cols):
        return None
    return f"infers the type {replace(declared, valid=(rows[0], cols[0]))}, but got {declared}"


@RULES.add("subview-valid", "pto.subview")
def _subview_valid(flow: Flow, op: Op) -> str | None:
    declared = op.result.tile
    if op.result not in flow.used:
        return None
    for role, valid, size in zip(VALID_ROLES, declared.valid, declared.shape, strict=True):
        if role not in op.roles:
            if valid is None or not 0 <= valid <= size:
                return f"expects valid operands, or a static valid shape within the sizes, but got {declared}"
        elif valid != (given := flow.constant(op[role])):
            return f"infers {role} = {shown((given,))}, but got {declared}"
    return None
