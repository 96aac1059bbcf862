"""Tile types, valid operands, sub-tiles and storage."""

from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.edit.editor import with_operands
from ptofuzz.programs.edit.flow import SUB_TILES, TRANSFERS
from ptofuzz.programs.edit.resize import OFFSET_ROLES
from ptofuzz.programs.near_misses.site import Site, breaks, has, located
from ptofuzz.programs.tile_types import along, extents, granules
from ptoir.ir import Op, Value, make_op
from ptoir.query import uses_addresses
from ptoir.types import F32, I64, Tile
from reference.geometry.tiles import BLOCK, CAPACITY, box, byte_size, is_aligned, is_boxed, subset_valid
from reference.rules.rule import family, pto
from reference.rules.tiles import VALID_ROLES

_ELEMENTWISE = family("elementwise")
_SHAPE_FREE = (*(name for name in _ELEMENTWISE if name != "pto.tcvt"), *TRANSFERS)
"""Ops that ask nothing of their operands' shapes."""
_ALLOC = pto("alloc_tile")


def _some_operand(site: Site) -> tuple[str, Tile]:
    role = site.pick(site.tile_roles())
    return role, site.tile(role)


@breaks("tile-shape", _SHAPE_FREE)
def shrink_below_valid(site: Site) -> None:
    role, tile = _some_operand(site)
    valid, steps = extents(tile), granules(tile)
    axis = site.pick([axis for axis in (0, 1) if valid[axis] > steps[axis]] or [0])
    size = (valid[axis] - 1) // steps[axis] * steps[axis]
    site.alter(role, shape=along(tile.shape, axis, size), valid=along(tile.valid, axis, valid[axis]))


@breaks("tile-fractal", _SHAPE_FREE)
def use_unknown_fractal(site: Site) -> None:
    site.alter(site.pick(site.tile_roles()), fractal=site.pick((256, 2048, 64, 513)))


