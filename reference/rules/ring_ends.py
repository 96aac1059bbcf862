"""Reservations, the inits of rings, and what the two ends of a ring must have in common."""

import math
from collections.abc import Iterator

from ptoir.cores import guarded_ops, kind_of
from ptoir.ir import Function, Op
from ptoir.query import uses_addresses
from ptoir.rings import (
    FRONT_END_INITS,
    INITS,
    LOWERED_INITS,
    RESERVATIONS,
    STEP,
    End,
    consumer_buffer,
    directions,
    gm_area,
    ring_id,
    rings,
)
from ptoir.types import I32, Pointer, View
from reference.geometry.rings import FLAG_IDS, RESERVATION_ALIGNMENT, flag_ids, slots_of
from reference.geometry.slots import slot_type
from reference.geometry.tiles import BLOCK, USABLE
from reference.rules.facts import Facts
from reference.rules.ring_facts import places, reservation_of, uses_at
from reference.rules.rule import first_of, op_rule, pto

_RESERVE = pto("reserve_buffer")
_EPILOGUE = ("layout", "quant", "relu")
_CONSUMER = {"c2v": ("vec", "cube"), "v2c": ("mat", "vector")}
"""By direction: the space of the consumer's slots, and the kind of core that does not own them."""


def _ends(init: Op, facts: Facts) -> tuple[End, ...]:
    return next(ends for ends in rings(facts.module) if any(end.init is init for end in ends))


@op_rule("reservation", "hard", "A reservation names bytes of vec or mat, once", RESERVATIONS)
@first_of
def reservation(op: Op, facts: Facts) -> Iterator[str]:
    attrs = op.attrs
    for other in facts.ops[: facts.ops.index(op)]:
        if other.name == op.name and all(
            other.attrs.get(key) == attrs.get(key) for key in ("name", "peer_func")
        ):
            yield f"@{facts.function.name} names the buffer '{attrs['name']}' twice"
    if op.name not in _RESERVE:
        if not reservation_of(op.result, facts):
            yield f"@{attrs['peer_func']} reserves no buffer '{attrs['name']}'"
        return
    if attrs["location"] not in ("vec", "mat"):
        yield f"it lies in {attrs['location']}, and not in vec or mat"
    if attrs["size"] < 1:
        yield f"its size is {attrs['size']}"
    if attrs["auto"] == ("base" in attrs):
        yield "it must have a base exactly when it is not auto"
    base, room = attrs.get("base", 0), USABLE[facts.arch][attrs["location"]]
    if base % RESERVATION_ALIGNMENT:
        yield f"its base {base} is no multiple of {RESERVATION_ALIGNMENT}"
    if base < 0 or base + attrs["size"] > room:
        yield f"bytes {base} to {base + attrs['size']} leave the {room} of {attrs['location']}"


@op_rule("reservation-mixed", "ruling", "Where anything has an address, each reservation has", _RESERVE)
def reservation_mixed(op: Op, facts: Facts) -> str | None:
    is_mixed = op.attrs["auto"] and uses_addresses(facts.module)
    return "it is auto, while the module gives addresses" if is_mixed else None


@op_rule("ring-core", "hard", "An op on a ring lies in code for its kind of core", (*FRONT_END_INITS, *STEP))
def ring_core(op: Op, facts: Facts) -> str | None:
    guard = places(facts.function)[op].guard
    needed = None if "ring" in op.roles else kind_of(op)
    if guard is None or needed not in (None, guard):
        return f"it must lie in a {needed or 'cube or vector'} function or section"
    return None


