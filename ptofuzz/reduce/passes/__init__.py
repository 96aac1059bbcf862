"""The passes. Each proposes moves, and none runs anything."""

from collections.abc import Iterator

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.sides import sides_of
from ptofuzz.reduce.moves import Move, Pass, Reducible
from ptofuzz.reduce.passes import (
    arch,
    blocks,
    cores,
    cuts,
    functions,
    operations,
    regions,
    scalars,
    shapes,
    slots,
    twins,
    views,
)

# Boldest first: each pass leaves less for the later ones to try.
PASSES: tuple[Pass, ...] = (
    functions.inline_calls,
    blocks.restructure,
    cuts.keep_one_op,
    cuts.keep_one_output,
    cuts.keep_one_op_with_its_views,
    scalars.fold_all,
    views.make_all_plain,
    operations.drop_details,
    slots.simplify_slots,
    slots.simplify_events,
    arch.move_to_a3,
    shapes.simplify_valid_shapes,
    shapes.clamp_sizes,
    blocks.straighten,
    regions.inline,
    cuts.keep_one_scalar_op,
    cuts.drop_tails,
    cuts.load_instead,
    cuts.detach_views,
    operations.forward_operands,
    cuts.drop_ops,
    regions.drop_carried_values,
    regions.unroll,
    operations.simplify_types,
    operations.simplify_ops,
    arch.store_from_acc,
    scalars.fold_each,
    views.simplify_each,
    operations.drop_extras,
    cores.drop_ring_extras,
    cores.share_operands,
    scalars.shrink_constants,
    shapes.shrink_sizes,
    views.tighten,
)

SIDE_PASSES: tuple[cores.SidePass, ...] = (
    cores.keep_one_core,
    cores.plain_forms,
    cores.drop_rings,
    twins.inline,
    cores.drop_transfers,
    cores.drop_signals,
    cores.simplify_rings,
    cores.fewer_trips,
)
"""For a kernel with a cube side and a vector side. They come first, since only they can lose a core."""


def propose(harness: Harness, case: Case, passes: tuple[Pass, ...] = PASSES) -> Iterator[Move]:
    yield from functions.drop_functions(case.module)
    every_sides = sides_of(case.module)
    entries = {sides.ends.entry for sides in every_sides if sides.ends}
    reducibles = {
        each: Reducible(harness, case, each)
        for each in case.module.functions
        if not each.is_declaration and each not in entries
    }
    for sides in every_sides if passes is PASSES else ():
        for side_pass in SIDE_PASSES:
            yield from side_pass(sides)
    for reduction_pass in passes:
        for sides in every_sides:
            yield from twins.at_both_ends(sides, reduction_pass, reducibles)
        for reducible in reducibles.values():
            yield from reduction_pass(reducible)
