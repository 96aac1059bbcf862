from dataclasses import replace
from math import inf

import numpy as np
import pytest

from ptoir.types import BF16, F16, F32, I32, INDEX, Pointer
from tests.reference.interpreter.kernels import EXACT, UNTOUCHED, Kernel

GRID = np.arange(64, dtype=np.float32).reshape(4, 16)


def test_a_window_follows_offsets_and_strides():
    k = Kernel()
    pointer = k.op("addptr", Pointer(F32), src=k.argument(Pointer(F32), GRID), offset=k.constant(3))
    tile = k.tile((2, 2))
    k.op("tload", src=k.window(pointer, (2, 2), shape=(3, 8), strides=(20, 1), offsets=(1, 4)), dst=tile)
    assert k.result(tile).known() == [27, 28, 47, 48]


def test_outer_axes_fold_into_rows():
    k = Kernel()
    tile = k.tile((4, 1))
    k.op("tload", src=k.window(k.argument(Pointer(F32), GRID), (2, 2, 1), strides=(32, 8, 1)), dst=tile)
    assert k.result(tile).known() == [0, 8, 32, 40]


def test_a_store_leaves_the_gaps_untouched():
    k = Kernel()
    out = k.argument(Pointer(F32))
    k.op("tstore", src=k.load([[1, 2], [3, 4]]), dst=k.window(out, (2, 2), shape=(2, 3)))
    assert k.output(out).knowledge.tolist() == [EXACT, EXACT, UNTOUCHED] * 2


def test_atomic_add():
    k = Kernel()
    out = k.store(k.load([1, 2]), before=np.float32([10, 20]), attrs={"atomicType": "atomic_add"})
    assert k.output(out).known() == [11, 22]


def test_an_address_names_bytes_under_any_shape_and_type():
    k = Kernel()
    k.load(GRID, shape=(4, 16), addr=64)
    assert k.result(k.tile((2, 2), shape=(8, 8), layout="ND", addr=96)).known() == [8, 9, 16, 17]
    assert k.result(k.tile((1, 4), BF16, addr=64)).known() == [0, 0, 0, 1]
    assert k.result(k.tile((1, 9), addr=32)).known() == [None] * 8 + [0]


def test_an_interval_survives_aliasing_only_in_its_own_type():
    k = Kernel()
    tile = k.load([1], addr=0)
    k.op("texp", src=tile, dst=tile)
    assert [k.result(k.tile((1, 1), kind, addr=0)).known() for kind in (F32, I32, F16)] == [
        ["~"],
        [None],
        [None],
    ]


def test_treshape_and_bitcast_rename_bytes():
    k = Kernel()
    tile = k.load(GRID, shape=(4, 16))
    reshaped = k.op("treshape", replace(tile.tile, shape=(8, 8), valid=(3, 1)), src=tile)
    assert k.result(reshaped).known() == [0, 8, 16]
    assert k.result(k.op("bitcast", replace(tile.tile, element=I32), src=tile)).known()[1] == 0x3F800000


def test_sub_tiles_keep_their_parents_strides():
    k = Kernel()
    tile = k.load(GRID, shape=(4, 16))
    assert k.result(k.subset(tile, (1, 8), (2, 8))).known() == [*range(24, 32), *range(40, 48)]
    kind, (row, col) = replace(tile.tile, shape=(2, 8), valid=(2, 1)), k.constants((2, 0))
    assert k.result(k.op("subview", kind, {"sizes": (2, 8)}, src=tile, row=row, col=col)).known() == [32, 48]


def test_a_load_loses_the_rest_of_a_tile_but_only_a_block_of_a_sub_tile():
    k = Kernel()
    tile = k.load(GRID, shape=(4, 16), addr=0)
    kind, (row, col) = replace(tile.tile, shape=(1, 16), valid=(1, 2)), k.constants((0, 0))
    k.load([7, 7], into=k.op("subview", kind, {"sizes": (1, 16)}, src=tile, row=row, col=col))
    k.load([9], shape=(1, 16), addr=64)
    assert k.result(tile).known()[:33] == [7, 7, *[None] * 6, *range(8, 16), 9, *[None] * 15, 32]


def test_other_ops_keep_the_bytes_outside_the_valid_region_and_lose_tmp():
    k = Kernel()
    tile, tmp = k.load([1, 2, 3], addr=0), k.load([5], addr=256)
    k.op("trowsum", src=k.load([4, 5], addr=512), tmp=tmp, dst=k.tile((1, 1), addr=0))
    assert (k.result(tile).known(), k.result(tmp).known()) == ([9, 2, 3], [None])


def test_set_validshape_and_fillpad():
    k = Kernel()
    one, two, four = k.constants((1, 2, 4))
    tile = k.load(GRID[:2, :4], into=k.tile((two, four), shape=(2, 8)))
    k.op("set_validshape", src=tile, valid_row=one, valid_col=two)
    padded = k.tile((2, 3), shape=(2, 8), pad="min")
    k.op("tfillpad", src=tile, dst=padded)
    assert k.result(padded).known() == [0, 1, -inf, -inf, -inf, -inf]


