"""Which axes of tiles must keep one shape, and which axes of tiles and windows one valid size."""

from collections.abc import Iterator
from typing import NamedTuple

from ptofuzz.programs.edit.flow import SUB_TILES, is_tile, transfer_roles
from ptofuzz.programs.edit.resize import AXES, OFFSET_ROLES
from ptofuzz.programs.mutate.context import MutationContext
from ptofuzz.programs.mutate.ties import Ties
from ptoir.dialect import OPS
from ptoir.ir import Op, Value
from ptoir.op_table import USAGE, ops_tied_by
from ptoir.op_table.columns import Axes
from reference.geometry.tiles import is_boxed, layout
from reference.geometry.windows import FOLDS, RANK


class Axis(NamedTuple):
    """One axis of a tile or of a window."""

    value: Value
    number: int


def _both(*tiles: Value) -> list[Axis]:
    return [Axis(tile, axis) for tile in tiles for axis in AXES]


def _has_tmp_for_a_tile(op: Op) -> bool:
    return "tmp" in op.roles and OPS[op.name].family != "remote"


def _tie_operands(ties: Ties[Axis], op: Op) -> None:
    shapes = USAGE[op.name].shapes
    if not isinstance(shapes, Axes):
        tiles = [op[role] for role in ("src", "src0", "src1", "src2", "dst") if role in op.roles]
        for axis in AXES:
            ties.tie(*(Axis(tile, axis) for tile in tiles))
        return
    for group in shapes.groups.split(","):
        words = [word.split(":") for word in group.split()]
        ties.tie_or_pin(
            len(words) > 1, *(Axis(op[role], int(axis)) for role, axis in words if role in op.roles)
        )


def _renamings(context: MutationContext) -> Iterator[tuple[Value, Value]]:
    yield from context.aliases
    yield from ((op["src"], op.result) for op in context.flow.named(*ops_tied_by("bytes")))


def _common_ties(context: MutationContext, windows: list[Axis]) -> Ties[Axis]:
    ties = Ties([*_both(*context.tiles), *windows])
    for value in context.tiles:
        if value in context.exposed or value.tile.loc in ("bias", "scaling"):
            ties.pin(*_both(value))
    for op in context.flow.named(*ops_tied_by("rigid")):
        ties.pin(*_both(*filter(is_tile, op.operands)))
    for first, second in _renamings(context):
        one, other = first.tile, second.tile
        lines_up = context.places[first].start == context.places[second].start
        lines_up &= one.element.size == other.element.size
        if lines_up and (one.shape, layout(one)) == (other.shape, layout(other)):
            for axis in AXES:
                ties.tie(Axis(first, axis), Axis(second, axis))
        elif lines_up and 1 in one.shape and one.shape == other.shape[::-1]:
            unit = one.shape.index(1)
            ties.tie(Axis(first, 1 - unit), Axis(second, unit))
            ties.pin(Axis(first, unit), Axis(second, 1 - unit))
        else:
            ties.pin(*_both(first, second))
    return ties


def shape_classes(context: MutationContext) -> list[list[Axis]]:
    """The axes of a class can all gain the same amount."""
    ties = _common_ties(context, [])
    for op in context.flow.named(*SUB_TILES):
        for axis in AXES:
            part, whole = Axis(op.result, axis), Axis(op["src"], axis)
            if op.result.tile.shape[axis] == op["src"].tile.shape[axis]:
                ties.tie(part, whole)
            else:
                ties.pin(part)
    for op in context.data_ops:
        if isinstance(shapes := USAGE[op.name].shapes, Axes) or shapes in ("shape", "padded", "part"):
            _tie_operands(ties, op)
        if op.name == "pto.tinsert" and op["src"].tile.loc == "acc":
            ties.pin(*_both(op["src"]))
        if _has_tmp_for_a_tile(op):
            served = op.get("src") or op["dst"]
            for axis in AXES:
                is_alike = served.tile.shape == op["tmp"].tile.shape
                ties.tie_or_pin(is_alike, Axis(served, axis), Axis(op["tmp"], axis))
    return ties.free_classes()


def valid_classes(context: MutationContext) -> list[list[Axis]]:
    """The axes of a class can all take another valid size."""
    windows = [window for tensor in context.tensors for window in tensor.windows]
    axes = [Axis(window.op.result, axis) for window in windows for axis in range(len(window.sizes))]
    ties, known = _common_ties(context, axes), {axis.value for axis in axes}
    for op in context.flow.ops:
        usage = USAGE[op.name]
        if usage.shapes == "window":
            _tie_transfer(ties, context, op, known)
        elif usage.shapes == "part":
            _tie_part(ties, context, op)
        elif usage.effect == "resizes" or usage.shapes == "padded":
            ties.pin(*_both(op.get("dst") or op["src"]))
        elif isinstance(usage.shapes, Axes) or usage.shapes in ("shape", "valid"):
            _tie_operands(ties, op)
        if _has_tmp_for_a_tile(op) and usage.tmp not in ("takes any", "needs any"):
            served = op.get("src") or op["dst"]
            for axis in AXES:
                if served.tile.valid[axis] == op["tmp"].tile.valid[axis]:
                    ties.tie(Axis(served, axis), Axis(op["tmp"], axis))
    return [members for members in ties.free_classes() if _reaches_memory(members)]


def _reaches_memory(members: list[Axis]) -> bool:
    return len({is_tile(axis.value) for axis in members}) == 2


def _tie_part(ties: Ties[Axis], context: MutationContext, op: Op) -> None:
    ends = (op["src"], op.get("dst") or op.result)
    for axis, offset in enumerate(context.flow.numbers(op, *OFFSET_ROLES)):
        spans_it = offset == 0 and ends[0].tile.shape[axis] == ends[1].tile.shape[axis]
        ties.tie_or_pin(spans_it, *(Axis(end, axis) for end in ends))


def _tie_transfer(ties: Ties[Axis], context: MutationContext, op: Op, known: set[Value]) -> None:
    value, window = (op[role] for role in transfer_roles(op))
    transfer = context.facts.transfer(op)
    if window not in known:
        ties.pin(*_both(value))
        return
    sizes = context.flow.numbers(context.flow.definition[window], "sizes")
    moves_whole_blocks = value.tile.loc == "mat" and not is_boxed(value.tile)
    is_opaque = window in context.exposed or len(window.view.shape) != len(sizes)
    if transfer is None or transfer.layout == "NZ" or moves_whole_blocks or is_opaque:
        ties.pin(*_both(value), *(Axis(window, axis) for axis in range(len(sizes))))
        return
    order = transfer.order or range(RANK)
    for axis, folded in enumerate(FOLDS[transfer.layout]):
        group = [own for each in folded if (own := order[each] - RANK + len(sizes)) >= 0]
        real = [each for each in group if sizes[each] != 1]
        ties.tie_or_pin(len(real) == 1, Axis(value, axis), *(Axis(window, each) for each in real or group))
