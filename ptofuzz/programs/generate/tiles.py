"""Allocating tiles, and keeping their estimates true as ops read and write them."""

from collections.abc import Container

from ptofuzz.programs.generate import sizes, weights
from ptofuzz.programs.generate.builder import Builder, DeadEndError, Live, Storage, Valid, whole
from ptofuzz.programs.generate.estimates import ANYTHING, Estimate
from ptofuzz.programs.tile_types import granules
from ptoir.ir import Value
from ptoir.types import I64, Extent, Scalar, Tile
from reference.geometry import tiles as geometry
from reference.geometry.tiles import TileLayout

Shape = tuple[int, int]
UNBOXED: tuple[TileLayout, ...] = ("ND", "DN")

_ROOMY_ROWS, _ROOMY_BYTES = 64, 16 << 10


def is_plain(tile: Live, layout: TileLayout = "ND") -> bool:
    return tile.storage.loc == "vec" and geometry.layout(tile.value.tile) == layout


def live(
    b: Builder, elements: Container[Scalar], layouts: Container[TileLayout | None] = ("ND",)
) -> list[Live]:
    """Return the vec tiles in scope that have one of these element types and layouts."""
    found = (tile for tile in b.tiles if tile.element in elements and tile.storage.loc == "vec")
    return [tile for tile in found if geometry.layout(tile.value.tile) in layouts]


def is_static(tile: Live) -> bool:
    return None not in tile.value.tile.valid


def typed(b: Builder, loc: str, element: Scalar, layout: TileLayout, shape: Shape, valid: Valid) -> Tile:
    """The type of a tile, which may hide a constant valid size behind a `?`."""
    shown: tuple[Extent, Extent] = valid[0].static, valid[1].static
    if b.uses("hidden-valid"):
        hidden = b.choices.pick(weights.HIDDEN_AXES)
        shown = None if 0 in hidden else shown[0], None if 1 in hidden else shown[1]
    return Tile(loc, element, shape, shown, *geometry.LAYOUTS[layout], 1024 if loc == "acc" else 512)


def vec_type(b: Builder, element: Scalar, valid: Valid, layout: TileLayout = "ND") -> Tile:
    """A type that holds the valid shape; mostly one in use, since each costs g++ time."""
    for tile in b.tiles:
        is_alike = tile.valid == valid and tile.element == element and is_plain(tile, layout)
        if is_alike and not tile.parent and not b.uses("mixed-shapes"):
            return tile.value.tile
    least = typed(b, "vec", element, layout, (valid[0].high, valid[1].high), valid)
    rows, cols = (
        sizes.round_up(size, unit) + (unit * b.choices.between(1, 2) if b.uses("slack") else 0)
        for size, unit in zip(least.shape, granules(least), strict=True)
    )
    if layout == "ND" and b.uses("roomy"):  # As a model's tile, which is sized for the longest sequence.
        rows = max(rows, min(_ROOMY_ROWS, _ROOMY_BYTES // (cols * element.size)))
    # Row ops want a column that is physically one wide.
    shape = rows, 1 if layout == "DN" and least.shape[1] == 1 else cols
    return Tile("vec", element, shape, least.valid, least.blayout, least.slayout)


def placing(b: Builder, tile: Tile, valid: Valid, start: int) -> dict[str, Value | None]:
    """Return the operands of an allocation."""
    hidden = [b.index(size) if shown is None else None for size, shown in zip(valid, tile.valid, strict=True)]
    address = b.constant(start, I64) if b.uses("addresses") else None
    return {"addr": address, "valid_row": hidden[0], "valid_col": hidden[1]}


def declare(b: Builder, tile: Tile, valid: Valid, start: int) -> Value:
    hint = "t" if tile.loc == "vec" else tile.loc
    return b.define("pto.alloc_tile", tile, hint, **placing(b, tile, valid, start))


def first_free(b: Builder, loc: str) -> int:
    """Return the first address of a space that lies above every tile in scope."""
    ends = [storage.end for scope in b.scopes for storage in scope.storage if storage.loc == loc]
    return sizes.round_up(max(ends, default=0), geometry.PLANNING_ALIGNMENT[loc])


def reserve(b: Builder, loc: str, size: int, *, may_fill: bool = False) -> Storage:
    """Take bytes until the scope ends.

    Unless `may_fill`, a planner is left a quarter of the space, so that it has no excuse for a refusal.
    """
    start, usable = first_free(b, loc), geometry.USABLE[b.arch][loc]
    if start + size > (usable if may_fill else usable * 3 // 4):
        raise DeadEndError
    b.scope.storage.append(Storage(loc, start, start + size, ANYTHING, len(b.loops)))
    return b.scope.storage[-1]


def allocate(b: Builder, tile: Tile, valid: Valid | None = None, *, may_fill: bool = False) -> Live:
    """A new tile, which becomes an operand for others once it is written. Its scope's end frees it."""
    valid = valid or whole(tile.shape)
    storage = reserve(b, tile.loc, geometry.byte_size(tile), may_fill=may_fill)
    return Live(declare(b, tile, valid, storage.start), valid, storage)


def new_vec(b: Builder, element: Scalar, valid: Valid, layout: TileLayout = "ND") -> Live:
    return allocate(b, vec_type(b, element, valid, layout), valid)


def new_like(b: Builder, tile: Live) -> Live:
    return allocate(b, tile.value.tile, tile.valid)


def new(
    b: Builder, loc: str, element: Scalar, layout: TileLayout, shape: Shape, valid: Valid | None = None
) -> Live:
    """Allocate a tile of just that shape, which by default is all valid."""
    valid = valid or whole(shape)
    return allocate(b, typed(b, loc, element, layout, shape, valid), valid)


def new_exact(b: Builder, element: Scalar, shape: Shape, valid: Valid | None = None) -> Live:
    return new(b, "vec", element, "ND", shape, valid)


def set_valid(b: Builder, tile: Live, valid: Valid) -> None:
    b.emit("pto.set_validshape", src=tile.value, valid_row=b.index(valid[0]), valid_col=b.index(valid[1]))
    tile.valid = valid


def read(b: Builder, tile: Live) -> Value:
    tile.is_unread = False
    tile.storage.read_in.update(b.loops[tile.storage.loops :])
    return tile.value


def can_write(b: Builder, tile: Live, estimate: Estimate) -> bool:
    """Whether a tile may get these numbers. An op earlier in an open loop sees them on the next trip."""
    storage = tile.storage
    if storage.is_frozen:
        return False
    return storage.read_in.isdisjoint(b.loops) or storage.estimate.join(estimate) == storage.estimate


def write(b: Builder, tile: Live, estimate: Estimate) -> Value:
    storage = tile.storage
    # A write in a nested scope may not run, and one through an alias may not cover everything.
    is_total = storage in b.scope.storage and not storage.is_shared
    storage.estimate = estimate if is_total else storage.estimate.join(estimate)
    if storage in b.scope.storage and not tile.parent and tile not in b.scope.tiles:
        b.scope.tiles.append(tile)
    root = tile
    while root.parent:
        root = root.parent
    root.is_unread = True
    return tile.value
