"""Bits, the ReLU family, remainders, partial ops, products and the column forms."""

from math import exp, nan

import numpy as np
import pytest

from ptoir.types import F16, F32, I8, I16, I32, UI16
from tests.reference.interpreter.kernels import BOUNDED, Kernel
from tests.reference.interpreter.one_op import binary, blurred, reduced, unary, with_scalar


@pytest.mark.parametrize(
    ("name", "with_tile", "with_three"),
    [
        ("tand", [4, 2], [0, 2]),
        ("tor", [13, -5], [15, -5]),
        ("txor", [9, -7], [15, -7]),
        ("tshl", [384, -48], [96, -48]),
        ("tshr", [0, -1], [1, -1]),
        ("trem", [2, 0], [0, 0]),
    ],
)
def test_integer_formulas(name, with_tile, with_three):
    assert binary(name, [12, -6], [5, 3], I16).known() == with_tile
    assert with_scalar(f"{name}s", [12, -6], 3, I16).known() == with_three


def test_bits_leave_at_either_end():
    assert unary("tnot", [0, 5], I8).known() == [-1, -6]
    assert binary("tshl", [0x4001], [2], I16, external=True).known() == [4]
    assert binary("tshr", [0x8000], [15], UI16).known() == [1]


def test_a_count_outside_the_width_says_nothing():
    assert binary("tshl", [1, 1, 1], [15, 16, -1], I16).known() == [-32768, None, None]


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_trem_follows_the_divisor_and_tfmod_the_dividend(arch):
    lhs, rhs = [7.5, -7.5, 7.5, 1.0], [2, 2, -2, 0]
    assert binary("trem", lhs, rhs, arch=arch).known() == [1.5, 0.5, -0.5, None]
    assert binary("tfmod", lhs, rhs, arch=arch).known() == [1.5, -1.5, 1.5, None]
    assert binary("trem", [7, -7, 7, 1], rhs, I32, arch).known() == [1, 1, -1, None]


def test_a_remainder_near_a_multiple_may_be_a_whole_divisor_off():
    assert binary("tfmod", [6, 6.001], [3, 3], arch="a3").known() == [None, None]
    assert binary("trem", [1 << 24], [5], I32, "a3").known() == [None]
    assert binary("tfmod", [-(1 << 24)], [5], I32).known() == [-1]


@pytest.mark.parametrize(("name", "cut", "true"), [("trem", np.floor, np.mod), ("tfmod", np.trunc, np.fmod)])
def test_a_remainder_holds_both_the_true_value_and_the_hardwares(name, cut, true):
    rng = np.random.default_rng(1)
    lhs, rhs = rng.uniform(-999, 999, 256).astype(np.float32), rng.uniform(3, 99, 256).astype(np.float32)
    result = binary(name, lhs, rhs)
    assert None not in result.known()
    assert (result.high - result.low).max() < 2e-4
    for answer in (true(lhs, rhs), lhs - cut(lhs / rhs) * rhs):
        assert ((result.low <= answer) & (answer <= result.high)).all()


def test_the_relu_family():
    assert unary("trelu", [-3, 2, -0.0, nan]).known() == [0, 2, "~", None]
    assert unary("trelu", [-3, 2], I32).known() == [0, 2]
    assert with_scalar("tlrelu", [-3, 2], 0.5).known() == [-1.5, 2]
    assert binary("tprelu", [-3, 2, 0], [-2, nan, -1]).known() == [6, 2, "~"]


def test_axpy_adds_to_its_destination_fused_or_not():
    k = Kernel()
    step = 1 + 2**-12
    src, dst = k.load([2, step]), k.load([5, -1])
    k.op("taxpy", src=src, scalar=k.constant(step, F32), dst=dst)
    result = k.result(dst)
    assert result.known() == [7 + 2**-11, "~"]
    assert (result.low[1], result.high[1]) == (2**-11, 2**-11 + 2**-24)


def test_axpy_widens_before_it_multiplies():
    k = Kernel()
    dst = k.load([1])
    k.op("taxpy", src=k.load([1000], F16), scalar=k.constant(1000.0, F16), dst=dst)
    assert k.result(dst).known() == [1_000_001]


@pytest.mark.parametrize(("name", "expected"), [("taddc", [111, 222]), ("tsubc", [91, 182])])
def test_three_terms(name, expected):
    k = Kernel()
    first, second, third = (k.load([size, 2 * size]) for size in (1, 10, 100))
    total = k.apply(name, first, src0=first, src1=second, src2=third)
    assert k.result(total).known() == expected


@pytest.mark.parametrize("name", ["tadds", "tsubs", "tmaxs", "tmins", "tdivs", "tlrelu"])
def test_a3_asserts_that_a_tile_and_a_scalar_have_elements(name):
    for arch, verdict in (("a3", "unspecified"), ("a5", "valid")):
        k = Kernel(arch)
        empty = k.tile((k.constant(0), 8), shape=(1, 8))
        k.op(name, src=empty, scalar=k.constant(2.0, F32), dst=empty)
        assert k.judge().verdict == verdict


@pytest.mark.parametrize(("arch", "is_defined"), [("a3", False), ("a5", True)])
def test_a3_builds_a_remainder_in_its_destination(arch, is_defined):
    k = Kernel(arch)
    tile = k.load([7.5])
    k.op("tfmods", src=tile, scalar=k.constant(2.0, F32), dst=tile)
    assert k.result(tile).known() == [1.5 if is_defined else None]


