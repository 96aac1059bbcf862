"""Recipes that give a tile's bytes another name or another valid shape."""

from dataclasses import replace
from typing import NamedTuple

from ptofuzz.programs.generate import data, operands, sizes, tiles, transfers
from ptofuzz.programs.generate.builder import ZERO, Builder, Live, Size, Storage
from ptofuzz.programs.generate.estimates import whole_range
from ptofuzz.programs.tile_types import granules
from ptoir.types import Extent, Tile
from reference.geometry import tiles as geometry


class Cut(NamedTuple):
    """One axis of a sub-tile."""

    offset: Size
    size: int
    valid: Size


def cut_out(b: Builder, parent: Live, rows: Cut, cols: Cut) -> Live:
    """A sub-tile whose valid region is the part of its parent's that it covers."""
    name = "pto.subview" if b.syntax.has("subview") else "pto.subset"
    tile, cuts, stated = parent.value.tile, (rows, cols), {}
    if name == "pto.subset":
        shown = [_subset_valid(b, *each) for each in zip(tile.valid, cuts, strict=True)]
    else:
        shown = [cut.valid.static for cut in cuts]
        if None in shown or b.chance("stated-subview-valid"):
            stated = {"valid_row": b.index(rows.valid), "valid_col": b.index(cols.valid)}
    part = replace(tile, shape=(rows.size, cols.size), valid=(shown[0], shown[1]))
    corner = {"row": b.index(rows.offset), "col": b.index(cols.offset)}
    value = b.define(name, part, "part", {"sizes": part.shape}, src=parent.value, **corner, **stated)
    parent.storage.is_shared = True
    return Live(value, (rows.valid, cols.valid), parent.storage, parent)


def _subset_valid(b: Builder, parent_valid: Extent, cut: Cut) -> Extent:
    if cut.offset.value and not b.uses("static-runtime-subset"):
        return None
    return geometry.subset_valid(parent_valid, cut.offset.static, cut.size)


