"""Flags between cores and `syncall`. Each is a counter that goes up once all of its senders have set it."""

from collections.abc import Hashable, Sequence

from ptoir.ir import Op
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.types import I32
from reference.geometry.rings import FLAG_IDS, LANES
from reference.interpreter.cores.clocks import S, joined
from reference.interpreter.cores.sharing import claim_area, reach
from reference.interpreter.cores.team import Member
from reference.interpreter.errors import DATA_OP_WORK
from reference.interpreter.handles import Tensor
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.memory import scalar_at
from reference.rules.signals import WORKSPACE, flag_count, flag_mode, is_by_lane

_SYNCALL_FLAGS = range(11, 15)
_KINDS = {"aiv_only": ("vector",), "aic_only": ("cube",), "mix": ("cube", "vector")}


def _raise(
    member: Member, flag: Hashable, pipe: str, senders: Sequence[Member], to: Sequence[Member]
) -> None:
    arrivals = member.team.arrivals
    arrivals[flag, member].append(member.pipes.now(pipe))
    if all(arrivals[flag, each] for each in senders):
        clock = joined([arrivals[flag, each].popleft() for each in senders])
        for each in to:
            each.counts[flag].append(clock)


def _take(member: Member, flag: Hashable, pipe: str, what: str) -> None:
    counts = member.counts[flag]
    member.wait_for(lambda: None if counts else what)
    member.pipes.acquire(pipe, counts.popleft())


def _of_kinds(members: Sequence[Member], *kinds: str) -> list[Member]:
    return [each for each in members if each.core.kind in kinds]


def _rank_of(member: Member) -> list[Member]:
    return [each for each in member.team.members if each.core.rank == member.core.rank]


def _member(machine: Machine) -> Member:
    member = machine.member
    machine.require_settled(
        not member.team.placement.is_unplaced, "nothing says which core runs the kernel's ops"
    )
    machine.spend(DATA_OP_WORK)
    return member


def _flag(machine: Machine, op: Op) -> tuple[int, int]:
    """Return an op's id, and the lane that the cube means by it on a5."""
    number = machine.integer(op["flag"]) if op.operands else op.attrs["flag_id"]
    count = flag_count(op, machine.arch) if machine.member.core.kind == "cube" else FLAG_IDS
    machine.require_range(number, 0, count - 1, "its id is {}, outside 0..{}", number, count - 1)
    return number % FLAG_IDS, number // FLAG_IDS


def _set(machine: Machine, op: Op) -> None:
    member, (number, lane), pipe = _member(machine), _flag(machine, op), op.attrs["pipe"]
    team, kind, mode = member.team, member.core.kind, flag_mode(op)
    block = team.block_of(member)
    others = [each for each in block if each.core.kind != kind]
    if is_by_lane(op, machine.arch):
        team.use_flags(member, [number], "flags between the cube and one lane")
        if kind == "cube":
            _raise(member, (number, 0), pipe, [member], [each for each in others if each.core.lane == lane])
        else:
            _raise(member, (number, member.core.lane), pipe, [member], others)
        return
    team.use_flags(member, [number], f"flags of mode {mode}")
    machine.require((mode, kind) != (1, "cube"), "mode 1 joins the lanes, and the cube sets it")
    machine.is_suspicion |= machine.external and mode != 2
    senders = _of_kinds(block if mode else _rank_of(member), kind)
    _raise(member, number, pipe, senders, others if mode == 2 else senders)


def _wait(machine: Machine, op: Op) -> None:
    member, (number, lane) = _member(machine), _flag(machine, op)
    if is_by_lane(op, machine.arch):
        sender = f"lane {lane}" if member.core.kind == "cube" else "the cube"
        _take(member, (number, lane), op.attrs["pipe"], f"flag {number} from {sender}")
    else:
        _take(member, number, S, f"flag {number}")


def _syncall(machine: Machine, op: Op) -> None:
    member, kinds = _member(machine), _KINDS[op.attrs["core_type"]]
    member.pipes.drain()
    if member.core.kind not in kinds:
        return
    meeting = _of_kinds(_rank_of(member), *kinds)
    flag: Hashable = kinds
    if op.operands:
        flag = _workspace(member, op, len(meeting))
    else:
        machine.require(
            set(kinds) <= set(member.team.placement.kinds), "the launch has only one kind of core"
        )
        member.team.use_flags(member, _SYNCALL_FLAGS, "syncall")
    _raise(member, flag, S, meeting, meeting)
    _take(member, flag, S, "the other cores")


def _workspace(member: Member, op: Op, arriving: int) -> Hashable:
    """Check that a soft barrier counts the cores that come to it from zero, and return its counter."""
    machine, core_type = member.machine, op.attrs["core_type"]
    counted = machine.integer(op["used_cores"]) if "used_cores" in op.roles else 0
    if not counted:
        blocks = machine.block.get("get_block_num", 1)
        counted = blocks * (1 + LANES) if core_type == "mix" else blocks
        # pto-isa takes the number of lanes from the build, and without that the cube assumes one.
        machine.is_suspicion |= machine.external and core_type == "mix"
    machine.require_range(counted, arriving, arriving, "it counts {} cores, and {} come", counted, arriving)
    named = machine.env[op["workspace"]]
    if isinstance(named, Tensor) and named.escape:
        raise named.escape
    start = named.origin if isinstance(named, Tensor) else named
    counter = (member.core.rank, core_type, start)
    reach(start, WORKSPACE * I32.size)
    claim_area(member, start, WORKSPACE * I32.size, counter, is_private=True)
    held = scalar_at(start)
    machine.require(held == 0, "its workspace starts at {}, and not at 0", held, miss=abs(int(held or 1)))
    return counter


def _set_base(machine: Machine, op: Op) -> None:
    """The buffer is the runtime's, and no op of a kernel reaches it."""


OPS: dict[str, Handler] = {
    **dict.fromkeys(CROSS_SETS, _set),
    **dict.fromkeys(CROSS_WAITS, _wait),
    "pto.syncall": _syncall,
    "pto.set_ffts": _set_base,
}
