"""The ops by which cores meet, and cutting them out of a function."""

from collections.abc import Iterable
from dataclasses import replace

from ptofuzz.programs.edit import transfers
from ptofuzz.programs.edit.editor import Editor, with_operands
from ptofuzz.programs.edit.ends import ends_of
from ptofuzz.programs.edit.flow import Flow, is_tile
from ptoir.ir import Block, Module, Op, Value, make_op
from ptoir.op_table.cores import NAMES
from ptoir.pairs import CROSS_SYNC
from ptoir.rings import INITS, QUANT_SETTERS, RESERVATIONS, STEP, entry_of
from ptoir.types import I64, INDEX, Pointer
from reference.geometry.tiles import is_boxed

CORE_STRIDE = 1 << 20
"""The elements between the parts that two cores have of one buffer. No generated window reaches so far."""
MEETINGS = frozenset({*STEP, *CROSS_SYNC, "pto.comm.tnotify", "pto.comm.twait"})
"""The ops that another core must match, time for time."""
BETWEEN_CORES = frozenset({*STEP, *INITS, *RESERVATIONS, *QUANT_SETTERS, *CROSS_SYNC, "pto.set_ffts"})
"""The ops that mean nothing to a core by itself."""


def spans_cores(module: Module) -> bool:
    """Return whether a program has ops between cores or between ranks."""
    return any(op.name in NAMES for op in module.walk())


def meets(op: Op) -> bool:
    """Return whether an op, or one in its regions, meets another core."""
    return any(each.name in MEETINGS for each in Block((op,)).walk())


def depends_on_lane(flow: Flow, value: Value, lane: Value | None) -> bool:
    """`lane` is the argument by which the function is given its lane, if it has one."""
    maker = flow.definition.get(value)
    if maker is None:
        return value is lane
    return maker.name == "pto.get_subblock_idx" or any(
        depends_on_lane(flow, it, lane) for it in maker.operands
    )


def cut_loose(editor: Editor, ops: Iterable[Op], *, stores: bool = True) -> None:
    """Remove ops between cores. What was popped is loaded, and with `stores` what was pushed is stored."""
    for op in ops:
        step, entry = STEP.get(op.name), entry_of(op)
        editor.remove(op)
        if entry and step in ("alloc", "pop"):
            _receive_from_memory(editor, op, entry)
        elif entry and step == "push" and stores and is_tile(entry):
            _send_to_memory(editor, op, entry)


def _send_to_memory(editor: Editor, op: Op, entry: Value) -> None:
    """A lane's tile that was boxed for the push is stored as it was before."""
    flow = editor.flow
    moves = (each for each in flow.users[entry] if each.name == "pto.tmov" and each["dst"] is entry)
    if entry.tile.loc == "vec" and is_boxed(entry.tile):
        entry = next((each["src"] for each in moves if flow.always_precedes(each, op)), entry)
    valid = flow.valid_shape(entry, op) or entry.tile.shape
    if transfers.can_store(entry.tile) and 0 not in valid:
        editor.replace(op, *transfers.store(editor, entry, valid)[1])


def _receive_from_memory(editor: Editor, op: Op, entry: Value) -> None:
    flow = editor.flow
    maker = flow.definition.get(entry, op)
    if not is_tile(entry):
        shape = [size or 1 for size in entry.view.shape]
        sizes = {"shape": editor.indices(shape), "strides": editor.indices(transfers.dense_strides(shape))}
        pointer = editor.argument(Pointer(entry.view.element), "slot")
        editor.replace(maker, make_op("pto.make_tensor_view", [entry], {}, (), src=pointer, **sizes))
        return
    valid = flow.valid_shape(entry, op) or entry.tile.shape
    # A declared tile gets its valid shape later, from operands that may not be there yet.
    made = replace(
        transfers.allocation(editor, entry.tile, valid if maker is op else entry.tile.shape), results=(entry,)
    )
    placed = (each for each in flow.named("pto.reserve_buffer") if each.attrs["location"] == entry.tile.loc)
    if (base := next((each.attrs.get("base") for each in placed), None)) is not None:
        made = with_operands(made, addr=editor.constant(base, I64))
    loads = transfers.load(editor, entry, valid)[1]
    editor.replace(maker, made)
    editor.replace(op, *[made] * (maker is op), *loads)


def part_of_own_core(module: Module, editor: Editor, pointer: Value) -> list[Op]:
    """Return ops that move a new output on by lane and block, where the function tells those apart."""
    ends = ends_of(module, editor.flow.function)
    asked = {op.name for op in editor.flow.ops} if spans_cores(module) else set()
    if ends and ends.lane in editor.flow.function.args:
        asked.add("pto.get_subblock_idx")
    ops: list[Op] = []
    for query, stride in (("pto.get_subblock_idx", CORE_STRIDE), ("pto.get_block_idx", 2 * CORE_STRIDE)):
        if query in asked:
            word, number, offset, moved = Value(I64), Value(INDEX), Value(INDEX), Value(pointer.type, "part")
            ops += [
                make_op(query, [word]),
                make_op("arith.index_cast", [number], src=word),
                make_op("arith.muli", [offset], lhs=number, rhs=editor.constant(stride)),
                make_op("pto.addptr", [moved], src=pointer, offset=offset),
            ]
            pointer = moved
    return ops
