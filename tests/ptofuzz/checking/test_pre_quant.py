import doctest
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ptofuzz.checking.pre_quant import pre_quant
from reference.numerics import ALL_MODES, decode, dtype_of
from tests.golden_vectors import ESTABLISHED

ONE, TWO, SIGNED = 0x3F80_0000, 0x4000_0000, 1 << 46
ACC = np.array([[1, -2], [3, 4]], np.float32)


def test_every_established_vector():
    wrong = []
    for row in ESTABLISHED:
        for saturation in row.saturations:
            options = {"dtype": row.dtype_name, "relu": row.relu, "saturate": saturation == "sat"}
            got = pre_quant(row.acc, row.mode, row.word, **options)
            if got.dtype != dtype_of(row.destination) or not row.is_met_by(got):
                wrong.append(str(row))
    assert wrong == []


@pytest.mark.parametrize("mode", ALL_MODES.values(), ids=lambda mode: mode.name)
@pytest.mark.parametrize("shape", [(), (3,), (2, 3), (2, 2, 3), (0, 3)])
def test_every_mode_keeps_the_shape(mode, shape):
    acc = np.full(shape, 2, dtype_of(mode.sources[0]))
    words = np.full(shape[-1:] if mode.payload == "vec" else (), ONE | SIGNED, np.uint64)
    destination = mode.destinations[0]
    got = pre_quant(acc, mode.name, words, dtype=destination.name)
    assert got.shape == shape
    assert (decode(got, destination) == (1 if mode.recipe == "shift" else 2)).all()


def test_a_list_may_hold_words_on_both_sides_of_2_to_the_63():
    got = pre_quant(ACC, "qf322b8_pre_vec", [ONE | SIGNED, TWO | SIGNED | 0xFFFF << 48], dtype="i8")
    assert got.tolist() == [[1, -4], [3, 8]]


def test_the_example_in_the_manual():
    manual = Path(__file__).parents[3] / "docs" / "reference" / "numerics.md"
    failed, attempted = doctest.testfile(str(manual), module_relative=False)
    assert attempted and not failed


def test_i4_comes_unpacked():
    got = pre_quant(ACC, "qf322s4_pre_scalar", TWO, dtype="i4")
    assert (got.dtype, got.tolist()) == (ml_dtypes.int4, [[2, -4], [6, 7]])


def test_a_wider_accumulator_is_taken_if_nothing_is_lost():
    assert pre_quant([1, 2], "deqf16_scalar", TWO, dtype="f16").tolist() == [2, 4]
    assert pre_quant([0.5], "f32_bf16", None, dtype="bf16").tolist() == [0.5]


@pytest.mark.parametrize(
    ("acc", "mode", "payload", "dtype", "message"),
    [
        (ACC, "qf322f16_pre", ONE, "f16", "did you mean qf322f16_pre_vec or"),
        (ACC, None, ONE, "f16", "unknown pre_quant mode None"),
        (ACC, "qf322b8_pre_scalar", ONE, "f16", "to dtype 'i8' or 'ui8', not 'f16'"),
        (ACC, "qf322fp8_pre_scalar", ONE, "fp8", "to dtype 'f8e4m3', not 'fp8'"),
        (ACC, "no_convert", ONE, "i32", "converts f32 to dtype 'f32', not 'i32'"),
        (ACC, "req8_scalar", ONE, "i8", "accumulator of int32, not float32"),
        (np.array([0.1]), "f32_f16", ONE, "f16", "values that float32 does not hold"),
        (np.array([2**31]), "req8_scalar", ONE, "i8", "values that int32 does not hold"),
        (ACC, "qf322f16_pre_vec", ONE, "f16", "a word for each of the 2 columns"),
        (ACC, "qf322f16_pre_vec", [[ONE], [ONE]], "f16", r"has shape \(2, 1\)"),
        (ACC, "qf322f16_pre_scalar", [ONE, ONE], "f16", "takes one word"),
        (ACC, "qf322f16_pre_scalar", 0.5, "f16", "the word for a scale"),
        (ACC, "qf322f16_pre_scalar", -1, "f16", "from 0 to 2"),
        (ACC, "qf322f16_pre_scalar", 2**64, "f16", "from 0 to 2"),
    ],
)
def test_bad_arguments_are_explained(acc, mode, payload, dtype, message):
    with pytest.raises(ValueError, match=message):
        pre_quant(acc, mode, payload, dtype=dtype)
