"""Reservations and the inits of rings. A change is made at both ends, unless they are to disagree."""

from dataclasses import replace

from ptofuzz.programs.edit.editor import with_attrs
from ptofuzz.programs.edit.lowering import slot_count
from ptofuzz.programs.near_misses.site import Site, breaks, has
from ptoir import rings
from ptoir.ir import Op, Value, make_op
from ptoir.query import uses_addresses
from ptoir.rings import FRONT_END_INITS, INITS, LOWERED_INITS
from ptoir.types import F32, I32, View
from reference.geometry.rings import FLAG_IDS, RESERVATION_ALIGNMENT
from reference.geometry.tiles import BLOCK, CAPACITY
from reference.rules.facts import Facts
from reference.rules.rule import pto

_RESERVE, _IMPORT = pto("reserve_buffer"), pto("import_reserved_buffer")
_SPARE_ID = 40


def _is_placed(op: Op, facts: Facts) -> bool:
    return not op.attrs["auto"]


def _has_tiles(op: Op, facts: Facts) -> bool:
    return not rings.has_global_entries(op)


def _has_epilogue(op: Op, facts: Facts) -> bool:
    return "quant" in op.attrs


def _set_at_both_ends(site: Site, **attrs: object) -> None:
    if peer := rings.peer_of(site.facts.module, site.original):
        site.replace_other(peer.init, with_attrs(peer.init, **attrs))
    site.set(**attrs)


def _users(site: Site) -> list[Op]:
    return [op for op, init in rings.init_of(site.facts.function).items() if init is site.original]


@breaks("reservation", (*_RESERVE, *_IMPORT))
def name_a_buffer_twice(site: Site) -> None:
    site.insert(replace(site.op, results=(Value(I32),)))


@breaks("reservation", _IMPORT)
def import_what_nobody_reserves(site: Site) -> None:
    site.define("pto.import_reserved_buffer", I32, {**site.op.attrs, "name": "missing"})


@breaks("reservation", _RESERVE)
def reserve_nothing_or_elsewhere(site: Site) -> None:
    is_auto, too_much = site.op.attrs["auto"], CAPACITY[site.arch][site.op.attrs["location"]] + BLOCK
    changes = (
        {"size": site.pick((0, -BLOCK, too_much))},
        {"location": site.pick(("acc", "left", "gm", "scaling"))},
        {"base": 0 if is_auto else None},
    )
    attrs = {**site.op.attrs, "name": "spare", **site.pick(changes)}
    site.define(site.op.name, I32, {key: value for key, value in attrs.items() if value is not None})


@breaks("reservation", _RESERVE, _is_placed)
def misplace_a_reservation(site: Site) -> None:
    top = CAPACITY[site.arch][site.op.attrs["location"]]
    site.set(base=site.pick((site.op.attrs["base"] + BLOCK, -RESERVATION_ALIGNMENT, top)))


@breaks("reservation-mixed", _RESERVE, lambda op, facts: uses_addresses(facts.module))
def leave_one_to_the_planner(site: Site) -> None:
    site.set(auto=True, base=None)


