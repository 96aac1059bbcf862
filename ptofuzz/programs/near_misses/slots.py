"""Multi-tiles and buffer ids."""

from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Site, breaks
from ptoir.ir import Op, Value
from ptoir.types import I64, MultiTile
from reference.geometry.slots import slot_type, spanned_bytes
from reference.geometry.tiles import BLOCK, CAPACITY, PLANNING_ALIGNMENT
from reference.rules.events import BUFFER_IDS
from reference.rules.facts import Facts
from reference.rules.rule import pto
from reference.rules.slots import FEWEST_SLOTS, MOST_SLOTS

_ALLOC, _GET, _PLACING = pto("alloc_multi_tile"), pto("multi_tile_get"), pto("alloc_multi_tile tassign")


def _is_placed(op: Op, facts: Facts) -> bool:
    return "addr" in op.roles


@breaks("slot-count", _ALLOC)
def allocate_too_few_or_many(site: Site) -> None:
    count = site.pick((FEWEST_SLOTS - 1, MOST_SLOTS + 1))
    site.insert(replace(site.op, results=(Value(MultiTile(site.op.result.slots.slot, count)),)))


@breaks("slot-type", _GET)
def get_another_type(site: Site) -> None:
    tile = site.op.result.tile
    others = tile_types.grown(tile, 0), replace(tile, pad="zero" if tile.pad == "null" else "null")
    site.insert(replace(site.op, results=(Value(site.pick(others)),)))


@breaks("slot-range", _GET)
def get_missing_slot(site: Site) -> None:
    site.put(slot=site.constant(site.pick((site.op["src"].slots.count, -1, 1 << 32))))


@breaks("valid-range", _ALLOC, lambda op, facts: "valid_row" in op.roles)
def allocate_too_many_rows(site: Site) -> None:
    site.put(valid_row=site.constant(site.op.result.slots.slot.shape[0] + 1))


@breaks("addr-alignment", _PLACING, _is_placed)
def misalign(site: Site) -> None:
    site.put(addr=site.constant(BLOCK // 2, I64))


@breaks("addr-range", _PLACING, _is_placed)
def let_the_end_overhang(site: Site) -> None:
    loc = slot_type(site.op.result).loc
    step = PLANNING_ALIGNMENT[loc]
    last = (CAPACITY[site.arch][loc] - spanned_bytes(site.op.result)) // step * step
    site.put(addr=site.constant(last + step, I64))


@breaks("buffer-id", pto("get_buf rls_buf"))
def take_missing_id(site: Site) -> None:
    site.set(buf_id=site.pick((BUFFER_IDS, -1)))