@breaks("tile-alignment", _SHAPE_FREE)
def misalign_shape(site: Site) -> None:
    role, tile = _some_operand(site)
    axis, step = site.pick([(axis, step) for axis, step in enumerate(granules(tile)) if step > 1])
    excess = site.pick((1, step // 2, step - 1))
    site.alter(role, shape=along(tile.shape, axis, tile.shape[axis] + excess))


@breaks("valid-operand", pto("alloc_tile alloc_multi_tile"))
def toggle_valid_operand(site: Site) -> None:
    role = site.pick(VALID_ROLES)
    site.put(**{role: None if role in site.op.roles else site.constant(1)})


@breaks("valid-operand", pto("set_validshape"))
def set_static_valid_shape(site: Site) -> None:
    tile, axis = site.tile("src"), site.pick((0, 1))
    site.retile("src", tile_types.with_valid(tile, axis, tile.shape[axis]))


def _outside(site: Site, size: int) -> int:
    return site.pick((size + 1, -1, 2 * size, -size))


@breaks("valid-range", _SHAPE_FREE)
def allocate_outside_shape(site: Site) -> None:
    (role, tile), axis = _some_operand(site), site.pick((0, 1))
    valid = along(extents(tile), axis, _outside(site, tile.shape[axis]))
    site.put(**{role: site.allocate(tile_types.with_valid(tile, axis, None), valid)})


@breaks("valid-range", pto("set_validshape subview"), has("valid_row"))
def set_outside_shape(site: Site) -> None:
    axis = site.pick((0, 1))
    size = (site.op.attrs.get("sizes") or site.tile("src").shape)[axis]
    site.put(**{VALID_ROLES[axis]: site.constant(_outside(site, size))})


@breaks("reshape-mismatch", pto("treshape"))
def reshape_other_bytes(site: Site) -> None:
    src = site.tile("src")
    moved = tile_types.with_loc(src, "mat" if src.loc == "vec" else "vec")
    reboxed = tile_types.with_layout(src, "ND" if is_boxed(src) else "NZ")
    site.retile("src", site.pick((tile_types.grown(src, 0), tile_types.grown(src, 1), moved, reboxed)))


def _cut_again(site: Site, op: Op, result: Tile) -> None:
    """Cut a second sub-tile beside the first. A use in vec shows its type, which `subset` does not spell."""
    value = Value(result)
    site.insert(replace(op, results=(value,)))
    if result.loc == "vec" and 0 not in result.valid:
        site.insert(
            make_op("pto.tmov", src=value, dst=site.allocate(result) if is_aligned(result) else value)
        )


def _recut(site: Site, axis: int, offset: int, size: int) -> None:
    """A second sub-tile with another window along one axis, and the type that follows from it."""
    op, parent, result = site.op, site.tile("src"), site.op.result.tile
    shape = along(result.shape, axis, size)
    op = replace(with_operands(op, **{OFFSET_ROLES[axis]: site.constant(offset)}), attrs={"sizes": shape})
    if op.name == "pto.subset":
        valid = along(result.valid, axis, subset_valid(parent.valid[axis], offset, size))
    else:
        op, valid = with_operands(op, valid_row=None, valid_col=None), shape
    _cut_again(site, op, replace(result, shape=shape, valid=valid))


@breaks("subtile-bounds", SUB_TILES)
def cut_outside_parent(site: Site) -> None:
    parent, axis = site.tile("src"), site.pick((0, 1))
    step, room, size = granules(parent)[axis], parent.shape[axis], site.op.result.tile.shape[axis]
    _recut(
        site, axis, *site.pick(((0, room + step), (room - size + step, size), (0, 2 * room), (-step, size)))
    )


@breaks("subtile-box", SUB_TILES, lambda op, facts: is_boxed(op["src"].tile))
def cut_through_box(site: Site) -> None:
    parent, axis = site.tile("src"), site.pick((0, 1))
    side = box(parent)[axis]
    has_room = parent.shape[axis] > side
    _recut(site, axis, *site.pick(((0, side // 2), (side // 2, side), (1, side))[: 3 if has_room else 1]))


@breaks("subtile-type", SUB_TILES, located("src", "vec"))
def cut_another_type(site: Site) -> None:
    result = site.op.result.tile
    alike = tuple(element for element in tile_types.ELEMENTS if element.size == result.element.size)
    padded = replace(result, pad="null" if result.pad == "zero" else "zero")
    _cut_again(
        site, site.op, site.pick((tile_types.grown(result, 0), replace(result, element=alike[-1]), padded))
    )


def _misstate_valid(site: Site) -> None:
    result, axis = site.op.result.tile, site.pick((0, 1))
    size, valid = result.shape[axis], result.valid[axis]
    is_free = site.op.name == "pto.subview" and "valid_row" not in site.op.roles
    wrong = (None,) if is_free else (size, None, max(1, (valid or size) - 1), min(size, (valid or 0) + 1))
    stated = site.pick([each for each in wrong if each != valid] or [None])
    _cut_again(site, site.op, replace(result, valid=along(result.valid, axis, stated)))


misstate_subset = breaks("subset-valid", pto("subset"), located("src", "vec"))(_misstate_valid)
misstate_subview = breaks("subview-valid", pto("subview"), located("src", "vec"))(_misstate_valid)


@breaks("addr-mixed", _ALLOC)
def toggle_address(site: Site) -> None:
    site.put(addr=None if "addr" in site.op.roles else site.constant(0, I64))


@breaks("addr-alignment", _ALLOC, has("addr"))
def misalign_address(site: Site) -> None:
    site.put(addr=site.constant((site.facts.constant(site.op["addr"]) or 0) + site.pick((16, 4, 1, 31)), I64))


@breaks("addr-range", _ALLOC, has("addr"))
def place_outside_space(site: Site) -> None:
    tile = site.op.result.tile
    capacity = CAPACITY[site.arch][tile.loc]
    site.put(addr=site.constant(site.pick((capacity - byte_size(tile) + BLOCK, capacity, -BLOCK)), I64))


@breaks("capacity", _ELEMENTWISE, lambda op, facts: not uses_addresses(facts.module))
def overfill_vec(site: Site) -> None:
    """Two or three tiles that are filled and then read, and pass the capacity by a row or so."""
    count, cols = site.pick((2, 3)), 256
    tile = tile_types.whole("vec", F32, (CAPACITY[site.arch]["vec"] // (count * cols * F32.size) + 1, cols))
    first, *others = tiles = [site.allocate(tile) for _ in range(count)]
    for each in tiles:
        site.insert(make_op("pto.texpands", scalar=site.scalar(F32), dst=each))
    for other in others:
        site.insert(make_op("pto.tadd", src0=first, src1=other, dst=first))
