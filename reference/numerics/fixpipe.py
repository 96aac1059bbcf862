"""pre_quant: how an accumulator is scaled and narrowed on its way out of the cube unit.

Each result is computed under the reference's choices. It is then computed under each rival reading
of the sources, and is open (or a suspicion) exactly where a rival gives another value.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ptoir.types import BF16, E4M3, F16, F32, HIF8, I32, Arch, Scalar
from reference.numerics import formats, hif8, payload
from reference.numerics.formats import Array, Mask, Reals
from reference.numerics.grades import Graded, differ, nowhere
from reference.numerics.modes import Mode


@dataclass(frozen=True, slots=True)
class Fixpipe:
    """One way out of the accumulator. Arrays hold one value, or one for each column (the last axis)."""

    mode: Mode
    destination: Scalar
    arch: Arch
    words: payload.Words = field(default_factory=lambda: payload.word_of(1.0))
    relu: bool = False
    """normal_relu."""
    saturation: str | None = None
    """`sat`, `nosat` or `sat(preserve_nan)`; None where it is inherited, as in every tile-level op."""
    slope: Reals | None = None
    """Of scalar_relu or vector_relu."""
    clip: float | None = None
    is_micro_op: bool = False

    @property
    def scale(self) -> Reals:
        return payload.scale_of(self.words) if self.mode.is_scaled else np.ones(())

    @property
    def offset(self) -> Reals:
        has_offset = self.mode.recipe in ("byte", "nibble", "short")
        return payload.offset_of(self.words) if has_offset else np.zeros(())

    @property
    def is_signedness_crossed(self) -> Mask:
        """Whether the word asks for the other signedness than the destination's."""
        return np.asarray(payload.is_signed(self.words) == self.destination.is_unsigned)

    @property
    def saturates(self) -> bool:
        return self.saturation not in (None, "nosat") and self.destination != F32


@np.errstate(all="ignore")
def pre_quant(acc: Array, pipe: Fixpipe) -> Graded:
    """Convert a float32 or int32 accumulator. i4 results take a byte each, until `pack_nibbles`."""
    if pipe.mode.recipe == "shift":
        return _shift(acc, pipe)
    if pipe.mode.recipe == "copy" and not pipe.relu and pipe.slope is None:
        return Graded(
            acc.astype(formats.dtype_of(pipe.destination)), nowhere(acc), nowhere(acc), nowhere(acc)
        )
    narrow = partial(_to_float if pipe.destination.is_float else _to_integer, pipe=pipe)
    values = acc.astype(np.float64)
    unrounded = _activate(values, _operand(values, pipe), pipe)
    product = unrounded if pipe.destination.bits == 32 and acc.dtype.kind == "i" else _to_f32(unrounded)
    result = narrow(product)
    changes = partial(_changes, narrow, product, result)

    grade = _grade_float if pipe.destination.is_float else _grade_integer
    is_suspicion, is_open = grade(product, result, pipe)
    is_suspicion = is_suspicion | (pipe.mode.grade == "D")
    if pipe.destination == F32:
        is_suspicion = is_suspicion | differ(product, unrounded)
    else:
        is_open = is_open | changes(unrounded)
    if acc.dtype.kind == "i":
        is_suspicion = is_suspicion | changes(_activate(values, values, pipe))
    is_open = is_open | _is_setting_open(pipe) | _is_front_end_open(values, product, changes, pipe)
    if pipe.clip is not None:
        result, is_open = np.minimum(result, pipe.clip), is_open | _is_clip_open(result, pipe.clip, pipe)
    return Graded(formats.store(result, pipe.destination), is_suspicion, _is_loose(result, pipe), is_open)


def _shift(acc: Array, pipe: Fixpipe) -> Graded:
    shifted = (np.maximum(acc, 0) if pipe.relu else acc) >> payload.shift_of(pipe.words)
    result = np.clip(shifted, *formats.integer_range(pipe.destination))
    return Graded(formats.wrap(result, pipe.destination), result != shifted, nowhere(acc), nowhere(acc))


def _to_f32(values: Reals) -> Reals:
    return values.astype(np.float32).astype(np.float64)


def _operand(values: Reals, pipe: Fixpipe) -> Reals:
    """The accumulator as the multiplier sees it."""
    if pipe.mode.through_f16:
        return formats.decode(formats.encode(values, F16), F16)
    return values if pipe.mode.recipe in ("word", "copy") else _to_f32(values)


def _activate(values: Reals, operand: Reals, pipe: Fixpipe) -> Reals:
    """The exact product. A negative accumulator takes the ReLU's multiplier in place of the scale."""
    scaled = operand * pipe.scale
    if pipe.slope is not None:
        return np.where(values < 0, operand * payload.scale_of(payload.word_of(pipe.slope)), scaled)
    return np.where(values < 0, 0.0, scaled) if pipe.relu else scaled


def _changes(narrow: Callable[[Reals], Reals], product: Reals, result: Reals, rival: Reals) -> Mask:
    """Where another value of the product would give another result."""
    return differ(result, narrow(rival)) if (rival != product).any() else nowhere(result)


def _is_setting_open(pipe: Fixpipe) -> Mask:
    """Modes and payload words of which nothing is known, whatever the accumulator holds."""
    magnitude = np.abs(pipe.scale)
    is_open = ~((magnitude >= formats.smallest_normal(F32)) & (magnitude < np.inf)) | (pipe.mode.grade == "U")
    if pipe.arch == "a3" and pipe.mode.is_scaled and pipe.mode.sources == (I32,):
        is_open = is_open | payload.has_pre_shift(pipe.words)
    return np.asarray(is_open)


