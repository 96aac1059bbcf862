from bisect import bisect_left
from fractions import Fraction

import numpy as np
import pytest

from ptoir.types import BF16, E4M3, F16, F32, HIF8, I4, I8, I32, I64, SCALARS, UI4, UI8, UI64
from reference.numerics import decode, dtype_of, encode, largest, pack_nibbles, ulp, unpack_nibbles
from tests.golden_vectors import HIF8_VALUES, from_bits

SMALL_FLOATS = [F16, BF16, E4M3, HIF8]
ROUNDINGS = ["RINT", "ROUND", "FLOOR", "CEIL", "TRUNC", "ODD"]


def every_element(scalar):
    return from_bits(np.arange(1 << scalar.bits), scalar)


def finite_magnitudes(scalar):
    values = decode(every_element(scalar), scalar)
    return np.unique(np.abs(values[np.isfinite(values)]))


def round_by_search(value, grid, rounding):
    """The definition: pick one of the two neighbours. A neighbour's place in the grid has its parity."""
    above = bisect_left(grid, abs(value))
    if grid[above] == abs(value):
        return value
    lean = 2 * Fraction(abs(value)) - Fraction(grid[above]) - Fraction(grid[above - 1])
    goes_up = {
        "RINT": lean > 0 or (lean == 0 and above % 2 == 0),
        "ROUND": lean >= 0,
        "FLOOR": value < 0,
        "CEIL": value > 0,
        "TRUNC": False,
        "ODD": above % 2 == 1,
    }[rounding]
    return np.copysign(grid[above if goes_up else above - 1], value)


def test_hif8_decodes_as_upstream_does():
    np.testing.assert_array_equal(decode(every_element(HIF8), HIF8), list(HIF8_VALUES.values()))


@pytest.mark.parametrize("scalar", SMALL_FLOATS, ids=str)
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_every_element_survives_a_round_trip(scalar, rounding):
    data = every_element(scalar)
    data = data[~np.isnan(decode(data, scalar))]
    assert encode(decode(data, scalar), scalar, rounding).tobytes() == data.tobytes()


@pytest.mark.parametrize(
    ("scalar", "rounding"),
    [(scalar, mode) for scalar in (F16, BF16, E4M3) for mode in ROUNDINGS]
    + [(HIF8, mode) for mode in ("ROUND", "FLOOR", "CEIL", "TRUNC")],
    ids=str,
)
def test_ties_and_their_float64_neighbours_round_once(scalar, rounding):
    grid = finite_magnitudes(scalar)
    ties = (grid[1:] + grid[:-1]) / 2
    ties = np.concatenate([ties[:130], ties[:: 1 + len(ties) // 100 | 1], ties[-10:]])
    values = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    values = np.concatenate([values, -values])
    points = grid.tolist()
    expected = [round_by_search(value, points, rounding) for value in values.tolist()]
    np.testing.assert_array_equal(decode(encode(values, scalar, rounding), scalar), expected)


@pytest.mark.parametrize("scalar", SMALL_FLOATS, ids=str)
def test_ulp_and_largest_describe_the_grid(scalar):
    grid = finite_magnitudes(scalar)
    np.testing.assert_array_equal(ulp(grid[:-1], scalar), np.diff(grid))
    assert largest(scalar) == grid[-1]


@pytest.mark.parametrize(
    ("value", "scalar", "rounding", "plain", "saturated"),
    [
        (65519.9, F16, "RINT", 65504, 65504),
        (65520, F16, "RINT", np.inf, 65504),
        (1e9, F16, "TRUNC", 65504, 65504),
        (-1e9, F16, "FLOOR", -np.inf, -65504),
        (-1e9, F16, "CEIL", -65504, -65504),
        (np.inf, F16, "TRUNC", np.inf, 65504),
        (np.nan, BF16, "RINT", np.nan, 0),
        (464, E4M3, "RINT", 448, 448),
        (465, E4M3, "RINT", np.nan, 448),
        (40959, HIF8, "ROUND", 32768, 32768),
        (-40960, HIF8, "ROUND", -np.inf, -32768),
        (200, I8, "RINT", -56, 127),
        (-1, UI8, "RINT", 255, 0),
        (9, I4, "RINT", -7, 7),
        (2.0**70 + 2.0**20, I32, "RINT", 2**20, 2**31 - 1),
        (-np.inf, I32, "RINT", -(2**31), -(2**31)),
        (np.nan, I32, "RINT", 0, 0),
    ],
)
def test_overflow(value, scalar, rounding, plain, saturated):
    got = [decode(encode(value, scalar, rounding, saturate=saturate), scalar) for saturate in (False, True)]
    np.testing.assert_array_equal(got, [plain, saturated])


def test_64_bit_limits_are_exact():
    assert encode([2.0**63, -1e30], I64, saturate=True).tolist() == [2**63 - 1, -(2**63)]
    assert encode([2.0**63, 2.0**64], UI64, saturate=True).tolist() == [2**63, 2**64 - 1]
    assert encode([2.0**63], I64).tolist() == [-(2**63)]


def test_a_wide_integer_is_not_rounded_twice():
    just_past_a_tie = 2**60 + 2**36 + 1
    got = encode(decode(np.array([just_past_a_tie, -just_past_a_tie]), I64), F32)
    assert got.tolist() == [2**60 + 2**37, -(2**60 + 2**37)]


def test_nibbles_pack_with_the_even_column_low():
    elements = np.array([[1, -2, 7, -8]], np.int8)
    packed = pack_nibbles(elements)
    assert packed.tolist() == [[0xE1, 0x87]]
    assert unpack_nibbles(packed, I4).tolist() == elements.tolist()
    assert unpack_nibbles(packed, UI4).tolist() == [[1, 14, 7, 8]]


@pytest.mark.parametrize("scalar", SCALARS.values(), ids=str)
def test_every_scalar_has_a_dtype_of_its_size(scalar):
    assert dtype_of(scalar).itemsize == scalar.size
    assert decode(encode([0, 1], scalar), scalar).tolist() == [0, 1]
