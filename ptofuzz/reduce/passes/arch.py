"""Moving a program to a3, and the ways out of the accumulator to the one store that a3 has."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit.editor import Editor, with_operands
from ptofuzz.programs.edit.flow import ACC_EXITS, Flow
from ptofuzz.programs.edit.packing import with_compact_tiles
from ptofuzz.programs.edit.retype import with_tile_fields
from ptofuzz.programs.edit.transfers import plain_window
from ptofuzz.programs.traits import converts_from_acc
from ptofuzz.reduce.moves import Draft, Keep, Move, Reducible, short
from ptoir.ir import Function, Op
from ptoir.types import F16, I8, Scalar


def move_to_a3(reducible: Reducible) -> Iterator[Move]:
    function = reducible.flow.function
    if reducible.module.arch != "a3":
        yield Move(f"{reducible.module.arch} -> a3", partial(_on_a3, reducible, function, reducible.is_kept))


def _on_a3(reducible: Reducible, function: Function, keep: Keep) -> Draft | None:
    # The lines of a left tile run along K there, and a store needs `compact` where a move to vec did not.
    function = with_tile_fields(Flow(function), ["left"], blayout="row_major")
    draft = reducible.draft(with_compact_tiles(function, "a3"), keep)
    return draft and Draft(replace(draft.module, arch="a3"))


def store_from_acc(reducible: Reducible) -> Iterator[Move]:
    for op in reducible.flow.named(*ACC_EXITS):
        if not converts_from_acc(op):
            continue
        plain = with_operands(op, fp=None, quant=None)
        ways = [(plain, op["src"].tile.element), (plain, F16)]
        if plain.roles != op.roles:
            ways.append((op, I8))
        for like, element in ways:
            words = f"{short(op)} -> a store of {element} on a3"
            yield Move(words, partial(_stored_on_a3, reducible, op, like, element), op.position)


def _stored_on_a3(reducible: Reducible, op: Op, like: Op, element: Scalar) -> Draft | None:
    editor, acc = Editor(reducible.flow), op["src"]
    valid = reducible.flow.valid_shape(acc, op)
    if valid is None:
        return None
    ops = plain_window(editor, element, acc.tile, valid, is_store=True)
    store = with_operands(replace(like, name="pto.tstore"), dst=ops[-1].result)
    editor.replace(op, *ops, store)
    return _on_a3(reducible, editor.finish(), lambda each: each.position == op.position)