@pytest.mark.parametrize("arch", ["a3", "a5"])
@pytest.mark.parametrize(("name", "first"), [("add", 11), ("mul", 10), ("max", 10), ("min", 1)])
def test_partial_ops_copy_where_one_source_ends(arch, name, first):
    k = Kernel(arch)
    larger = k.load([[1, 2], [3, 4]])
    assert k.result(k.apply(f"tpart{name}", larger, src0=k.load([10]), src1=larger)).known() == [
        first,
        2,
        3,
        4,
    ]


def test_a_partial_source_may_be_empty():
    k = Kernel()
    larger, empty = k.load([1, 2]), k.tile((k.constant(0), 2), shape=(1, 32))
    assert k.result(k.apply("tpartadd", larger, src0=larger, src1=empty)).known() == [1, 2]


ROWS = [[2, -3, 5], [7, 1, -4]]


@pytest.mark.parametrize(
    ("name", "of_rows", "of_columns"),
    [
        ("sum", [4, 4], [9, -2, 1]),
        ("prod", [-30, -28], [14, -3, -20]),
        ("max", [5, 7], [7, 1, 5]),
        ("min", [-3, -4], [2, -3, -4]),
        ("argmax", [2, 0], [1, 1, 0]),
        ("argmin", [1, 2], [0, 0, 1]),
    ],
)
def test_reductions_along_both_axes(name, of_rows, of_columns):
    for axis, valid, expected in (("row", (2, 1), of_rows), ("col", (1, 3), of_columns)):
        k = Kernel()
        dst = k.tile(valid, I32 if "arg" in name else F32)
        k.op(f"t{axis}{name}", src=k.load(ROWS), dst=dst)
        assert k.result(dst).known() == expected


def test_any_of_several_extremes_may_be_named():
    k = Kernel()
    dst = k.tile((3, 1), I32)
    k.op("trowargmax", src=blurred(k, [[1, 5, 2, 5], [1, 5, 5.0001, 2], [1, 5, 6, 2]]), dst=dst)
    result = k.result(dst)
    assert result.known() == ["~", "~", 2]
    assert (result.low[:2].tolist(), result.high[:2].tolist()) == ([1, 1], [3, 2])


def test_a_product_is_bounded_for_every_order():
    factors = np.random.default_rng(2).uniform(0.5, 2, 24).astype(np.float16)
    result = reduced("trowprod", [factors], F16)
    assert result.knowledge[0] == BOUNDED
    assert result.high[0] / result.low[0] < 1.03
    for order in (factors, factors[::-1], np.sort(factors)):
        assert result.low[0] <= np.cumprod(order)[-1] <= result.high[0]


def test_a_product_that_some_order_overflows_says_nothing():
    assert reduced("trowprod", [[300, 1 / 512, 300]], F16).known() == [None]
    assert reduced("trowprod", [[256, 257]], I16).known() == [256]
    assert reduced("trowprod", [[256, 257]], I16, external=True).known() == [None]


@pytest.mark.parametrize(
    ("name", "by_rows", "by_columns"),
    [
        ("add", [3, 7, 8, 6], [3, 9, 6, 6]),
        ("sub", [-1, 3, 0, -2], [-1, 1, 2, -2]),
        ("max", [2, 5, 4, 4], [2, 5, 4, 4]),
        ("min", [1, 2, 4, 2], [1, 4, 2, 2]),
        ("expdif", [exp(-1), exp(3), 1, exp(-2)], [exp(-1), exp(1), exp(2), exp(-2)]),
    ],
)
def test_broadcasts_along_both_axes(name, by_rows, by_columns):
    for axis, expected in (("row", by_rows), ("col", by_columns)):
        k = Kernel("a5")
        whole = k.load([[1, 5], [4, 2]])
        line = k.load([[2] * 8, [4] * 8] if axis == "row" else [2, 4])
        result = k.result(k.apply(f"t{axis}expand{name}", whole, src0=whole, src1=line))
        assert result.numbers.tolist() == pytest.approx(expected, rel=1e-6)
        assert None not in result.known()


def test_tcolexpand_reads_past_the_valid_columns_of_its_source():
    k = Kernel()
    row, dst = k.tile((k.constant(1), k.constant(2)), shape=(1, 8)), k.tile((2, 2))
    k.load([3, 4], into=row)
    k.op("set_validshape", src=row, valid_row=k.constant(1), valid_col=k.constant(1))
    k.op("tcolexpand", src=row, dst=dst)
    assert k.result(dst).known() == [3, 4, 3, 4]


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_gemv_takes_k_and_n_from_the_matrix(arch):
    k = Kernel(arch)
    row = k.tile((1, 2), shape=(1, 128), loc="left", layout="ZZ" if arch == "a3" else "NZ")
    k.op("tmov", src=k.load([1, 10], shape=(1, 128), loc="mat"), dst=row)
    matrix, sums = k.into_cube(ROWS, F32, "right"), k.tile((1, 3), shape=(16, 32), loc="acc", layout="NZ")
    k.op("tgemv", lhs=row, rhs=matrix, dst=sums)
    k.op("pto.tgemv.acc", acc=sums, lhs=row, rhs=matrix, dst=sums)
    assert k.result(sums).known() == [144, 14, -70]
