"""Mutators that make an op reach a tile by another name, or other bytes by a like one, or crowd a planner."""

from dataclasses import replace

from ptofuzz.programs.edit.ballast import ballast_ops, ballast_type
from ptofuzz.programs.edit.editor import Editor, with_operands
from ptofuzz.programs.edit.flow import SUB_TILES, is_data, is_tile, results_in_memory
from ptofuzz.programs.edit.meetings import part_of_own_core
from ptofuzz.programs.edit.resize import AXES, OFFSET_ROLES
from ptofuzz.programs.edit.storage import ANYWHERE
from ptofuzz.programs.mutate.arithmetic import run_time_condition, run_time_index
from ptofuzz.programs.mutate.context import MutationContext, require
from ptofuzz.programs.mutate.structure import statements
from ptofuzz.programs.tile_types import granules
from ptoir.dialect import TILE_SELECT
from ptoir.ir import Block, Op, Value, make_op
from ptoir.query import uses_addresses
from ptoir.types import F32, I64, INDEX, Pointer, View
from reference.geometry.tiles import BLOCK, USABLE, byte_size, layout


def _uses(context: MutationContext) -> list[tuple[Op, str]]:
    """Return the ops on data, each with the role of a tile whose valid shape is in its type."""
    return [
        (op, role)
        for op in filter(is_data, statements(context))
        for role, value in zip(op.roles, op.operands, strict=True)
        if is_tile(value) and None not in value.tile.valid and op.roles.count(role) == 1
        if role not in ("acc", "tmp") and not (role == "dst" and "acc" in op.roles)
    ]


def _is_filled(context: MutationContext, tile: Value, at: Op) -> bool:
    writers = (op for op in context.flow.users[tile] if tile in results_in_memory(op))
    return any(context.flow.always_precedes(op, at) for op in writers)


def _is_apart(context: MutationContext, tile: Value, op: Op, role: str) -> bool:
    others = (
        value for its, value in zip(op.roles, op.operands, strict=True) if its != role and is_tile(value)
    )
    return not any(context.places[tile].overlaps(context.places[other]) for other in others)


def _twin(context: MutationContext, *, must_own: bool = False) -> tuple[Op, str, Value]:
    """Pick an operand, and a filled tile of its type that could stand in for it."""
    flow = context.flow
    found = [tile for tile in context.tiles if not must_own or flow.root(tile) is tile]
    for op, role in context.choices.shuffled(_uses(context)):
        if op[role] in found and _is_filled(context, op[role], op):
            alike = (tile for tile in found if tile is not op[role] and tile.type == op[role].type)
            if twins := [
                tile for tile in alike if _is_filled(context, tile, op) and _is_apart(context, tile, op, role)
            ]:
                return op, role, context.pick(twins)
    return context.pick([])


def redirect_operand(context: MutationContext, editor: Editor) -> None:
    """An op reads or overwrites another tile, which lengthens a life and makes new dependencies."""
    op, role, twin = _twin(context)
    editor.update(op, **{role: twin})


def _chosen(context: MutationContext, editor: Editor, op: Op, own: Value, twin: Value, way: str) -> Value:
    chosen, tiles = Value(own.type, "chosen"), context.choices.shuffled([own, twin])
    if way == "select":
        condition = run_time_condition(editor)
        chooser = make_op(TILE_SELECT, [chosen], condition=condition, lhs=tiles[0], rhs=tiles[1])
    else:
        arms = [Block((make_op("scf.yield", values=[tile]),)) for tile in tiles]
        chooser = make_op("scf.if", [chosen], {}, arms, condition=run_time_condition(editor))
    editor.insert_before(op, chooser)
    return chosen


def choose_operand(context: MutationContext, editor: Editor) -> None:
    """A select or a branch decides at run time which of two tiles an op gets."""
    op, role, twin = _twin(context, must_own=True)
    ways = ("select", "yield") if context.syntax.has("tile-select") else ("yield",)
    editor.update(op, **{role: _chosen(context, editor, op, op[role], twin, context.pick(ways))})


