"""HiFloat8: an 8-bit float whose precision tapers away from 1. It has one zero and one NaN."""

import numpy as np
from numpy.typing import NDArray

LARGEST = 2.0**15
SMALLEST_NORMAL = 2.0**-15
SMALLEST = 2.0**-22
_INFINITY_CODE, _NAN_CODE, _SIGN = 0x6F, 0x80, 0x80

# A prefix after the sign gives the width of the exponent: (first code, exponent bits, fraction bits).
_BANDS = ((0x08, 0, 3), (0x10, 1, 3), (0x20, 2, 3), (0x40, 3, 2), (0x60, 4, 1))


def _exponent(field: int, width: int) -> int:
    """Sign and magnitude, the magnitude's leading 1 being implied."""
    if width == 0:
        return 0
    top = 1 << width - 1
    return -field if field & top else field | top


def _magnitudes() -> NDArray[np.float64]:
    table = np.zeros(128)
    table[1:8] = SMALLEST * 2.0 ** np.arange(7)
    for first, exponent_bits, fraction_bits in _BANDS:
        for rest in range(1 << exponent_bits + fraction_bits):
            field, fraction = divmod(rest, 1 << fraction_bits)
            table[first + rest] = (1 + fraction / 2**fraction_bits) * 2.0 ** _exponent(field, exponent_bits)
    table[_INFINITY_CODE] = np.inf
    return table


_MAGNITUDES = _magnitudes()
_CODES_ASCENDING = np.argsort(_MAGNITUDES).astype(np.uint8)
_ASCENDING = _MAGNITUDES[_CODES_ASCENDING]

VALUES = np.concatenate([_MAGNITUDES, [np.nan], -_MAGNITUDES[1:]])
"""By code."""


def exponents(values: NDArray[np.float64]) -> NDArray[np.int32]:
    """floor(log2 |x|); -1 for zero, Inf and NaN."""
    return np.asarray(np.frexp(values)[1] - 1)


def ulp(values: NDArray[np.float64]) -> NDArray[np.float64]:
    exponent = exponents(np.maximum(np.abs(values), SMALLEST))
    distance = np.abs(exponent)
    fraction_bits = (exponent >= -15).astype(np.int32) + (distance <= 7) + (distance <= 3)
    return np.asarray(np.ldexp(1.0, exponent - fraction_bits))


def encode(values: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The codes of values that the format holds exactly."""
    codes = _CODES_ASCENDING.take(np.searchsorted(_ASCENDING, np.abs(values)), mode="clip")
    return np.where(np.isnan(values), np.uint8(_NAN_CODE), np.where(values < 0, codes | _SIGN, codes))


def is_hybrid_dithered(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where hybrid rounding is not plain ties-away."""
    return np.asarray((np.abs(exponents(values)) > 3) & (np.abs(values) >= SMALLEST / 2))


def dither(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round f32 values up if their top 14 discarded bits reach their own lowest 14 bits, else down."""
    gap = ulp(values)
    discarded, kept = np.modf(np.abs(values) / gap)
    threshold = values.astype(np.float32).view(np.uint32) & 0x3FFF
    return np.asarray(np.copysign((kept + (discarded * 2**14 >= threshold)) * gap, values))
