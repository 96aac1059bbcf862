"""`tcvt`: which conversions each chip has, and what they give."""

from dataclasses import dataclass

import numpy as np

from ptoir.types import E4M3, E5M2, F16, F32, HIF8, I32, I64, SCALARS, Arch, Scalar
from reference.numerics import formats
from reference.numerics.formats import Array, Mask, Reals, signless
from reference.numerics.grades import Graded, differ, nowhere

Pair = tuple[Scalar, Scalar]


def _pairs(**destinations: str) -> tuple[Pair, ...]:
    return tuple(
        (SCALARS[source], SCALARS[name]) for source, names in destinations.items() for name in names.split()
    )


TCVT_PAIRS: dict[Arch, tuple[Pair, ...]] = {
    "a3": _pairs(
        f32="f32 f16 bf16 i64 i32 i16",
        f16="f32 i32 i16 i8 ui8 i4",
        bf16="f32 i32",
        i64="f32 i32",
        i32="f32 f16 i64 i16",
        i16="f32 f16",
        i8="f16",
        ui8="f16",
        i4="f16",
    ),
    "a5": _pairs(
        f32="f32 f16 bf16 e4m3 e5m2 hif8 i64 i32 i16",
        f16="f32 hif8 i32 i16 i8 ui8",
        bf16="f32 f16 i32",
        e4m3="f32",
        e5m2="f32",
        hif8="f32",
        i64="f32 i32",
        i32="f32 i64 i16 ui16 ui8",
        ui32="i16 ui16 ui8",
        i16="f32 f16 i32 ui32 ui8",
        i8="f16 i32 i16",
        ui8="f16 ui16",
    ),
}
"""(source, destination), as in pto-isa's TCvt.hpp. Signless types stand for signed ones too."""

_A3_HONOURS_OFF = frozenset(_pairs(f32="i16", f16="i16 i8 ui8", i64="i32", i32="i16"))
"""For every other pair, a3's library turns saturation on whatever it is asked."""

_ONLY_ROUNDING = {
    (F32, E4M3): "RINT",
    (F32, E5M2): "RINT",
    (F32, HIF8): "ROUND",
    (F16, HIF8): "ROUND",
    (I32, F16): "RINT",
}
_GENERAL_ROUNDINGS = ("RINT", "ROUND", "FLOOR", "CEIL", "TRUNC")


def has_tcvt(source: Scalar, destination: Scalar, arch: Arch) -> bool:
    return (signless(source), signless(destination)) in TCVT_PAIRS[arch]


def roundings(source: Scalar, destination: Scalar) -> tuple[str, ...]:
    """The modes that the hardware has for a pair. Any other is open wherever the result is inexact."""
    pair = signless(source), signless(destination)
    if pair in _ONLY_ROUNDING:
        return (_ONLY_ROUNDING[pair],)
    return (*_GENERAL_ROUNDINGS, "ODD") if pair == (F32, F16) else _GENERAL_ROUNDINGS


@dataclass(frozen=True, slots=True)
class Cast:
    """One `tcvt`. `rmode` and `sat_mode` are its attributes, None where they are omitted."""

    source: Scalar
    destination: Scalar
    arch: Arch
    rmode: str | None = None
    sat_mode: str | None = None

    @property
    def requested_rounding(self) -> str:
        return "RINT" if self.rmode in (None, "CAST_RINT") else self.rmode

    @property
    def rounding(self) -> str:
        """The mode that is used: the library's default stands in for NONE and for one that does not exist."""
        supported = roundings(self.source, self.destination)
        if self.requested_rounding in supported:
            return self.requested_rounding
        return "TRUNC" if self.source.is_float and not self.destination.is_float else supported[0]

    @property
    def saturates(self) -> bool:
        return self.sat_mode == "ON" and self.destination != F32

    @property
    def is_saturation_open(self) -> bool:
        if self.sat_mode == "OFF" and self.arch == "a3":
            return (signless(self.source), signless(self.destination)) not in _A3_HONOURS_OFF
        return self.sat_mode is None


@np.errstate(all="ignore")
def convert(data: Array, cast: Cast) -> Graded:
    """Convert elements of the source's dtype."""
    if not cast.source.is_float and not cast.destination.is_float:
        return _integer_to_integer(data, cast)
    values = formats.decode(data, cast.source)
    rounded = _round(values, cast, cast.rounding)
    result = _to_float(rounded, cast) if cast.destination.is_float else _to_integer(rounded, cast)
    if cast.saturates and cast.arch == "a3":
        result = result._replace(is_suspicion=result.is_suspicion | ~np.isfinite(values))
    if cast.rounding != cast.requested_rounding:
        result = result._replace(is_open=result.is_open | _depends_on_rounding(values, rounded, cast))
    return result


def _round(values: Reals, cast: Cast, rounding: str) -> Reals:
    if cast.source == cast.destination:
        return formats.TO_INTEGRAL[rounding](values)
    return formats.to_grid(values, cast.destination, rounding)


def _depends_on_rounding(values: Reals, rounded: Reals, cast: Cast) -> Mask:
    """For NONE the library and the manual each name one mode; of a missing mode nothing is known."""
    return differ(rounded, _round(values, cast, "RINT") if cast.rmode == "NONE" else values)


def _to_float(rounded: Reals, cast: Cast) -> Graded:
    destination = cast.destination
    result = formats.to_range(rounded, destination, cast.rounding, saturate=cast.saturates)
    is_suspicion, is_open = nowhere(result), nowhere(result)
    if not cast.saturates and destination != F32:
        is_special = ~(np.abs(rounded) <= formats.largest(destination))
        is_suspicion = is_special & np.isfinite(rounded)
        if cast.is_saturation_open:
            is_open = is_special & differ(result, formats.to_range(rounded, destination, saturate=True))
        # IEEE 754 stops at the largest value where the mode rounds inward; the manual says only "Inf".
        is_open = is_open | (is_special & formats.rounds_inward(rounded, cast.rounding))
    return Graded(formats.store(result, destination), is_suspicion, np.isnan(result), is_open)


def _to_integer(rounded: Reals, cast: Cast) -> Graded:
    clamped = formats.clamp(rounded, cast.destination)
    result = clamped if cast.saturates else formats.encode(rounded, cast.destination)
    is_open = _is_range_open(rounded, result != clamped, cast)
    if not cast.saturates:
        # The hardware wraps by way of i32, and the sources disagree on what that cannot hold.
        low, high = formats.integer_range(I64 if cast.destination.bits == 64 else I32)
        is_open = is_open | (rounded < float(low)) | (rounded >= float(high + 1))
    return Graded(result, nowhere(result), nowhere(result), is_open)


def _integer_to_integer(data: Array, cast: Cast) -> Graded:
    wide = data.astype(np.int64)
    clamped = formats.wrap(np.clip(wide, *formats.integer_range(cast.destination)), cast.destination)
    result = clamped if cast.saturates else formats.wrap(wide, cast.destination)
    return Graded(result, nowhere(result), nowhere(result), _is_range_open(wide, result != clamped, cast))


def _is_range_open(integral: Array, is_wrapped: Mask, cast: Cast) -> Mask:
    """The manuals disagree on negative numbers in an unsigned type."""
    return (is_wrapped & cast.is_saturation_open) | ((integral < 0) & cast.destination.is_unsigned)
