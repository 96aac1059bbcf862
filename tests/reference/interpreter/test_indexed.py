"""The ops that go by indices, make patterns, raise to powers and print, against values worked out by hand."""

import numpy as np
import pytest

from ptoir.types import F16, F32, I8, I16, I32, INDEX, UI8, UI16, UI32, Pointer, View
from reference.numerics import encode
from tests.reference.interpreter.kernels import BOUNDED, EXACT, UNDEFINED, UNTOUCHED, Kernel
from tests.reference.interpreter.one_op import binary

TABLE = [[10, 11], [20, 21], [30, 31]]


def table(k, numbers=TABLE, element=I32, sizes=None, pitch=None):
    """A pointer and a window whose type shows its sizes, as a5 needs of a table."""
    pointer, shape = k.argument(Pointer(element), encode(np.array(numbers), element)), np.shape(numbers)
    sizes, strides = sizes or shape, k.constants((pitch or shape[1], 1))
    view = k.op(
        "make_tensor_view", View(shape, element), src=pointer, shape=k.constants(shape), strides=strides
    )
    cut = {"offsets": k.constants((0, 0)), "sizes": k.constants(sizes)}
    return pointer, k.op("partition_view", View(sizes, element, True), src=view, **cut)


def gathered(indices, valid, arch="a3", **attrs):
    k = Kernel(arch)
    dst = k.tile(valid, I32)
    k.op("mgather", None, attrs, src=table(k)[1], indices=k.load(indices, I32), dst=dst)
    return k, dst


@pytest.mark.parametrize(
    ("mode", "rows", "elements"),
    [
        ("clamp", [20, 21, 30, 31, 30, 31], [11, 31, 31]),
        ("wrap", [20, 21, 20, 21, 10, 11], [11, 20, 21]),  # 2**32 - 1 leaves 0 by 3, and 3 by 6.
        ("zero", [20, 21, 0, 0, 0, 0], [11, 0, 0]),
    ],
)
def test_a_gather_takes_a_negative_index_for_a_large_one(mode, rows, elements):
    k, dst = gathered([1, 4, -1], (3, 2), coalesce="row", gatherOob=mode)
    assert k.result(dst).known() == rows
    k, dst = gathered([1, 8, -1], (1, 3), coalesce="elem", gatherOob=mode)
    assert k.result(dst).known() == elements


def test_a_stray_index_without_a_mode_is_undefined():
    k, dst = gathered([0, 3], (2, 2), coalesce="row")
    k.store(dst)
    assert "the index 3 is outside 0..2" in k.why_undefined()


def test_only_a3_follows_a_pitch_that_is_known_at_run_time():
    def kernel(arch):
        k = Kernel(arch)
        window, dst = table(k, sizes=(3, 1), pitch=k.argument(INDEX, 2))[1], k.tile((2, 1), I32)
        k.op("mgather", None, {"coalesce": "row"}, src=window, indices=k.load([2, 1], I32), dst=dst)
        return k, dst

    k, dst = kernel("a3")
    assert k.result(dst).known() == [30, 20]
    k, dst = kernel("a5")
    k.store(dst)
    assert "without gaps" in k.why_undefined()


@pytest.mark.parametrize(
    ("attrs", "known"),
    [
        ({"scatterOob": "skip"}, [1, 7, 20, 21, 30, 31]),
        ({"scatterOob": "clamp"}, [1, 7, 20, 21, 30, 4]),
        ({"scatterOob": "skip", "scatterConflict": "default"}, [1, "~", 20, 21, 30, 31]),
        ({"scatterOob": "wrap", "scatterAtomicOp": "add"}, [11, 58, 20, 25, 30, 31]),
        ({"scatterOob": "skip", "scatterAtomicOp": "max"}, [10, 40, 20, 21, 30, 31]),
        ({"scatterOob": "skip", "scatterAtomicOp": "min"}, [1, 7, 20, 21, 30, 31]),
    ],
)
def test_a_scatter_of_several_elements_to_one_place(attrs, known):
    k = Kernel("a5")
    (pointer, window), src = table(k), k.load([1, 40, 7, 4], I32)
    k.op(
        "mscatter",
        None,
        {"coalesce": "elem", **attrs},
        src=src,
        indices=k.load([0, 1, 1, 9], I32),
        dst=window,
    )
    assert k.output(pointer).known() == known


def test_a_gather_into_mat_spoils_its_scratch_window_and_no_more():
    k = Kernel()
    scratch = k.argument(Pointer(F32), np.ones(130, np.float32))
    windows = {"src": table(k, element=F32)[1], "indices": table(k, [[5, 0]])[1]}
    dst = k.tile((1, 2), shape=(16, 8), loc="mat", layout="NZ")
    k.op("mgather", None, {"coalesce": "elem"}, **windows, scratch=k.window(scratch, (1, 130)), dst=dst)
    assert k.output(scratch).knowledge.tolist() == [UNDEFINED] * 128 + [UNTOUCHED] * 2


@pytest.mark.parametrize(("byte", "steps"), [(1, {1: 3, 2: 4}), (0, {5: 2, 255: 3})])
def test_a_histogram_is_cumulative_and_filtered_by_the_higher_byte(byte, steps):
    k = Kernel("a5")
    src, dst = k.load([0x0105, 0x0207, 0x01FF, 0x0105], UI16), k.tile((1, 256), UI32)
    indices = k.load([1], UI8, into=k.column(1, UI8))
    k.op("thistogram", None, {"byte": byte}, src=src, indices=indices, dst=dst)
    expected = [max([0, *(count for first, count in steps.items() if first <= at)]) for at in range(256)]
    assert k.result(dst).known() == expected


