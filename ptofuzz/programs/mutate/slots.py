"""Mutators of multi-tiles. Each keeps what the program computes, and changes what sync can prove of it."""

from dataclasses import replace

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.mutate.addresses import is_roomy
from ptofuzz.programs.mutate.context import MutationContext, require
from ptoir.ir import Op, Value, make_op
from ptoir.query import uses_addresses
from ptoir.types import BF16, F16, F32, INDEX, MultiTile
from reference.rules.slots import MOST_SLOTS


def _arith(editor: Editor, before: Op, name: str, lhs: Value, rhs: int) -> Value:
    op = make_op(f"arith.{name}", [Value(INDEX, "turn")], lhs=lhs, rhs=editor.constant(rhs))
    editor.insert_before(before, op)
    return op.result


def rotate_slots(context: MutationContext, editor: Editor) -> None:
    """Every use of a multi-tile moves on by the same number of slots."""
    flow = context.flow
    multi = context.pick(flow.named("pto.alloc_multi_tile")).result
    count, gets = multi.slots.count, flow.users[multi]
    require(gets and all("slot" in op.roles for op in gets))
    shift = context.pick(range(1, count))
    for get in gets:
        if isinstance(slot := flow.number(get["slot"]), int):
            editor.update(get, slot=editor.constant((slot + shift) % count))
        else:
            editor.update(
                get, slot=_arith(editor, get, "remui", _arith(editor, get, "addi", slot, shift), count)
            )


def add_spare_slot(context: MutationContext, editor: Editor) -> None:
    """A multi-tile gets a slot that nothing uses, so that its indices no longer wrap at its count."""
    multi = context.pick(context.flow.named("pto.alloc_multi_tile")).result
    require(multi.slots.count < MOST_SLOTS and all("slot" in op.roles for op in context.flow.users[multi]))
    editor.retype(multi, replace(multi.slots, count=multi.slots.count + 1))
    require(not uses_addresses(context.module) and is_roomy(context, editor))


def make_slot(context: MutationContext, editor: Editor) -> None:
    """A tile becomes the slot of a new multi-tile that an argument chooses."""
    flow = context.flow
    require(not uses_addresses(context.module) and flow.named("pto.alloc_multi_tile"))
    resized = {flow.root(op["src"]) for op in flow.named("pto.set_validshape")}
    op = context.pick([op for op in flow.named("pto.alloc_tile") if op.result not in resized])
    tile = op.result.tile
    require(not tile.element.is_float or tile.element in (F32, F16, BF16))
    multi = Value(MultiTile(tile, 2), "slots")
    editor.insert_before(op, replace(op, name="pto.alloc_multi_tile", results=(multi,)))
    slot = _arith(editor, op, "remui", editor.argument(INDEX, "turn"), 2)
    editor.replace(op, make_op("pto.multi_tile_get", op.results, src=multi, slot=slot))
    require(is_roomy(context, editor, multi))
