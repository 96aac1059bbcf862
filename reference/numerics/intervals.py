"""Carry an interval of float inputs through a conversion."""

from collections.abc import Callable

import numpy as np

from ptoir.types import F32, Scalar
from reference.numerics import formats, hif8
from reference.numerics.fixpipe import Fixpipe, pre_quant
from reference.numerics.formats import Array, Mask, Reals
from reference.numerics.grades import Bounds, Graded
from reference.numerics.tcvt import Cast, convert


def convert_bounds(low: Reals, high: Reals, cast: Cast) -> Bounds:
    """Bounds on `convert` of any source value from `low` to `high`."""
    points = _turning_points(low, high, cast.source)
    bounds = _envelope(lambda data: convert(data, cast), points, cast.destination)
    if cast.destination.is_float or cast.saturates:
        return bounds
    integral = formats.to_grid(formats.decode(points, cast.source), cast.destination, cast.rounding)
    least, greatest = formats.integer_range(cast.destination)
    wraps = ((integral < least) | (integral > greatest)).any(axis=0)
    return _unbounded_where(bounds, wraps & (low != high))


def pre_quant_bounds(low: Reals, high: Reals, pipe: Fixpipe) -> Bounds:
    """Bounds on `pre_quant` of any f32 accumulator from `low` to `high`."""
    points = _turning_points(low, high, F32)
    bounds = _envelope(lambda data: pre_quant(data, pipe), points, pipe.destination)
    if pipe.mode.recipe == "hybrid":
        return _unbounded_where(bounds, _reaches_dither(low, high, pipe) & (low != high))
    if pipe.mode.recipe == "byte":
        # A word of the other signedness than the destination makes the stored bytes wrap.
        wraps = pipe.is_signedness_crossed & (low != high)
        return _unbounded_where(bounds, wraps & ~_is_alike_either_way(bounds))
    return bounds


def _turning_points(low: Reals, high: Reals, source: Scalar) -> Array:
    """The ends and the point nearest zero, where a ReLU bends: between them a conversion is monotone."""
    points = (
        formats.encode(low, source, "FLOOR"),
        formats.encode(np.clip(0.0, low, high), source),
        formats.encode(high, source, "CEIL"),
    )
    return np.stack(points)


def _envelope(conversion: Callable[[Array], Graded], points: Array, destination: Scalar) -> Bounds:
    results = conversion(points)
    values = formats.decode(results.data, destination)
    is_nan = np.isnan(values)
    return Bounds(
        values.min(axis=0),
        values.max(axis=0),
        np.any(results.is_suspicion, axis=0),
        np.any(results.is_open, axis=0),
        np.asarray(is_nan.any(axis=0) & ~is_nan.all(axis=0)),
    )


def _unbounded_where(bounds: Bounds, mask: Mask) -> Bounds:
    return bounds._replace(is_unbounded=bounds.is_unbounded | mask)


def _is_alike_either_way(bounds: Bounds) -> Mask:
    return (bounds.low >= 0) & (bounds.high <= 127)


def _reaches_dither(low: Reals, high: Reals, pipe: Fixpipe) -> Mask:
    """Dithering is not monotone, so an interval must lie wholly among the exponents that are spared it."""
    with np.errstate(all="ignore"):
        ends = np.stack([low, high]) * pipe.scale
    is_spared = (np.abs(hif8.exponents(ends)) <= 3) & np.isfinite(ends) & (ends != 0)
    is_one_sided = (low > 0) | ((high < 0) & (pipe.slope is None))
    return np.asarray(~(is_spared.all(axis=0) & is_one_sided))
