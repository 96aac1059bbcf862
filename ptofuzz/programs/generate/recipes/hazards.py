"""Recipes in which pipes contend for a few tiles and windows, so that a missing flag is a race."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from ptofuzz.programs.generate import data, operands, scalars, sizes, tiles, transfers, weights, windows
from ptofuzz.programs.generate.builder import ONE, ZERO, Builder, Live, Size, Valid
from ptofuzz.programs.generate.estimates import Estimate
from ptofuzz.programs.generate.recipes import control
from ptoir.dialect import EVENTS
from ptoir.ir import Value
from ptoir.types import F16, F32, Scalar, Tile
from reference.geometry.tiles import KIB, USABLE

SPAN = Estimate(-100, 100)
"""No op used here leaves this range, so any tile suits any op, however often a loop runs."""
_DEEPEST = 2
_PLACES = len(EVENTS) + 3
"""How many windows lie side by side in a buffer."""
_LARGE_ROWS = 16
_FILLING_ROWS = 8
"""With rows of whole KiB, such tiles can fill the vec of either arch exactly."""


def compute(b: Builder, tile: Live, sources: Sequence[Live]) -> None:
    """Write a tile from up to two others, by an op that stays within SPAN."""
    read = [tiles.read(b, source) for source in sources]
    dst = tiles.write(b, tile, SPAN)
    if len(read) == 2:
        b.emit(b.pick_op(("pto.tmax", "pto.tmin")), src0=read[0], src1=read[1], dst=dst)
    elif read:
        b.emit(b.pick_op(("pto.tneg", "pto.tabs")), src=read[0], dst=dst)
    else:
        b.emit("pto.texpands", scalar=b.constant(b.choices.between(-9, 9) + 0.5, tile.element), dst=dst)


def region(b: Builder, body: Callable[[], None], chance: str) -> None:
    """Put the body into a loop or a branch, as often as the named chance says."""

    def trip(_number: Value) -> list[Value]:
        body()
        return []

    if not b.chance(chance):
        body()
    elif b.chance("branch-over-loop"):
        control.branch(b, scalars.condition(b), body, body if b.chance("both-arms") else lambda: None)
    else:
        control.carrying_loop(b, trip, ())


class _Traffic:
    """Tiles of one valid shape, and a buffer or two that are both loaded from and stored to."""

    def __init__(self, b: Builder, element: Scalar, valid: Valid) -> None:
        self.b, self.element, self.valid = b, element, valid
        like, contents = tiles.vec_type(b, element, valid), [data.uniform(SPAN).contents] * data.RUNS
        self._views = [
            windows.make_view(b, b.pointer(element, contents, "io"), self._plan(ZERO), like)
            for _ in range(b.choices.between(1, 2))
        ]

    def _plan(self, row: Size) -> windows.Plan:
        (rows, cols), pitch = self.valid, Size.of(self.valid[1].high + 1)
        height = Size.of(rows.high * _PLACES)
        return windows.Plan(
            "ND", (windows.Axis(rows, row, height, pitch), windows.Axis(cols, ZERO, pitch, ONE))
        )

    def window(self, place: int | None = None) -> Value:
        """Return the window at a place, or else one that others are apt to share, wholly or in part."""
        b, rows = self.b, self.valid[0].high
        shared = (ZERO, b.scope.slot, Size.of(rows), Size.of(rows // 2))
        row = b.choices.pick(shared) if place is None else Size.of(place * rows)
        return windows.partition(b, b.choices.pick(self._views), self._plan(row))

    def new(self) -> Live:
        return tiles.new_vec(self.b, self.element, self.valid)

    def wide(self, pitch: int, *, may_fill: bool = False) -> Live:
        """Allocate a tile whose rows start `pitch` KiB apart."""
        rows, cols = (size.high for size in self.valid)
        tile = Tile("vec", self.element, (rows, pitch * KIB // self.element.size), (rows, cols))
        return tiles.allocate(self.b, tile, self.valid, may_fill=may_fill)

    def load(self, tile: Live, place: int | None = None) -> None:
        self.b.emit("pto.tload", src=self.window(place), dst=tiles.write(self.b, tile, SPAN))

    def store(self, tile: Live, place: int | None = None) -> None:
        self.b.emit("pto.tstore", src=tiles.read(self.b, tile), dst=self.window(place))

    def play(self, pool: Sequence[Live], defined: Sequence[Live], steps: int, depth: int) -> None:
        """Loads, ops and stores in any order, and regions with more of them. `defined` may be read."""
        b, defined = self.b, list(defined)
        while steps > 0:
            if depth < _DEEPEST and b.chance("inner-region" if depth else "outer-region"):
                inner = b.choices.between(1, min(steps, 4))
                region(b, partial(self.play, pool, defined, inner, depth + 1), "region-around-steps")
                steps -= inner
                continue
            steps, tile, kind = steps - 1, b.choices.pick(pool), b.choices.below(3 if defined else 1)
            if kind == 2:
                self.store(b.pick_tile(defined))
                continue
            if kind == 1:
                compute(b, tile, b.choices.shuffled(defined)[: b.choices.pick(weights.SOURCE_COUNTS)])
            else:
                self.load(tile)
            defined += [tile] * (tile not in defined)


def _small(b: Builder) -> _Traffic:
    valid = Size.of(b.choices.between(2, 5)), Size.of(sizes.edge(b, 17))
    return _Traffic(b, operands.pick_element(b, (F32, F16)), valid)


def shared_tiles(b: Builder) -> None:
    """A few tiles are used inside and around loops and branches. Those of the next round take their space."""
    traffic = _small(b)
    rounds = b.choices.between(1, 2) if b.uses("addresses") else 1
    for _ in range(rounds):
        with transfers.episode(b):
            pool = [traffic.new() for _ in range(b.choices.between(2, 4))]
            traffic.load(pool[0])
            traffic.play(pool, pool[:1], b.choices.between(6, 12) // rounds, b.depth)


def many_pairs(b: Builder) -> None:
    """More producers than there are event ids come before the first consumer."""
    traffic = _small(b)
    pool = [traffic.new() for _ in range(b.choices.between(len(EVENTS) + 1, _PLACES))]
    is_gather = b.chance("gathering-pairs")

    def produce() -> None:
        for place, tile in enumerate(pool):
            if is_gather:
                traffic.load(tile, place)
            else:
                compute(b, tile, ())

    def consume() -> None:
        for place, tile in enumerate(pool):
            if is_gather:
                compute(b, pool[0], (pool[0], tile) if place else (tile,))
            else:
                traffic.store(tile, place)
        if is_gather:
            traffic.store(pool[0])

    def both() -> None:
        produce()
        region(b, consume, "region-around-pairs")

    region(b, both, "region-around-pairs")


def pressure(b: Builder) -> None:
    """Tiles that together overflow the space, so that a planner must lay later ones across earlier ones.

    Few columns are valid. Rows start at whole KiB, so tiles that overlap also touch the same bytes.
    """
    valid = Size.of(_LARGE_ROWS), Size.of(sizes.edge(b, 9))
    traffic, spent = _Traffic(b, F32, valid), 0

    def large(pitch: int) -> Live:
        nonlocal spent
        spent += _LARGE_ROWS * pitch * KIB
        return traffic.wide(pitch)

    def short_lived(lasting: list[Live]) -> None:
        with transfers.episode(b):
            pool = [large(pitch) for pitch in b.choices.pick(((3, 3), (2, 4), (4, 3), (6,), (2, 2, 3), (5,)))]
            for number, tile in enumerate(pool):
                if b.chance("computed-large-tile"):
                    compute(b, tile, [*lasting, *pool[:number]][-2:])
                else:
                    traffic.load(tile)
            for place, tile in enumerate(pool):
                if tile.is_unread:
                    traffic.store(tile, place + 2)

    def overflow() -> None:
        lasting = [large(1) for _ in range(b.choices.below(2))]
        for tile in lasting:
            traffic.load(tile)
        start = spent
        while spent - start <= USABLE[b.arch]["vec"]:
            region(b, partial(short_lived, lasting), "region-around-round")

    with transfers.episode(b):
        region(b, overflow, "region-around-round")


def _pitches(b: Builder, total: int) -> list[int]:
    """Return two to five positive numbers with that sum, or fewer if it is too small."""
    cuts = sorted(b.choices.shuffled(range(1, total))[: b.choices.between(1, 4)])
    return [end - start for start, end in pairwise((0, *cuts, total))]


def full_space(b: Builder) -> None:
    """Rounds of tiles that each keep from three quarters to all of vec live, so a planner has no slack.

    Some tiles outlive a round, and the next must be fitted around them. Rows lie as in `pressure`.
    """
    valid = Size.of(_FILLING_ROWS), Size.of(sizes.edge(b, 9))
    traffic, step = _Traffic(b, F32, valid), _FILLING_ROWS * KIB
    usable = USABLE[b.arch]["vec"]
    spare = 0 if b.chance("no-spare-room") else b.choices.below(usable // step // 4)

    def filled(pitch: int, sources: Sequence[Live]) -> Live:
        tile = traffic.wide(pitch, may_fill=True)
        if b.chance("computed-filling-tile"):
            compute(b, tile, sources[-2:])
        else:
            traffic.load(tile, b.choices.below(_PLACES))
        return tile

    def one_round(lasting: list[Live]) -> None:
        with transfers.episode(b):
            room = (usable - tiles.first_free(b, "vec")) // step
            pool: list[Live] = []
            for pitch in _pitches(b, max(room - spare, 1)):
                pool.append(filled(pitch, [*lasting, *pool]))
            for place, tile in enumerate(b.choices.shuffled(pool)):
                traffic.store(tile, place + 2)

    with transfers.episode(b):
        lasting: list[Live] = []
        for _ in range(b.choices.between(2, 3)):
            if len(lasting) < 2 and b.chance("lasting-tile"):
                lasting.append(filled(b.choices.between(1, 5), lasting))
            region(b, partial(one_round, lasting), "region-around-round")
        for place, tile in enumerate(lasting):
            traffic.store(tile, place)
