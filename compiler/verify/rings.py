"""Rules on reservations and on the inits of rings. They see a program before its rings are lowered."""

from math import prod

from compiler.flow import Flow
from compiler.passes.lower_rings import flag_bases, steps_of
from compiler.rings import (
    CONSUMER_LOCS,
    FLAG_IDS,
    RESERVATION_UNIT,
    flag_count,
    local_bytes,
    local_slot_count,
    route_of,
    slot_count,
)
from compiler.storage import unreserved
from compiler.verify.rule import Rules
from ptoir.cores import kind_of
from ptoir.ir import Op
from ptoir.query import uses_addresses
from ptoir.rings import (
    DIRECTION,
    FRONT_END_INITS,
    INITS,
    RESERVATIONS,
    STEP,
    End,
    consumer_buffer,
    directions,
    has_global_entries,
    reservation_name,
    ring_id,
    rings,
)
from ptoir.types import Arch, View

RULES = Rules()


def view_bytes(view: View) -> int | None:
    return None if None in view.shape else prod(filter(None, view.shape)) * view.element.bits // 8


def ends_of(flow: Flow, init: Op) -> tuple[End, ...]:
    return next(ends for ends in rings(flow.module) if End(flow.function, init) in ends)


def _reservations(end: End) -> list[Op]:
    """Return the ops that reserve or import the buffers of an end."""
    buffers = {consumer_buffer(end.init, direction) for direction in directions(end.init)}
    return [op for op in end.function.body.walk() if op.name in RESERVATIONS and op.result in buffers]


def _room_complaint(op: Op, arch: Arch) -> str | None:
    loc, size, base = op.attrs["location"], op.attrs["size"], op.attrs.get("base", 0)
    if loc not in CONSUMER_LOCS.values() or size < 1:
        return f"expects a positive size in vec or mat, but got {size} in {loc}"
    if op.attrs["auto"] == ("base" in op.attrs):
        return "expects a base exactly when auto is false"
    if base % RESERVATION_UNIT:
        return f"expects base to be a multiple of {RESERVATION_UNIT}, but got {base}"
    limit = unreserved(arch, loc)
    fits = 0 <= base <= limit - size
    return None if fits else f"{loc} overflow: {size} bytes at base {base} do not lie within its {limit}"


@RULES.add("reservation", *RESERVATIONS)
def _reservation(flow: Flow, op: Op) -> str | None:
    owner, name = reservation_name(flow.function, op)
    alike = (other for other in flow.ops if other.name == op.name and other is not op)
    if any(reservation_name(flow.function, other) == (owner, name) for other in alike):
        return f"names the buffer '{name}' twice in one function"
    if op.name == "pto.reserve_buffer":
        return _room_complaint(op, flow.arch)
    theirs = (other for peer in flow.module.functions if peer.name == owner for other in peer.body.walk())
    is_reserved = any(other.name == "pto.reserve_buffer" and other.attrs["name"] == name for other in theirs)
    return None if is_reserved else f"expects @{owner} to reserve a buffer '{name}'"


@RULES.add("reservation-mixed", "pto.reserve_buffer")
def _mixed(flow: Flow, op: Op) -> str | None:
    is_mixed = op.attrs["auto"] and uses_addresses(flow.module)
    return "requires a base in a module that has addresses" if is_mixed else None


@RULES.add("ring-core", *FRONT_END_INITS, *STEP)
def _core(flow: Flow, op: Op) -> str | None:
    guard = flow.guards[op]
    wanted = kind_of(op) if op.name in (*FRONT_END_INITS, *DIRECTION) else None
    if guard is None or wanted not in (None, guard):
        return f"must be in a {wanted or 'cube or vector'} function or section"
    return None


def _counts_complaint(op: Op, arch: Arch) -> str | None:
    if not directions(op):
        return f"expects a dir_mask of 1, 2 or 3, but got {op.attrs['dir_mask']}"
    size, slots = op.attrs["slot_size"], slot_count(op)
    if size < 1 or slots < 1:
        return f"expects a positive number and size of slots, but got {slots} of {size} bytes"
    if "local_slot_num" not in op.attrs:
        return None
    if has_global_entries(op) or (arch == "a5" and op.name in FRONT_END_INITS):
        return "takes no local_slot_num with global entries, or on a5"
    local = local_slot_count(op)
    return None if 1 <= local <= slots else f"expects a local_slot_num in 1..{slots}, but got {local}"


def _buffers_complaint(op: Op) -> str | None:
    lacking = [way for way in directions(op) if consumer_buffer(op, way) is None]
    if lacking and not (has_global_entries(op) and "gm_slot_buffer" not in op.roles):
        return f"expects a consumer's buffer for {lacking[0]}"
    return (
        "takes one buffer for one direction" if "peer_local" in op.roles and len(directions(op)) < 2 else None
    )


