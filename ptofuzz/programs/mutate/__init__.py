"""Small changes to a valid program, with the repairs that are meant to keep it valid.

A mutator records its changes in the editor that it is given, or raises `InapplicableError`. None asks
for a verdict: the reference judges each mutant afterwards, like any other program.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.ends import all_ends, with_changed
from ptofuzz.programs.edit.packing import with_compact_tiles
from ptofuzz.programs.edit.tidy import with_constants_first
from ptofuzz.programs.edit.well_formed import calls_agree
from ptofuzz.programs.mutate import (
    addresses,
    aliases,
    cores,
    elements,
    layouts,
    offsets,
    ops,
    shapes,
    slots,
    structure,
    views,
)
from ptofuzz.programs.mutate.context import InapplicableError, MutationContext, require
from ptofuzz.programs.mutate.runs import mutant_suggestions
from ptoir.generations import EVERY_FORM, Syntax, unreadable_part
from ptoir.ir import Block, Function, Module
from ptoir.rewrite import map_functions
from reference.rules.facts import Facts
from reference.rules.pitches import matrix_pitch

__all__ = ["CONTENDING", "MUTATORS", "Mutator", "mutant_suggestions", "mutate", "mutate_once"]

Mutator = Callable[[MutationContext, Editor], None]

_STRUCTURAL: dict[Mutator, int] = {
    structure.wrap_in_loop: 8,
    structure.wrap_in_branch: 6,
    structure.move_op: 6,
    structure.repeat_op: 4,
    structure.drop_op: 6,
    structure.swap_arms: 1,
    aliases.redirect_operand: 6,
    aliases.choose_operand: 3,
    aliases.carry_operand: 1,
    aliases.add_overlapping_store: 6,
    aliases.add_ballast: 3,
}
CONTENDING = _STRUCTURAL | {addresses.reuse_address: 3, offsets.hide_loop_bound: 2, ops.reorder: 3}
"""Those that change how pipes and tiles meet, for a program whose flags or addresses are in doubt."""

MUTATORS: dict[Mutator, int] = {
    **_STRUCTURAL,
    shapes.shrink_valid: 10,
    shapes.pad_shape: 10,
    shapes.make_valid_dynamic: 8,
    shapes.make_valid_static: 4,
    views.shift_windows: 5,
    views.pad_stride: 5,
    views.pack_strides: 1,
    views.add_unit_axis: 6,
    views.drop_unit_axis: 2,
    views.split_axis: 4,
    offsets.move_sub_tile: 8,
    offsets.switch_window_offset: 4,
    offsets.make_view_dynamic: 3,
    offsets.switch_view_type: 1,
    offsets.hide_loop_bound: 2,
    layouts.flip_layout: 8,
    layouts.switch_layout_attribute: 2,
    layouts.change_pad: 1,
    layouts.switch_compact: 2,
    elements.change_element: 10,
    addresses.shift_addresses: 2,
    addresses.reuse_address: 6,
    addresses.switch_level: 3,
    slots.rotate_slots: 8,
    slots.add_spare_slot: 4,
    slots.make_slot: 4,
    ops.reorder: 6,
    ops.swap_op: 6,
    ops.swap_operands: 1,
    ops.change_attribute: 3,
}
_BOTH_ENDS_PERCENT = 35


def mutate(
    module: Module, choices: Choices, syntax: Syntax = EVERY_FORM, mutators: Mapping[Mutator, int] = MUTATORS
) -> Module | None:
    """The module after one to three mutations; None if no mutator applies, or `syntax` cannot spell it."""
    mutant = None
    for _ in range(choices.pick((1, 1, 1, 2, 2, 3))):
        mutant = mutate_once(mutant or module, choices, mutators, syntax) or mutant
    if mutant is None or unreadable_part(mutant, syntax):
        return None
    return map_functions(mutant, _without_spare_constants)


def mutate_once(
    module: Module, choices: Choices, mutators: Mapping[Mutator, int] = MUTATORS, syntax: Syntax = EVERY_FORM
) -> Module | None:
    """Mutators are drawn by their weights until one applies.

    A called function keeps its signature, unless it is an end of a kernel, whose other end then follows.
    """
    ends = all_ends(module)
    if (
        ends
        and mutators is MUTATORS
        and choices.chance(_BOTH_ENDS_PERCENT)
        and (mutant := cores.mutate_ends(module, choices, syntax))
    ):
        return mutant
    fixed = {op.attrs["callee"] for op in module.walk() if op.name == "func.call"}
    fixed -= {end.name for each in ends for end in each.functions}
    fixed |= {each.entry.name for each in ends if each.entry}
    functions = [each for each in module.functions if not each.is_declaration and each.name not in fixed]
    if not functions:
        return None
    old = choices.pick(functions)
    context, untried = MutationContext(module, old, choices, syntax), dict(mutators)
    while untried:
        mutator = choices.weighted(untried)
        del untried[mutator]
        try:
            mutator(context, editor := Editor(context.flow))
            new = with_compact_tiles(editor.finish(), module.arch)
            # Some moves take no notice of `compact`, so not every change of a matrix tile can be repaired.
            require(not matrix_pitch.test(Facts(new, module)))
            require(calls_agree(new, module))
        except InapplicableError:
            continue
        if mutant := with_changed(module, old, new):
            return mutant
    return None


def _without_spare_constants(function: Function) -> Function:
    """Drop unused constants, which would pile up over the generations of a corpus."""
    function = with_constants_first(function)
    used = {operand for op in function.body.walk() for operand in op.operands}
    kept = (op for op in function.body.ops if op.name != "arith.constant" or op.result in used)
    return replace(function, body=Block(tuple(kept), function.args))
