from math import inf, nan

import numpy as np
import pytest

from ptoir.types import BF16, F16, F32, I8, I16, I32, UI16
from reference.numerics import decode, encode, ulp
from tests.reference.interpreter.kernels import BOUNDED, EXACT, UNDEFINED, Kernel
from tests.reference.interpreter.one_op import binary, reduced, unary


@pytest.mark.parametrize("element", [F32, F16, I32, I16], ids=str)
@pytest.mark.parametrize(
    ("name", "with_tile", "with_scalar"),
    [
        ("tadd", [9, -5], [9, -4]),
        ("tsub", [3, -9], [3, -10]),
        ("tmul", [18, -14], [18, -21]),
        ("tmax", [6, 2], [6, 3]),
        ("tmin", [3, -7], [3, -7]),
    ],
)
def test_exact_ops(name, with_tile, with_scalar, element):
    assert binary(name, [6, -7], [3, 2], element).known() == with_tile
    k = Kernel()
    src = k.load([6, -7], element)
    assert k.result(k.apply(f"{name}s", src, src=src, scalar=k.constant(3, I32))).known() == with_scalar


def test_abs_and_neg_keep_track_of_the_sign_of_zero():
    assert np.signbit(unary("tneg", [0.0, -0.0]).numbers).tolist() == [True, False]
    assert unary("tabs", [-2.5, 3]).known() == [2.5, 3]
    assert unary("tneg", [-2.5, 3]).known() == [2.5, -3]


def test_sums_of_two_round_to_even_in_the_element_type():
    assert binary("tadd", [2048, 2050], [1, 1], F16).known() == [2048, 2052]
    assert binary("tadd", [256, 258], [1, 1], BF16).known() == [256, 260]


def test_a_scalar_is_rounded_to_the_tiles_type_first():
    k = Kernel()
    src = k.load([1], F16)
    assert k.result(k.apply("tadds", src, src=src, scalar=k.constant(2049.0, F32))).known() == [2048]


def test_a_computed_nan_may_be_any_nan():
    found = binary("tsub", [inf, 1], [inf, 1])
    assert found.known() == ["~", 0] and np.isnan(found.low[0])


def test_max_is_open_on_nan_and_on_a3_between_the_zeros():
    assert binary("tmax", [nan, -0.0], [1, 0.0], arch="a3").known() == [None, "~"]
    on_a5 = binary("tmax", [0.0, -0.0], [-0.0, 0.0])
    assert on_a5.known() == [0, 0] and not np.signbit(on_a5.numbers).any()


@pytest.mark.parametrize(
    ("name", "arch", "external", "expected"),
    [
        ("tmul", "a5", False, 24464),
        ("tmul", "a5", True, None),
        ("tadd", "a3", True, None),
        ("tadd", "a5", True, -32768),
    ],
)
def test_integer_overflow(name, arch, external, expected):
    lhs, rhs = (300, 300) if name == "tmul" else (32767, 1)
    assert binary(name, [lhs, 2], [rhs, 2], I16, arch, external=external).known() == [expected, 4]


def test_integer_division_truncates():
    assert binary("tdiv", [7, -7, 7, 1], [2, 2, -2, 0], I32).known() == [3, -3, -3, None]


@pytest.mark.parametrize(("scalar_first", "expected"), [(False, 4), (True, 0.25)])
def test_tdivs_divides_either_way(scalar_first, expected):
    k = Kernel("a5")
    src = k.load([8])
    found = k.result(
        k.apply("tdivs", src, {"scalar_first": scalar_first}, src=src, scalar=k.constant(2.0, F32))
    )
    assert found.low < expected < found.high and found.high - found.low < 1e-6


TRUTHS = {
    "texp": np.exp,
    "tlog": np.log,
    "tsqrt": np.sqrt,
    "trecip": lambda x: 1 / x,
    "trsqrt": lambda x: x**-0.5,
}


@pytest.mark.parametrize("element", [F32, F16], ids=str)
@pytest.mark.parametrize("name", TRUTHS)
def test_inexact_bounds_hold_an_ulp_either_way_and_little_more(name, element):
    numbers = decode(encode(np.random.default_rng(0).uniform(0.01, 9, 512), element), element)
    true, found = TRUTHS[name](numbers), unary(name, numbers, element)
    gap = ulp(true, element)
    assert (found.low <= true - gap).all() and (true + gap <= found.high).all()
    assert (found.high - found.low <= (9 if name == "trsqrt" else 4) * gap).all()


def test_a3_gets_the_tolerance_of_its_device_tests():
    found = unary("trsqrt", [4], arch="a3")
    assert (found.low[0], found.high[0]) == pytest.approx((0.4985, 0.5015), abs=1e-6)


def test_domain_errors_are_undefined():
    assert unary("tlog", [-1, 0, 2]).known() == [None, None, "~"]
    assert unary("tsqrt", [-1, 4]).known() == [None, "~"]
    assert binary("tdiv", [1, 1], [0, 2]).known() == [None, "~"]


def test_a_subnormal_result_may_be_flushed():
    found = unary("texp", [-12], F16)
    assert found.low == 0 and 6e-6 < found.high < 7e-6


