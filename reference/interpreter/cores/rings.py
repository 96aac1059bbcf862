"""Reservations, the inits of rings, and the steps of an entry through one."""

import math
from collections.abc import Hashable

from ptoir.ir import Op
from ptoir.rings import (
    INITS,
    QUANT_SETTERS,
    RESERVATIONS,
    STEP,
    consumer_buffer,
    directions,
    gm_area,
    init_of,
)
from ptoir.types import Tile, View
from reference.geometry.rings import LANES, flag_ids, slots_of, split_axis
from reference.geometry.tiles import BLOCK, CAPACITY, byte_size
from reference.interpreter.addresses import address_of
from reference.interpreter.buffers import Contents, GlobalBuffer
from reference.interpreter.cells import Cells
from reference.interpreter.cores import entries
from reference.interpreter.cores.clocks import FIX, MTE1, MTE2, MTE3, S, V, joined
from reference.interpreter.cores.ends import Channel, Message, Piece, RingEnd, Side
from reference.interpreter.cores.sharing import claim_area, reach
from reference.interpreter.cores.team import Member, Team
from reference.interpreter.errors import DATA_OP_WORK, Undefined, Unsettled
from reference.interpreter.handles import GlobalPointer, Tensor, TileRef, index_map
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.views import stated_valid
from reference.rules.ring_facts import direction_of, payload_setter, reservation_of


def _reserve(machine: Machine, op: Op) -> None:
    found = reservation_of(op.result, machine.program.facts_of(op))
    machine.env[op.result] = found and found[1].attrs.get("base")


def _init(machine: Machine, op: Op) -> None:
    member, facts = machine.member, machine.program.facts_of(op)
    slots, ids, team = slots_of(op, machine.arch), flag_ids(machine.program.module)[op], member.team
    area = machine.env[named] if (named := gm_area(op)) and slots.route != "direct" else None
    if isinstance(area, Tensor) and area.escape:
        raise area.escape
    start = area.origin if isinstance(area, Tensor) else area
    team.use_flags(member, ids, f"the ring on flags {ids.start} to {ids[-1]}")
    end = member.ends[op] = RingEnd(op, {}, area)
    for direction in directions(op):
        buffer = consumer_buffer(op, direction)
        found = reservation_of(buffer, facts)
        local = found[1] if found and found[1].attrs["auto"] else buffer and machine.integer(buffer)
        places = start and address_of(start), local
        key = (*member.core[:2], ids.start, direction)
        channel = team.channels.setdefault(key, Channel(slots, places))
        machine.require(member.core not in channel.opened, "its core has opened a ring on these flags before")
        machine.require((channel.slots, channel.places) == (slots, places), "its ends have different slots")
        channel.opened.add(member.core)
        side = end.sides[direction] = Side(member, channel, direction)
        if buffer and not side.is_producer:
            _keep_slots(side, local, found[1] if found else None)
    if start:
        machine.require(address_of(start).offset % BLOCK == 0, "its slots in gm are misaligned")
        size, owner = slots.size * slots.number * len(end.sides), (*member.core[:2], ids.start)
        claim_area(member, start, size, owner, is_private=slots.route == "staged")
    if op.results:
        machine.env[op.result] = end


def _keep_slots(side: Side, local: object, reservation: Op | None) -> None:
    """Require that a consumer's slots lie in its memory, and serve no other ring."""
    member, slots = side.member, side.channel.slots
    machine, space = member.machine, "vec" if side.direction == "c2v" else "mat"
    if not isinstance(local, int):
        machine.require(
            reservation not in member.planned, "another ring has its slots in the same reservation"
        )
        member.planned.append(reservation)
        return
    end = local + slots.size * slots.local
    is_inside = local >= 0 and end <= CAPACITY[machine.arch][space] and local % BLOCK == 0
    machine.require(is_inside, "its slots cannot lie at bytes {} to {} of {}", local, end, space)
    for low, high in (*member.reserved, *member.placed):
        machine.require(high <= local or end <= low, "a tile or another ring lies in its slots")
    member.reserved.append((local, end))


def _find_side(machine: Machine, op: Op) -> tuple[RingEnd, Side]:
    member = machine.member
    end = member.ends.get(init_of(machine.program.facts_of(op).function)[op])
    if end is None:
        raise Undefined(f"{member.name} has not run its ring's init")
    side = end.sides.get(direction_of(op, member.core.kind))
    if side is None or side.is_producer != (STEP[op.name] in ("alloc", "push")):
        raise Undefined(f"{member.name} cannot do this on a ring of dir_mask {end.init.attrs['dir_mask']}")
    return end, side