@op_rule("ring-init", "hard", "An init has a direction, slots, and the buffers for them", INITS)
@first_of
def ring_init(op: Op, facts: Facts) -> Iterator[str]:
    slots, ways = slots_of(op, facts.arch), directions(op)
    if not ways:
        yield f"dir_mask is {op.attrs['dir_mask']}, and not 1, 2 or 3"
    if min(slots.size, slots.number) < 1:
        yield f"it cannot have {slots.number} slots of {slots.size} bytes"
    if "local_slot_num" in op.attrs:
        if slots.route == "global" or (facts.arch == "a5" and op.name in FRONT_END_INITS):
            yield "only a tile ring on a3 has a local_slot_num"
        if not 1 <= slots.local <= slots.number:
            yield f"local_slot_num is {slots.local}, outside 1..{slots.number}"
    for way in ways if slots.route != "global" or "gm_slot_buffer" in op.roles else ():
        if not consumer_buffer(op, way):
            yield f"it has no consumer's buffer for {way}"
    if op.name in FRONT_END_INITS:
        yield from _front_end_faults(op, facts)
    elif "peer_local" in op.roles and len(ways) == 1:
        yield "it has two consumers' buffers for one direction"


def _front_end_faults(op: Op, facts: Facts) -> Iterator[str]:
    number, size = ring_id(op) or 0, op.attrs["slot_size"]
    if number < 0:
        yield f"its id is {number}"
    for other in facts.ops[: facts.ops.index(op)]:
        if other.name in FRONT_END_INITS and other.name != op.name:
            yield "one function cannot hold both kinds of init"
        if other.name == op.name and ring_id(other) == number:
            yield f"another init has the id {number}"
    if (tensor := op.get("gm_slot_tensor")) is None:
        if facts.arch == "a3" and "gm_slot_buffer" not in op.roles:
            yield "on a3 it needs a gm_slot_buffer"
        return
    if "gm_slot_buffer" in op.roles or "v2c_consumer_buf" in op.roles:
        yield "a gm_slot_tensor goes with no gm_slot_buffer and no v2c_consumer_buf"
    if "c2v_consumer_buf" in op.roles and op.attrs["dir_mask"] != 1:
        yield "a gm_slot_tensor goes with a c2v_consumer_buf only for dir_mask 1"
    view = tensor.view
    held = math.prod(extent or 0 for extent in view.shape) * view.element.size
    if held and size not in (held, 2 * held):
        yield f"slot_size is {size}, and not once or twice the {held} bytes of {view}"


@op_rule("ring-ends", "hard", "A ring has two ends, which agree", INITS)
@first_of
def ring_ends(op: Op, facts: Facts) -> Iterator[str]:
    ends, slots = _ends(op, facts), slots_of(op, facts.arch)
    buffers = [consumer_buffer(op, way) for way in directions(op)]
    makers = [facts.definitions.get(buffer) for buffer in buffers if buffer]
    if any(maker and maker.name in RESERVATIONS for maker in makers):
        if len(ends) != 2 or ends[0].function is ends[1].function:
            yield f"its ring has {len(ends)} of the two ends that it needs, in two functions"
    elif makers and "flag_base" not in op.attrs:
        yield "its consumer's buffer comes from no reservation, and it states no flag_base"
    for function, other in ends:
        theirs = slots_of(other, facts.arch)
        differences = [
            ("dir_mask", op.attrs["dir_mask"], other.attrs["dir_mask"]),
            *zip(("the route", "slot_size", "slot_num", "local_slot_num"), slots, theirs, strict=True),
            *((key, op.attrs.get(key, "absent"), other.attrs.get(key, "absent")) for key in _EPILOGUE),
            *((key, op.attrs.get(key), other.attrs.get(key)) for key in ("flag_base", "nosplit")),
        ]
        for what, here, there in differences:
            if None not in (here, there) and here != there:
                yield f"{what} is {here} here, but {there} in @{function.name}"


@op_rule("ring-nosplit", "hard", "Every entry of a ring is split, or none is", INITS)
def ring_nosplit(op: Op, facts: Facts) -> str | None:
    is_whole = {use.split == 0 for end in _ends(op, facts) for use in uses_at(end, facts)}
    if len(is_whole) > 1:
        return "its ring has ops with split 0 and with another split"
    if "nosplit" in op.attrs and is_whole - {op.attrs["nosplit"]}:
        return f"the splits on its ring contradict nosplit = {str(op.attrs['nosplit']).lower()}"
    return None


