"""The mutator that gives a class of tiles, views and pointers another element type."""

from dataclasses import replace

import numpy as np

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import TRANSFERS, is_tile
from ptofuzz.programs.edit.resize import AXES
from ptofuzz.programs.mutate.addresses import make_room
from ptofuzz.programs.mutate.shapes import granule
from ptofuzz.programs.mutate.subject import Subject
from ptofuzz.programs.mutate.ties import Ties
from ptoir.dialect import OPS
from ptoir.ir import Function, Op, Value
from ptoir.op_table import USAGE
from ptoir.types import BF16, F16, F32, I8, I16, I32, UI8, UI16, UI32, Scalar, element_of
from reference import numerics
from reference.rules.dtypes import SUPPORT
from reference.rules.transfers import ATOMIC_ELEMENTS

_ELEMENTS = (F32, F16, BF16, I32, I16, I8, UI32, UI16, UI8)
_CUBE_FLOATS = (F32, F16, BF16)


def _element(value: Value) -> Scalar:
    return element_of(value.type)


def _memory(op: Op) -> list[Value]:
    return [value for value in (*op.operands, *op.results) if not isinstance(value.type, Scalar)]


def _classes(subject: Subject) -> list[list[Value]]:
    ties = Ties(subject.places)
    ties.pin(*(value for value in subject.places if value in subject.exposed))
    for pair in subject.aliases:
        ties.tie_or_pin(_element(pair[0]) == _element(pair[1]), *pair)
    for op in subject.flow.ops:
        values, tie = _memory(op), USAGE[op.name].elements
        if tie == "factors":
            ties.tie(op["lhs"], op["rhs"])
            ties.pin(*(value for value in values if value not in (op["lhs"], op["rhs"])))
        elif tie == "converted":
            ties.pin(*op.all("tmp"))
        elif values:
            ties.tie_or_pin(tie != "fixed" and len(set(map(_element, values))) == 1, *values)
    return [members for members in ties.free_classes() if any(map(is_tile, members))]


def _takes(subject: Subject, op: Op, members: set[Value], new: Scalar) -> bool:
    """Whether an op that uses the class has the element type."""
    if op.name == "pto.tcvt":
        source, target = (new if op[role] in members else _element(op[role]) for role in ("src", "dst"))
        is_sure = op.attrs.get("rmode") not in ("ODD", "NONE")
        return is_sure and numerics.has_tcvt(source, target, subject.arch)
    if op.name in SUPPORT:
        return new in SUPPORT[op.name][subject.arch].plain
    if USAGE[op.name].pipe == "route" or OPS[op.name].family == "cube":
        is_plain_copy = op.name == "pto.tmov" and op["src"].tile.loc == op["dst"].tile.loc
        return is_plain_copy or (new in _CUBE_FLOATS and _element(op.operands[0]).is_float)
    return op.attrs.get("atomicType") != "atomic_add" or new in ATOMIC_ELEMENTS


def _counts_bytes(subject: Subject, op: Op) -> bool:
    """Whether an op has a size or an offset that suits only one width of element."""
    if op.name in TRANSFERS:
        return (transfer := subject.facts.transfer(op)) is None or transfer.layout == "NZ"
    if USAGE[op.name].elements == "width":
        return True
    if op.name.startswith("pto.trowexpand") and "src1" in op.roles:
        return op["src1"].tile.blayout == "row_major"
    return "row" in op.roles and subject.flow.numbers(op, "row", "col") != (0, 0)


def _suits_shape(value: Value, new: Scalar) -> bool:
    tile = replace(value.tile, element=new)
    return not any(tile.shape[axis] % granule(tile, axis) for axis in AXES)


def _options(subject: Subject, members: list[Value]) -> list[Scalar]:
    old, inside = _element(members[0]), set(members)
    users = [op for value in members for op in subject.flow.users[value]]
    tiles = list(filter(is_tile, members))
    is_sized = any(_counts_bytes(subject, op) for op in users)
    # Numbers that were chosen for floats would be cut to zero, and then divided by.
    is_kind_fixed = any(op.name in SUPPORT or op.name == "pto.tcvt" for op in users)
    return [
        new
        for new in _ELEMENTS
        if new != old and not (is_kind_fixed and new.is_float != old.is_float)
        if new.size == old.size or (not is_sized and all(_suits_shape(value, new) for value in tiles))
        if all(_takes(subject, op, inside, new) for op in users)
    ]


def change_element(subject: Subject) -> Function:
    classes = subject.choices.shuffled(_classes(subject))
    members, options = next(
        ((each, found) for each in classes if (found := _options(subject, each))), ([], [])
    )
    new, editor = subject.pick(options), subject.editor()
    for value in members:
        assert not isinstance(value.type, Scalar)
        editor.retype(value, replace(value.type, element=new))
    for op in subject.data_ops:
        if "scalar" in op.roles and op["dst"] in members:
            editor.update(op, scalar=_scalar_like(editor, op["scalar"], new))
    make_room(subject, editor)
    return editor.finish()


def _scalar_like(editor: Editor, value: Value, new: Scalar) -> Value:
    """The nearest constant that the type holds, or 2 in place of a run-time number."""
    number = editor.flow.literals.get(value, 2)
    if not new.is_float:
        low, high = numerics.integer_range(new)
        return editor.constant(min(max(number, low), high), new)
    most = numerics.largest(new)
    held = numerics.decode(numerics.encode(np.clip([float(number)], -most, most), new), new)
    return editor.constant(held.item(), new)
