"""Mutators that move tiles about their spaces, and the repair after tiles change their size."""

from collections import defaultdict

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import ALLOCATIONS
from ptofuzz.programs.edit.storage import ANYWHERE, Place, aligned, give_addresses, reserved_bytes
from ptofuzz.programs.mutate.context import MutationContext, require
from ptoir.ir import Op, Value
from ptoir.query import places_own_flags
from ptoir.types import I64
from reference.geometry.slots import slot_type, spanned_bytes
from reference.geometry.tiles import PLANNING_ALIGNMENT, USABLE
from reference.rules.liveness import used_allocations


def _allocations(context: MutationContext) -> dict[str, list[Op]]:
    by_loc: dict[str, list[Op]] = defaultdict(list)
    for op in context.flow.named(*ALLOCATIONS, "pto.tassign"):
        by_loc[slot_type(op.result).loc].append(op)
    return by_loc


def _is_movable(context: MutationContext, allocations: list[Op]) -> bool:
    """Return whether all these tiles have constant addresses, and nothing else points at them."""
    spaces = {slot_type(op.result).loc for op in allocations}
    return not any(reserved_bytes(context.flow.function, loc) for loc in spaces) and all(
        "addr" in op.roles and context.places[op.result].end != ANYWHERE and op.result not in context.exposed
        for op in allocations
    )


def _fit_side_by_side(
    context: MutationContext, editor: Editor, loc: str, allocations: list[Op], *added: Value
) -> bool:
    values = [editor.retyped(op.result) for op in allocations]
    sizes = (spanned_bytes(value) for value in (*values, *added) if slot_type(value).loc == loc)
    return (
        sum(aligned(size, loc) for size in sizes) + reserved_bytes(context.flow.function, loc)
        <= USABLE[context.arch][loc]
    )


def is_roomy(context: MutationContext, editor: Editor, *added: Value) -> bool:
    """Whether every tile, and those that are to be added, could have bytes of its own."""
    return all(
        _fit_side_by_side(context, editor, loc, ops, *added) for loc, ops in _allocations(context).items()
    )


def make_room(context: MutationContext, editor: Editor) -> None:
    """After tiles have grown, push addresses up until those that lay apart do so again."""
    for loc, allocations in _allocations(context).items():
        if all(spanned_bytes(editor.retyped(op.result)) <= spanned_bytes(op.result) for op in allocations):
            continue
        if "addr" not in allocations[0].roles:
            require(_fit_side_by_side(context, editor, loc, allocations))
            continue
        require(_is_movable(context, allocations))
        shift, ends = 0, list[tuple[int, int]]()
        for op in sorted(allocations, key=lambda op: context.places[op.result].start):
            *_, start, end = context.places[op.result]
            shift = max([shift, *(aligned(new, loc) - start for old, new in ends if old <= start)])
            ends.append((end, start + shift + spanned_bytes(editor.retyped(op.result))))
            require(ends[-1][1] <= USABLE[context.arch][loc])
            if shift:
                editor.update(op, addr=editor.constant(start + shift, I64))


def shift_addresses(context: MutationContext, editor: Editor) -> None:
    """A whole space moves up: by a few blocks, or until it touches the top."""
    loc, allocations = context.pick(list(_allocations(context).items()))
    require(_is_movable(context, allocations))
    top = max(context.places[op.result].end for op in allocations)
    steps = (USABLE[context.arch][loc] - top) // PLANNING_ALIGNMENT[loc]
    require(steps > 0)
    shift = PLANNING_ALIGNMENT[loc] * min(steps, context.pick((1, 3, steps // 2 + 1, steps)))
    for op in allocations:
        editor.update(op, addr=editor.constant(context.places[op.result].start + shift, I64))


def reuse_address(context: MutationContext, editor: Editor) -> None:
    """A tile moves onto bytes that are free while it lives, which takes other flags than before."""
    loc, allocations = context.pick(list(_allocations(context).items()))
    require(_is_movable(context, allocations) and not places_own_flags(context.module))
    used = used_allocations(context.flow.function, loc)
    moved = context.pick([each for each in used if each.op.result not in context.aliased])
    live = moved.live
    taken = [
        context.places[each.op.result]
        for each in used
        if each is not moved and (each.op.result in context.aliased or each.live.meets(live))
    ]
    starts = {context.places[each.op.result].start for each in used} - {context.places[moved.op.result].start}
    free = [
        start
        for start in sorted({start + step for start in starts for step in (0, PLANNING_ALIGNMENT[loc])})
        if start + moved.size <= USABLE[context.arch][loc]
        and not any(map(Place(loc, None, start, start + moved.size).overlaps, taken))
    ]
    editor.update(moved.op, addr=editor.constant(context.pick(free), I64))


def switch_level(context: MutationContext, editor: Editor) -> None:
    """Addresses are given to a function that has none, or left to the planner."""
    allocations = context.flow.named(*ALLOCATIONS, "pto.tassign")
    require(allocations and sum(not each.is_declaration for each in context.module.functions) == 1)
    require(is_roomy(context, editor))
    if "addr" not in allocations[0].roles:
        give_addresses(editor)
        return
    require(_is_movable(context, allocations) and not context.aliases)
    require(not places_own_flags(context.module))
    for op in allocations:
        editor.update(op, addr=None)
