"""Transposing, gathering, scattering, sorting, and single elements."""

from math import nan

import numpy as np
import pytest

from ptoir.types import F16, F32, I16, I32, UI32, LocalArray, Vector
from tests.reference.interpreter.kernels import Kernel
from tests.reference.interpreter.one_op import blurred


def into(k, name, valid, element=F32, attrs=None, shape=None, **operands):
    dst = k.tile(valid, element, shape=shape)
    k.op(name, None, attrs, dst=dst, **operands)
    return dst


def test_transposing_and_joining():
    k = Kernel()
    turned = into(k, "ttrans", (3, 2), src=k.load([[1, 2, 3], [4, 5, 6]]))
    joined = into(k, "tconcat", (3, 3), src0=turned, src1=k.load([[7], [8], [9]]))
    assert k.result(joined).known() == [1, 4, 7, 2, 5, 8, 3, 6, 9]


def gathered(indices):
    k = Kernel()
    src = k.load([[10, 11], [20, 21]], shape=(2, 8))
    return k, into(k, "tgather", (1, len(indices)), src=src, indices=k.load(indices, I32))


def test_an_index_counts_through_the_whole_shape():
    k, dst = gathered([9, 0, 8, 2, 9])
    assert k.result(dst).known() == [21, 10, 20, None, 21]


@pytest.mark.parametrize("index", [-1, 16])
def test_a_stray_index_spoils_the_run(index):
    assert f"the index {index} is outside 0..15" in gathered([index])[0].why_undefined()


