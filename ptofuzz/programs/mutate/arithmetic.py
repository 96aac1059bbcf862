"""Sizes and offsets worked out in the program, where they are not constants."""

import operator
from collections.abc import Callable

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.ends import ends_of
from ptofuzz.programs.edit.flow import Number
from ptofuzz.programs.edit.meetings import CORE_STRIDE, spans_cores
from ptofuzz.programs.mutate.context import MutationContext
from ptoir.ir import Op, Value, make_op
from ptoir.types import I1, I64, INDEX

_FOLDS: dict[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
}


def compute(editor: Editor, before: Op, name: str, lhs: Number, rhs: Number) -> Number:
    if isinstance(lhs, int) and isinstance(rhs, int):
        return _FOLDS[name](lhs, rhs)
    op = make_op(f"arith.{name}", [Value(INDEX)], lhs=editor.index(lhs), rhs=editor.index(rhs))
    editor.insert_before(before, op)
    return op.result


def run_time_index(editor: Editor, low: int, high: int) -> Number:
    """A new argument, clamped so that any input keeps it from `low` to `high`."""
    start = editor.flow.ops[0]
    return compute(
        editor, start, "minsi", compute(editor, start, "maxsi", editor.argument(INDEX, "knob"), low), high
    )


def run_time_condition(editor: Editor) -> Value:
    """Return an i1 that holds unless a new argument is 0."""
    knob, zero = editor.argument(INDEX, "knob"), editor.index(0)
    op = make_op("arith.cmpi", [Value(I1, "cond")], {"predicate": "ne"}, lhs=knob, rhs=zero)
    editor.insert_before(editor.flow.ops[0], op)
    return op.result


def part_of_own_core(context: MutationContext, editor: Editor, pointer: Value) -> list[Op]:
    """Return ops that move a new output on by lane and block, where the function tells those apart."""
    ends = ends_of(context.module, context.flow.function)
    asked = {op.name for op in context.flow.ops} if spans_cores(context.module) else set()
    if ends and ends.lane in context.flow.function.args:
        asked.add("pto.get_subblock_idx")
    ops: list[Op] = []
    for query, stride in (("pto.get_subblock_idx", CORE_STRIDE), ("pto.get_block_idx", 2 * CORE_STRIDE)):
        if query in asked:
            word, number, offset, moved = Value(I64), Value(INDEX), Value(INDEX), Value(pointer.type, "part")
            ops += [
                make_op(query, [word]),
                make_op("arith.index_cast", [number], src=word),
                make_op("arith.muli", [offset], lhs=number, rhs=editor.constant(stride)),
                make_op("pto.addptr", [moved], src=pointer, offset=offset),
            ]
            pointer = moved
    return ops
