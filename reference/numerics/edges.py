"""Inputs that aim at where a conversion can go wrong: ties, their neighbours, overflow, subnormals, specials.

With `tame`, inputs keep away from what the sources leave open, so that an external target can be
held to them. They are then finite too, as an operand of a matmul by an identity must be.
"""

from functools import cache
from math import log2, prod

import numpy as np
from numpy.random import Generator

from ptoir.types import F32, I32, Scalar
from reference.numerics import formats, payload
from reference.numerics.fixpipe import Fixpipe, pre_quant
from reference.numerics.formats import Array, Mask, Reals
from reference.numerics.modes import Mode

Shape = int | tuple[int, ...]

_PLACES_IN_A_GAP = np.array([0.0, 0.5, 0.5, 0.5, 0.5, 0.25, 0.75, 0.4375])
_NUDGES = np.array([0, 0, 0, 0, 1, -1, 1, -1, 2, -2])
"""In units of the source's last place."""
_IRREGULAR_SCALES = payload.word_of([0.0, -0.0, 2.0**-130, np.inf, np.nan, 2.0**127, 2.0**-126])


def _shape(shape: Shape) -> tuple[int, ...]:
    return (shape,) if isinstance(shape, int) else shape


def _chance(rng: Generator, probability: float, shape: Shape) -> Mask:
    return rng.random(_shape(shape)) < probability


def _pick(rng: Generator, options: Array, shape: Shape) -> Array:
    return options[rng.integers(len(options), size=_shape(shape))]


def _small_integers(rng: Generator, scalar: Scalar, shape: Shape) -> Array:
    return formats.encode(rng.integers(1, 8, _shape(shape)), scalar)


