"""Recipes for the vector ops that carry indices beside their numbers, and for patterns."""

from dataclasses import replace
from itertools import product

import numpy as np

from ptofuzz.programs.generate import data, operands, scalars, sizes, tiles, transfers, windows
from ptofuzz.programs.generate.builder import ONE, Builder, Live, Size, Valid
from ptofuzz.programs.generate.data import RUNS, Data
from ptofuzz.programs.generate.estimates import Estimate, whole_range
from ptofuzz.programs.generate.recipes.elementwise import elements_of
from ptoir.types import I8, I16, I32, I64, UI8, UI32, Scalar
from reference.geometry.tiles import BLOCK, REPEAT
from reference.inputs import OneOf
from reference.rules.indexed import BINS, EXTREMA

_BITS = Estimate(0, 1, is_integral=True)
_POSITIONS = Estimate(0, 30_000, is_integral=True)
_FEW = Estimate(-3, 3, is_integral=True)
"""Numbers that often tie."""
_PREFIX_BYTES = (3, 200)
_CARRYING_WORDS = (-1, -2, -70, 0, (1 << 31) - 1)


def _counts(b: Builder, source: Live, element: Scalar) -> Live:
    """Load a count for each row of a source, from 1 to its valid columns, as the op encodes it."""
    most = min(source.valid[1].low, REPEAT // source.element.size, 127 if element == I8 else REPEAT)
    counts = tuple(range(element.size, (most + 1) * element.size))
    is_column = b.arch == "a3" and b.chance("column-of-indices")
    tile = tiles.new_vec(b, element, (source.valid[0], ONE), "DN" if is_column else "ND")
    span = Estimate(1, counts[-1], is_integral=True)
    transfers.load(b, tile, Data(span, OneOf(counts)))
    if element != I8 and not is_column and b.chance("computed-indices"):
        # The vector unit is then the last to write what a3's scalar unit reads.
        bound = b.constant(counts[-1], element)
        b.emit("pto.tmins", src=tiles.read(b, tile), scalar=bound, dst=tiles.write(b, tile, span))
    return tile


def tconcatidx(b: Builder) -> None:
    """dst is loaded first, since it keeps the columns that no source reaches. It may cut the second short."""
    first = operands.source(b, elements_of(b, "pto.tconcatidx"))
    (rows, cols), more = first.valid, sizes.edge(b, 33)
    second = operands.partner(b, first, (rows, Size.of(more)))
    width = Size.of(min(cols.low, REPEAT) + b.choices.between(1, more + 2))
    dst = operands.fill(b, tiles.new_vec(b, first.element, (rows, width)))
    element = b.choices.pick((I32, I16, I8))
    indices0, indices1 = (tiles.read(b, _counts(b, each, element)) for each in (first, second))
    result = dst.estimate.join(first.estimate).join(second.estimate)
    src0, src1 = tiles.read(b, first), tiles.read(b, second)
    written = tiles.write(b, dst, result)
    b.emit("pto.tconcatidx", src0=src0, src1=src1, indices0=indices0, indices1=indices1, dst=written)


def extremum(b: Builder) -> None:
    """All six tiles have one shape. One source may be the smaller, and a pair may be the destination."""
    name = b.pick_op(EXTREMA)
    element, index = operands.pick_element(b, elements_of(b, name)), b.choices.pick((I32, UI32))
    valid = sizes.up_to(b, sizes.edge(b, 9), "rows"), sizes.up_to(b, sizes.edge(b, 64), "cols")
    shape = valid[0].high, sizes.round_up(valid[1].high, BLOCK // 2)
    rows, cols = (
        Size.of(b.choices.between(1, size.low)) if b.chance("smaller-partial-axis") else size
        for size in valid
    )

    def pair(own: Valid) -> tuple[Live, Live]:
        kind = tiles.typed(b, "vec", element, "ND", shape, own)
        return tiles.allocate(b, kind, own), tiles.allocate(b, replace(kind, element=index), own)

    span = _FEW if b.chance("tied-extrema") else operands.pick_range(b, element)
    sources = [pair(valid), pair((rows, cols))]
    for numbers, indices in sources:
        transfers.load(b, numbers, data.uniform(span))
        transfers.load(b, indices, data.uniform(_POSITIONS))
    can_share = b.arch == "a5" or element.size == index.size
    dst, dst_indices = sources[0] if can_share and b.uses("in-place", "same_type") else pair(valid)
    (src0, indices0), (src1, indices1) = (
        [tiles.read(b, each) for each in both] for both in b.choices.shuffled(sources)
    )
    written = {"dst": tiles.write(b, dst, span), "dst_indices": tiles.write(b, dst_indices, _POSITIONS)}
    b.emit(name, src0=src0, src1=src1, indices0=indices0, indices1=indices1, **written)


def thistogram(b: Builder) -> None:
    """The bytes above the counted one take two values, so that a filter keeps some elements and not all."""
    element = b.choices.pick(elements_of(b, "pto.thistogram"))
    byte, is_by_row = b.choices.below(element.size), element.size == 2
    filters, rows, cols = element.size - 1 - byte, sizes.edge(b, 5), sizes.edge(b, 300)
    shape, valid = (BLOCK if is_by_row else rows, sizes.round_up(cols, BLOCK)), (Size.of(rows), Size.of(cols))
    tails = b.rng.integers(1 << 8 * (byte + 1), size=24).tolist()
    heads = [int.from_bytes(bytes(each)) << 8 * (byte + 1) for each in product(_PREFIX_BYTES, repeat=filters)]
    numbers = Data(whole_range(element), OneOf(tuple(head + tail for head in heads for tail in tails)))
    with transfers.episode(b):
        src = transfers.load(b, tiles.new_exact(b, element, shape, valid), numbers)
        if is_by_row:
            indices = tiles.new(b, "vec", UI8, "DN", (BLOCK, 1), (valid[0], ONE))
            transfers.load(b, indices, Data(whole_range(UI8), OneOf(_PREFIX_BYTES)))
        else:
            depth = max(filters, 1)
            indices = tiles.new_exact(b, UI8, (depth, shape[1]), (Size.of(depth), valid[1]))
            prefix = np.repeat(b.rng.choice(_PREFIX_BYTES, depth), cols).astype(np.uint8)
            transfers.load(b, indices, Data(whole_range(UI8), prefix), windows.dense(depth, cols))
        bins = tiles.new_exact(b, UI32, (shape[0], BINS), (valid[0], Size.of(BINS)))
        attrs = {} if byte == 1 and b.chance("implied-default") else {"byte": byte}
        dst = tiles.write(b, bins, Estimate(0, cols, is_integral=True))
        b.emit("pto.thistogram", (), attrs, src=tiles.read(b, src), indices=tiles.read(b, indices), dst=dst)


def ttri(b: Builder) -> None:
    """The diagonal may miss the tile on either side, but on a5 not so far that a row runs past its end."""
    element = operands.pick_element(b, elements_of(b, "pto.ttri"))
    rows, cols = valid = operands.pick_valid(b, element)
    if b.arch == "a3":
        dst, highest = operands.destination(b, element, valid, _BITS), cols.high + 1
    else:
        dst = tiles.new_vec(b, element, valid)
        highest = dst.value.tile.shape[1] - rows.high
    span = Estimate(-rows.high - 1, highest, is_integral=True)
    diagonal = scalars.within(b, b.choices.pick((I32, I64, I16)), span)
    is_upper = b.choices.below(2)
    attrs = {} if not is_upper and b.chance("implied-default") else {"upperOrLower": is_upper}
    b.emit("pto.ttri", (), attrs, scalar=diagonal, dst=tiles.write(b, dst, _BITS))


def trandom(b: Builder) -> None:
    """Counters are at times about to carry, and rows at times longer than one pass of the generator."""
    element = operands.pick_element(b, elements_of(b, "pto.trandom"))
    valid = sizes.up_to(b, sizes.edge(b, 5), "rows"), sizes.up_to(b, sizes.edge(b, 300), "cols")

    def word() -> int:
        return (
            b.choices.pick(_CARRYING_WORDS)
            if b.chance("carrying-counter")
            else int(b.rng.integers(-(1 << 31), 1 << 31))
        )

    roles = ("key0", "key1", "counter0", "counter1", "counter2", "counter3")
    words = {role: scalars.among(b, I32, [word() for _ in range(RUNS)]) for role in roles}
    attrs = {} if b.chance("implied-default") else {"rounds": b.choices.pick((7, 10))}
    dst = operands.destination(b, element, valid, whole_range(element))
    b.emit("pto.trandom", (), attrs, **words, dst=tiles.write(b, dst, whole_range(element)))