@breaks("ring-room", _RESERVE)
def reserve_too_little(site: Site) -> None:
    site.set(size=site.pick((site.op.attrs["size"] // 2, BLOCK)))


@breaks("ring-core", FRONT_END_INITS)
def initialize_for_the_other_core(site: Site) -> None:
    site.op = replace(site.op, name=site.other_than(site.op.name, FRONT_END_INITS))


@breaks("ring-init", INITS)
def give_no_slots(site: Site) -> None:
    _set_at_both_ends(site, **{site.pick(("slot_num", "slot_size")): site.pick((0, -1))})


@breaks("ring-init", (*FRONT_END_INITS, "pto.initialize_l2g2l_pipe"))
def keep_too_many_or_few_slots(site: Site) -> None:
    counts = (0, slot_count(site.op) + 1, *[1] * (site.arch == "a5" or rings.has_global_entries(site.op)))
    _set_at_both_ends(site, local_slot_num=site.pick(counts))


@breaks("ring-init", FRONT_END_INITS, lambda op, facts: "gm_slot_tensor" in op.roles)
def initialize_a_second_ring_badly(site: Site) -> None:
    """A ring of global entries needs no other end, so the added one breaks nothing else."""
    spare = with_attrs(site.op, id=_SPARE_ID, quant=None, layout=None, relu=None, local_slot_num=None)
    spare = make_op(spare.name, (), spare.attrs, gm_slot_tensor=spare["gm_slot_tensor"])
    changes = {"dir_mask": site.pick((0, 4))}, {"id": -1}, {"slot_size": site.op.attrs["slot_size"] * 3}
    site.insert(with_attrs(spare, **site.pick(changes)))


@breaks("ring-init", FRONT_END_INITS, has("gm_slot_buffer"))
def leave_out_the_area(site: Site) -> None:
    site.put(gm_slot_buffer=None)


@breaks("ring-init", FRONT_END_INITS, has("gm_slot_tensor"))
def name_the_area_twice(site: Site) -> None:
    site.put(gm_slot_buffer=site.pointer(F32))


@breaks("ring-init", LOWERED_INITS, lambda op, facts: op.attrs["dir_mask"] != 3 and "local" in op.roles)
def give_one_direction_two_buffers(site: Site) -> None:
    site.put(peer_local=site.op["local"])


@breaks("ring-ends", INITS, _has_tiles)
def disagree_on_the_slots(site: Site) -> None:
    slots = slot_count(site.op)
    fewer = {"slot_num": slots // 2 or 2, "local_slot_num": None}
    site.set(**site.pick(({"slot_size": site.op.attrs["slot_size"] + BLOCK}, fewer)))


@breaks("ring-ends", INITS, _has_tiles)
def leave_an_end_alone(site: Site) -> None:
    if peer := rings.peer_of(site.facts.module, site.original):
        _drop_users(site, peer)
        site.replace_other(peer.init)


def _drop_users(site: Site, end: rings.End) -> None:
    """What a pop or an alloc gave is only declared."""
    for op in (op for op, init in rings.init_of(end.function).items() if init is end.init):
        names = (
            "pto.declare_global" if isinstance(it.type, View) else "pto.declare_tile" for it in op.results
        )
        site.replace_other(op, *(make_op(name, op.results) for name in names))


@breaks("ring-ends", INITS, lambda op, facts: _has_tiles(op, facts) and "flag_base" not in op.attrs)
def pass_plain_addresses(site: Site) -> None:
    roles = ("c2v_consumer_buf", "v2c_consumer_buf", "local", "peer_local")
    site.put(**{role: site.constant(0, I32) for role in roles if role in site.op.roles})


@breaks("ring-ends", LOWERED_INITS)
def disagree_on_the_flags(site: Site) -> None:
    _set_at_both_ends(site, flag_base=FLAG_IDS - 4)
    site.set(flag_base=FLAG_IDS - 6)


@breaks("ring-ends", INITS, _has_epilogue)
def disagree_on_the_epilogue(site: Site) -> None:
    site.set(relu=site.other_than(site.op.attrs["relu"], ("no_relu", "normal_relu")))


@breaks("ring-ends", INITS, lambda op, facts: not _has_epilogue(op, facts))
def disagree_on_nosplit(site: Site) -> None:
    """The ring's ops go, or they would contradict one of the two statements as well."""
    if peer := rings.peer_of(site.facts.module, site.original):
        _drop_users(site, peer)
        _drop_users(site, rings.End(site.facts.function, site.original))
        _set_at_both_ends(site, nosplit=True)
        site.set(nosplit=False)


@breaks("ring-nosplit", INITS, lambda op, facts: not _has_epilogue(op, facts))
def state_the_opposite_of_the_splits(site: Site) -> None:
    splits = [op.attrs["split"] for op in _users(site) if "split" in op.attrs]
    _set_at_both_ends(site, nosplit=None)
    site.set(nosplit=any(splits))


@breaks("ring-nosplit", INITS, lambda op, facts: not _has_epilogue(op, facts))
def split_only_some(site: Site) -> None:
    """A free moves no data, so its split can differ without any other harm."""
    frees = [op for op in _users(site) if rings.STEP.get(op.name) == "free"]
    _set_at_both_ends(site, nosplit=None)
    for op in frees[:1]:
        site.replace_other(op, with_attrs(op, split=int(not op.attrs["split"])))


@breaks("ring-nosplit", INITS, lambda op, facts: op.attrs["dir_mask"] != 3 and not _has_epilogue(op, facts))
def split_at_one_end_only(site: Site) -> None:
    """The consumer keeps only its frees, since a pop would also disagree with the pushes."""
    _set_at_both_ends(site, nosplit=None)
    _drop_users(site, rings.End(site.facts.function, site.original))
    for op in (op for op in _users(site) if rings.STEP.get(op.name) == "free"):
        site.replace_other(op, with_attrs(op, split=int(not op.attrs["split"])))


@breaks("ring-flags", FRONT_END_INITS)
def open_too_many_rings(site: Site) -> None:
    view = _slot_view(site)
    for number in range(FLAG_IDS // 2):
        attrs = {"id": _SPARE_ID + number, "dir_mask": 1, "slot_size": BLOCK}
        site.insert(make_op(site.op.name, (), attrs, gm_slot_tensor=view))


def _slot_view(site: Site) -> Value:
    cols = BLOCK // F32.size
    sizes = {"shape": site.constants((1, cols)), "strides": site.constants((cols, 1))}
    return site.define("pto.make_tensor_view", View((1, cols), F32), src=site.pointer(F32), **sizes)


@breaks("ring-flags", LOWERED_INITS)
def take_flags_that_are_missing(site: Site) -> None:
    base = site.pick((FLAG_IDS - 1, FLAG_IDS, -2))
    peer = rings.peer_of(site.facts.module, site.original)
    if peer and peer.init.name in LOWERED_INITS:
        _set_at_both_ends(site, flag_base=base)
    site.set(flag_base=base)


@breaks("ring-flags", LOWERED_INITS, lambda op, facts: "flag_base" in op.attrs)
def take_the_flags_of_another_ring(site: Site) -> None:
    attrs = {"dir_mask": 1, "slot_size": BLOCK, "slot_num": 1, "flag_base": site.op.attrs["flag_base"]}
    attrs["frontend_id"] = _SPARE_ID
    site.define("pto.initialize_l2g2l_pipe", site.op.result.type, attrs, gm=_slot_view(site))


@breaks("epilogue-ring", INITS, _has_epilogue)
def leave_nosplit_unstated(site: Site) -> None:
    site.set(nosplit=None)
