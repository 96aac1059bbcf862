"""The two 4-bit floats. A code is a sign bit above an index into eight magnitudes: there is no Inf or NaN."""

import numpy as np
from numpy.typing import NDArray

from ptoir.types import BF16, E1M2X2, E2M1X2, Scalar
from reference.numerics.formats import TO_INTEGRAL, Reals

Codes = NDArray[np.uint8]

MAGNITUDES = {E2M1X2: np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6]), E1M2X2: np.arange(8) / 4}
FP4_CASTS = frozenset(pair for each in MAGNITUDES for pair in ((BF16, each), (each, BF16)))
"""The conversions that a5's `tcvt` has for them, as (source, destination)."""
_SIGN = 8


def encode(values: Reals, pairs: Scalar, rounding: str = "RINT") -> Codes:
    """Round each number to one code, and clamp those that are too large. NaN gives a code of no meaning."""
    magnitudes = MAGNITUDES[pairs]
    # Every gap is a power of two, so the place between two codes is exact, and a tie stays a tie.
    places = np.interp(np.abs(np.nan_to_num(values)), magnitudes, np.arange(magnitudes.size))
    whole = np.abs(TO_INTEGRAL[rounding](np.copysign(places, values)))
    return np.asarray(whole.astype(np.uint8) | np.signbit(values) * np.uint8(_SIGN), np.uint8)


def decode(packed: Codes, pairs: Scalar) -> Reals:
    """Return the numbers in some rows of pairs, two for each byte, the low half first."""
    codes = np.stack([packed & 0xF, packed >> 4], axis=-1).reshape(packed.shape[0], -1)
    return np.asarray(np.where(codes & _SIGN, -1.0, 1.0) * MAGNITUDES[pairs][codes & ~np.uint8(_SIGN)])