@cache
def _landmarks(scalar: Scalar) -> Array:
    """The ends of the format's ranges, on both sides of zero."""
    if not scalar.is_float:
        low, high = formats.integer_range(scalar)
        integers = [low, low + 1, high, high - 1, high // 2 + 1, 0, 1, 2, max(low, -1)]
        return np.array(integers, formats.dtype_of(scalar))
    normal, least = formats.smallest_normal(scalar), float(formats.ulp(0.0, scalar))
    sizes = np.array([0, least, normal - least, normal, 0.5, 1, formats.largest(scalar), np.inf, np.nan])
    return formats.encode(np.concatenate([sizes, -sizes]), scalar)


def _random_bits(rng: Generator, scalar: Scalar, shape: Shape) -> Array:
    raw = rng.integers(256, size=prod(_shape(shape)) * scalar.size, dtype=np.uint8)
    data = raw.view(formats.dtype_of(scalar)).reshape(shape)
    return data if scalar.is_float else formats.wrap(data, scalar)


def _is_ordinary(data: Array, scalar: Scalar) -> Mask:
    values = formats.decode(data, scalar)
    is_finite = np.isfinite(values)
    return is_finite & ~formats.is_subnormal(values, scalar) if scalar.is_float else is_finite


def edge_values(rng: Generator, scalar: Scalar, shape: Shape, *, tame: bool = False) -> Array:
    """Elements of one format: its limits, zeros, subnormals, Inf and NaN, among random bit patterns."""
    landmarks = _pick(rng, _landmarks(scalar), shape)
    data = np.where(_chance(rng, 0.5, shape), landmarks, _random_bits(rng, scalar, shape))
    return np.where(_is_ordinary(data, scalar), data, _small_integers(rng, scalar, shape)) if tame else data


def _float_targets(rng: Generator, scalar: Scalar, shape: Shape) -> Reals:
    least, top = log2(formats.ulp(0.0, scalar)), int(log2(formats.largest(scalar)))
    normal = log2(formats.smallest_normal(scalar))
    # Ranges of exponents: everyday sizes twice over, all of them, subnormals, and about the largest.
    bands = np.array([(-4, 4), (-3, 9), (least, top + 1), (least - 2, normal + 1), (top, top + 1.2)])
    band = _pick(rng, bands, shape)
    exponents = np.floor(rng.uniform(band[..., 0], band[..., 1]))
    # A significand just under 2 carries into the exponent when it rounds up.
    significands = np.where(_chance(rng, 0.15, shape), 2 - 2.0**-30, 1 + rng.random(_shape(shape)))
    return formats.to_grid(significands * 2.0**exponents, scalar, "TRUNC") * _signs(rng, shape)


def _integer_targets(rng: Generator, scalar: Scalar, shape: Shape) -> Reals:
    sizes = np.floor(2.0 ** rng.uniform(-1, min(scalar.bits + 1.5, 25), _shape(shape)))
    limits = _pick(rng, 2.0 ** np.array([scalar.bits - 1, scalar.bits]), shape)
    near_limits = limits + rng.integers(-2, 2, _shape(shape))
    return np.where(_chance(rng, 0.2, shape), near_limits, sizes) * _signs(rng, shape)


def _signs(rng: Generator, shape: Shape) -> Reals:
    return np.where(_chance(rng, 0.4, shape), -1.0, 1.0)


def _targets(rng: Generator, destination: Scalar, shape: Shape) -> Reals:
    """Real numbers on the destination's grid or at telling places between, most of them halfway."""
    on_grid = (_float_targets if destination.is_float else _integer_targets)(rng, destination, shape)
    return on_grid + np.copysign(
        _pick(rng, _PLACES_IN_A_GAP, shape) * formats.ulp(on_grid, destination), on_grid
    )


def _at_or_beside(rng: Generator, targets: Reals, source: Scalar) -> Array:
    """Source elements at the targets or a step or two away, mixed with the source's own edges."""
    shape = targets.shape
    nearest = formats.to_grid(targets, source)
    nudged = nearest + _pick(rng, _NUDGES, shape) * formats.ulp(nearest, source)
    is_edge = _chance(rng, 0.12, shape) | ~(np.abs(nudged) <= formats.largest(source))
    aimed = formats.encode(np.where(is_edge, 0.0, nudged), source)
    return np.where(is_edge, edge_values(rng, source, shape), aimed)


@np.errstate(all="ignore")
def tcvt_inputs(
    rng: Generator, source: Scalar, destination: Scalar, shape: Shape, *, tame: bool = False
) -> Array:
    """Source elements for a `tcvt`."""
    grid = I32 if source == destination else destination
    data = _at_or_beside(rng, _targets(rng, grid, shape), source)
    if not tame:
        return data
    values = formats.decode(data, source)
    high = formats.largest(destination)
    low = -high if destination.is_float else formats.integer_range(destination)[0]
    fits = (
        _is_ordinary(data, source) & (values >= float(low)) & (values <= float(high)) & (values < high + 1.0)
    )
    return np.where(fits, data, _small_integers(rng, source, shape))


@np.errstate(all="ignore")
def accumulators(rng: Generator, pipe: Fixpipe, shape: Shape, *, tame: bool = False) -> Array:
    """Accumulators that the pipe's scales and offsets carry to the edges of its destination."""
    source = F32 if pipe.mode.converts(F32, pipe.destination) else I32
    scale = 2.0 ** -payload.shift_of(pipe.words) if pipe.mode.recipe == "shift" else pipe.scale
    targets = (_targets(rng, pipe.destination, shape) - pipe.offset) / scale
    data = _at_or_beside(rng, targets, source)
    if not tame:
        return data
    is_kept = _is_ordinary(data, source)
    if pipe.mode.grade == "H":
        is_kept &= ~pre_quant(data, pipe).is_open
    return np.where(is_kept, data, _small_integers(rng, source, shape))


def _scale_fields(rng: Generator, mode: Mode, count: int) -> Array:
    """Powers of two, which keep ties exact; short fractions; and ragged ones, whose low bits are cut."""
    exponents = rng.integers(*((-10, 3) if I32 in mode.sources else (-6, 6)), count)
    fractions = rng.integers(1 << 23, size=count) & _pick(rng, np.array([0, 0x1FFF, 3 << 21, -1, -1]), count)
    return _chance(rng, 0.15, count) << 31 | (exponents + 127) << 23 | fractions


def payload_words(
    rng: Generator, mode: Mode, destination: Scalar, count: int, *, tame: bool = False
) -> payload.Words:
    """Words for a mode, with junk in the bits that it must ignore."""
    scales = _scale_fields(rng, mode, count).astype(np.uint64)
    offsets = rng.integers(1 << (8 if tame else 9), size=count) & _pick(rng, np.array([0, 0, 7, -1]), count)
    is_signed = np.full(count, not destination.is_unsigned)
    if mode.recipe not in ("byte", "short"):
        is_signed = _chance(rng, 0.5, count)
    fields = rng.integers(16, size=count) << payload.SHIFT_AT
    if not (tame and mode.recipe == "nibble"):
        fields |= offsets << payload.OFFSET_AT
    if not tame:
        scales = np.where(_chance(rng, 0.02, count), _pick(rng, _IRREGULAR_SCALES, count), scales)
        is_signed ^= _chance(rng, 0.1, count)
        fields |= _chance(rng, 0.1, count) << payload.PRE_SHIFT_AT
    fields |= is_signed << payload.SIGNED_AT
    junk = rng.integers(1 << 64 - payload.UNUSED_AT, size=count) * _chance(rng, 0.5, count)
    return np.asarray(scales | fields.astype(np.uint64) | junk.astype(np.uint64) << payload.UNUSED_AT)