def test_later_ops_carry_an_interval_on():
    k = Kernel("a3")
    numbers = np.random.default_rng(1).uniform(-2, 2, 256).astype(np.float32)
    src = k.load(numbers)
    tile = k.apply("texp", src, src=src)
    tile = k.apply("tsubs", src, src=tile, scalar=k.constant(1.0, F32))
    tile = k.apply("tabs", src, src=k.apply("tmul", src, src0=tile, src1=src))
    found = k.result(k.apply("tcvt", src, None, F16, src=tile))
    for drift in (-1e-4, 0, 1e-4):
        hardware = (np.exp(numbers.astype(float)) * (1 + drift)).astype(np.float32)
        result = np.abs((hardware - 1) * numbers).astype(np.float16)
        assert ((found.low <= result) & (result <= found.high)).all()
    assert (found.high - found.low).max() < 0.01
    assert {EXACT, BOUNDED} == set(found.knowledge.tolist())


@pytest.mark.parametrize(("rmode", "expected"), [("RINT", [2, -4]), ("ROUND", [3, -4]), ("CEIL", [3, -3])])
def test_tcvt_follows_its_mode(rmode, expected):
    assert unary("tcvt", [2.5, -3.5], attrs={"rmode": rmode}, to=I32).known() == expected


def test_open_conversions_are_masked_only_against_an_external_compiler():
    assert unary("tcvt", [300, 5], F16, to=I8).known() == [44, 5]
    assert unary("tcvt", [300, 5], F16, to=I8, external=True).known() == [None, 5]


@pytest.mark.parametrize(
    ("number", "external", "expected"), [(1e6, True, True), (1, True, False), (1e6, False, False)]
)
def test_grade_d_makes_an_external_run_a_suspicion(number, external, expected):
    k = Kernel("a5")
    src = k.load([number])
    k.store(k.apply("tcvt", src, {"sat_mode": "OFF"}, F16, src=src))
    assert k.judge(external=external).expectations[0].is_suspicion == expected


def test_fills():
    k = Kernel()
    filled, up, down = k.tile((2, 2)), k.tile((1, 3), I32), k.tile((1, 3), UI16)
    k.op("texpands", scalar=k.constant(1.5, F32), dst=filled)
    k.op("tci", scalar=k.constant(-1, I32), dst=up)
    k.op("tci", None, {"descending": True}, scalar=k.argument(UI16, 9), dst=down)
    assert [k.result(tile).known() for tile in (filled, up, down)] == [[1.5] * 4, [-1, 0, 1], [9, 8, 7]]


def test_row_reductions():
    rows = [[1, -2, 4], [-3, -5, -4]]
    for element in (F32, F16, I32):
        assert reduced("trowsum", rows, element).known() == [3, -12]
        assert reduced("trowmax", rows, element).known() == [4, -3]
    assert reduced("trowsum", [[1, -inf], [0.25, 0.5]]).known() == [-inf, 0.75]
    assert reduced("trowmax", [[1, nan], [0.0, -0.0], [-inf, 2]]).known() == [None, "~", 2]


def test_a_sum_is_exact_only_if_every_partial_sum_is():
    assert reduced("trowsum", [[2046, 1, -1], [2048, 1, -1]], F16).known() == [2046, "~"]
    assert reduced("trowsum", [[60000, 60000, -60000], [1, 1, 1]], F16).knowledge.tolist() == [
        UNDEFINED,
        EXACT,
    ]


@pytest.mark.parametrize("element", [F32, F16], ids=str)
def test_sum_bounds_hold_for_any_order(element):
    rng = np.random.default_rng(2)
    rows = encode(rng.uniform(-1, 2, (16, 24)), element)
    found = reduced("trowsum", rows, element)
    for _ in range(50):
        total = np.cumsum(rng.permuted(rows, axis=1), axis=1, dtype=rows.dtype)[:, -1]
        assert ((found.low <= total) & (total <= found.high)).all()
    assert (found.high - found.low <= 27 * ulp(1.0, element) * np.abs(rows).sum(axis=1)).all()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("trowexpandmul", [4, 8, 32, 64]), ("trowexpandsub", [0, 2, 4, 12]), ("trowexpanddiv", [1, 2, 2, 4])],
)
def test_row_broadcasts_may_work_in_place(name, expected):
    k = Kernel()
    tile, column = k.load([[2, 4], [8, 16]]), k.load([[2], [4]], into=k.column(2))
    k.op(name, src0=tile, src1=column, dst=tile)
    assert k.result(tile).numbers.tolist() == expected


def test_a_block_operand_repeats_as_a_block():
    k = Kernel()
    tile, block = k.load([[1] * 10]), k.load([range(8)])
    assert k.result(k.apply("trowexpandmul", tile, src0=tile, src1=block)).known() == [*range(8), 0, 1]


def test_expands():
    k = Kernel()
    tile = k.load([[1, 2], [3, 4]])
    assert k.result(k.apply("trowexpand", tile, src=tile)).known() == [1, 1, 3, 3]
    assert k.result(k.apply("tcolexpand", tile, src=tile)).known() == [1, 2, 1, 2]
    assert k.result(k.apply("tcolexpandmul", tile, src0=tile, src1=k.load([10, 100]))).known() == [
        10,
        200,
        30,
        400,
    ]
