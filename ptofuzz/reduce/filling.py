"""Putting back the loads that reduction has deleted: a reader would blame a failure on an unset tile."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit import transfers
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.ends import ends_of, with_changed
from ptofuzz.programs.edit.flow import Flow, Number, inputs, is_data, is_tile, results_in_memory
from ptofuzz.programs.edit.storage import Place, place_of, with_addresses_completed
from ptofuzz.programs.edit.tidy import plainly_named
from ptofuzz.programs.tile_types import along, side, unit_layout, whole, with_layout, with_valid
from ptofuzz.reduce.inputs import case_for, renamed
from ptofuzz.reduce.moves import Draft
from ptofuzz.reduce.problem import Problem
from ptoir.ir import Function, Module, Op, Value, make_op
from ptoir.op_table import USAGE
from ptoir.parser import parse
from ptoir.query import is_called, places_own_flags
from ptoir.types import F16, I8, Arch
from reference.rules import check


def fill_unset_tiles(problem: Problem) -> None:
    """Fill each tile that is read before it is written, wherever the same bug survives that."""
    needed = 0  # So many of the first unset reads have turned out to be part of the bug.
    while problem.has_time and (reads := unset_reads(problem.case.module)[needed:]):
        modules = (each for each in _filled(problem.case.module, *reads[0]) if _is_as_lawful(problem, each))
        trials = problem.run(_named_plainly(problem, each) for each in modules)
        needed += not problem.adopt_first(trials)


def unset_reads(module: Module) -> list[tuple[Function, Value, Op]]:
    """Return each tile that no earlier op can have written, with its function and its first reader."""
    found = []
    for function in module.functions:
        flow, seen = Flow(function), list[Place]()
        for op in flow.ops:
            is_reader = is_data(op) or USAGE[op.name].effect == "reads"
            for tile in filter(is_tile, inputs(op) if is_reader else ()):
                place = place_of(flow, tile)
                if flow.root(tile) not in function.args and not any(map(place.overlaps, seen)):
                    found.append((function, tile, op))
                    seen.append(place)
            written = filter(is_tile, op.operands) if op.name == "func.call" else results_in_memory(op)
            popped = op.results if USAGE[op.name].effect == "receives" else ()
            seen += [place_of(flow, each) for each in (*written, *popped)]
    return found


def _named_plainly(problem: Problem, module: Module) -> Case:
    plain = plainly_named(module)
    case = case_for(problem.harness, problem.case, Draft(module))
    return renamed(case, parse(problem.harness.capabilities.spell(plain)))


def _is_as_lawful(problem: Problem, module: Module) -> bool:
    """A load that broke a rule, even the same one, would be a second reason to refuse the program."""
    before = problem.case.module
    is_no_worse = problem.broken_rules(module) <= problem.broken_rules(before)
    is_filled = len(unset_reads(module)) < len(unset_reads(before))
    return (
        is_filled and is_no_worse and len(check(module)) <= len(check(before)) and problem.is_readable(module)
    )


def _filled(module: Module, function: Function, tile: Value, reader: Op) -> Iterator[Module]:
    """Yield the program with the tile, or what it is a view of, filled where it is made or read."""
    if is_called(function, module) and not ends_of(module, function):
        return  # A load takes an argument, which the callers would have to pass.
    flow = Flow(function)
    for fill, target in product((_load, _constant), filter(is_tile, reversed(flow.lineage(tile)))):
        early = [flow.following(flow.definition[target])] if target in flow.definition else []
        for before in dict.fromkeys([*early, reader]):
            editor = Editor(flow)
            if ops := fill(editor, target, flow.valid_shape(target, before), module.arch):
                editor.insert_before(before, *(_in_order(ops) if places_own_flags(module) else ops))
                if filled := with_changed(module, function, with_addresses_completed(editor.finish())):
                    yield filled


def _in_order(ops: list[Op]) -> Iterator[Op]:
    """No pass orders the ops of a program that has flags of its own."""
    for op in ops:
        yield op
        if is_data(op):
            yield make_op("pto.barrier", attrs={"pipe": "PIPE_ALL"})


def _constant(editor: Editor, tile: Value, valid: Sequence[Number] | None, arch: Arch) -> list[Op]:
    """This is for a tile that no plain load may fill."""
    if tile.tile.loc != "vec":
        return []
    return [make_op("pto.texpands", scalar=editor.constant(1, tile.tile.element), dst=tile)]


def _load(editor: Editor, tile: Value, valid: Sequence[Number] | None, arch: Arch) -> list[Op]:
    if valid is None:
        return []
    if transfers.can_load(tile.tile):
        return transfers.load(editor, tile, valid)[1]
    if tile.tile.loc == "acc":
        return _product(editor, tile, valid, arch)
    staging = transfers.allocation(editor, with_layout(replace(tile.tile, loc="mat"), "ND"), valid)
    loads = transfers.load(editor, staging.result, valid)[1]
    return [staging, *loads, make_op("pto.tmov", src=staging.result, dst=tile)]


def _product(editor: Editor, acc: Value, valid: Sequence[Number], arch: Arch) -> list[Op]:
    """Nothing but a product writes an accumulator."""
    element = F16 if acc.tile.element.is_float else I8
    depth = side(element)
    ops, operands = [], []
    for axis, loc in enumerate(("left", "right")):
        square = whole(loc, element, (depth, depth), unit_layout(loc, arch))
        tile = replace(square, shape=along(square.shape, axis, acc.tile.shape[axis]))
        sizes = along((depth, depth), axis, valid[axis])
        made = transfers.allocation(editor, with_valid(tile, axis, acc.tile.valid[axis]), sizes)
        ops += [made, *transfers.load(editor, made.result, sizes)[1]]
        operands.append(made.result)
    return [*ops, make_op("pto.tmatmul", lhs=operands[0], rhs=operands[1], dst=acc)]