def _cut(b: Builder, extent: int, available: Size, unit: int) -> Cut:
    size = unit * sizes.edge(b, extent // unit)
    if size <= available.low and b.uses("runtime-corners"):
        last = (available.low - size) // unit * unit
        return Cut(sizes.varying(b, 0, last, "corner", unit), size, Size.of(size))
    # The last place is the one most likely to hang over the end of the valid region.
    last = min(extent - size, available.low - 1) // unit
    offset = unit * (last if b.chance("last-subtile") else b.choices.between(0, last))
    low, high = (geometry.clipped_valid(end, offset, size) for end in (available.low, available.high))
    if low == high:
        return Cut(Size.of(offset), size, Size.of(low))
    valid = b.arith("minsi", b.arith("subi", b.index(available), offset), size, "rest")
    return Cut(Size.of(offset), size, Size(low, high, valid))


def subtile(b: Builder, parent: Live) -> Live:
    tile = parent.value.tile
    contiguous, is_boxed = int(tile.blayout == "row_major"), geometry.is_boxed(tile)
    may_narrow = b.syntax.has("subview") or (not is_boxed and b.uses("narrow-subset"))
    rows, cols = (
        _cut(b, extent, available, unit) if may_narrow or axis != contiguous else Cut(ZERO, extent, available)
        for axis, (extent, available, unit) in enumerate(
            zip(tile.shape, parent.valid, granules(tile), strict=True)
        )
    )
    part = cut_out(b, parent, rows, cols)
    b.scope.tiles.append(part)
    return part


def _parent(b: Builder) -> Live:
    """Return a tile to cut, at times with a history, a layout or a tail that the sub-tile has to follow."""
    if b.uses("pto.set_validshape", "parent"):
        return set_validshape(b)
    if b.uses("column-major", "parent"):
        return operands.fill(b, operands.fresh(b, layout="DN"))
    if b.uses("slack", "extra"):
        valid = operands.pick_valid(b)
        tight = tiles.vec_type(b, operands.pick_element(b), valid)
        roomy = replace(tight, shape=(tight.shape[0] + sizes.edge(b, 16), tight.shape[1]))
        return operands.fill(b, tiles.allocate(b, roomy, valid))
    found = [tile for tile in b.tiles if tile.storage.loc == "vec" and tile.valid[0].high > 1]
    return b.pick_tile(found) if found else operands.source(b)


def read_subtile(b: Builder) -> None:
    parent = _parent(b)
    part = subtile(b, parent)
    part.is_unread = True
    if b.chance("parent-left-unstored"):
        tiles.read(b, parent)


def write_subtile(b: Builder) -> None:
    parent = _parent(b)
    span = operands.pick_range(b, parent.element)
    if not tiles.can_write(b, parent, span):
        return
    part = subtile(b, parent)
    if tiles.is_plain(part) and part.element in operands.ELEMENTS and b.chance("subtile-written-by-tmov"):
        transfers.move(b, transfers.load(b, tiles.new_like(b, part), data.uniform(span)), part)
    else:
        transfers.load(b, part, data.uniform(span))


def _whole_static(b: Builder) -> Live:
    """An exactly known tile that owns its bytes, with a static valid shape."""
    static = filter(tiles.is_static, tiles.live(b, operands.ELEMENTS, tiles.UNBOXED))
    if found := [tile for tile in static if not (tile.parent or tile.estimate.error)]:
        return b.pick_tile(found)
    element = operands.pick_element(b)
    shape = sizes.edge(b, 8), 32 // element.size * b.choices.between(1, 4)
    return operands.fill(b, tiles.allocate(b, Tile("vec", element, shape, shape)))


def rename(b: Builder, name: str, source: Live, tile: Tile, storage: Storage) -> Live:
    """Give a tile's bytes another type, by the op or by allocating at the same address."""
    valid = Size.of(tile.valid[0] or 0), Size.of(tile.valid[1] or 0)
    src = tiles.read(b, source)
    if b.uses("addresses", "alias"):
        value = tiles.declare(b, tile, valid, storage.start)
    else:
        value = b.define(name, tile, "alias", src=src)
    storage.is_shared = True
    b.scope.tiles.append(Live(value, valid, storage, source, is_unread=True))
    return b.scope.tiles[-1]


def treshape(b: Builder) -> None:
    source = _whole_static(b)
    tile = source.value.tile
    (rows, cols), valid_rows, unit = tile.shape, source.valid[0].high, granules(tile)[1]
    widths = [
        width
        for width in range(unit, min(valid_rows * cols, 128) + 1, unit)
        if rows * cols % width == valid_rows * cols % width == 0 and rows * cols // width <= 64
    ]
    if tiles.is_plain(source) and tile.valid[1] == cols and widths and not b.chance("transposing-reshape"):
        width = b.choices.pick(widths)
        new = replace(tile, shape=(rows * cols // width, width), valid=(valid_rows * cols // width, width))
    else:
        other = "col_major" if tile.blayout == "row_major" else "row_major"
        new = replace(tile, shape=(cols, rows), valid=(tile.valid[1], tile.valid[0]), blayout=other)
    rename(b, "pto.treshape", source, new, source.storage)


def bitcast(b: Builder) -> None:
    source = _whole_static(b)
    tile = source.value.tile
    # A narrower type sees only the first bytes, which are defined only if all are.
    is_full = tile.valid == tile.shape
    elements = [
        element
        for element in operands.ELEMENTS
        if element != tile.element
        and (element.size == tile.element.size or (is_full and element.size < tile.element.size))
        and geometry.is_aligned(replace(tile, element=element))
    ]
    element = operands.pick_element(b, elements)
    # The two names have estimates of their own, so neither may be written any more.
    source.storage.is_frozen = True
    storage = replace(source.storage, estimate=whole_range(element))
    rename(b, "pto.bitcast", source, replace(tile, element=element), storage)


def resizable(b: Builder) -> Live:
    """A new tile that `set_validshape` takes."""
    valid = operands.pick_valid(b)
    tile = tiles.vec_type(b, operands.pick_element(b), valid)
    return tiles.allocate(b, replace(tile, valid=(None, None)), valid)


def resize(b: Builder, tile: Live, limits: tuple[int, int]) -> None:
    rows, cols = (sizes.up_to(b, sizes.edge(b, limit), "valid", "pto.set_validshape") for limit in limits)
    tiles.set_valid(b, tile, (rows, cols))


def set_validshape(b: Builder) -> Live:
    """Shrink a tile over its numbers, or give it any valid shape and then load it."""
    found = [
        tile
        for tile in b.scope.tiles
        if tile.value.tile.valid == (None, None) and tiles.is_plain(tile) and not tile.storage.is_shared
    ]
    if not found and b.chance("resize-before-load"):
        tile = resizable(b)
        resize(b, tile, tile.value.tile.shape)
        return operands.fill(b, tile)
    tile = b.pick_tile(found) if found else operands.fill(b, resizable(b))
    resize(b, tile, (tile.valid[0].low, tile.valid[1].low))
    tile.is_unread = True
    return tile
