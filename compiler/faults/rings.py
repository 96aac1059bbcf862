"""Faults in how rings are verified, lowered and emitted."""

from dataclasses import replace
from functools import partial

from compiler.emit.tiles import bind
from compiler.emit.writer import Emitter, Writer
from compiler.faults.fault import Fault, around_emitter, with_check, with_pass
from compiler.flow import Flow
from compiler.passes.lower_rings import lower_rings
from compiler.passes.plan_memory import plan_memory
from compiler.rings import direction_of, slot_count
from compiler.verify.entries import check_use
from compiler.verify.tiles import VALID_ROLES
from ptoir.ir import Function, Module, Op, Value
from ptoir.rewrite import map_functions, replace_ops, substitute
from ptoir.rings import LOWERED_INITS, STEP, consumer_buffer, directions, has_global_entries, init_of
from ptoir.types import I64, Tile


def _merge_declarations(module: Module) -> Module:
    def merge(function: Function) -> Function:
        flow = Flow(function, module)
        firsts: dict[object, Value] = {}
        copies = {
            op.result: firsts.setdefault((flow.blocks[op], op.result.type, op.operands), op.result)
            for op in flow.ops
            if op.name == "pto.declare_tile" and op.result in flow.rebound
        }
        return substitute(function, copies)

    return map_functions(lower_rings(module), merge)


def _view_first_slot(emit: Emitter, writer: Writer, op: Op) -> None:
    source = op["src"]
    if source not in writer.flow.rebound:
        emit(writer, op)
        return
    init, popped = writer.flow.definitions[writer.flow.rebound[source][0]["ring"]], writer.tiles[source]
    first = consumer_buffer(init, "c2v" if source.tile.loc == "vec" else "v2c")
    writer.tiles[source] = popped._replace(address=writer.quantity(first)) if first else popped
    emit(writer, op)
    writer.tiles[source] = popped


def _one_pop_at_a_time(flow: Flow, op: Op) -> str | None:
    inits = init_of(flow.function)
    if STEP.get(op.name) == "pop" and op in inits:
        block = flow.blocks[op]
        earlier = [
            STEP.get(each.name) for each in block.ops[: block.ops.index(op)] if inits.get(each) is inits[op]
        ]
        if [step for step in earlier if step in ("pop", "free")][-1:] == ["pop"]:
            return "expects the entry that was popped before to be freed first"
    return check_use(flow, op)


def _two_rings_in_one_area(module: Module) -> Module:
    """Make a ring of each direction, and start both at the area's first byte."""

    def part(function: Function) -> Function:
        flow, changed = Flow(function, module), {}
        for init in (
            op for op in flow.ops if op.name in LOWERED_INITS and {"gm", "peer_local"} <= {*op.roles}
        ):
            back = replace(
                init,
                operands=(init["gm"], init["peer_local"]),
                roles=("gm", "local"),
                results=(replace(init.result),),
                attrs={**init.attrs, "dir_mask": 2, "flag_base": init.attrs["flag_base"] + 2},
            )
            changed[init] = [replace(init, attrs={**init.attrs, "dir_mask": 1}), back]
            for op in flow.users.get(init.result, ()):
                if direction_of(op, flow.guards[op]) == "v2c":
                    operands = tuple(back.result if each is init.result else each for each in op.operands)
                    changed[op] = [replace(op, operands=operands)]
        return replace_ops(function, changed)

    return map_functions(lower_rings(module), part)


def _credit_id(writer: Writer, init: Op, *, of_producer: bool) -> int | None:
    """Return the id of the credits that this end takes as a producer, or else gives, if it has that part."""
    way = "c2v" if (writer.flow.guards[init] == "cube") == of_producer else "v2c"
    ways = directions(init)
    return init.attrs["flag_base"] + 2 * ways.index(way) + 1 if way in ways else None