def test_extract_and_insert():
    k = Kernel("a5")
    tile, part = k.load(GRID, shape=(4, 16)), k.tile((1, 8), shape=(1, 8))
    k.op("textract", src=tile, row=k.constant(2), col=k.constant(8), dst=part)
    k.op("tinsert", src=part, row=k.constant(0), col=k.constant(0), dst=tile)
    assert k.result(tile).known()[:10] == [*range(40, 48), 8, 9]


def test_a_tile_in_a_loop_starts_undefined_on_each_trip():
    k = Kernel()
    out = k.argument(Pointer(F32))
    with k.loop(0, 2) as trip:
        tile = k.tile((1, 1))
        with k.when(k.compare("eq", trip, 0)):
            k.load([5], into=tile)
        k.op("tstore", src=tile, dst=k.window(out, (1, 1), shape=(2, 1), offsets=(trip, 0)))
    assert k.output(out).known() == [5, None]


def test_narrowing_in_place_is_defined_and_widening_is_not():
    k = Kernel()
    narrow = k.tile((2, 32), F16, addr=0)
    k.op("tcvt", src=k.load(GRID.reshape(2, 32), addr=0), dst=narrow)
    assert k.result(narrow).known() == list(range(64))
    k.op("tcvt", src=narrow, dst=(wide := k.tile((2, 32), addr=0)))
    assert k.result(wide).known() == [None] * 64


def shifted_overlap(k):
    k.op("tabs", src=k.load(GRID, addr=0), dst=k.tile((4, 16), addr=32))


def tmp_over_source(k):
    k.op("trowsum", src=k.load(GRID, addr=0), tmp=k.tile((4, 16), addr=128), dst=k.tile((4, 1), addr=4096))


def misaligned_sub_tile(k):
    k.store(k.subset(k.load(GRID), (0, k.argument(INDEX, 3)), (4, 8)))


def sub_tile_out_of_bounds(k):
    k.subset(k.load(GRID), (k.argument(INDEX, 3), 0), (2, 8))


def sub_tile_past_valid(k):
    k.subset(k.load(GRID, shape=(8, 16)), (k.argument(INDEX, 3), 0), (2, 8))


def valid_too_large(k):
    k.tile((k.argument(INDEX, 5), 8), shape=(4, 8))


def empty_reduction(k):
    k.op("trowmax", src=k.tile((4, k.argument(INDEX, 0)), shape=(4, 8)), dst=k.tile((4, 1)))


def valid_shapes_differ(k):
    k.op("tabs", src=k.load(GRID), dst=k.tile((k.argument(INDEX, 3), 16), shape=(4, 16)))


def window_differs_from_valid(k):
    k.store(k.load(GRID), sizes=(k.argument(INDEX, 3), 16))


def window_leaves_view(k):
    k.op(
        "tstore",
        src=k.load(GRID),
        dst=k.window(k.argument(Pointer(F32)), (4, 16), offsets=(k.argument(INDEX, 1), 0)),
    )


def boxes_one_line_many_times(k):
    source = k.window(k.argument(Pointer(F32)), (16, 16), strides=(0, 1))
    k.op("tload", src=source, dst=k.tile((16, 16), loc="mat", layout="NZ"))


def store_overlaps_itself(k):
    k.op("tstore", src=k.load(GRID), dst=k.window(k.argument(Pointer(F32)), (4, 16), strides=(8, 1)))


def inner_stride(k):
    window = k.window(k.argument(Pointer(F32)), (4, 16), strides=(64, k.argument(INDEX, 2)))
    k.op("tstore", src=k.load(GRID), dst=window)


def before_the_buffer(k):
    k.op("load_scalar", F32, src=k.argument(Pointer(F32)), offset=k.constant(-1))


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (misaligned_sub_tile, "starts at byte 12"),
        (sub_tile_out_of_bounds, "leave an axis of 4"),
        (sub_tile_past_valid, "leaves the 4 valid"),
        (valid_too_large, "valid size of 5"),
        (empty_reduction, "empty valid shape"),
        (valid_shapes_differ, "valid shapes differ"),
        (window_differs_from_valid, "the window is 3x16"),
        (boxes_one_line_many_times, "whose stride is 0"),
        (window_leaves_view, "does not lie in an axis of 4"),
        (store_overlaps_itself, "overlaps itself"),
        (before_the_buffer, "before the start"),
    ],
)
def test_undefined_runs(build, reason):
    k = Kernel()
    build(k)
    assert reason in k.why_undefined()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (shifted_overlap, "overlaps a source"),
        (tmp_over_source, "tmp overlaps src"),
        (inner_stride, "transfer-stride"),
    ],
)
def test_a_run_with_an_open_result_is_kept_if_there_is_no_other(build, cause):
    k = Kernel()
    build(k)
    judgement = k.judge()
    assert judgement.verdict == "valid" and judgement.expectations
    assert [cause in sentence for sentence in judgement.unchecked] == [True]


def test_interleaved_halves_of_a_tile_do_not_overlap():
    k = Kernel()
    tile = k.load(GRID, shape=(4, 16))
    k.op("tneg", src=k.subset(tile, (0, 8), (4, 8)), dst=k.subset(tile, (0, 0), (4, 8)))
    assert k.result(tile).known()[15:18] == [15, -24, -25]