def _is_front_end_open(
    values: Reals, product: Reals, changes: Callable[[Reals], Mask], pipe: Fixpipe
) -> Mask:
    may_flush = formats.is_subnormal(values, F32) | formats.is_subnormal(product, F32)
    is_open = changes(np.where(may_flush, 0.0, product))
    if pipe.relu or pipe.slope is not None:
        is_open = is_open | np.isnan(values)
    if pipe.relu and pipe.mode.is_scaled:
        is_open = is_open | (values == -np.inf)  # Zero if ReLU selects, NaN if it multiplies.
    if pipe.slope is not None:
        # The micro-op's manual applies the whole slope, on top of the scale.
        scaled = values * pipe.scale
        is_open = is_open | changes(_to_f32(np.where(scaled < 0, scaled * pipe.slope, scaled)))
        if not pipe.destination.is_float and not pipe.mode.is_scaled:
            is_open = is_open | (values < 0)
    return is_open


def _is_clip_open(result: Reals, clip: float, pipe: Fixpipe) -> Mask:
    """The order of clip, scale and offset is known only where it does not matter."""
    is_plain = (pipe.scale == 1) & (pipe.offset == 0) & (not np.isnan(clip))
    if not pipe.destination.is_float:
        is_plain = is_plain & (clip >= formats.integer_range(pipe.destination)[0])
    return np.asarray(np.isnan(result) | (~(result <= clip) & ~is_plain))


def _is_loose(result: Reals, pipe: Fixpipe) -> Mask:
    if not pipe.destination.is_float or pipe.destination == HIF8:
        return nowhere(result)
    is_bare_cast = pipe.mode.recipe == "cast" and not (pipe.relu or pipe.saturates)
    if is_bare_cast and pipe.slope is None and pipe.clip is None:
        return np.isnan(result)
    return np.asarray(np.isnan(result) | (result == 0))


def _to_float(product: Reals, pipe: Fixpipe) -> Reals:
    rounded = formats.to_grid(product, pipe.destination, "ROUND" if pipe.destination == HIF8 else "RINT")
    if pipe.mode.recipe == "hybrid":
        rounded = np.where(hif8.is_hybrid_dithered(product), hif8.dither(product), rounded)
    result = formats.to_range(rounded, pipe.destination, saturate=pipe.saturates)
    return np.where(np.isnan(product), product, result) if pipe.saturation == "sat(preserve_nan)" else result


def _grade_float(product: Reals, result: Reals, pipe: Fixpipe) -> tuple[Mask, Mask]:
    """Where the result is a suspicion, and where it is open."""
    destination, is_scaled = pipe.destination, pipe.mode.is_scaled
    if destination == F32:
        return ~np.isfinite(product) & (pipe.saturation != "nosat"), nowhere(result)
    magnitude, is_special = np.abs(product), ~np.isfinite(result)
    is_above = magnitude > formats.largest(destination)
    is_suspicion = formats.is_subnormal(product, destination)
    if is_scaled and destination in (F16, E4M3):
        is_suspicion = is_suspicion | ((result != product) & ~is_special & ~(is_above & pipe.saturates))
        is_suspicion = is_suspicion & ~np.isnan(product)
    elif not pipe.saturates:
        is_suspicion = is_suspicion | (is_above & np.isfinite(product))

    is_open = is_special & (pipe.saturation is None)
    if destination == E4M3 and not pipe.saturates:
        is_open = is_open | (is_above & ~is_special)
    if pipe.saturation == "sat(preserve_nan)":
        is_suspicion = is_suspicion | (is_special & (destination == HIF8))
        is_open = is_open | (is_special & (destination in (F16, BF16)))
    if pipe.mode.recipe == "hybrid":
        is_open = is_open | hif8.is_hybrid_dithered(product)
    return is_suspicion, is_open


def _limits(pipe: Fixpipe) -> tuple[Reals | int, Reals | int]:
    """Of the result. In the 8-bit and 16-bit modes the word picks the signedness, not the destination."""
    bits = pipe.destination.bits
    if pipe.mode.recipe not in ("byte", "short"):
        return -(1 << bits - 1), (1 << bits - 1) - 1
    low = np.where(payload.is_signed(pipe.words), -(2.0 ** (bits - 1)), 0.0)
    return low, low + (2.0**bits - 1)


def _before_offset(product: Reals, pipe: Fixpipe) -> Reals:
    integral = np.where(np.isnan(product), 0.0, np.rint(product))
    if pipe.mode.recipe in ("byte", "short"):
        return np.clip(integral, -(2.0**pipe.destination.bits), 2.0**pipe.destination.bits - 1)
    return integral


def _to_integer(product: Reals, pipe: Fixpipe) -> Reals:
    return np.clip(_before_offset(product, pipe) + pipe.offset, *_limits(pipe))


def _grade_integer(product: Reals, result: Reals, pipe: Fixpipe) -> tuple[Mask, Mask]:
    """Where the result is a suspicion, and where it is open."""
    offset, limits = pipe.offset, _limits(pipe)
    is_suspicion, is_open = np.isinf(product), np.isnan(product)
    if pipe.mode.recipe == "nibble":
        return is_suspicion, is_open | (offset != 0)
    if offset.any():
        is_suspicion = is_suspicion | (result != np.clip(np.rint(product + offset), *limits))
        is_open = is_open | (result != np.clip(_before_offset(product, pipe) + offset % 512, *limits))
    if pipe.is_micro_op and pipe.mode.payload == "scalar" and not pipe.destination.is_unsigned:
        # The word is a widened float, so it cannot ask for the signed range that this destination implies.
        signed = np.clip(_before_offset(product, pipe), *formats.integer_range(pipe.destination))
        is_open = is_open | ((result != signed) & pipe.mode.is_scaled)
    return is_suspicion, is_open
