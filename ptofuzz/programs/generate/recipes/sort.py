"""Recipes that sort keys into lists of pairs, and merge those."""

from ptofuzz.programs.generate import data, scalars, scratch, sizes, tiles, transfers, weights
from ptofuzz.programs.generate.builder import Builder, Live, Size
from ptofuzz.programs.generate.data import RUNS
from ptofuzz.programs.generate.estimates import ANYTHING, Estimate
from ptoir.dialect import DENSE_CONSTANT
from ptoir.types import F16, F32, I16, I32, UI32, Scalar, Vector
from reference.rules.sort import GROUP, PAIR, WAYS

# Equal keys may come in any order, which leaves their positions open.
_KEYS = data.uniform(Estimate(-100, 100))
_POSITIONS = data.uniform(Estimate(0, 60_000, is_integral=True))


def _element(b: Builder) -> Scalar:
    """Pick the keys' type, mostly f32: a quarter of an f16 pair is padding that cannot be compared."""
    return F16 if b.uses("f16", "sort") else F32


def _positions(b: Builder, rows: int, cols: int) -> Live:
    return transfers.load(b, tiles.new_vec(b, UI32, (Size.of(rows), Size.of(cols))), _POSITIONS)


def _sorted(b: Builder, element: Scalar, rows: int, positions: Live) -> Live:
    cols = positions.valid[1]
    room = sizes.round_up(cols.high, GROUP)
    keys = transfers.load(b, tiles.new_exact(b, element, (rows, room), (Size.of(rows), cols)), _KEYS)
    valid = Size.of(rows), Size.of(cols.high * PAIR // element.size)
    pairs = tiles.new_exact(b, element, (rows, room * PAIR // element.size), valid)
    has_tmp = cols.high < room or b.uses("optional-tmp")
    b.emit(
        "pto.tsort32",
        src=tiles.read(b, keys),
        indices=tiles.read(b, positions),
        tmp=scratch.needed(b, "pto.tsort32", keys) if has_tmp else None,
        dst=tiles.write(b, pairs, ANYTHING),
    )
    return pairs


def tsort32(b: Builder) -> None:
    rows, cols = sizes.edge(b, 3), b.choices.pick(weights.SORTED_COLUMNS)
    with transfers.episode(b):
        _sorted(b, _element(b), rows, _positions(b, b.choices.pick((rows, 1)), cols))


def _take_apart(b: Builder, pairs: Live) -> None:
    """At times, gather the keys or the positions out of sorted pairs, as a top-k does."""
    if pairs.element == F32 and b.chance("sorted-pairs-split"):
        pattern, element = b.choices.pick((("P0101", F32), ("P1010", I32)))
        dst = tiles.write(b, tiles.new_exact(b, element, (1, pairs.valid[1].high // 2)), ANYTHING)
        b.emit("pto.tgather", (), {"maskPattern": pattern}, src=tiles.read(b, pairs), dst=dst)


def merge_blocks(b: Builder) -> None:
    element = _element(b)
    with transfers.episode(b):
        lists = _sorted(b, element, 1, _positions(b, 1, WAYS * GROUP * b.choices.between(1, 2)))
        length = scalars.among(b, I32, [GROUP * PAIR // element.size] * RUNS, "length")
        src, merged = tiles.read(b, lists), tiles.new_like(b, lists)
        b.emit("pto.tmrgsort", src=src, block_len=length, dst=tiles.write(b, merged, ANYTHING))
        _take_apart(b, merged)


def merge_lists(b: Builder) -> None:
    element = _element(b)
    with transfers.episode(b):
        positions = _positions(b, 1, GROUP)
        lists = [_sorted(b, element, 1, positions) for _ in range(b.choices.pick(weights.MERGED_LISTS))]
        merged = tiles.new_exact(b, element, (1, len(lists) * lists[0].valid[1].high))
        b.emit(
            "pto.tmrgsort",
            (),
            {"exhausted": b.chance("exhausted-merge")},
            src=[tiles.read(b, each) for each in lists],
            tmp=scratch.needed(b, "pto.tmrgsort", merged),
            dst=tiles.write(b, merged, ANYTHING),
            executed=b.define(DENSE_CONSTANT, Vector(WAYS, I16), "taken", {"values": (0,) * WAYS}),
        )
        _take_apart(b, merged)
