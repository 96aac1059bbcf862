"""Turning computed scalars into arguments, arguments into constants, and constants into smaller ones."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.tensors import with_item
from ptofuzz.reduce.moves import FeedingEditor, Move, Reducible, short
from ptoir.ir import Op, Value
from ptoir.literals import has_literals

_ROLE_WORDS = {
    "row": "row offset",
    "col": "column offset",
    "offsets": "window offset",
    "sizes": "window size",
    "shape": "view size",
    "strides": "stride",
    "valid_row": "valid rows",
    "valid_col": "valid columns",
    "lower": "loop start",
    "upper": "loop end",
    "step": "loop step",
    "lhs": "operand",
    "rhs": "operand",
    "src": "operand",
    "values": "yielded value",
}
_TIED_ROLES = ("offsets", "sizes", "shape", "strides")
"""The roles that `views` changes, with the rest of their tensor."""


def _variables(flow: Flow) -> list[Value]:
    return [value for value in flow.variables if has_literals(value.scalar)]


def _fold(reducible: Reducible, values: list[Value], otherwise: int, editor: Editor) -> None:
    for value in values:
        editor.forward(value, editor.constant(reducible.scalars.get(value, otherwise), value.scalar))


def fold_all(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    if variables := _variables(flow):
        yield reducible.edit("run-time scalars -> constants", partial(_fold, reducible, variables, 1))
        arguments = [value for value in variables if value in flow.function.args]
        yield reducible.edit("scalar arguments -> constants", partial(_fold, reducible, arguments, 1))
    if nested := [op for op in flow.named("arith.constant") if flow.parent[op]]:
        yield reducible.edit("constants outside regions", partial(_hoist, nested))


def _hoist(constants: list[Op], editor: Editor) -> None:
    for op in constants:
        editor.remove(op)
        editor.forward(op.result, editor.constant(op.attrs["value"], op.result.scalar))


def fold_each(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    for value in reversed(_variables(flow)):
        at = flow.users[value][0]
        purpose = _role(at, at.operands.index(value))
        for number in [reducible.scalars[value]] if value in reducible.scalars else [0, 1]:
            words = f"run-time {purpose} -> constant {number:g}"
            yield reducible.edit(words, partial(_fold, reducible, [value], int(number == 1)), at)
        if value not in flow.function.args:
            yield reducible.edit(f"computed {purpose} -> an argument", partial(_passed_in, value), at)
    for op in flow.ops:
        for index, value in enumerate(op.operands):
            if len(flow.users[value]) > 1 and value in reducible.scalars:
                number = reducible.scalars[value]
                words = f"{short(op)}: run-time {_role(op, index)} -> constant {number:g}"
                yield reducible.edit(words, partial(_set_operand, op, index, number), op)


def is_fold(words: str) -> bool:
    """Whether `fold_each` may have a move with these words."""
    return " -> constant " in words or words.endswith(" -> an argument")


def _passed_in(value: Value, editor: FeedingEditor) -> None:
    editor.forward(value, editor.argument_for(value, editor.flow.users[value][0]))


def _role(op: Op, index: int) -> str:
    return _ROLE_WORDS.get(op.roles[index], op.roles[index])


def _set_operand(op: Op, index: int, number: int | float, editor: Editor) -> None:
    constant = editor.constant(number, op.operands[index].scalar)
    editor.replace(op, replace(op, operands=with_item(op.operands, index, constant)))


def smaller_numbers(number: int | float, steps: tuple[int, ...] = (0, 1, 2, 8, 16, 32)) -> list[int]:
    """A few numbers nearer to zero, the boldest first."""
    if not abs(number) < 1 << 64:
        return list(steps[:3])
    nearer = int(number / 2) if abs(number) > 4 else 3
    is_whole = number == int(number)
    return list(dict.fromkeys(each for each in (*steps, nearer) if abs(each) < abs(number) or not is_whole))


def shrink_constants(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    for op in flow.ops:
        for index, value in enumerate(op.operands):
            if value not in flow.literals or op.roles[index] in _TIED_ROLES:
                continue
            number, is_position = flow.literals[value], op.roles[index] in ("row", "col", "addr")
            steps = (0, 1, 2, 8, 16, 32) if is_position else (0, 1, 2)
            for smaller in smaller_numbers(number, steps)[: None if value.scalar.bits > 4 else 1]:
                words = f"{short(op)}: {_role(op, index)} {number:g} -> {smaller}"
                yield reducible.edit(words, partial(_set_operand, op, index, smaller), op)
