"""Names that share some of their bytes: sub-tiles of one parent, and tiles at addresses close together."""

from dataclasses import replace

from ptofuzz.programs import tile_types
from ptofuzz.programs.generate.builder import ZERO, Builder, Live, Size, whole
from ptofuzz.programs.generate.contention.pool import Name
from ptofuzz.programs.generate.contention.walk import Walk
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.recipes import views
from ptofuzz.programs.generate.weights import contention as weights
from ptoir.types import I64, INDEX, Scalar
from reference.geometry.tiles import BLOCK, TileLayout

Span = tuple[int, int]
"""A start and a length, in lines or in blocks."""


class Parent:
    """A filled tile of lines, which are its rows or for DN its columns, with a bit for each block."""

    def __init__(
        self, walk: Walk, element: Scalar, lines: int, blocks: int, layout: TileLayout = "ND"
    ) -> None:
        self.walk, self.lines, self.blocks = walk, lines, blocks
        self._unit, self._order = BLOCK // element.size, 1 if layout == "ND" else -1
        rows, cols = (lines, blocks * self._unit)[:: self._order]
        self.name = walk.pool.allocate(tile_types.whole("vec", element, (rows, cols), layout), lines * blocks)
        self._storage = walk.b.scope.storage[-1]
        walk.fill(self.name)

    def _bits(self, lines: Span, blocks: Span) -> int:
        first = self.name.bits & -self.name.bits
        line = ((1 << blocks[1]) - 1) << blocks[0]
        return first * sum(line << number * self.blocks for number in range(lines[0], sum(lines)))

    def _cut(self, source: Live, lines: tuple[Size, int], blocks: Span) -> Live:
        length = blocks[1] * self._unit
        cuts = (
            views.Cut(*lines, Size.of(lines[1])),
            views.Cut(Size.of(blocks[0] * self._unit), length, Size.of(length)),
        )
        return views.cut_out(self.walk.b, source, *cuts[:: self._order])

    def part(self, lines: Span, blocks: Span, *, is_plain: bool = False) -> Name:
        """Cut a sub-tile. Unless `is_plain`, it may be cut from another, or start at any line at run time."""
        b, start = self.walk.b, Size.of(lines[0])
        source = Live(self.name.value, whole(self.name.tile.shape), self._storage)
        bits, is_certain = self._bits(lines, blocks), True
        if not is_plain and b.syntax.has("subview") and b.chance("part-at-run-time"):
            last = self.lines - lines[1]
            start = Size(
                0, last, b.argument(INDEX, [lines[0], *b.choices.shuffled([0, last])][:RUNS], "line")
            )
            bits, is_certain = self._bits((0, self.lines), blocks), False
        elif not is_plain and lines[0] and b.chance("part-of-a-part"):
            source = self._cut(source, (start, self.lines - lines[0]), (0, self.blocks))
            start = ZERO
        value = self._cut(source, (start, lines[1]), blocks).value
        return self.walk.pool.add(Name(value, bits, is_certain, is_whole=False))

    def at_address(self, start: int, lines: int, blocks: int) -> Name:
        """Allocate a dense tile over the parent's bytes, so many blocks from its start."""
        b, shape = self.walk.b, (lines, blocks * self._unit)
        addr = b.constant(self._storage.start + start * BLOCK, I64)
        value = b.define("pto.alloc_tile", replace(self.name.tile, shape=shape, valid=shape), "t", addr=addr)
        return self.walk.pool.add(Name(value, self._bits((0, 1), (start, lines * blocks)), is_whole=False))


def _near(b: Builder, anchor: Span, length: int, limit: int) -> Span:
    """Return a span that meets `anchor` in its first or last place, starts with it, or just misses it."""
    start, end = anchor[0], sum(anchor)
    starts = [end - 1, start - length + 1, *([start, end - length] if b.chance("wide-overlap") else [])]
    if b.chance("near-miss"):
        starts = [end, start - length]
    return b.choices.pick([each for each in starts if 0 <= each <= limit - length] or [0]), length


def add_parts(walk: Walk, element: Scalar) -> None:
    """Give the walk sub-tiles that overlap by a row, by a column of blocks or by a corner."""
    b = walk.b
    may_narrow = b.syntax.has("subview") and b.chance("narrow-parts")
    size = b.choices.between(2, 3), b.choices.pick(weights.PART_BLOCKS)
    lines, blocks = 2 * size[0] + 1, size[1] + may_narrow * b.choices.between(1, 2)
    parent = Parent(walk, element, lines, blocks, "DN" if b.chance("column-major-parent") else "ND")
    down, across = (
        (b.choices.between(0, lines - size[0]), size[0]),
        (b.choices.between(0, blocks - size[1]), size[1]),
    )
    for _ in range(b.choices.pick(weights.PART_COUNTS)):
        parent.part(down, across)
        down = _near(b, down, 1 if b.chance("smaller-part") else size[0], lines)
        across = _near(b, across, size[1], blocks)
    if not b.chance("parent-in-use"):
        walk.pool.hide(parent.name)


def add_placed_tiles(walk: Walk, element: Scalar) -> None:
    """Give the walk tiles of their own whose addresses overlap by a block, or of which one holds another."""
    b, lines = walk.b, walk.b.choices.between(2, 4)
    parent = Parent(walk, element, 3 * lines, 1)
    span = b.choices.between(0, 2 * lines), lines
    for _ in range(b.choices.pick(weights.PART_COUNTS)):
        parent.at_address(span[0], span[1], 1)
        span = _near(b, span, 1 if b.chance("smaller-part") else lines, 3 * lines)
    if not b.chance("parent-in-use"):
        walk.pool.hide(parent.name)