def carry_operand(context: MutationContext, editor: Editor) -> None:
    """An op moves into a loop that carries one of its tiles, and knows it only by the loop's name."""
    op, role = context.pick(
        [(op, role) for op, role in _uses(context) if context.flow.root(op[role]) is op[role]]
    )
    tile, carried = op[role], Value(op[role].type, "carry")
    inner = replace(op, operands=tuple(carried if value is tile else value for value in op.operands))
    body = Block((inner, make_op("scf.yield", values=[carried])), (Value(INDEX, "again"), carried))
    lower, upper, step = editor.indices((0, run_time_index(editor, 1, 2), 1))
    loop = make_op(
        "scf.for", [Value(tile.type, "last")], {}, (body,), lower=lower, upper=upper, step=step, init=[tile]
    )
    editor.replace(op, loop)


def _shifted(context: MutationContext, editor: Editor, maker: Op) -> dict[str, Value]:
    """Return the operands with which a sub-tile, or a tile at an address, overlaps its old place in part."""
    flow, tile = context.flow, maker.result.tile
    if maker.name == "pto.alloc_tile":
        place = context.places[maker.result]
        require("addr" in maker.roles and place.end != ANYWHERE and tile.loc == "vec")
        starts = (
            place.start + sign * step for sign in (1, -1) for step in (0, BLOCK, byte_size(tile) - BLOCK)
        )
        fitting = [start for start in starts if 0 <= start <= USABLE[context.arch]["vec"] - byte_size(tile)]
        return {"addr": editor.constant(context.pick(fitting), I64)}
    axis, parent = context.pick(AXES), maker["src"].tile
    old, unit = flow.number(maker[OFFSET_ROLES[axis]]), granules(parent)[axis]
    require(isinstance(old, int) and tile.valid[axis] == tile.shape[axis])
    last = (parent.valid[axis] or 0) - tile.shape[axis]
    near = [
        start
        for start in range(0, last + 1, unit)
        if isinstance(old, int) and abs(start - old) < tile.shape[axis]
    ]
    return {OFFSET_ROLES[axis]: editor.index(context.pick(near))}


def add_overlapping_store(context: MutationContext, editor: Editor) -> None:
    """Right before or after an op, bytes that overlap one of its tiles go to a new output.

    The store waits for the op or the op for the store, by a flag that no other is likely to cover.
    """
    plain = [
        (op, role)
        for op, role in _uses(context)
        if op[role].tile.loc == "vec" and layout(op[role].tile) == "ND"
    ]
    op, role = context.pick([(op, role) for op, role in plain if op[role].tile.element.bits in (8, 16, 32)])
    tile, maker, new = op[role], context.flow.definition.get(op[role]), list[Op]()
    if maker and (maker.name in SUB_TILES or "addr" in maker.roles) and context.choices.chance(70):
        require(maker.name in (*SUB_TILES, "pto.alloc_tile"))
        tile = Value(tile.type, "overlap")
        new.append(replace(with_operands(maker, **_shifted(context, editor, maker)), results=(tile,)))
    element, sizes = tile.tile.element, [size or 0 for size in tile.tile.valid]
    require(all(sizes))
    view, window = (
        Value(View((None, None), element), "view"),
        Value(View(tuple(sizes), element, is_partition=True), "window"),
    )
    shape, pointer = editor.indices(sizes), editor.argument(Pointer(element), "seen")
    strides = editor.indices((sizes[1] + 1, 1))
    new += (moves := part_of_own_core(context.module, editor, pointer))
    pointer = moves[-1].result if moves else pointer
    new += [
        make_op("pto.make_tensor_view", [view], src=pointer, shape=shape, strides=strides),
        make_op("pto.partition_view", [window], src=view, offsets=editor.indices((0, 0)), sizes=shape),
        make_op("pto.tstore", src=tile, dst=window),
    ]
    is_before = _is_filled(context, op[role], op) and context.choices.chance(50)
    (editor.insert_before if is_before else editor.insert_after)(op, *new)


def add_ballast(context: MutationContext, editor: Editor) -> None:
    """A large tile leaves the others so little of vec that a planner must lay some over others."""
    flow = context.flow
    require(not uses_addresses(context.module) and statements(context) and not flow.named("func.call"))
    tile = ballast_type(flow.function, context.arch, context.choices)
    sections = flow.named("pto.section.vector")
    require(tile and len(sections) < 2 and not flow.named("cf.br", "cf.cond_br"))
    assert tile
    ops = sections[0].regions[0].ops if sections else flow.function.body.ops[:-1]
    first, last = ballast_ops(tile, editor.argument(Pointer(F32), "ballast"), editor.constant)
    editor.insert_before(context.pick(ops[:1]), *first)
    editor.insert_after(ops[-1], *last)
