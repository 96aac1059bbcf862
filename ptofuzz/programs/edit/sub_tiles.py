"""Exchanging `subset` and `subview`, for a build that has only one. The reference must judge the result."""

from dataclasses import replace

from ptofuzz.programs.edit.editor import Editor, with_operands
from ptofuzz.programs.edit.flow import Flow, Number
from ptofuzz.programs.edit.resize import OFFSET_ROLES, VALID_ROLES
from ptofuzz.programs.edit.transfers import static
from ptoir.generations import Syntax
from ptoir.ir import Function, Module, Op, Value, make_op
from ptoir.rewrite import map_functions
from ptoir.types import INDEX
from reference.geometry.tiles import clipped_valid


def with_sub_tiles_of(module: Module, syntax: Syntax) -> Module:
    """Return the module with the build's op for sub-tiles, wherever that gives the same valid shape."""
    if syntax.has("subset") == syntax.has("subview"):
        return module
    lacking, exchange = ("pto.subset", _to_subview) if syntax.has("subview") else ("pto.subview", _to_subset)

    def exchanged(function: Function) -> Function:
        editor = Editor(Flow(function))
        for op in editor.flow.named(lacking):
            exchange(editor, op)
        return editor.finish()

    return map_functions(module, exchanged) if any(op.name == lacking for op in module.walk()) else module


def _to_subset(editor: Editor, op: Op) -> None:
    if None not in op.result.tile.valid:
        editor.replace(op, replace(with_operands(op, valid_row=None, valid_col=None), name="pto.subset"))


def _to_subview(editor: Editor, op: Op) -> None:
    """A `subview` ignores its parent's valid shape, so what a `subset` infers from that is written out."""
    tile, parent_valid = op.result.tile, editor.flow.valid_shape(op["src"], op)
    sizes: list[Number] = []
    for axis, size in enumerate(tile.valid):
        if size is not None:
            sizes.append(size)
        elif parent_valid is None:
            return
        else:
            sizes.append(_clipped(editor, op, axis, parent_valid[axis]))
    # A constant operand needs a static type.
    rows, cols = static(sizes)
    editor.retype(op.result, replace(tile, valid=(rows, cols)))
    operands = dict(zip(VALID_ROLES, editor.indices(sizes), strict=True)) if tile.valid != tile.shape else {}
    editor.replace(op, with_operands(replace(op, name="pto.subview"), **operands))


def _clipped(editor: Editor, op: Op, axis: int, parent_valid: Number) -> Number:
    offset = editor.flow.number(op[OFFSET_ROLES[axis]])
    if isinstance(parent_valid, int) and isinstance(offset, int):
        return clipped_valid(parent_valid, offset, op.result.tile.shape[axis])
    size = editor.index(parent_valid)
    steps = {
        "arith.subi": op[OFFSET_ROLES[axis]],
        "arith.maxsi": editor.index(0),
        "arith.minsi": editor.index(op.result.tile.shape[axis]),
    }
    for name, operand in steps.items():
        editor.insert_before(op, step := make_op(name, [Value(INDEX, "valid")], lhs=size, rhs=operand))
        size = step.result
    return size
