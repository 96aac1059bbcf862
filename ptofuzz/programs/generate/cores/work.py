"""The work on either side of a transfer: making what is sent, and using what arrives."""

import operator
from dataclasses import replace

from ptofuzz.programs.generate import data, operands, recipes, tiles, transfers
from ptofuzz.programs.generate.builder import Live, Size, Storage, Valid
from ptofuzz.programs.generate.cores.builder import SpanBuilder
from ptofuzz.programs.generate.cores.entries import Entry
from ptofuzz.programs.generate.estimates import Estimate, propagate, summed
from ptofuzz.programs.generate.recipes import cube, matrices, views
from ptofuzz.programs.tile_types import accumulator, side
from ptoir.ir import Value
from ptoir.types import BF16, F16, F32, I8, I32
from reference.geometry.tiles import BLOCK

_EXACT_IN_F16 = 2048
_DEEPEST_RECIPE = 2


def any_recipe(b: SpanBuilder) -> None:
    """Follow a recipe as if it lay one region deeper, which keeps its own regions few."""
    depth, b.depth = b.depth, min(b.depth + 1, _DEEPEST_RECIPE)
    recipes.step(b)
    b.depth = depth


def product(b: SpanBuilder, entry: Entry) -> Live:
    """Return an accumulator that holds an entry for the lanes."""
    element = I8 if entry.source == I32 else operands.pick_element(b, (F16, BF16, F32))
    depth, valid_depth = matrices.extent(b, side(element), "k", BLOCK // element.size)
    shape, valid = (entry.shape[0], depth, entry.shape[1]), (entry.valid[0], valid_depth, entry.valid[1])
    return cube.multiply(b, cube.Product(element, shape, valid, data.uniform(cube.SMALL)), "vec")


def can_relay(left: Entry, result: Entry) -> bool:
    """Whether a product of one entry can be the other."""
    has_its_rows = (left.shape[0], left.valid[0]) == (result.shape[0], result.valid[0])
    return has_its_rows and accumulator(left.element) == result.source


def product_of(b: SpanBuilder, left: Live, entry: Entry | None) -> Live:
    """Multiply what the lanes sent. The result has the columns of an entry, or else is fit to be stored."""
    cols = (entry.shape[1], entry.valid[1]) if entry else matrices.extent(b, side(left.element), "n", 16)
    acc = cube.times_loaded(b, left, cols, "vec" if entry else "gm")
    tiles.write(
        b, acc, summed(propagate(operator.mul, left.estimate, cube.SMALL), left.valid[1].high, acc.element)
    )
    return acc


def share(b: SpanBuilder, entry: Entry) -> Live:
    """Return a row-major tile with this lane's share of an entry: if it can, an earlier result."""
    found = [
        tile
        for tile in tiles.live(b, (entry.element, F32) if entry.element.is_float else (entry.element,))
        if tile.valid == entry.share and _stays_exact(tile.estimate)
    ]
    if found and b.chance("sent-from-live-tile"):
        source = b.pick_tile(found)
        name = "pto.tmov" if source.element == entry.element else "pto.tcvt"
        if name == "pto.tmov" and not source.parent:
            return source
        # A move between different shapes is for a5 only.
        if name == "pto.tcvt" or b.arch == "a5":
            return _computed(b, name, source, tiles.new_vec(b, entry.element, entry.share))
    loaded = transfers.load(b, tiles.new_vec(b, entry.element, entry.share), data.uniform(cube.SMALL))
    if entry.element in (F16, F32) and b.chance("computed-before-sending"):
        return _computed(b, "pto.tabs", loaded, loaded if b.uses("in-place") else tiles.new_like(b, loaded))
    return loaded


def _stays_exact(estimate: Estimate) -> bool:
    return estimate.is_integral and not estimate.error and estimate.magnitude <= _EXACT_IN_F16


def _computed(b: SpanBuilder, name: str, source: Live, target: Live) -> Live:
    reach = source.estimate.magnitude
    estimate = source.estimate._replace(low=-reach, high=reach)
    b.emit(name, src=tiles.read(b, source), dst=tiles.write(b, target, estimate))
    return target


def boxed(b: SpanBuilder, rows: Live, entry: Entry) -> Live:
    """Return a share as an NZ tile, since a push on a5 keeps the layout."""
    return transfers.move(b, rows, tiles.new(b, "vec", entry.element, "NZ", entry.share_shape))


def empty_like(b: SpanBuilder, entry: Entry) -> Value:
    """Return a tile without valid elements, which lane 1 pushes on a3 where lane 0 pushes all."""
    nothing = Size.of(0), Size.of(0)
    return tiles.allocate(
        b, replace(tiles.vec_type(b, entry.element, entry.share), valid=(None, None)), nothing
    ).value


def borrowed(b: SpanBuilder, value: Value, valid: Valid, estimate: Estimate) -> Live:
    """Offer a popped tile to the recipes. They only read it, and its parent hides that it has no address."""
    storage = Storage(value.tile.loc, 0, 0, estimate, len(b.loops), is_shared=True, is_frozen=True)
    b.scope.tiles.append(Live(value, valid, storage, Live(value, valid, storage), is_unread=True))
    return b.scope.tiles[-1]


def use_up(b: SpanBuilder, popped: Live) -> None:
    """Read a popped vec tile for the last time, and take it and its parts from the recipes."""
    tile = popped.value.tile
    is_ordinary = tiles.is_plain(popped) and popped.element in operands.ELEMENTS
    if is_ordinary and popped.element == F32 and b.uses("popped-in-place"):
        b.emit("pto.tabs", src=popped.value, dst=popped.value)
        popped.storage.estimate = popped.estimate._replace(low=0, high=popped.estimate.magnitude)
        popped.is_unread = True
    if is_ordinary and b.uses("popped-parts"):
        views.subtile(b, popped).is_unread = True
        popped.is_unread &= not b.chance("parent-left-unstored")
    if is_ordinary and tile.valid == tile.shape and tile.shape[0] % 2 == 0 and b.uses("popped-aliases"):
        rows, cols = tile.shape[0] // 2, tile.shape[1] * 2
        wide = replace(tile, shape=(rows, cols), valid=(rows, cols))
        alias = b.define("pto.treshape", wide, "alias", src=tiles.read(b, popped))
        b.scope.tiles.append(
            Live(alias, (Size.of(rows), Size.of(cols)), popped.storage, popped, is_unread=True)
        )
    if is_ordinary and b.chance("popped-tile-worked-on"):
        any_recipe(b)  # It mostly takes an unread tile.
    for each in [each for each in b.scope.tiles if each.storage is popped.storage]:
        if each.is_unread and b.arch == "a5" and is_ordinary and not b.uses("popped-stored"):
            transfers.move(b, each, tiles.new_vec(b, each.element, each.valid))
        elif each.is_unread:
            transfers.store(b, each)
        b.scope.tiles.remove(each)
