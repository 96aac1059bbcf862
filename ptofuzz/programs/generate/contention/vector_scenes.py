"""Scenes on the vector core: each sets up some tiles, and lets a walk loose on them."""

from collections.abc import Sequence

from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.contention import overlaps
from ptofuzz.programs.generate.contention.turnover import Turnover
from ptofuzz.programs.generate.contention.vector import VectorWalk
from ptofuzz.programs.generate.weights import contention as weights
from ptoir.types import F16, F32, Scalar, Tile
from reference.geometry.tiles import BLOCK, USABLE

_LARGE_ROWS = 12
"""Every size in units divides it, so large tiles that overlap at all have a valid row in common."""
_LONGEST_TURNOVER = 8


def _walk(
    b: Builder, depths: Sequence[int], tables: Sequence[dict[str, int]] = weights.VECTOR_STEPS
) -> VectorWalk:
    steps = b.choices.pick(tables) | (weights.SCALAR_STEPS if b.uses("scalar-steps") else {})
    return VectorWalk(b, steps, b.choices.pick(depths))


def _element(b: Builder) -> Scalar:
    return F16 if b.chance("half-tiles") else F32


def small_type(b: Builder) -> Tile:
    element, (rows, cols) = _element(b), b.choices.pick(weights.SMALL_SHAPES)
    shape = rows, cols * F32.size // element.size
    return Tile("vec", element, shape, shape)


def add_tiles(walk: VectorWalk, tile: Tile, count: int) -> None:
    names = [walk.pool.allocate(tile) for _ in range(count)]
    for name in names:
        if name is names[0] or walk.b.chance("filled-first"):
            walk.fill(name)


def few_tiles(b: Builder) -> None:
    """Deep control flow over two to four tiles."""
    if b.arch == "a3" and b.chance("chained-tiles"):
        rows, cols, pitch = b.choices.pick(weights.CHAINED_SHAPES)
        tile = Tile("vec", F32, (rows, pitch), (rows, cols))
        walk = VectorWalk(b, weights.VECTOR_STEPS[-1], b.choices.pick(weights.SHALLOW))
    else:
        tile, walk = small_type(b), _walk(b, weights.DEEP)
    add_tiles(walk, tile, b.choices.pick(weights.TILE_COUNTS))
    walk.run()


def handed_tiles(b: Builder) -> None:
    """Tiles are used under their own names, and those that selects, branches, loops and casts give them."""
    walk, tile = _walk(b, weights.SHALLOW), small_type(b)
    for _ in range(b.choices.between(2, 3)):
        walk.fill(walk.pool.allocate(tile))
    ways = weights.HANDING_STEPS | weights.RENAMING_STEPS
    way = b.choices.weighted(ways)
    walk.play(b.choices.below(3))
    getattr(walk, way)()
    walk.steps[way] = ways[way]
    walk.run(b.choices.between(3, 7))


def overlapping_parts(b: Builder) -> None:
    walk = _walk(b, weights.SHALLOW)
    _shift(walk)
    overlaps.add_parts(walk, _element(b))
    walk.run()


def overlapping_addresses(b: Builder) -> None:
    b.toggles |= {"addresses"}
    walk = _walk(b, weights.SHALLOW)
    _shift(walk)
    overlaps.add_placed_tiles(walk, _element(b))
    walk.run()


def _shift(walk: VectorWalk) -> None:
    """At times put a tile in front, so that the others do not start at address 0."""
    if walk.b.chance("tile-in-front"):
        add_tiles(walk, small_type(walk.b), 1)


def shared_slots(b: Builder) -> None:
    """Slots by constants, arguments and loop counters meet each other, and a plain tile."""
    walk, tile = _walk(b, weights.SHALLOW), small_type(b)
    add_tiles(walk, tile, b.choices.below(2))
    walk.add_slots(tile, b.choices.pick(weights.SLOT_COUNTS))
    walk.run()


def everything(b: Builder) -> None:
    """Overlapping names, slots and tiles that are handed on, in deep control flow."""
    walk, tile = _walk(b, weights.DEEP), small_type(b)
    add_tiles(walk, tile, 2)
    (overlaps.add_placed_tiles if b.uses("addresses") else overlaps.add_parts)(walk, tile.element)
    if b.syntax.has("multi-tiles") and b.chance("slots-too"):
        walk.add_slots(tile, 2)
    walk.steps |= weights.HANDING_STEPS
    walk.run(max(weights.WALK_LENGTHS))


def _large_walk(b: Builder, units: int, sizes: Sequence[int]) -> tuple[VectorWalk, Turnover, Tile]:
    """Return a walk over tiles of those sizes, its pool, and the smallest type. Few columns are valid."""
    b.toggles -= {"addresses"}
    # Each size is a multiple of 256 bytes, to which ptoas rounds it up.
    pitch = USABLE[b.arch]["vec"] // (units * _LARGE_ROWS) // (2 * BLOCK) * 2 * BLOCK // F32.size
    types = [Tile("vec", F32, (_LARGE_ROWS, size * pitch), (_LARGE_ROWS, 2)) for size in sorted(sizes)]
    walk = _walk(b, weights.DEEP, (weights.TURNOVER_STEPS,))
    walk.pool = pool = Turnover(b, walk.drain, types, 1 if b.chance("no-spare-room") else 3 / 4)
    return walk, pool, types[0]


def _overflow(walk: VectorWalk, pool: Turnover) -> None:
    goal = {"vec": walk.b.choices.pick(weights.OVERFLOWS)}
    for _ in range(_LONGEST_TURNOVER):
        if not pool.has_overflowed(goal):
            walk.play(walk.b.choices.between(2, 5))
    walk.finish()


def turnover(b: Builder) -> None:
    """Large tiles come and go, inside and around regions, until vec has overflowed."""
    walk, pool, tile = _large_walk(b, *b.choices.pick(weights.TURNOVER_SIZES))
    if b.chance("handed-in-turnover"):
        walk.steps |= weights.HANDING_STEPS | weights.RENAMING_STEPS
    if b.uses("late-starts"):
        walk.steps |= weights.LATE_STEPS
    walk.fill(pool.allocate(tile))
    _overflow(walk, pool)


def hidden_lives(b: Builder) -> None:
    """A large tile gets another name, and is not used again until others have overflowed vec around it."""
    roomy = [(units, sizes) for units, sizes in weights.TURNOVER_SIZES if 4 * min(sizes) <= units]
    walk, pool, tile = _large_walk(b, *b.choices.pick(roomy))
    way = b.choices.weighted(weights.HIDING_STEPS)
    for _ in range(1 if way == "rename" else 2):
        walk.fill(pool.allocate(tile))
    steps, earlier = walk.steps, list(pool.names)
    walk.steps, walk.depth_left = {"store": 1}, min(walk.depth_left, 1)
    pool.keep(earlier)
    getattr(walk, way)()
    walk.steps = steps
    for name in [name for name in pool.names if name not in earlier]:
        pool.hide(name)
    _overflow(walk, pool)
