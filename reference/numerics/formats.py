"""Number formats: how each element type is stored, and how a real number is rounded into it.

Arithmetic is done in float64, which holds every narrower float exactly. Values are rounded to the
destination's grid there, so the cast that follows is exact and nothing is rounded twice.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ptoir.types import BF16, E4M3, E5M2, F16, F32, F64, HIF8, SCALARS, Scalar
from reference.numerics import hif8

Array = NDArray[Any]
Reals = NDArray[np.float64]
Mask = NDArray[np.bool_]


class _Float(NamedTuple):
    dtype: np.dtype[Any]
    fraction_bits: int
    """The most it has: hif8 has fewer away from 1."""
    smallest_normal: float
    largest: float


def _ieee(kind: type, fraction_bits: int, bias: int) -> _Float:
    return _Float(np.dtype(kind), fraction_bits, 2.0 ** (1 - bias), (2 - 2.0**-fraction_bits) * 2.0**bias)


_FLOATS = {
    F64.name: _ieee(np.float64, 52, 1023),
    F32.name: _ieee(np.float32, 23, 127),
    F16.name: _ieee(np.float16, 10, 15),
    BF16.name: _ieee(ml_dtypes.bfloat16, 7, 127),
    E4M3.name: _Float(np.dtype(ml_dtypes.float8_e4m3fn), 3, 2.0**-6, 448.0),
    E5M2.name: _ieee(ml_dtypes.float8_e5m2, 2, 15),
    HIF8.name: _Float(np.dtype(np.uint8), 3, hif8.SMALLEST_NORMAL, hif8.LARGEST),
}
_NUMPY_ROUNDS_ONCE = frozenset({F64.name, F32.name, F16.name})


def _is_unsigned(scalar: Scalar) -> bool:
    return scalar.kind in ("unsigned", "coded") or scalar.bits == 1


_DTYPES = {
    name: _FLOATS[name].dtype
    if scalar.is_float
    else np.dtype(f"{'u' if _is_unsigned(scalar) else 'i'}{scalar.size}")
    for name, scalar in SCALARS.items()
}


def dtype_of(scalar: Scalar) -> np.dtype[Any]:
    """hif8 and the coded types are held as their bits; i1 and i4 take a byte each, until `pack_nibbles`."""
    return _DTYPES[scalar.name]


def signless(scalar: Scalar) -> Scalar:
    """si8 as i8, and so on: they hold the same numbers."""
    return SCALARS[f"i{scalar.bits}"] if scalar.kind == "signed" else scalar


@cache
def integer_range(scalar: Scalar) -> tuple[int, int]:
    if _is_unsigned(scalar):
        return 0, (1 << scalar.bits) - 1
    return -(1 << scalar.bits - 1), (1 << scalar.bits - 1) - 1


@cache
def largest(scalar: Scalar) -> float:
    """The largest finite value."""
    return _FLOATS[scalar.name].largest if scalar.is_float else integer_range(scalar)[1]


def smallest_normal(scalar: Scalar) -> float:
    return _FLOATS[scalar.name].smallest_normal


def is_subnormal(values: Reals, scalar: Scalar) -> Mask:
    return np.asarray((np.abs(values) < smallest_normal(scalar)) & (values != 0))


def ulp(values: ArrayLike, scalar: Scalar) -> Reals:
    """The gap from each magnitude to the next of the format, whose exponent is taken to have no ceiling."""
    if not scalar.is_float:
        return np.ones(np.shape(values))
    if scalar.name == HIF8.name:
        return hif8.ulp(np.asarray(values, np.float64))
    form = _FLOATS[scalar.name]
    magnitudes = np.maximum(np.abs(np.asarray(values, np.float64)), form.smallest_normal)
    # Clearing the fraction leaves the power of two below; Inf and NaN become Inf and are capped.
    powers = (magnitudes.view(np.int64) & 0x7FF0_0000_0000_0000).view(np.float64)
    return np.asarray(np.minimum(powers, 2.0**1023) * 2.0**-form.fraction_bits)


def _ties_away(values: Reals) -> Reals:
    fraction, whole = np.modf(values)
    return np.asarray(whole + np.trunc(2 * fraction))


def _to_odd(values: Reals) -> Reals:
    odd = 2 * np.trunc(values / 2) + np.copysign(1.0, values)
    return np.where(np.trunc(values) == values, values, odd)


TO_INTEGRAL: dict[str, Callable[[Reals], Reals]] = {
    "RINT": np.rint,
    "ROUND": _ties_away,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "TRUNC": np.trunc,
    "ODD": _to_odd,
}
"""The rounding modes, by their names in `tcvt`."""


@np.errstate(all="ignore")
def to_grid(values: Reals, scalar: Scalar, rounding: str = "RINT") -> Reals:
    """Round to the format's precision, without regard to its range."""
    if not scalar.is_float:
        return TO_INTEGRAL[rounding](values)
    gap = ulp(values, scalar)
    return TO_INTEGRAL[rounding](values / gap) * gap


