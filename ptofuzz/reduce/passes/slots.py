"""Making plain tiles of slots and rebound handles, and plain flags of the other events."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit.editor import Editor, with_operands
from ptofuzz.programs.edit.flags import as_plain_flag
from ptofuzz.reduce.moves import Move, Reducible
from ptoir.ir import Op, Value, make_op
from ptoir.types import I64
from reference.geometry.slots import slot_pitch
from reference.rules.slots import FEWEST_SLOTS
from reference.rules.tiles import VALID_ROLES


def simplify_slots(reducible: Reducible) -> Iterator[Move]:
    flow = reducible.flow
    for op in flow.named("pto.alloc_multi_tile"):
        if all("slot" in user.roles for user in flow.users[op.result]):
            yield reducible.edit("slots -> plain tiles", partial(_plain_tiles, op), op)
            for count in range(FEWEST_SLOTS, min(op.result.slots.count, 5)):
                yield reducible.edit(f"{count} slots", partial(_fewer_slots, op, count), op)
    if flow.named("pto.tassign"):
        yield reducible.edit("tassign -> alloc_tile", _allocate_instead)


def _plain_tiles(op: Op, editor: Editor) -> None:
    """Constant slots each become a tile. If some slot is chosen at run time, all become one."""
    flow, slot = editor.flow, op.result.slots.slot
    numbers = {get: flow.number(get["slot"]) for get in flow.users[op.result]}
    is_constant = all(isinstance(number, int) for number in numbers.values())
    tiles: dict[int, Op] = {}
    for get, given in numbers.items():
        number = given if is_constant and isinstance(given, int) else 0
        if number not in tiles:
            tiles[number] = replace(op, name="pto.alloc_tile", results=(Value(slot),), position=None)
            if "addr" in op.roles and isinstance(start := flow.number(op["addr"]), int):
                address = editor.constant(start + number * slot_pitch(slot), I64)
                tiles[number] = with_operands(tiles[number], addr=address)
        editor.remove(get)
        editor.forward(get.result, tiles[number].result)
    editor.replace(op, *tiles.values())


def _fewer_slots(op: Op, count: int, editor: Editor) -> None:
    """The indices follow: a constant wraps, and a remainder or a mask takes the new count."""
    flow = editor.flow
    editor.retype(op.result, replace(op.result.slots, count=count))
    for get in flow.users[op.result]:
        maker = flow.definition.get(get["slot"])
        if isinstance(number := flow.number(get["slot"]), int):
            editor.update(get, slot=editor.constant(number % count))
        elif maker and maker.name in ("arith.remui", "arith.remsi", "arith.andi"):
            editor.update(maker, rhs=editor.constant(count - (maker.name == "arith.andi")))


def _allocate_instead(editor: Editor) -> bool:
    for op in editor.flow.named("pto.tassign"):
        if (valid := editor.flow.valid_shape(op.result, op)) is None:
            return False
        axes = zip(VALID_ROLES, valid, op.result.tile.valid, strict=True)
        sizes = {role: editor.index(size) for role, size, shown in axes if shown is None}
        editor.replace(op, make_op("pto.alloc_tile", op.results, {}, (), addr=op["addr"], **sizes))
    return True


def simplify_events(reducible: Reducible) -> Iterator[Move]:
    plain = {op: new for op in reducible.flow.ops if (new := as_plain_flag(op)) is not op}

    def respell(editor: Editor) -> None:
        for op, new in plain.items():
            editor.replace(op, new)

    if plain:
        yield reducible.edit("events -> plain flags", respell)
