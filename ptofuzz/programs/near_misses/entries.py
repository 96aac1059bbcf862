"""The ops on the entries of a ring, and the payloads of fixpipe pushes."""

from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.edit.editor import with_attrs
from ptofuzz.programs.near_misses.site import Precondition, Site, breaks
from ptoir import rings
from ptoir.ir import Op, Value, make_op
from ptoir.rings import DIRECTION, QUANT_SETTERS, STEP
from ptoir.types import F16, F32, I32, I64, Tile
from reference.rules.facts import Facts

_PUSHES, _POPS, _FREES = ([op for op in STEP if STEP[op] == step] for step in ("push", "pop", "free"))
_FRONT_END_FREES = [name for name in _FREES if name in DIRECTION]
_SPARE_ID = 41


def _on_tile(*locs: str, converts: bool = False) -> Precondition:
    def applies(op: Op, facts: Facts) -> bool:
        entry, init = rings.entry_of(op), rings.init_of(facts.function).get(op)
        is_located = entry is not None and isinstance(entry.type, Tile) and entry.type.loc in locs
        return is_located and init is not None and ("quant" in init.attrs) == converts

    return applies


def _is_split(op: Op, facts: Facts) -> bool:
    return bool(op.attrs["split"])


def _pop_another(site: Site, tile: Tile) -> None:
    """Add a pop of another type of tile, and its free, before the pop."""
    site.define(site.op.name, replace(tile, valid=tile.shape), dict(site.op.attrs))
    site.insert(make_op(site.op.name.replace("tpop", "tfree"), (), site.op.attrs))


@breaks("ring-use", DIRECTION)
def name_a_missing_ring(site: Site) -> None:
    site.set(id=_SPARE_ID)


@breaks("ring-use", _FREES, _is_split)
def split_in_no_known_way(site: Site) -> None:
    site.set(split=site.pick((5, -1)))


@breaks("ring-use", _FRONT_END_FREES, lambda op, facts: not op.operands)
def free_before_the_init(site: Site) -> None:
    if init := rings.init_of(site.facts.function).get(site.original):
        site.replace_other(init, replace(site.op), replace(init))


@breaks("ring-use", rings.FRONT_END_INITS, lambda op, facts: op.attrs["dir_mask"] != 3)
def go_against_the_ring(site: Site) -> None:
    """The producer of a one-way ring frees a slot, as if it were also a consumer."""
    is_cube = site.op.name == "pto.aic_initialize_pipe"
    pushes = (op for op, init in rings.init_of(site.facts.function).items() if init is site.original)
    if push := next((op for op in pushes if STEP.get(op.name) == "push"), None):
        free = make_op("pto.tfree_from_aiv" if is_cube else "pto.tfree_from_aic", (), push.attrs)
        site.replace_other(push, replace(push), free)


@breaks("ring-operands", _PUSHES, _on_tile("acc"))
def push_from_mat(site: Site) -> None:
    site.retile("src", tile_types.with_loc(site.tile("src"), "mat"))


@breaks("ring-operands", ("pto.tpush_to_aic", "pto.tpop_from_aic", "pto.tpush", "pto.tpop"))
def name_a_lane_in_vain(site: Site) -> None:
    site.put(lane=site.constant(0, I64))


@breaks("ring-operands", ("pto.tpop_from_aic", "pto.tpop_from_aiv"), lambda op, facts: not op.operands)
def give_sizes_to_a_static_entry(site: Site) -> None:
    site.put(valid_row=site.constant(1), valid_col=site.constant(1))


@breaks("ring-split", _PUSHES, lambda op, facts: _on_tile("acc")(op, facts) and _is_split(op, facts))
def push_what_the_split_cannot_divide(site: Site) -> None:
    tile, axis = site.tile("src"), (site.op.attrs["split"] + 1) % 2
    other = tile_types.with_valid(tile, axis, tile_types.extents(tile)[axis] - 1)
    site.insert(replace(site.op, operands=(site.allocate(other), *site.op.operands[1:])))


@breaks("ring-split", _FREES, _is_split)
def split_oddly_in_the_wrong_ring(site: Site) -> None:
    site.set(split=site.pick((3, 4)))


@breaks("ring-split", ("pto.tpop_from_aic",), lambda op, facts: op.attrs["split"] > 2)
def pop_an_odd_share_without_sizes(site: Site) -> None:
    site.put(valid_row=None, valid_col=None)


@breaks("ring-slot", _PUSHES, _on_tile("acc", "vec"))
def push_too_much(site: Site) -> None:
    tile = site.tile("src")
    shape = tile.shape[0] * 4, tile.shape[1] * 2
    site.insert(
        replace(
            site.op, operands=(site.allocate(replace(tile, shape=shape, valid=shape)), *site.op.operands[1:])
        )
    )


@breaks("ring-agreement", ("pto.tpop_from_aic", "pto.tpop_from_aiv"), _on_tile("vec", "mat"))
def pop_another_type(site: Site) -> None:
    tile = site.op.result.tile
    alike = [each for each in tile_types.ELEMENTS if each.size == tile.element.size and each != tile.element]
    _pop_another(site, replace(tile, element=site.pick(alike)))


@breaks("ring-agreement", _POPS, lambda op, facts: op.attrs["split"] in (1, 2))
def pop_by_the_other_axis(site: Site) -> None:
    site.set(split=3 - site.op.attrs["split"])


@breaks("ring-freed", _POPS, _on_tile("vec", "mat"))
def free_at_once(site: Site) -> None:
    users = rings.init_of(site.facts.function)
    later = site.facts.ops[site.facts.ops.index(site.original) :]
    frees = (op for op in later if STEP.get(op.name) == "free" and users.get(op) is users[site.original])
    if free := next(frees, None):
        site.replace_other(free)
        site.insert(site.op)
        site.op = replace(free)


@breaks("epilogue-entry", _PUSHES, _on_tile("acc", converts=True))
def push_the_other_sums(site: Site) -> None:
    site.change_element("src", (F32, I32))


@breaks("epilogue-entry", QUANT_SETTERS)
def leave_the_payload_out(site: Site) -> None:
    site.op = make_op("arith.constant", [Value(I32)], {"value": 0})


@breaks("epilogue-entry", ("pto.tpop_from_aic",), _on_tile("vec", converts=True))
def pop_what_the_mode_does_not_give(site: Site) -> None:
    tile = site.op.result.tile
    _pop_another(site, tile_types.whole("vec", F32 if tile.element == F16 else F16, (1, 16)))


@breaks("epilogue-payload", QUANT_SETTERS)
def set_the_payload_of_no_ring(site: Site) -> None:
    site.insert(with_attrs(site.op, id=_SPARE_ID))


@breaks("epilogue-payload", _PUSHES, _on_tile("acc"))
def set_a_payload_without_an_epilogue(site: Site) -> None:
    named = {key: value for key, value in site.op.attrs.items() if key == "id"}
    site.insert(make_op("pto.set_quant_scalar", (), named, value=site.constant(1, F32)))


@breaks("epilogue-payload", QUANT_SETTERS)
def set_the_wrong_payload(site: Site) -> None:
    if "value" in site.op.roles:
        site.put(value=site.constant(1, F16))
    elif site.choices.below(2):
        site.retile("src", tile_types.with_loc(site.tile("src"), "mat"))
    else:
        site.insert(make_op("pto.set_quant_scalar", (), site.op.attrs, value=site.constant(1, F32)))