@pytest.mark.parametrize(
    ("pattern", "first", "step"),
    [("P0101", 0, 2), ("P1010", 1, 2), ("P0001", 0, 4), ("P0010", 1, 4), ("P0100", 2, 4), ("P1000", 3, 4)],
)
def test_a_scatter_by_a_pattern_undoes_the_gather(pattern, first, step):
    k, attrs, shape = Kernel(), {"maskPattern": pattern}, (1, 32 // step)
    picked = into(k, "tgather", shape, attrs=attrs, shape=shape, src=k.load(range(1, 33)))
    spread = into(k, "tscatter", (1, 32), attrs=attrs, src=picked)
    assert k.result(picked).known() == list(range(1 + first, 33, step))
    assert k.result(spread).known() == [at + 1 if at % step == first else 0 for at in range(32)]


def test_a_pattern_may_run_down_the_columns():
    k, attrs = Kernel("a5"), {"maskPattern": "P1010", "axis": "col"}
    picked = into(k, "tgather", (2, 1), attrs=attrs, shape=(4, 8), src=k.load([[1], [2], [3], [4]]))
    assert k.result(into(k, "tscatter", (4, 1), attrs=attrs, src=picked)).known() == [0, 2, 0, 4]


def test_of_elements_scattered_to_one_place_any_may_stay():
    k = Kernel("a5")
    dst = into(k, "tscatter", (1, 5), src=k.load([6, 7, 9, 5, 5]), indices=k.load([3, 0, 3, 1, 1], I32))
    result = k.result(dst)
    assert result.known() == [7, 5, 0, "~", 0]
    assert (result.low[3], result.high[3]) == (6, 9)


def test_blocks_are_gathered_by_byte_offsets():
    k = Kernel("a5")
    dst = into(k, "tgatherb", (1, 16), src=k.load(range(32)), offsets=k.load([96, 32], UI32))
    assert k.result(dst).known() == [*range(24, 32), *range(8, 16)]


def sorted_pairs(k, keys, **tmp):
    rows, cols = keys.tile.valid
    width = 8 // keys.tile.element.size
    indices = k.load(range(100, 100 + cols), UI32)
    shape = (rows, -(-cols // 32) * 32 * width)
    return into(k, "tsort32", shape, keys.tile.element, src=keys, indices=indices, **tmp)


def halves(k, pairs):
    """The keys and the positions of pairs in f32."""
    shape = (1, pairs.tile.valid[1] // 2)
    return [
        k.result(into(k, "tgather", shape, element, {"maskPattern": pattern}, shape, src=pairs))
        for element, pattern in ((F32, "P0101"), (I32, "P1010"))
    ]


def test_each_group_of_32_is_sorted_apart():
    k = Kernel()
    keys, positions = halves(k, sorted_pairs(k, k.load(range(1, 65))))
    assert keys.known() == [*range(32, 0, -1), *range(64, 32, -1)]
    assert positions.known() == [*range(131, 99, -1), *range(163, 131, -1)]


def test_a_half_key_is_padded_to_a_word():
    k = Kernel()
    pairs = k.result(sorted_pairs(k, k.load(range(32), F16)))
    assert pairs.known()[:4] == [31, None, 131 * 2.0**-24, 0]


def test_a_partial_group_is_sorted_to_the_front():
    k = Kernel()
    keys, positions = halves(k, sorted_pairs(k, k.load([-5, 7]), tmp=k.tile((1, 32))))
    assert (keys.known()[:3], positions.known()[:3]) == ([7, -5, None], [101, 100, None])


def test_equal_keys_come_in_any_order():
    k = Kernel()
    keys, positions = halves(k, sorted_pairs(k, k.load([50, 40, 50, *range(1, 30)])))
    assert (keys.known()[:3], positions.known()[:3]) == ([50, 50, 40], ["~", "~", 101])
    assert (positions.low[:2].tolist(), positions.high[:2].tolist()) == ([100, 100], [102, 102])
    assert sorted(positions.numbers.tolist()) == list(range(100, 132))


def test_keys_whose_bounds_overlap_come_in_any_order():
    k = Kernel()
    keys, positions = halves(k, sorted_pairs(k, blurred(k, [[50, 40, 50.001, *range(1, 30)]])))
    assert positions.known()[:4] == ["~", "~", 101, 131]
    assert keys.low[0] < 50 < 50.001 < keys.high[1] < 50.1


def test_a_nan_spoils_only_its_group():
    k = Kernel()
    keys, _ = halves(k, sorted_pairs(k, k.load([nan, *range(1, 64)])))
    assert keys.known() == [None] * 32 + list(range(63, 31, -1))


def test_sorting_and_merging_sorts_the_whole_row():
    k, numbers = Kernel(), np.random.default_rng(3).permutation(128) + 1
    pairs = sorted_pairs(k, k.load(numbers))
    keys, positions = halves(k, into(k, "tmrgsort", (1, 256), src=[pairs], block_len=k.constant(64, I32)))
    assert keys.known() == list(range(128, 0, -1))
    assert numbers[np.array(positions.known(), int) - 100].tolist() == keys.known()


def merged(*lists, exhausted=False):
    k = Kernel()
    sources = [k.load([number for key in keys for number in (key, 0)]) for keys in lists]
    counts = k.op("arith.constant.dense", Vector(4, I16), {"values": (0, 0, 0, 0)})
    dst = into(k, "tmrgsort", (1, 16), attrs={"exhausted": exhausted}, src=sources, executed=counts)
    return halves(k, dst)[0].known()


def test_a_merge_of_separate_lists():
    assert merged([9, 4, 1], [8, 5], [7, 2]) == [9, 8, 7, 5, 4, 2, 1, None]
    assert merged([9, 4, 1], [8, 5], [7, 2], exhausted=True) == [9, 8, 7, 5] + [None] * 4
    assert merged([9, 1, 4], [8, 5]) == [None] * 8


def test_single_elements_lie_in_storage_order():
    k = Kernel()
    tile = k.load([[1, 2], [3, 4]], shape=(2, 8))
    k.op(
        "tsetval", offset=k.constant(1), value=k.op("tgetval", F32, src=tile, offset=k.constant(8)), dst=tile
    )
    assert k.result(tile).known() == [1, 3, 3, 4]
    k.op("tgetval", F32, src=tile, offset=k.constant(16))
    assert "leaves a tile of 16 elements" in k.why_undefined()


def test_a_scalar_keeps_the_bounds_of_its_element():
    k = Kernel()
    factor, src = k.op("tgetval", F32, src=blurred(k, [[3]]), offset=k.constant(0)), k.load([10])
    result = k.result(k.apply("tmuls", src, src=src, scalar=factor))
    assert result.known() == ["~"]
    assert 29.99 < result.low[0] < 30 < result.high[0] < 30.01


def test_an_element_of_a_tile_may_steer_the_kernel():
    k = Kernel()
    first = k.op("tgetval", I32, src=k.load([5], I32), offset=k.constant(0))
    with k.when(k.compare("eq", first, 5)):
        pointer = k.store_scalar(first)
    assert k.output(pointer).known()[0] == 5


@pytest.mark.parametrize(("place", "expected"), [((1, 0), 7), ((0, 1), None)])
def test_a_local_array_starts_undefined(place, expected):
    k = Kernel()
    array = k.op("declare_local_array", LocalArray((2, 2), I32))
    k.op("local_array_set", dst=array, indices=k.constants((1, 0)), value=k.constant(7, I32))
    found = k.op("local_array_get", I32, src=array, indices=k.constants(place))
    assert k.output(k.store_scalar(found)).known()[0] == expected
    k.op("local_array_get", I32, src=array, indices=k.constants((0, 2)))
    assert "leaves an axis of 2" in k.why_undefined()


def test_a_cast_to_unsigned_keeps_the_bits():
    k = Kernel()
    cast = k.op("builtin.unrealized_conversion_cast", UI32, src=k.constant(-1, I32))
    assert k.output(k.store_scalar(cast)).known()[0] == 2**32 - 1