def joined(arch, counts0, counts1):
    k = Kernel(arch)
    sources = {"src0": k.load([[1, 2, 3]] * 2, I32), "src1": k.load([[4, 5, 6]] * 2, I32)}
    dst = k.load([[9] * 4] * 2, I32)
    k.op("tconcatidx", **sources, indices0=k.load(counts0, I16), indices1=k.load(counts1, I16), dst=dst)
    return k, dst


def test_a_count_of_a_concatenation_is_in_bytes_of_its_index():
    k, dst = joined("a5", [[2], [6]], [[5], [6]])
    assert k.result(dst).known() == [1, 4, 5, 9, 1, 2, 3, 4]


def test_only_a5_concatenates_an_empty_part():
    k, dst = joined("a5", [[0], [0]], [[2], [0]])
    assert k.result(dst).known() == [4, 9, 9, 9, 9, 9, 9, 9]
    k, dst = joined("a3", [[0], [2]], [[2], [2]])
    k.store(dst)
    assert "no columns" in k.why_undefined()


@pytest.mark.parametrize(
    ("name", "places"), [("tpartargmax", [7, 1, 2, None, 4]), ("tpartargmin", [0, 8, 2, None, 4])]
)
def test_an_extremum_carries_its_index_and_a_tie_takes_the_first(name, places):
    k = Kernel()
    sources = {"src0": k.load([1, 5, 3, np.nan, 0]), "src1": k.load([2, 4, 3, 1])}
    indices = {"indices0": k.load([0, 1, 2, 3, 4], I32), "indices1": k.load([7, 8, 9, 6], I32)}
    found = k.tile((1, 5), I32)
    k.op(name, **sources, **indices, dst=k.tile((1, 5)), dst_indices=found)
    assert k.result(found).known() == places


@pytest.mark.parametrize(("diagonal", "is_upper"), [(0, 0), (-1, 0), (1, 1), (-4, 1), (9, 0)])
def test_a_triangle_is_numpys(diagonal, is_upper):
    k = Kernel()
    dst = k.tile((3, 4), F16)
    k.op("ttri", None, {"upperOrLower": is_upper}, scalar=k.constant(diagonal, I32), dst=dst)
    assert (
        k.result(dst).known()
        == (np.triu if is_upper else np.tril)(np.ones((3, 4)), diagonal).ravel().tolist()
    )


def test_a_triangle_that_a5_writes_past_its_tile_is_undefined():
    k = Kernel("a5")
    dst = k.tile((2, 8), shape=(2, 8))
    k.op("ttri", scalar=k.constant(7, I32), dst=dst)
    k.store(dst)
    assert "past the end of dst" in k.why_undefined()


def random_words(valid, key, counter):
    k = Kernel("a5")
    roles = ("key0", "key1", "counter0", "counter1", "counter2", "counter3")
    dst = k.tile(valid, UI32)
    k.op(
        "trandom",
        **{role: k.constant(word, I32) for role, word in zip(roles, key + counter, strict=True)},
        dst=dst,
    )
    return k.result(dst).known()


def test_random_words_are_the_known_answers_of_philox():
    zeros = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert random_words((1, 4), (-1, -1), (-1,) * 4) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
    assert random_words((1, 8), (0, 0), (-1,) * 4)[4:] == zeros
    # A row of four columns uses one counter, and advances it by four.
    assert random_words((2, 4), (0, 0), (-4, -1, -1, -1))[4:] == zeros


def test_a_power_of_integers():
    result = binary("tpow", [3, -2, 0, 5, -1, 0, 2], [4, 7, 0, -1, -3, -2, 7], I8)
    assert result.known() == [81, -128, 1, 0, -1, 0, None]


def test_a_power_of_floats_is_bounded_where_it_is_real():
    result = binary("tpow", [4, -2, -2, 0, 7, 0], [1.5, 3, 0.5, -1, 0, 2])
    assert result.knowledge.tolist() == [BOUNDED, BOUNDED, UNDEFINED, UNDEFINED, EXACT, BOUNDED]
    assert 7.99 < result.low[0] < 8 < result.high[0] < 8.01
    assert -8.01 < result.low[1] < -8 < result.high[1] < -7.99
    assert result.numbers[4] == 1


def test_a_fused_relu_is_undefined_where_an_integer_sum_overflows():
    assert binary("taddrelu", [3, -5, 32767], [4, 2, 1], I16, "a3").known() == [7, 0, None]


def test_a_prefetch_spoils_its_tile_and_a_print_is_said_to_go_unchecked():
    k = Kernel()
    tile = k.load([1, 2], I32)
    k.op("tprint", src=tile)
    k.op("tprefetch", src=table(k)[1], dst=k.tile((3, 2), I32))
    assert k.result(tile).known() == [1, 2]
    k.op("tprefetch", src=table(k, [[1, 2]])[1], dst=tile)
    assert k.result(tile).known() == [None, None]
    assert "The text that pto.tprint prints is not compared." in k.judge().unchecked
