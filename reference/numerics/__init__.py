"""Number formats and conversions, vectorized. docs/reference/numerics.md describes them."""

from reference.numerics.fixpipe import Fixpipe, pre_quant
from reference.numerics.formats import (
    decode,
    dtype_of,
    encode,
    integer_range,
    is_subnormal,
    largest,
    pack_nibbles,
    signless,
    smallest_normal,
    ulp,
    unpack_nibbles,
    wrap,
)
from reference.numerics.grades import Bounds, Graded
from reference.numerics.intervals import convert_bounds, pre_quant_bounds
from reference.numerics.modes import ALL_MODES, MODES, Mode, select_mode
from reference.numerics.payload import word_of
from reference.numerics.tcvt import TCVT_PAIRS, Cast, convert, has_tcvt, roundings

__all__ = [
    "ALL_MODES",
    "MODES",
    "TCVT_PAIRS",
    "Bounds",
    "Cast",
    "Fixpipe",
    "Graded",
    "Mode",
    "convert",
    "convert_bounds",
    "decode",
    "dtype_of",
    "encode",
    "has_tcvt",
    "integer_range",
    "is_subnormal",
    "largest",
    "pack_nibbles",
    "pre_quant",
    "pre_quant_bounds",
    "roundings",
    "select_mode",
    "signless",
    "smallest_normal",
    "ulp",
    "unpack_nibbles",
    "word_of",
    "wrap",
]
