import numpy as np
import pytest

from ptoir.types import ARCHS, BF16, E4M3, F16, F32, HIF8, I4, I8, I16, I32, I64, SI8, UI8, UI16, UI32
from reference.numerics import TCVT_PAIRS, Cast, convert, decode, dtype_of, encode, has_tcvt

inf, nan = np.inf, np.nan


def run(values, cast):
    result = convert(encode(values, cast.source), cast)
    return decode(result.data, cast.destination), "".join(result.grades)


@pytest.mark.parametrize("destination", [I32, F32], ids=str)
@pytest.mark.parametrize(
    ("rmode", "expected", "grades"),
    [
        (None, [0, 2, 2, -2, 3], "HHHHH"),
        ("CAST_RINT", [0, 2, 2, -2, 3], "HHHHH"),
        ("ROUND", [1, 2, 3, -3, 3], "HHHHH"),
        ("FLOOR", [0, 1, 2, -3, 3], "HHHHH"),
        ("CEIL", [1, 2, 3, -2, 3], "HHHHH"),
        ("TRUNC", [0, 1, 2, -2, 3], "HHHHH"),
    ],
)
def test_rounding_to_integral(destination, rmode, expected, grades):
    got = run([0.5, 1.5, 2.5, -2.5, 3], Cast(F32, destination, "a5", rmode, "ON"))
    assert (got[0].tolist(), got[1]) == (expected, grades)


@pytest.mark.parametrize(
    ("cast", "values", "expected", "grades"),
    [
        (Cast(F32, I32, "a5", "NONE", "ON"), [1.25, 1.75], [1, 1], "HU"),
        (Cast(F32, F16, "a5", "NONE", "ON"), [2051], [2052], "H"),
        (Cast(F32, F16, "a5", "ODD", "ON"), [2048, 2048.5, 2051], [2048, 2050, 2050], "HHH"),
        (Cast(F32, BF16, "a5", "ODD", "ON"), [256, 257], [256, 256], "HU"),
        (Cast(F32, E4M3, "a5", "CEIL", "ON"), [16, 17], [16, 16], "HU"),
        (Cast(F32, HIF8, "a5", "ROUND", "ON"), [18, 1e6], [20, 32768], "HH"),
        (Cast(F32, HIF8, "a5", "RINT", "ON"), [18, 20], [20, 20], "UH"),
        (Cast(I32, F32, "a5", "CEIL", "ON"), [2**24 + 1], [2**24 + 2], "H"),
        (Cast(F32, F16, "a5", "RINT", "ON"), [1e5, -inf, nan], [65504, -65504, 0], "HHH"),
        (Cast(F32, F16, "a3", "RINT", "ON"), [1e5, -inf, nan], [65504, -65504, 0], "HDD"),
        (Cast(F32, F16, "a5", "RINT", "OFF"), [1, 1e5, -inf, nan], [1, inf, -inf, nan], "HDHH"),
        (Cast(F32, F16, "a3", "RINT", "OFF"), [1, 1e5, -inf, nan], [1, inf, -inf, nan], "HUUU"),
        (Cast(F32, F16, "a5"), [1, 65519, 1e5, nan], [1, 65504, inf, nan], "HHUU"),
        (Cast(F32, F16, "a5", "FLOOR", "OFF"), [65535, 1e5, -1e5], [65504, 65504, -inf], "HUD"),
        (Cast(F32, E4M3, "a5", "RINT", "OFF"), [inf, 500], [nan, nan], "HD"),
        (Cast(F16, F32, "a5", "RINT", "ON"), [inf, nan], [inf, nan], "HH"),
        (Cast(F16, I8, "a3", "RINT", "OFF"), [200, nan, inf], [-56, 0, 127], "HHU"),
        (Cast(F16, I8, "a5", "RINT", "ON"), [200, nan, -inf], [127, 0, -128], "HHH"),
        (Cast(F16, I8, "a5"), [127, 128], [127, -128], "HU"),
        (Cast(F16, UI8, "a5", "RINT", "ON"), [-0.25, -1], [0, 0], "HU"),
        (Cast(F16, I4, "a3", "RINT", "ON"), [-9, 6.5], [-8, 6], "HH"),
        (Cast(F32, I16, "a5", "RINT", "OFF"), [65537, 2**31], [1, 0], "HU"),
        (Cast(F32, I64, "a5", "RINT", "OFF"), [2**40, 2**64], [2**40, 0], "HU"),
        (Cast(I32, I16, "a3", "RINT", "OFF"), [65537], [1], "H"),
        (Cast(I32, UI16, "a5", "RINT", "ON"), [65537, -1], [65535, 0], "HU"),
        (Cast(UI32, I16, "a5", "RINT", "ON"), [2**32 - 1], [32767], "H"),
    ],
)
def test_values_and_grades(cast, values, expected, grades):
    got, got_grades = run(values, cast)
    np.testing.assert_array_equal(got, expected)
    assert got_grades == grades


def test_only_a_nan_is_loose():
    result = convert(np.array([-0.0, nan], np.float32), Cast(F32, F16, "a5", "RINT", "OFF"))
    assert result.is_loose.tolist() == [False, True]
    assert np.signbit(result.data[0])


def test_the_chips_differ_in_their_pairs():
    assert has_tcvt(F16, SI8, "a3")
    assert has_tcvt(I32, F16, "a3") and not has_tcvt(I32, F16, "a5")
    assert has_tcvt(BF16, F16, "a5") and not has_tcvt(BF16, F16, "a3")


@pytest.mark.parametrize("arch", ARCHS)
def test_every_pair_keeps_small_integers(arch):
    values = np.array([[0.0, 1, 2], [3, 4, 7]])
    for source, destination in TCVT_PAIRS[arch]:
        result = convert(encode(values, source), Cast(source, destination, arch))
        assert result.data.dtype == dtype_of(destination)
        assert decode(result.data, destination).tolist() == values.tolist()
        assert (result.grades == "H").all()
