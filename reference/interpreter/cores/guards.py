"""What ordinary ops do besides in a launch of several cores: they run only on theirs, and keep order."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from ptoir.cores import SECTIONS, Kind
from ptoir.dialect import OPS
from ptoir.ir import Block, Op, Value
from ptoir.rings import STEP
from reference.interpreter.cores.clocks import pipe_of
from reference.interpreter.cores.rings import close_rings
from reference.interpreter.errors import DATA_OP_WORK, Undefined, Unsettled
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import Handler, Machine
from reference.rules.events import PIPE_OF_OP_TYPE
from reference.rules.rule import DATA_OPS, pto

_LANE_QUERIES = pto("get_subblock_idx get_subblock_num")
_HOLDERS = ("scf.for", "scf.if", "scf.while", "scf.execute_region")
_SETS, _WAITS = pto("set_flag set_flag_dyn record_event"), pto("wait_flag wait_flag_dyn wait_event")


@lru_cache(maxsize=64)
def _is_for_lane_zero(block: Block) -> bool:
    """Return whether a5 runs vector code on lane 0 alone: it has a split 0, and ignores its lane."""
    ops = list(block.walk())
    if not any(op.name in STEP and op.attrs["split"] == 0 for op in ops):
        return False
    used: set[Value] = set()
    for op in reversed(ops):
        if not op.name.startswith("arith.") or not used.isdisjoint(op.results):
            used.update(op.operands)
    return not any(op.name in _LANE_QUERIES and op.result in used for op in ops)


def runs_here(machine: Machine, guard: Kind | None, body: Block) -> bool:
    """Return whether a core runs a function or a section that is for some kind of core."""
    member = machine.member
    if guard is None or member.team.placement.is_unplaced:
        return True
    if guard != member.core.kind:
        return False
    return not (machine.arch == "a5" and member.core.lane and _is_for_lane_zero(body))


def _scoped(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        kept = len(machine.member.ends)
        handler(machine, op)
        close_rings(machine.member, kept)

    return handle


def _section(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        if runs_here(machine, SECTIONS[op.name], op.regions[0]):
            handler(machine, op)

    return _scoped(handle)


def _call(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        callee = machine.program.functions[op.attrs["callee"]]
        if runs_here(machine, callee.kernel_kind, callee.body):
            handler(machine, op)
        else:
            machine.env.update(dict.fromkeys(op.results))

    return _scoped(handle)


def _lane_query(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        handler(machine, op)
        if machine.member.core.kind == "cube" and machine.member.team.placement.has_both_lanes:
            machine.env[op.result] = None  # No source says what the cube gets.

    return handle


def _own_tiles(machine: Machine, op: Op) -> list[TileRef]:
    """Return an op's tiles, all of which must be its core's to use."""
    member = machine.member
    tiles = [(role, tile) for role, value in zip(op.roles, op.operands, strict=True)
             if isinstance(tile := machine.env[value], TileRef)]  # fmt: skip
    for role, tile in tiles:
        space = tile.type.loc
        if tile.cells.loss and (role, STEP.get(op.name)) != ("dst", "pop"):
            raise Undefined(f"it uses %{op[role].name}, but {tile.cells.loss}")
        if member.team.placement.has_both_lanes and (space == "vec") != (member.core.kind == "vector"):
            raise Unsettled(f"{member.name} reaches into {space}, which is modelled only for rings")
        if space in ("vec", "mat") and tile.cells is machine.arenas.get(space):
            member.place(tile.address, tile.end)
    return [tile for _, tile in tiles]


def _data_op(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        member, tiles = machine.member, _own_tiles(machine, op)
        target = machine.env[op["dst"]] if "dst" in op.roles else None
        if member.team.placement.has_both_lanes and _is_idle(machine, op):
            machine.spend(DATA_OP_WORK)
            if isinstance(target, TileRef) and not machine.is_dry:
                target.forget()
            return
        pipe = pipe_of(op)
        member.pipes.follow(pipe, tiles)
        with member.accessing(pipe):
            handler(machine, op)
        if isinstance(target, TileRef):
            member.pipes.wrote(pipe, target)

    return handle


def _is_idle(machine: Machine, op: Op) -> bool:
    """Return whether an op's tiles are all 0 x 0, which is how a kernel keeps lane 1 in step with no work."""
    operands = (
        machine.env[value] for role, value in zip(op.roles, op.operands, strict=True) if role != "tmp"
    )
    shapes = {each.valid for each in operands if isinstance(each, TileRef)}
    return shapes == {(0, 0)} and op.name not in pto("tgetval tsetval")


def _between_cores(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        _own_tiles(machine, op)
        handler(machine, op)

    return handle


def _barrier(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        if op.attrs.get("pipe", "PIPE_ALL") == "PIPE_ALL":
            machine.member.pipes.drain()

    return handle


def _local_flag(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        handler(machine, op)
        pipes, attrs = machine.member.pipes, op.attrs
        source, target = (
            attrs.get(f"{end}_pipe") or PIPE_OF_OP_TYPE[attrs[f"{end}_op"]] for end in ("src", "dst")
        )
        event = f"EVENT_ID{machine.integer(op['event'])}" if op.operands else attrs["event_id"]
        (pipes.set_flag if op.name in _SETS else pipes.wait_flag)(source, target, event)

    return handle


_WRAPPERS: dict[str, Callable[[Handler], Handler]] = {
    **{name: _between_cores if OPS[name].family in ("ring", "remote") else _data_op for name in DATA_OPS},
    **dict.fromkeys(_HOLDERS, _scoped),
    **dict.fromkeys(SECTIONS, _section),
    "func.call": _call,
    **dict.fromkeys(_LANE_QUERIES, _lane_query),
    **dict.fromkeys(pto("barrier fence.barrier_all"), _barrier),
    **dict.fromkeys((*_SETS, *_WAITS), _local_flag),
}


def on_cores(handlers: Mapping[str, Handler]) -> dict[str, Handler]:
    """Return the same handlers for the members of a team."""
    return {name: _WRAPPERS[name](each) if name in _WRAPPERS else each for name, each in handlers.items()}
