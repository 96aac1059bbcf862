"""Block scaling (MX): 32 numbers share one power of two, whose exponent plus 127 is an e8m0 byte."""

import numpy as np
from numpy.typing import NDArray

from ptoir.types import E2M1X2, E4M3, Scalar
from reference.numerics import formats, fp4
from reference.numerics.formats import Reals

Bytes = NDArray[np.uint8]

GROUP = 32
NAN_EXPONENT = 0xFF
_BIAS = 127
_FRACTION_BITS = 23
_LARGEST = {E4M3: 448.0, E2M1X2: 6.0}


def powers(exponents: Bytes) -> Reals:
    """Return the factor that each e8m0 byte stands for."""
    return np.where(exponents == NAN_EXPONENT, np.nan, np.ldexp(1.0, exponents.astype(np.int32) - _BIAS))


def _fields(magnitudes: NDArray[np.float32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return np.divmod(magnitudes.view(np.int32), 1 << _FRACTION_BITS)


@np.errstate(all="ignore")
def shared_exponents(maxima: Reals, target: Scalar, algorithm: str) -> Bytes:
    """Return the exponent of each group, from its largest magnitude.

    `ocp` puts that magnitude in the target's top binade, where it may clamp. `nv` rounds up so that it fits.
    """
    magnitudes, largest = maxima.astype(np.float32), _LARGEST[target]
    if algorithm == "ocp":
        exponents = np.maximum(_fields(magnitudes)[0] - int(np.log2(largest)), 0)
    else:
        exponents, fraction = _fields(magnitudes * np.float32(1 / largest))
        # The least factor is 2^-127, which is half way through the subnormal numbers.
        is_above = fraction > np.where(exponents == 0, 1 << _FRACTION_BITS - 1, 0)
        exponents = np.minimum(exponents + is_above, NAN_EXPONENT - 1)
    return np.where(np.isnan(maxima), NAN_EXPONENT, exponents).astype(np.uint8)


def codes(values: Reals, exponents: Bytes, target: Scalar) -> Bytes:
    """Return the code of each number under its exponent: rounded to nearest even, and clamped."""
    scaled = values / powers(exponents)
    if target == E4M3:
        return formats.encode(scaled, E4M3, saturate=True).view(np.uint8)
    return fp4.encode(scaled, target)
