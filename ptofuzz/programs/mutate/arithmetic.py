"""Sizes and offsets worked out in the program, where they are not constants."""

import operator
from collections.abc import Callable

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import Number
from ptoir.ir import Op, Value, make_op
from ptoir.types import I1, INDEX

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
