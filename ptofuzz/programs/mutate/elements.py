"""The mutator that gives a class of tiles, views and pointers another element type."""

from dataclasses import replace

import numpy as np

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import TRANSFERS, is_tile
from ptofuzz.programs.edit.resize import AXES
from ptofuzz.programs.edit.retype import TILE_ELEMENTS
from ptofuzz.programs.mutate.addresses import make_room
from ptofuzz.programs.mutate.context import MutationContext
from ptofuzz.programs.mutate.shapes import granule
from ptofuzz.programs.mutate.ties import Ties
from ptoir.dialect import OPS
from ptoir.ir import Op, Value
from ptoir.op_table import USAGE
from ptoir.types import BF16, F16, F32, I64, Pointer, Scalar, Tile, View, element_of
from reference import numerics
from reference.rules.dtypes import SUPPORT
from reference.rules.transfers import ATOMIC_ELEMENTS

_CUBE_FLOATS = (F32, F16, BF16)


def _element(value: Value) -> Scalar:
    return element_of(value.type)


def _classes(context: MutationContext) -> list[list[Value]]:
    ties = Ties(context.places)
    ties.pin(*(value for value in context.places if value in context.exposed))
    for pair in context.aliases:
        ties.tie_or_pin(_element(pair[0]) == _element(pair[1]), *pair)
    for op in context.flow.ops:
        values = [value for value in (*op.operands, *op.results) if value in context.places]
        tie = USAGE[op.name].elements
        if tie == "factors":
            ties.tie(op["lhs"], op["rhs"])
            ties.pin(*(value for value in values if value not in (op["lhs"], op["rhs"])))
        elif tie == "converted":
            ties.pin(*op.all("tmp"))
        elif values:
            ties.tie_or_pin(tie != "fixed" and len(set(map(_element, values))) == 1, *values)
    return [members for members in ties.free_classes() if any(map(is_tile, members))]


def _takes(context: MutationContext, op: Op, members: set[Value], new: Scalar) -> bool:
    """Whether an op that uses the class has the element type."""
    if op.name == "pto.tcvt":
        source, target = (new if op[role] in members else _element(op[role]) for role in ("src", "dst"))
        is_sure = op.attrs.get("rmode") not in ("ODD", "NONE")
        return is_sure and numerics.has_tcvt(source, target, context.arch)
    if op.name in SUPPORT:
        return new in SUPPORT[op.name][context.arch].plain
    if USAGE[op.name].pipe == "route" or OPS[op.name].family == "cube":
        is_plain_copy = op.name == "pto.tmov" and op["src"].tile.loc == op["dst"].tile.loc
        return is_plain_copy or (new in _CUBE_FLOATS and _element(op.operands[0]).is_float)
    return op.attrs.get("atomicType") != "atomic_add" or new in ATOMIC_ELEMENTS


def _counts_bytes(context: MutationContext, op: Op) -> bool:
    """Whether an op has a size or an offset that suits only one width of element."""
    if op.name in TRANSFERS:
        return (transfer := context.facts.transfer(op)) is None or transfer.layout == "NZ"
    if USAGE[op.name].elements == "width":
        return True
    if op.name.startswith("pto.trowexpand") and "src1" in op.roles:
        return op["src1"].tile.blayout == "row_major"
    return "row" in op.roles and context.flow.numbers(op, "row", "col") != (0, 0)


def _suits_shape(value: Value, new: Scalar) -> bool:
    tile = replace(value.tile, element=new)
    return not any(tile.shape[axis] % granule(tile, axis) for axis in AXES)


def _options(context: MutationContext, members: list[Value]) -> list[Scalar]:
    old, inside = _element(members[0]), set(members)
    users = [op for value in members for op in context.flow.users[value]]
    tiles = list(filter(is_tile, members))
    is_sized = any(_counts_bytes(context, op) for op in users)
    # Numbers that were chosen for floats would be cut to zero, and then divided by.
    is_kind_fixed = any(op.name in SUPPORT or op.name == "pto.tcvt" for op in users)
    return [
        new
        for new in TILE_ELEMENTS
        if new not in (old, I64) and not (is_kind_fixed and new.is_float != old.is_float)
        if new.size == old.size or (not is_sized and all(_suits_shape(value, new) for value in tiles))
        if all(_takes(context, op, inside, new) for op in users)
    ]


def change_element(context: MutationContext, editor: Editor) -> None:
    classes = context.choices.shuffled(_classes(context))
    members, options = next(
        ((each, found) for each in classes if (found := _options(context, each))), ([], [])
    )
    new = context.pick(options)
    for value in members:
        assert isinstance(value.type, Tile | View | Pointer)
        editor.retype(value, replace(value.type, element=new))
    for op in context.data_ops:
        if "scalar" in op.roles and op.get("dst") in members:
            editor.update(op, scalar=_scalar_like(editor, op["scalar"], new))
    make_room(context, editor)


def _scalar_like(editor: Editor, value: Value, new: Scalar) -> Value:
    """The nearest constant that the type holds, or 2 in place of a run-time number."""
    number = editor.flow.literals.get(value, 2)
    if not new.is_float:
        low, high = numerics.integer_range(new)
        return editor.constant(min(max(number, low), high), new)
    most = numerics.largest(new)
    held = numerics.decode(numerics.encode(np.clip([float(number)], -most, most), new), new)
    return editor.constant(held.item(), new)