def _side(machine: Machine, op: Op) -> tuple[RingEnd, Side]:
    end, side = _find_side(machine, op)
    side.choose_lanes(op.attrs["split"])
    machine.spend(DATA_OP_WORK)
    return end, side


def last_entry(machine: Machine, op: Op) -> Hashable:
    """Return a key for the entry that a push or a pop has just handled, which is the same at both ends."""
    _, side = _find_side(machine, op)
    return id(side.channel), side.count - (len(side.held) if side.is_producer else 0)


def _lane(machine: Machine, op: Op) -> int:
    """Return the half of an entry that a lane's op works on."""
    lane = machine.integer(op["lane"]) if "lane" in op.roles else machine.member.core.lane
    machine.require_range(lane, 0, LANES - 1, "there is no lane {}", lane)
    return lane


def _acquire(machine: Machine, pipe: str, messages: list[Message]) -> None:
    """On a5 a wait holds only its pipe, and on a3 the whole core."""
    machine.member.pipes.acquire(pipe if machine.arch == "a5" else S, joined(each.clock for each in messages))


def _sending_pipe(member: Member) -> str:
    return FIX if member.core.kind == "cube" else MTE3


def _begin_entry(machine: Machine, end: RingEnd, side: Side) -> None:
    """Wait until the producer's next slot is free. Only the slots that a launch uses need exist."""
    slots = side.channel.slots
    if start := end.area.origin if isinstance(end.area, Tensor) else end.area:
        earlier = [*end.sides].index(side.direction) * slots.number + side.count % slots.number
        reach(start, (earlier + 1) * slots.size)
    if side.count >= slots.number:
        machine.require_settled(
            slots.number % slots.batch == 0, "credits come too late for {} slots", slots.number
        )
        if side.count % slots.batch == 0:
            _acquire(machine, _sending_pipe(side.member), side.take_credit())
        machine.require_settled(not side.channel.is_miscounted, "the consumer held several entries at a free")
    side.count += 1


def _slot_view(machine: Machine, op: Op, end: RingEnd, side: Side) -> None:
    """Bind an op's view to the global entry that its core has just begun."""
    value, area, slots = op.result if op.results else op["dst"], end.area, side.channel.slots
    assert isinstance(area, Tensor)
    shape, split = tuple(extent or 0 for extent in value.view.shape), op.attrs["split"]
    strides = _dense(shape)
    facts = machine.program.facts_of(op)
    maker = facts.made_by(end.init["gm_slot_tensor"], "pto.make_tensor_view") if op.results else None
    if maker and None not in facts.constants(maker, "strides"):
        strides = area.strides
    machine.require_settled(strides[-1] == 1, "it is open how an entry with an inner stride is laid out")
    start, misalignment = divmod((side.count - 1) % slots.number * slots.size, value.view.element.size)
    machine.require(not misalignment, "its slot starts inside an element")
    offset = 0
    if split and machine.member.core.kind == "vector":
        offset = machine.member.core.lane * math.prod(shape[-1:] if split_axis(split) else shape[-2:])
    view = Tensor(
        GlobalPointer(area.origin.buffer, area.origin.offset + start + offset), shape, strides, "nd"
    )
    span = (view.last + 1 - area.origin.offset - start) * value.view.element.size
    machine.require(span <= slots.size, "its entry reaches {} bytes into a slot of {}", span, slots.size)
    machine.env[value] = view
    side.held.append(None)