def rounds_inward(values: Reals, rounding: str) -> Mask:
    """Where the mode never makes a magnitude larger than the format's largest."""
    if rounding in ("FLOOR", "CEIL"):
        return np.isfinite(values) & ((values > 0) if rounding == "FLOOR" else (values < 0))
    return np.isfinite(values) & (rounding in ("TRUNC", "ODD"))


def to_range(rounded: Reals, scalar: Scalar, rounding: str = "RINT", *, saturate: bool = False) -> Reals:
    """Overflow values that are on a float format's grid: as IEEE 754 does, or by clamping, with NaN as 0."""
    limit = largest(scalar)
    fits = np.abs(rounded) <= limit
    if fits.all():
        return rounded
    if saturate:
        return np.where(np.isnan(rounded), 0.0, np.clip(rounded, -limit, limit))
    beyond = np.where(rounds_inward(rounded, rounding), limit, np.nan if scalar == E4M3 else np.inf)
    return np.where(fits | np.isnan(rounded), rounded, np.copysign(beyond, rounded))


@np.errstate(all="ignore")
def store(values: Reals, scalar: Scalar) -> Array:
    """The elements for values that a float format holds exactly; for an integer type, their low bits."""
    if scalar.name == HIF8.name:
        return hif8.encode(values)
    if scalar.is_float:
        return np.asarray(values).astype(dtype_of(scalar))
    if not (np.abs(values) < 2.0**63).all():
        values = np.fmod(values, 2.0**64)
        values = np.where(np.abs(values) < 2.0**63, values, values - np.copysign(2.0**64, values))
    return wrap(np.asarray(values).astype(np.int64), scalar)


def wrap(integers: Array, scalar: Scalar) -> Array:
    """Keep the low bits."""
    low_bytes = integers.astype(dtype_of(scalar))
    spare = -scalar.bits % 8
    return low_bytes << spare >> spare if spare else low_bytes


def clamp(integral: Reals, scalar: Scalar) -> Array:
    """Saturate into an integer type; NaN gives 0."""
    low, high = integer_range(scalar)
    # A 64-bit limit is not a float64, so the top is compared with the power of two above it.
    is_above = integral >= float(high + 1)
    inside = np.where(is_above | np.isnan(integral), 0.0, np.maximum(integral, float(low)))
    return np.where(is_above, dtype_of(scalar).type(high), inside.astype(dtype_of(scalar)))


@np.errstate(all="ignore")
def encode(values: ArrayLike, scalar: Scalar, rounding: str = "RINT", *, saturate: bool = False) -> Array:
    """Round real numbers once into a format.

    An integer type gives 0 for NaN and its limits for Inf; a finite overflow wraps unless `saturate`.
    """
    reals = np.asarray(values, np.float64)
    if rounding == "RINT" and not saturate and scalar.name in _NUMPY_ROUNDS_ONCE:
        return reals.astype(dtype_of(scalar))
    rounded = to_grid(reals, scalar, rounding)
    if scalar.is_float:
        return store(to_range(rounded, scalar, rounding, saturate=saturate), scalar)
    if saturate:
        return clamp(rounded, scalar)
    is_finite = np.isfinite(rounded)
    if is_finite.all():
        return store(rounded, scalar)
    return np.where(is_finite, store(np.where(is_finite, rounded, 0.0), scalar), clamp(rounded, scalar))


@np.errstate(invalid="ignore")
def decode(data: Array, scalar: Scalar) -> Reals:
    """The value of each element.

    Exact, except for integers beyond 2^53. Those are rounded to odd, so that rounding the result to
    a narrower float is the same as rounding the integer.
    """
    if scalar.name == HIF8.name:
        return np.asarray(hif8.VALUES[data])
    reals = np.asarray(data).astype(np.float64)
    if scalar.is_float or scalar.bits < 64:
        return reals
    sticky = (data >> 11 | ((data & 0x7FF) != 0)) << 11
    return np.where(np.abs(reals) < 2.0**53, reals, sticky.astype(np.float64))


def pack_nibbles(elements: Array) -> NDArray[np.uint8]:
    """Two 4-bit elements to a byte along the last axis, whose length is even; the first is the low one."""
    nibbles = elements.astype(np.uint8) & 0xF
    return np.asarray(nibbles[..., 0::2] | nibbles[..., 1::2] << 4)


def unpack_nibbles(packed: NDArray[np.uint8], scalar: Scalar) -> Array:
    pairs = np.stack([packed, packed >> 4], axis=-1)
    return wrap(pairs.reshape(*packed.shape[:-1], 2 * packed.shape[-1]), scalar)