@op_rule("ring-flags", "hard", "The rings of a function have flags of their own, 16 in all", INITS)
@first_of
def ring_flags(op: Op, facts: Facts) -> Iterator[str]:
    ids = flag_ids(facts.module)
    own, ends = ids[op], [end.init for end in _ends(op, facts)]
    if own.start < 0 or own.stop > FLAG_IDS:
        yield f"it needs the flags {own.start} to {own[-1]}, and there are only 0 to {FLAG_IDS - 1}"
    # ptoas leaves alone the flags of an end that it cannot pair.
    is_paired = any(reservation_of(consumer_buffer(op, way), facts) for way in directions(op))
    for other in facts.ops if is_paired or slots_of(op, facts.arch).route == "global" else ():
        if other in ids and other not in ends and set(own) & set(ids[other]):
            yield f"another ring also takes some of the flags {own.start} to {own[-1]}"


@op_rule("ring-room", "ruling", "A reservation holds the consumer's slots", INITS)
@first_of
def ring_room(op: Op, facts: Facts) -> Iterator[str]:
    slots = slots_of(op, facts.arch)
    for way in directions(op) if (facts.arch, slots.route) != ("a5", "staged") else ():
        owner, reserve = reservation_of(consumer_buffer(op, way), facts) or (None, op)
        if owner is facts.function and 0 < reserve.attrs["size"] < slots.size * slots.local:
            room = f"'{reserve.attrs['name']}' has {reserve.attrs['size']}"
            yield f"{slots.local} slots of {slots.size} bytes need {slots.size * slots.local}, and {room}"


@op_rule("ring-form", "open", "A ring is one that the sources agree on", INITS)
@first_of
def ring_form(op: Op, facts: Facts) -> Iterator[str]:
    slots, area = slots_of(op, facts.arch), gm_area(op)
    if (facts.arch, slots.route) in (("a3", "direct"), ("a5", "staged")):
        yield f"a {slots.route} ring of tiles is not established on {facts.arch}"
    if slots.route == "global" and len(directions(op)) > 1:
        yield "the two directions of a ring of global entries would share their slots"
    if slots.route != "global" and slots.size % BLOCK:
        yield f"slots of {slots.size} bytes are not aligned to {BLOCK}"
    if area and op.name in LOWERED_INITS and not isinstance(area.type, Pointer | View):
        yield f"{area.type} names no slots in gm"
    if area and isinstance(area.type, Pointer) and area.type.space != "gm":
        yield f"{area.type} does not point into gm"
    if len(_ends(op, facts)) > 2:
        yield "its ring has more than two ends"
    for way in directions(op):
        buffer, (space, stranger) = consumer_buffer(op, way), _CONSUMER[way]
        if buffer and buffer.type != I32:
            yield f"the address of its {way} slots is {buffer.type}"
        if found := reservation_of(buffer, facts):
            owner, reserve = found
            if reserve.attrs["location"] != space or places(owner)[reserve].guard == stranger:
                yield f"its {way} slots are not reserved by their consumer, in {space}"
            if slots.route == "direct" and reserve.attrs["auto"] and _has_neighbours(owner, space, facts):
                yield f"a push may land in {space} while a caller of @{owner.name} has its own tiles there"


def _has_neighbours(owner: Function, space: str, facts: Facts) -> bool:
    """Return whether a kernel allocates tiles outside a function that it calls, and that plans alone."""
    own = {op for op, _ in guarded_ops(facts.module, owner)}
    for kernel in facts.module.kernels:
        reached = {op for op, _ in guarded_ops(facts.module, kernel)}
        allocations = (op for op in reached - own if op.name in pto("alloc_tile alloc_multi_tile"))
        if own <= reached and any(slot_type(op.result).loc == space for op in allocations):
            return True
    return False