def _drain_partial_batch(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, op)
    if writer.flow.arch != "a3":
        return
    if op.name == "pto.tpush":
        writer.line(f"++{writer[op['ring']]}_drain.pushes;")
    elif (credit := _credit_id(writer, op, of_producer=True)) is not None:
        name, slots = f"{writer[op.result]}_drain", slot_count(op)
        wait = f"if (pushes % {slots if slots <= 2 else slots // 2}) __builtin_cce_wait_flag_dev({credit});"
        writer.line(f"struct {name}_t {{ int64_t pushes = 0; ~{name}_t() {{ {wait} }} }} {name};")


def _grant_first_credit(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, op)
    if (credit := _credit_id(writer, op, of_producer=False)) is None:
        return
    if writer.flow.guards[op] == "vector":
        writer.call("__builtin_cce_set_intra_block", ("PIPE_V", credit))
    else:
        for lane in range(1 if op.attrs["nosplit"] else 2):
            writer.call("__builtin_cce_set_intra_block", ("PIPE_MTE1", credit + 16 * lane))


def _as_first_lane(emit: Emitter, writer: Writer, op: Op) -> None:
    init = writer.flow.definitions[op["ring"]]
    if op.attrs["split"] and writer.flow.guards[op] == "vector" and not has_global_entries(init):
        writer.expressions[lane := Value(I64)] = "0"
        op = replace(op, operands=(*op.operands[:2], lane), roles=(*op.roles[:2], "lane"))
    emit(writer, op)


def _push_every_column(emit: Emitter, writer: Writer, op: Op) -> None:
    source = op["src"]
    if not isinstance(source.type, Tile) or source.type.valid[1] == source.type.shape[1]:
        emit(writer, op)
        return
    narrow, tile = writer.tiles[source], source.type
    with writer.scope():
        bind(writer, source, narrow._replace(type=replace(tile, valid=(tile.valid[0], tile.shape[1]))))
        emit(writer, op)
    writer.tiles[source] = narrow


def _ignore_valid_operands(emit: Emitter, writer: Writer, op: Op) -> None:
    emit(writer, replace(op, operands=(), roles=()) if {*op.roles} & {*VALID_ROLES} else op)


FAULTS = (
    Fault(
        "second-pop-refused",
        "A pop is refused while the ring's entry before it has not been freed",
        with_check("ring-use", _one_pop_at_a_time),
    ),
    Fault(
        "pops-merged",
        "The pops of one type in a block share one tile, so a later one moves the earlier",
        with_pass("lower-rings", _merge_declarations),
    ),
    Fault(
        "rings-share-slots",
        "Both directions of a ring use the same slots in global memory",
        with_pass("lower-rings", _two_rings_in_one_area),
    ),
    Fault(
        "lane-guard-dropped",
        "On a5, lane 1 also runs the code that uses a ring without a split",
        with_pass("guard-lanes", lambda module: module),
    ),
    Fault(
        "ring-not-reserved",
        "The planner hands out the bytes of a reservation",
        with_pass("plan-memory", partial(plan_memory, held=lambda flow: ())),
    ),
    Fault(
        "pop-view-fixed-address",
        "A sub-tile of a popped tile lies in the ring's first slot, whichever the entry has",
        around_emitter(_view_first_slot, "pto.subset", "pto.subview"),
    ),
    Fault(
        "pop-valid-unset",
        "A popped tile is wholly valid, whatever the pop's operands say",
        around_emitter(_ignore_valid_operands, "pto.declare_tile"),
    ),
    Fault(
        "pitch-from-shape",
        "A push sends all of a tile's columns, valid or not",
        around_emitter(_push_every_column, "pto.tpush"),
    ),
    Fault(
        "lane-ignored",
        "Both lanes push and pop the share of lane 0",
        around_emitter(_as_first_lane, "pto.tpush", "pto.tpop"),
    ),
    Fault(
        "drain-too-many",
        "On a3, a producer ends by waiting for the credit of a batch that it did not fill",
        around_emitter(_drain_partial_batch, "pto.initialize_l2g2l_pipe", "pto.tpush"),
    ),
    Fault(
        "credit-early",
        "On a5, a consumer starts by giving a credit for slots that count as free already",
        around_emitter(_grant_first_credit, "pto.initialize_l2l_pipe"),
    ),
)
