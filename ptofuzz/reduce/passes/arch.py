"""Moving a program to a3, and the ways out of the accumulator to the one store that a3 has for all."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.edit.editor import Editor
from ptofuzz.edit.flow import Flow
from ptofuzz.edit.retype import map_tiles
from ptofuzz.edit.transfers import plain_window
from ptofuzz.reduce.moves import Draft, Move, Subject, short
from ptofuzz.traits import converts_from_acc
from ptoir.ir import Function, Op, make_op
from ptoir.types import F16, I8, Pointer, Tile


def move_to_a3(subject: Subject) -> Iterator[Move]:
    function = subject.flow.function
    if subject.module.arch != "a3":
        yield Move(f"{subject.module.arch} -> a3", partial(_on_a3, subject, function, subject.is_kept))


def _on_a3(subject: Subject, function: Function, keep: Callable[[Op], bool]) -> Draft | None:
    draft = subject.draft(map_tiles(Flow(function), _in_a3_layout), keep)
    return draft and Draft(replace(draft.module, arch="a3"))


def _in_a3_layout(tile: Tile) -> Tile:
    return replace(tile, blayout="row_major") if tile.loc == "left" else tile


def store_from_acc(subject: Subject) -> Iterator[Move]:
    for op in subject.flow.named("pto.tstore", "pto.tmov", "pto.textract", "pto.tinsert"):
        if converts_from_acc(op):
            yield Move(f"{short(op)} -> a store on a3", partial(_stored_on_a3, subject, op), op.position)


def _stored_on_a3(subject: Subject, op: Op) -> Draft | None:
    editor, acc = Editor(subject.flow), op["src"]
    valid = subject.flow.valid_shape(acc, op)
    if valid is None:
        return None
    fp, quant = op.get("fp"), op.get("quant")
    pointer = editor.argument(Pointer(I8 if fp or quant else F16), "out")
    ops = plain_window(editor, pointer, acc.tile, valid)
    attrs = {key: op.attrs[key] for key in ("reluPreMode",) if key in op.attrs}
    store = make_op("pto.tstore", attrs=attrs, src=acc, fp=fp, quant=quant, dst=ops[-1].result)
    editor.replace(op, *ops, replace(store, position=op.position))
    return _on_a3(subject, editor.finish(), lambda each: each.position == op.position)