def _front_end_complaint(flow: Flow, op: Op) -> str | None:
    id, others = op.attrs.get("id", 0), [each for each in flow.ops if each.name in FRONT_END_INITS]
    if id < 0 or sum(ring_id(other) == id for other in others) > 1:
        return f"expects an id that is not negative and not repeated, but got {id}"
    if any(other.name != op.name for other in others):
        return "cannot share a function with an init for the other kind of core"
    if (slot := op.get("gm_slot_tensor")) is None:
        lacks_area = flow.arch == "a3" and "gm_slot_buffer" not in op.roles
        return "requires gm_slot_buffer or gm_slot_tensor on a3" if lacks_area else None
    allowed = {"gm_slot_tensor", "c2v_consumer_buf"} if op.attrs["dir_mask"] == 1 else {"gm_slot_tensor"}
    if extra := [role for role in op.roles if role not in allowed]:
        return f"cannot combine gm_slot_tensor with {extra[0]}"
    size, entry = op.attrs["slot_size"], view_bytes(slot.view)
    fits = entry is None or size in (entry, 2 * entry)
    return None if fits else f"expects a slot_size of {entry} bytes or twice that, but got {size}"


@RULES.add("ring-init", *INITS)
def _init(flow: Flow, op: Op) -> str | None:
    complaint = _counts_complaint(op, flow.arch) or _buffers_complaint(op)
    return complaint or (_front_end_complaint(flow, op) if op.name in FRONT_END_INITS else None)


def _terms(init: Op, arch: Arch) -> dict[str, object]:
    """Return what the ends of a ring must agree on. A term that only one has is no disagreement."""
    return {
        **{
            key: init.attrs[key]
            for key in ("dir_mask", "slot_size", "flag_base", "nosplit")
            if key in init.attrs
        },
        "route": route_of(init, arch),
        "slot_num": slot_count(init),
        "local_slot_num": local_slot_count(init),
        "acc_push_epilogue": [init.attrs.get(key) for key in ("layout", "quant", "relu")],
    }


@RULES.add("ring-ends", *INITS)
def _ends(flow: Flow, op: Op) -> str | None:
    ends = ends_of(flow, op)
    if _reservations(End(flow.function, op)):
        if len(ends) != 2 or ends[0].function is ends[1].function:
            return "expects exactly one other init on its reservation, in another function"
    elif not has_global_entries(op) and "flag_base" not in op.attrs:
        return "expects a reserved or imported buffer, unless it has a flag_base"
    ours = _terms(op, flow.arch)
    for theirs in (_terms(init, flow.arch) for _, init in ends):
        if key := next((key for key in ours if theirs.get(key, ours[key]) != ours[key]), None):
            return f"expects both ends to have the same {key}, but got {ours[key]} and {theirs[key]}"
    return None


@RULES.add("ring-nosplit", *INITS)
def _nosplit(flow: Flow, op: Op) -> str | None:
    claims = {step.attrs["split"] == 0 for step in steps_of(ends_of(flow, op))}
    if len(claims) > 1:
        return "cannot mix split 0 with another split on one ring"
    is_contradicted = "nosplit" in op.attrs and claims - {op.attrs["nosplit"]}
    return "expects nosplit to agree with the splits of its ring" if is_contradicted else None


@RULES.add("ring-flags", *INITS)
def _flags(flow: Flow, op: Op) -> str | None:
    bases = flag_bases(flow.module)
    ids = {ends: range(base, base + flag_count(ends[0].init)) for ends, base in bases.items()}
    ours = ids.pop(ends_of(flow, op))
    if ours.start < 0 or ours.stop > FLAG_IDS:
        return f"expects flag ids in 0..{FLAG_IDS - 1}, but needs {ours.start}..{ours.stop - 1}"
    if has_global_entries(op) or _reservations(End(flow.function, op)):
        beside = (
            theirs for ends, theirs in ids.items() if any(end.function is flow.function for end in ends)
        )
        if shared := {id for theirs in beside for id in theirs if id in ours}:
            return f"shares the flag id {min(shared)} with another ring"
    return None


@RULES.add("ring-room", *INITS)
def _room(flow: Flow, op: Op) -> str | None:
    if flow.arch == "a5" and route_of(op, flow.arch) == "staged":
        return None
    for reservation in _reservations(End(flow.function, op)):
        if (size := reservation.attrs.get("size")) is not None and size < local_bytes(op):
            return f"expects a reservation of at least {local_bytes(op)} bytes, but got {size}"
    return None
