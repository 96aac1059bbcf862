"""Mutators that move tiles about their spaces, and the repair after tiles change their size."""

from collections import defaultdict

from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.storage import ANYWHERE, Place, with_addresses_completed
from ptofuzz.programs.mutate.subject import Subject, require
from ptoir.ir import Function, Op
from ptoir.query import places_own_flags
from ptoir.types import I64
from reference.geometry.tiles import PLANNING_ALIGNMENT, USABLE, byte_size
from reference.rules.liveness import used_allocations


def _allocations(subject: Subject) -> dict[str, list[Op]]:
    by_loc: dict[str, list[Op]] = defaultdict(list)
    for op in subject.flow.named("pto.alloc_tile"):
        by_loc[op.result.tile.loc].append(op)
    return by_loc


def _is_movable(subject: Subject, allocations: list[Op]) -> bool:
    """Whether all have constant addresses, and nothing else points at them."""
    return all(
        "addr" in op.roles and subject.places[op.result].end != ANYWHERE and op.result not in subject.exposed
        for op in allocations
    )


def _aligned(address: int, loc: str) -> int:
    return address + -address % PLANNING_ALIGNMENT[loc]


def _fit_side_by_side(subject: Subject, editor: Editor, loc: str, allocations: list[Op]) -> bool:
    sizes = (byte_size(editor.retyped(op.result).tile) for op in allocations)
    return sum(_aligned(size, loc) for size in sizes) <= USABLE[subject.arch][loc]


def is_roomy(subject: Subject) -> bool:
    """Whether every tile could have bytes of its own."""
    editor = subject.editor()
    return all(_fit_side_by_side(subject, editor, loc, ops) for loc, ops in _allocations(subject).items())


def make_room(subject: Subject, editor: Editor) -> None:
    """After tiles have grown, push addresses up until those that lay apart do so again."""
    for loc, allocations in _allocations(subject).items():
        if all(byte_size(editor.retyped(op.result).tile) <= byte_size(op.result.tile) for op in allocations):
            continue
        if "addr" not in allocations[0].roles:
            require(_fit_side_by_side(subject, editor, loc, allocations))
            continue
        require(_is_movable(subject, allocations))
        shift, ends = 0, list[tuple[int, int]]()
        for op in sorted(allocations, key=lambda op: subject.places[op.result].start):
            *_, start, end = subject.places[op.result]
            shift = max([shift, *(_aligned(new, loc) - start for old, new in ends if old <= start)])
            ends.append((end, start + shift + byte_size(editor.retyped(op.result).tile)))
            require(ends[-1][1] <= USABLE[subject.arch][loc])
            if shift:
                editor.update(op, addr=editor.constant(start + shift, I64))


def shift_addresses(subject: Subject) -> Function:
    """A whole space moves up: by a few blocks, or until it touches the top."""
    loc, allocations = subject.pick(list(_allocations(subject).items()))
    require(_is_movable(subject, allocations))
    top = max(subject.places[op.result].end for op in allocations)
    steps = (USABLE[subject.arch][loc] - top) // PLANNING_ALIGNMENT[loc]
    require(steps > 0)
    shift = PLANNING_ALIGNMENT[loc] * min(steps, subject.pick((1, 3, steps // 2 + 1, steps)))
    editor = subject.editor()
    for op in allocations:
        editor.update(op, addr=editor.constant(subject.places[op.result].start + shift, I64))
    return editor.finish()


def reuse_address(subject: Subject) -> Function:
    """A tile moves onto bytes that are free while it lives, which takes other flags than before."""
    loc, allocations = subject.pick(list(_allocations(subject).items()))
    require(_is_movable(subject, allocations) and not places_own_flags(subject.module))
    used = used_allocations(subject.flow.function, loc)
    moved = subject.pick([each for each in used if each.op.result not in subject.aliased])
    live = moved.live
    taken = [
        subject.places[each.op.result]
        for each in used
        if each is not moved and (each.op.result in subject.aliased or each.live.meets(live))
    ]
    starts = {subject.places[each.op.result].start for each in used} - {subject.places[moved.op.result].start}
    free = [
        start
        for start in sorted({start + step for start in starts for step in (0, PLANNING_ALIGNMENT[loc])})
        if start + moved.size <= USABLE[subject.arch][loc]
        and not any(map(Place(loc, None, start, start + moved.size).overlaps, taken))
    ]
    editor = subject.editor()
    editor.update(moved.op, addr=editor.constant(subject.pick(free), I64))
    return editor.finish()


def switch_level(subject: Subject) -> Function:
    """Addresses are given to a function that has none, or left to the planner."""
    editor, allocations = subject.editor(), subject.flow.named("pto.alloc_tile")
    require(allocations and sum(not each.is_declaration for each in subject.module.functions) == 1)
    require(is_roomy(subject))
    if "addr" not in allocations[0].roles:
        editor.update(allocations[0], addr=editor.constant(0, I64))
        return with_addresses_completed(editor.finish())
    require(_is_movable(subject, allocations) and not subject.aliases)
    require(not places_own_flags(subject.module))
    for op in allocations:
        editor.update(op, addr=None)
    return editor.finish()
