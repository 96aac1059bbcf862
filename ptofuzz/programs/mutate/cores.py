"""Mutators that change both ends of a kernel at once: its rings, their form, and how the ends are paired."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.editor import with_function
from ptofuzz.programs.edit.ends import as_entry, as_pair
from ptofuzz.programs.edit.flow import TERMINATORS
from ptofuzz.programs.edit.lowering import lowered, raised, slot_count
from ptofuzz.programs.edit.meetings import meets
from ptofuzz.programs.edit.sides import Ring, Sides, sides_of
from ptofuzz.programs.edit.storage import with_addresses
from ptofuzz.programs.mutate.addresses import is_roomy
from ptofuzz.programs.mutate.context import InapplicableError, MutationContext, require
from ptoir import rings
from ptoir.generations import EVERY_FORM, Syntax, unreadable_part
from ptoir.ir import Module
from ptoir.query import uses_addresses
from ptoir.rewrite import map_functions

Option = TypeVar("Option")
EndsMutator = Callable[[Sides, Choices], Module | None]

_SLOT_COUNTS = (1, 2, 4, 8)
_SLOT_STEP = 512
_MOST_IDS = 12


def _pick(choices: Choices, options: Sequence[Option]) -> Option:
    require(options)
    return choices.pick(options)


def _resized(sides: Sides, ring: Ring, **changed: int) -> Module | None:
    """A reservation at a stated address has no room to grow."""
    attrs = ring.cube.attrs
    slots = changed.get("slots", slot_count(ring.cube))
    local_slots = changed.get("local_slots", min(attrs.get("local_slot_num", slots), slots))
    slot_size = changed.get("slot_size", attrs["slot_size"])
    placed = [op for op in sides.reservations(ring) if not op.attrs["auto"]]
    require(all(op.attrs["size"] >= slot_size * local_slots for op in placed))
    sides.resize(ring, slots=slots, local_slots=local_slots, slot_size=slot_size)
    return sides.finish()


def change_slot_count(sides: Sides, choices: Choices) -> Module | None:
    """A ring gets more slots, or fewer if it alone ties the ends, so that neither can wait for the other."""
    ring = _pick(choices, sides.rings)
    is_alone = len(sides.rings) == 1 and ring.cube.attrs["dir_mask"] != 3
    old = slot_count(ring.cube)
    return _resized(
        sides, ring, slots=_pick(choices, [n for n in _SLOT_COUNTS if n > old or (is_alone and n < old)])
    )


def _of_tiles(sides: Sides) -> list[Ring]:
    return [ring for ring in sides.rings if not rings.has_global_entries(ring.cube)]


def change_local_slots(sides: Sides, choices: Choices) -> Module | None:
    require(sides.module.arch == "a3")
    ring = _pick(choices, _of_tiles(sides))
    slots = slot_count(ring.cube)
    others = [count for count in range(1, slots + 1) if count != ring.cube.attrs.get("local_slot_num", slots)]
    return _resized(sides, ring, local_slots=_pick(choices, others))


def widen_slots(sides: Sides, choices: Choices) -> Module | None:
    ring = _pick(choices, [ring for ring in _of_tiles(sides) if "gm_slot_tensor" not in ring.cube.roles])
    return _resized(sides, ring, slot_size=ring.cube.attrs["slot_size"] + _SLOT_STEP * choices.between(1, 3))


def renumber_ring(sides: Sides, choices: Choices) -> Module | None:
    """One end knows a ring by another id, which reorders the flags of the rings."""
    ring = _pick(choices, _of_tiles(sides))
    init = _pick(choices, [init for init in ring if init.name in rings.FRONT_END_INITS])
    flow = sides.editor(init).flow
    taken = {rings.ring_id(op) for op in flow.named(*rings.INITS)}
    number = _pick(choices, [number for number in range(_MOST_IDS) if number not in taken])
    sides.set([init, *(op for op in sides.users(ring) if op in flow.order)], id=number or None)
    return sides.finish()


def delay_free(sides: Sides, choices: Choices) -> Module | None:
    """A slot is freed a little later, but before its core next meets another."""
    free = _pick(choices, [op for op in sides.named(*rings.STEP) if rings.STEP[op.name] == "free"])
    editor = sides.editor(free)
    ops = editor.flow.block[free].ops
    later = takewhile(lambda op: not meets(op) and op.name not in TERMINATORS, ops[ops.index(free) + 1 :])
    editor.insert_after(_pick(choices, [op for op in later if not op.results]), replace(free))
    editor.remove(free)
    return sides.finish()


def switch_form(sides: Sides, choices: Choices) -> Module | None:
    """One end's ring ops are lowered, or those that are lowered become front-end ops."""
    require(sides.rings)
    old = choices.pick([editor.flow.function for editor in sides.editors.values()])
    is_front_end = any(op.name in rings.FRONT_END_INITS for op in old.body.walk())
    new = lowered(old, {}, keeps_ids=True) if is_front_end else raised(old)
    return with_function(sides.module, old, new) if new else None


def switch_pairing(sides: Sides, choices: Choices) -> Module | None:
    """An entry calls the ends that were launched as a pair, or the other way round."""
    ends, module = sides.ends, sides.module
    if ends is None or ends.lane or any(each not in ends for each in module.functions):
        return None
    both = replace(module, functions=tuple(choices.shuffled(ends.functions)))
    return (
        as_pair(both, ends.entry.name) if ends.entry else as_entry(both, ends.cube.name.removesuffix("_aic"))
    )


def place_everything(sides: Sides, choices: Choices) -> Module | None:
    """Every tile and reservation gets an address of its own, if they all fit so."""
    require(not uses_addresses(sides.module))
    for editor in sides.editors.values():
        require(is_roomy(MutationContext(sides.module, editor.flow.function, choices, EVERY_FORM), editor))
    return map_functions(sides.module, with_addresses)


ENDS_MUTATORS: dict[EndsMutator, int] = {
    change_slot_count: 10,
    change_local_slots: 5,
    widen_slots: 4,
    renumber_ring: 4,
    delay_free: 8,
    switch_form: 5,
    switch_pairing: 4,
    place_everything: 3,
}


def mutate_ends(module: Module, choices: Choices, syntax: Syntax) -> Module | None:
    """Draw mutators by their weights until one applies."""
    sides, untried = choices.pick(sides_of(module)), dict(ENDS_MUTATORS)
    while untried:
        del untried[mutator := choices.weighted(untried)]
        try:
            mutant = mutator(sides.afresh(), choices)
        except InapplicableError:
            continue
        if mutant and not unreadable_part(mutant, syntax):
            return mutant
    return None
