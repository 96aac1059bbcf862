"""Finding operands that suit an op among the live tiles, or else loading new ones."""

from collections.abc import Callable, Sequence
from functools import cache

from ptofuzz.programs.generate import data, sizes, tiles, transfers
from ptofuzz.programs.generate.builder import Builder, DeadEndError, Live, Size, Valid
from ptofuzz.programs.generate.estimates import Estimate
from ptofuzz.programs.generate.windows import BOX_ROWS
from ptoir.types import BF16, F16, F32, SCALARS, Scalar
from reference.geometry.tiles import BLOCK, TileLayout

Accepts = Callable[[Estimate, Scalar], bool]

ELEMENTS = (F32, F16, BF16, *(SCALARS[f"{sign}i{bits}"] for sign in ("", "u", "s") for bits in (32, 16, 8)))
"""Those that every vec tile can be loaded with."""
_BLOCKS = (1, 2, 3, 8)


def anything(_estimate: Estimate, _element: Scalar) -> bool:
    return True


def pick_element(b: Builder, elements: Sequence[Scalar] = ELEMENTS) -> Scalar:
    favoured = [element for element in elements if toggles_of(element) <= b.toggles]
    return b.choices.pick(favoured or [element for element in elements if element.kind != "signed"])


@cache
def toggles_of(element: Scalar) -> set[str]:
    if element.is_float:
        return {element.name}
    return {f"int{element.bits}", *([] if element.kind == "signless" else [element.kind])}


def pick_valid(b: Builder, element: Scalar | None = None) -> Valid:
    """Pick a valid shape. With `element`, its rows at times end beside the edge of a block or a repeat."""
    known = [tile.valid for tile in b.tiles if tiles.is_plain(tile) and tile.valid[0].high <= 33]
    if known and not b.chance("new-valid-shape"):
        return b.choices.pick(known)
    if b.uses("whole-boxes"):
        return Size.of(BOX_ROWS * b.choices.between(1, 2)), Size.of(b.choices.pick((8, 16, 32)))
    rows = sizes.edge(b, 33 if b.chance("many-rows") else 9)
    if element and rows < 16 and b.uses("block-edges"):
        cols = b.choices.pick(_BLOCKS) * BLOCK // element.size + b.choices.pick((0, 1, -1, 3))
    else:
        cols = sizes.edge(b, 65 if rows < 16 else 33)
    return sizes.up_to(b, rows, "rows"), sizes.up_to(b, cols, "cols")


def pick_range(b: Builder, element: Scalar, accepts: Accepts = anything) -> Estimate:
    ranges = data.ranges(element)
    first = b.choices.below(len(ranges))
    for estimate in (*ranges[first:], *ranges[:first]):
        if estimate.fits(element) and accepts(estimate, element):
            return estimate
    raise DeadEndError


def fill(b: Builder, tile: Live, accepts: Accepts = anything) -> Live:
    return transfers.load(b, tile, data.uniform(pick_range(b, tile.element, accepts)))


def fresh(b: Builder, elements: Sequence[Scalar] = ELEMENTS, layout: TileLayout = "ND") -> Live:
    """Allocate a vec tile of any valid shape."""
    return tiles.new_vec(b, pick_element(b, elements), pick_valid(b), layout)


def source(b: Builder, elements: Sequence[Scalar] = ELEMENTS, accepts: Accepts = anything) -> Live:
    """Return a row-major vec tile of any valid shape, whose numbers the op accepts."""
    found = [tile for tile in tiles.live(b, elements) if accepts(tile.estimate, tile.element)]
    if found and not b.chance("new-source"):
        return b.pick_tile(found)
    element = pick_element(b, elements)
    return fill(b, tiles.new_vec(b, element, pick_valid(b, element)), accepts)


def partner(
    b: Builder, first: Live, valid: Valid, accepts: Accepts = anything, layout: TileLayout = "ND"
) -> Live:
    """Another tile of the same element type. Its numbers differ, so that swapping the two shows."""
    found = [
        tile
        for tile in _alike(b, first.element, valid, layout)
        if tile.storage is not first.storage and accepts(tile.estimate, tile.element)
    ]
    if found and not b.chance("new-partner"):
        return b.pick_tile(found)
    return fill(b, tiles.new_vec(b, first.element, valid, layout), accepts)


def owner(b: Builder, elements: Sequence[Scalar], accepts: Accepts = anything) -> Live:
    """A source that is no part or alias of another, for an op that counts through its storage."""
    tile = source(b, elements, accepts)
    return fill(b, tiles.new_vec(b, tile.element, tile.valid), accepts) if tile.parent else tile


def destination(
    b: Builder,
    element: Scalar,
    valid: Valid,
    estimate: Estimate,
    *,
    apart: Sequence[Live] = (),
    in_place: Sequence[Live] = (),
    layout: TileLayout = "ND",
) -> Live:
    """A tile to write, once the op has read its sources: those `in_place` may be it, those `apart` not."""
    sources = (*apart, *in_place)
    found = [
        tile
        for tile in _alike(b, element, valid, layout)
        if all(
            other.storage is not tile.storage or (other is tile and tile not in apart) for other in sources
        )
        and b.uses("in-place" if tile in in_place else "overwrites")
        and not (tile.is_unread and tile in b.scope.tiles)
        and tiles.can_write(b, tile, estimate)
    ]
    if found and b.chance("reused-destination"):
        return b.choices.pick(found)
    return tiles.new_vec(b, element, valid, layout)


def _alike(b: Builder, element: Scalar, valid: Valid, layout: TileLayout) -> list[Live]:
    found = (tile for tile in tiles.live(b, (element,), (layout,)) if tile.valid == valid)
    return [tile for tile in found if layout == "ND" or tile.value.tile.shape[1] == 1]
