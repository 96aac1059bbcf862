"""The fields of pre_quant's 64-bit payload word."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reference.numerics.formats import Mask, Reals

Words = NDArray[np.uint64]

SCALE_BITS = 0xFFFF_E000
SHIFT_AT, PRE_SHIFT_AT, OFFSET_AT, SIGNED_AT, UNUSED_AT = 32, 36, 37, 46, 47


@np.errstate(all="ignore")
def word_of(scale: ArrayLike) -> Words:
    """The word for a float: its f32 bits, zero-extended. The micro-op makes its scalar payload so."""
    return np.asarray(scale, np.float32).view(np.uint32).astype(np.uint64)


@np.errstate(invalid="ignore")
def scale_of(words: Words) -> Reals:
    """An f32 whose fraction is cut to 10 bits."""
    return np.asarray(words & SCALE_BITS).astype(np.uint32).view(np.float32).astype(np.float64)


def shift_of(words: Words) -> NDArray[np.int64]:
    return np.asarray(words >> SHIFT_AT & 0xF).astype(np.int64) + 1


def has_pre_shift(words: Words) -> Mask:
    return np.asarray(words >> PRE_SHIFT_AT & 1 != 0)


def offset_of(words: Words) -> Reals:
    """Nine bits, in two's complement."""
    return np.asarray(words >> OFFSET_AT & 0x1FF ^ 0x100).astype(np.float64) - 0x100


def is_signed(words: Words) -> Mask:
    return np.asarray(words >> SIGNED_AT & 1 != 0)
