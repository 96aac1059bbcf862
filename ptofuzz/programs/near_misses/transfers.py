"""`tload` and `tstore`."""

from collections.abc import Sequence
from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.edit.flow import TRANSFERS, transfer_roles, transfer_tile
from ptofuzz.programs.near_misses.site import Precondition, Site, breaks
from ptofuzz.programs.tile_types import along, extents
from ptoir.ir import Op
from ptoir.types import UI8, UI16, UI32, Arch, Tile
from reference.geometry.tiles import BLOCK, LAYOUTS, box, layout
from reference.geometry.windows import GmLayout, preferred_layout
from reference.rules.rule import pto


def _tile(op: Op) -> Tile:
    return transfer_tile(op).tile


def _tile_is(locs: str, layouts: str = " ".join(LAYOUTS), arch: Arch | None = None) -> Precondition:
    return lambda op, facts: (
        _tile(op).loc in locs.split() and layout(_tile(op)) in layouts.split() and arch in (None, facts.arch)
    )


def _retile(site: Site, tile: Tile) -> None:
    site.retile(transfer_roles(site.op)[0], tile)


def _rewindow(site: Site, shape: Sequence[int], gm: GmLayout | None = None, pitch: int = 0) -> None:
    role = transfer_roles(site.op)[1]
    element = site.op[role].view.element
    site.put(**{role: site.window(shape, element, gm or preferred_layout(_tile(site.op)), pitch)})


def _mismatch_window(site: Site) -> None:
    site.make_static(transfer_roles(site.op)[0])
    rows, cols = extents(_tile(site.op))
    near_rows, near_cols = site.nearby(rows), site.nearby(cols)
    shapes = [(near_rows, cols), (rows, near_cols), (cols, rows), _tile(site.op).shape, (1, rows * cols)]
    shapes += [(rows * 2, cols // 2)] * (cols % 2 == 0) + [(rows // 2, cols * 2)] * (rows % 2 == 0)
    shape = site.pick([shape for shape in shapes if shape != (rows, cols)])
    _rewindow(site, (1,) * site.pick((0, 0, 1, 3)) + shape)


def _mismatch_valid(site: Site) -> None:
    """The window stays, with its rank, strides and offsets."""
    tile, axis = _tile(site.op), site.pick((0, 1))
    _retile(site, tile_types.with_valid(tile, axis, site.nearby(extents(tile)[axis])))


load_other_window = breaks("load-window", pto("tload"))(_mismatch_window)
load_other_valid = breaks("load-window", pto("tload"))(_mismatch_valid)
store_other_window = breaks("store-window", pto("tstore"))(_mismatch_window)
store_other_valid = breaks("store-window", pto("tstore"))(_mismatch_valid)


@breaks("view-rank", TRANSFERS)
def use_six_axes(site: Site) -> None:
    _rewindow(site, (1, 1, 1, 1, *extents(_tile(site.op))))


@breaks("transfer-loc", TRANSFERS, lambda op, facts: facts.arch == "a3" or op.name == "pto.tstore")
def transfer_other_space(site: Site) -> None:
    third = "acc" if site.op.name == "pto.tload" else "mat" if site.arch == "a5" else "scaling"
    _retile(site, tile_types.with_loc(_tile(site.op), site.pick(("right", "bias", third))))


@breaks("transfer-dtype", TRANSFERS, _tile_is("vec mat"))
def transfer_other_width(site: Site) -> None:
    tile = _tile(site.op)
    element = site.pick([element for element in tile_types.ELEMENTS if element.size != tile.element.size])
    _retile(site, tile_types.with_element(tile, element))


@breaks("transfer-layout", TRANSFERS, _tile_is("vec mat"))
def transfer_other_tile_layout(site: Site) -> None:
    site.change_layout(transfer_roles(site.op)[0], "ND", "DN", "NZ", "ZN", "ZZ")


@breaks("transfer-layout", TRANSFERS)
def transfer_other_view_layout(site: Site) -> None:
    tile = _tile(site.op)
    _rewindow(site, extents(tile), "ND" if preferred_layout(tile) == "DN" else "DN")


def _split_axis(site: Site) -> None:
    """The same matrix, with the axis that folds cut in two."""
    tile = _tile(site.op)
    axis = int(preferred_layout(tile) == "DN")
    half = max(2, extents(tile)[axis] // 2)
    _retile(site, tile_types.with_valid(tile, axis, 2 * half))
    rows, cols = along(extents(tile), axis, half)
    _rewindow(site, site.pick(((2, rows, cols), (2, 1, rows, cols), (2, rows, 1, cols))[: 3 - axis]))


box_three_axes = breaks("transfer-axes", pto("tload"), _tile_is("mat", "NZ ZN"))(_split_axis)
unbox_three_axes = breaks("transfer-axes", pto("tstore"), _tile_is("acc", arch="a3"))(_split_axis)


@breaks("transfer-fractal", TRANSFERS, _tile_is("vec mat", "NZ"))
def use_half_boxes(site: Site) -> None:
    tile = _tile(site.op)
    (rows, cols), (height, width) = tile.shape, box(tile)
    height, width = site.pick(((height // 2, width), (height, width // 2)))
    _retile(site, replace(tile, valid=tile.shape))
    _rewindow(site, (1, cols // width, rows // height, height, width), "NZ")


@breaks("transfer-extent", pto("tload"), _tile_is("vec", "ND", "a3"))
def load_too_many_rows(site: Site) -> None:
    element = _tile(site.op).element
    tile = tile_types.whole("vec", element, (4096, BLOCK // element.size))
    _retile(site, tile)
    _rewindow(site, tile.shape)


@breaks("transfer-extent", pto("tload"), _tile_is("mat", "NZ ZN", "a3"))
def load_too_wide_a_pitch(site: Site) -> None:
    _rewindow(site, extents(_tile(site.op)), pitch=65536)


@breaks("transfer-burst", TRANSFERS, _tile_is("mat", arch="a3"))
def transfer_partial_blocks(site: Site) -> None:
    tile = _tile(site.op)
    valid = max(2, tile.shape[0]), tile.shape[1] - 1
    _retile(site, tile_types.with_layout(replace(tile, valid=valid), "ND"))
    _rewindow(site, valid)


@breaks("atomic-dtype", pto("tstore"), _tile_is("vec", "ND DN"))
def add_unsigned_atomically(site: Site) -> None:
    tile = tile_types.with_element(site.tile("src"), site.pick((UI32, UI16, UI8)))
    site.retile("src", tile)
    site.put(dst=site.window(extents(tile), tile.element, preferred_layout(tile)))
    site.set(atomicType="atomic_add")