def _dense(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _alloc(machine: Machine, op: Op) -> None:
    end, side = _side(machine, op)
    _begin_entry(machine, end, side)
    _slot_view(machine, op, end, side)


def _push(machine: Machine, op: Op) -> None:
    (end, side), member = _side(machine, op), machine.member
    pipe = _sending_pipe(member)
    if isinstance(op["src"].type, View):
        machine.require(bool(side.held), "it pushes an entry that no talloc began")
        side.held.popleft()
        side.send(pipe, Piece(op.attrs["split"], member.core.lane))
        return
    tile = machine.tile(op, "src")
    machine.spend(0, tile.index.size)
    _begin_entry(machine, end, side)
    setter = payload_setter(op, machine.program.facts_of(op).function)
    piece = entries.pushed(machine, op, side.channel.slots, _lane(machine, op), setter)
    member.pipes.follow(pipe, [tile])
    side.send(pipe, piece)


def _consuming_pipe(side: Side) -> str:
    """Return the pipe that waits for an entry on a5."""
    if side.channel.slots.route != "direct":
        return MTE2
    return MTE1 if side.member.core.kind == "cube" else V


def _give_credit(side: Side, pipe: str) -> None:
    if side.count % side.channel.slots.batch == 0:
        side.send(pipe)


def _pop(machine: Machine, op: Op) -> None:
    (end, side), member = _side(machine, op), machine.member
    slots, pipe, value = side.channel.slots, _consuming_pipe(side), op.result if op.results else op["dst"]
    messages = side.receive(f"entry {side.count + 1}")
    _acquire(machine, pipe, messages)
    side.count += 1
    pieces = [message.piece for message in messages if message.piece]
    if not isinstance(value.type, Tile):
        for piece in pieces:
            machine.require(piece.split == op.attrs["split"], "the push has split {}", piece.split)
        _slot_view(machine, op, end, side)
        return
    tile = _fresh_tile(machine, op, value.type)
    side.held.append(tile.cells)
    side.loaded.append(tile.cells)
    if len(side.loaded) > slots.local:
        _give_up(member, side.loaded.popleft(), "a later pop has taken its slot")
    # A direct push has put each half in its lane's own memory, whatever number the pop gives.
    lane = _lane(machine, op) if slots.route == "staged" else member.core.lane
    entries.receive(machine, end.init, slots, tile, Piece(op.attrs["split"], lane), pieces)
    member.pipes.wrote(pipe, tile)
    if slots.route == "staged":
        _give_credit(side, pipe)


def _fresh_tile(machine: Machine, op: Op, made: Tile) -> TileRef:
    """Give a pop's tile bytes of its own, so that older names of its slot can be told from it."""
    cells = machine.program.tile_cells(byte_size(made))
    machine.spend(0, byte_size(made) // made.element.size)
    if op.results:
        tile = machine.env[op.result] = TileRef(made, cells, index_map(made), stated_valid(machine, op, made))
    else:
        tile = machine.tile(op, "dst")
        tile.cells = cells
    return tile


def _give_up(member: Member, cells: Cells, reason: str) -> None:
    cells.loss = cells.loss or reason
    member.pipes.drop(cells)


def _free(machine: Machine, op: Op) -> None:
    _, side = _side(machine, op)
    machine.require(bool(side.held), "it frees an entry that was not popped")
    cells = side.held.popleft()
    if isinstance(named := machine.env[op["src"]] if "src" in op.roles else None, TileRef):
        machine.require(named.cells is cells, "it names another tile than the oldest that is not yet freed")
    if side.channel.slots.route != "staged":
        if cells:
            _give_up(machine.member, cells, "its entry has been freed")
        # pto-isa counts from the latest pop, and not from the entry that is freed.
        side.channel.is_miscounted |= bool(side.held)
        is_cube_of_a5 = (machine.arch, machine.member.core.kind) == ("a5", "cube")
        _give_credit(side, MTE1 if is_cube_of_a5 else _consuming_pipe(side))


def close_rings(member: Member, kept: int = 0) -> None:
    """End all but the first `kept` of a core's rings, as the end of their scope does in C++."""
    machine = member.machine
    while len(member.ends) > kept:
        machine.op, end = member.ends.popitem()
        for side in end.sides.values():
            left = "allocated and never pushed" if side.is_producer else "popped and never freed"
            machine.require(not side.held, "an entry of its ring is {}", left)
            # These last waits order nothing, since compilers end the scope at different ops.
            is_draining = machine.arch == "a3" and side.is_producer
            while is_draining and side.credits_taken < side.count // side.channel.slots.batch:
                side.take_credit()


def require_empty_rings(team: Team) -> None:
    for channel in team.channels.values():
        if left := max(map(len, channel.ready.values())):
            entries_left = "an entry" if left == 1 else f"{left} entries"
            raise Unsettled(f"the launch ends with {entries_left} in a ring that no pop took", miss=left)


def _declare_global(machine: Machine, op: Op) -> None:
    view = op.result.view
    nowhere = GlobalPointer(GlobalBuffer(op.result.name, view.element, Contents(), machine.footprint), 0)
    shape = tuple(extent or 1 for extent in view.shape)
    unbound = Undefined("it uses a declared view that no talloc or tpop has bound")
    machine.env[op.result] = Tensor(nowhere, shape, _dense(shape), None, unbound)


def _set_payload(machine: Machine, op: Op) -> None:
    """A push finds its payload in the text, as ptoas does."""


_BY_STEP: dict[str, Handler] = {"alloc": _alloc, "push": _push, "pop": _pop, "free": _free}
OPS: dict[str, Handler] = {
    **dict.fromkeys(RESERVATIONS, _reserve),
    **dict.fromkeys(INITS, _init),
    **{name: _BY_STEP[step] for name, step in STEP.items()},
    **dict.fromkeys(QUANT_SETTERS, _set_payload),
    "pto.declare_global": _declare_global,
}
