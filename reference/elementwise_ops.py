"""The reference's one table of elementwise ops: what each takes, and what it computes."""

from typing import NamedTuple

import numpy as np

from reference.arithmetic import formulas
from reference.arithmetic.bits import bitwise, shift
from reference.arithmetic.bounds import Formula, excludes_zero
from reference.arithmetic.formulas import approximately, exactly, extreme, not_negative, positive, three_terms
from reference.arithmetic.powers import power
from reference.arithmetic.remainders import remainder


class Types(NamedTuple):
    """An op's element types on one arch. `iN` includes `siN`, and a bare width includes `uiN` too."""

    plain: str
    policy: str = ""
    """pto-isa has them, and ptoas refuses them."""
    doubtful: str = ""
    """ptoas and pto-isa disagree, or pto-isa is silent."""


class Operands(NamedTuple):
    """What pto-isa asserts of an op's tiles."""

    row_major: str = ""
    """The roles that must be row_major."""
    in_vec: bool = False
    """Whether a tile in another space is invalid, and not merely an open question."""
    not_empty_on_a3: bool = False


class Row(NamedTuple):
    operands: Operands
    a3: Types
    a5: Types
    formula: Formula
    """It gets the sources in the order of the op's text."""


BINARY = Operands("src0 src1 dst")
UNARY = Operands("src dst", in_vec=True)
TILE_SCALAR = Operands(in_vec=True, not_empty_on_a3=True)
ROW_MAJOR_SCALAR = Operands("src dst", in_vec=True, not_empty_on_a3=True)
BITWISE_SCALAR = Operands("src dst")
NOT_EMPTY = Operands(not_empty_on_a3=True)
UNASSERTED = Operands()

EVERY = "8 16 32 f16 bf16 f32"
A3_NUMBERS = Types("i16 i32 f16 f32")
REALS = Types("f16 f32")
_ADDED = Types(EVERY, "64")
_ORDERED = Types("8 16 32 f16 f32", "64 bf16")
_SCALED = Types("16 32 f16 bf16 f32", "64", "8")
_SHIFTED = Types("8 16 32", "64")
_A3_BITS = Types("8 16", "32", "64 f16 bf16 f32 f8")
_A5_BITS = Types("8 16 32", doubtful="f16 bf16 f32 f8")
_A5_REM = Types("16 32 f16 f32", doubtful="64 bf16")
_A5_FMOD = Types("16 32 f16 f32", doubtful="bf16")
_A3_POWERS = Types("8 16 32 f32")
_SIMULATED = Types("i16 i32 f16 f32", doubtful="8 16 32 64 bf16 f8")

ELEMENTWISE_OPS: dict[str, Row] = {
    "pto.tadd": Row(BINARY, A3_NUMBERS, _ADDED, exactly(np.add)),
    "pto.tsub": Row(BINARY, A3_NUMBERS, _ORDERED, exactly(np.subtract)),
    "pto.tmul": Row(BINARY, A3_NUMBERS, Types("16 32 f16 f32", "64 bf16"), exactly(np.multiply)),
    "pto.tdiv": Row(BINARY, REALS, Types("16 32 f16 f32", "64"), formulas.quotient),
    "pto.tmax": Row(BINARY, A3_NUMBERS, _ORDERED, extreme(np.maximum)),
    "pto.tmin": Row(BINARY, A3_NUMBERS, _ORDERED, extreme(np.minimum)),
    "pto.trem": Row(BINARY, Types("i32 f32"), _A5_REM, remainder(is_floored=True)),
    "pto.tfmod": Row(BINARY, Types("f32"), _A5_FMOD, remainder(is_floored=False)),
    "pto.tprelu": Row(BINARY, REALS, REALS, formulas.leaky_relu),
    "pto.tadds": Row(TILE_SCALAR, A3_NUMBERS, _ADDED, exactly(np.add)),
    "pto.tsubs": Row(TILE_SCALAR, A3_NUMBERS, _ADDED, exactly(np.subtract)),
    "pto.tmuls": Row(TILE_SCALAR, A3_NUMBERS, _SCALED, exactly(np.multiply)),
    "pto.tdivs": Row(TILE_SCALAR, A3_NUMBERS, Types("16 32 f16 f32", "64", "8"), formulas.quotient),
    "pto.tmaxs": Row(TILE_SCALAR, A3_NUMBERS, _ORDERED, extreme(np.maximum)),
    "pto.tmins": Row(TILE_SCALAR, A3_NUMBERS, _ADDED, extreme(np.minimum)),
    "pto.trems": Row(ROW_MAJOR_SCALAR, Types("i32 f32"), _A5_REM, remainder(is_floored=True)),
    "pto.tfmods": Row(ROW_MAJOR_SCALAR, Types("f32"), _A5_FMOD, remainder(is_floored=False)),
    "pto.tlrelu": Row(TILE_SCALAR, REALS, REALS, formulas.leaky_relu),
    "pto.taxpy": Row(TILE_SCALAR, REALS, REALS, formulas.axpy),
    # pto-isa makes `tneg` and `trecip` of tile-scalar ops, whose assertions they keep.
    "pto.tneg": Row(TILE_SCALAR, A3_NUMBERS, _SCALED, exactly(np.negative)),
    "pto.trecip": Row(
        ROW_MAJOR_SCALAR, REALS, REALS, approximately(np.reciprocal, excludes_zero, (1e-3, 1e-3))
    ),
    "pto.tabs": Row(UNARY, REALS, Types("f16 f32", "i8 i16 i32"), exactly(np.abs)),
    "pto.trelu": Row(UNARY, Types("i32 f16 f32"), Types("i32 f16 f32"), formulas.relu),
    "pto.texp": Row(UNARY, REALS, REALS, formulas.exp),
    "pto.tlog": Row(UNARY, REALS, REALS, approximately(np.log, positive, (1e-4, 1e-3), has_root=True)),
    "pto.tsqrt": Row(UNARY, REALS, REALS, approximately(np.sqrt, not_negative, (1e-4, 1e-3))),
    # One ulp of the root is up to two of the quotient, and the division adds its own.
    "pto.trsqrt": Row(
        UNARY, REALS, REALS, approximately(lambda x: 1 / np.sqrt(x), positive, (3e-3, 3e-3), ulps=3)
    ),
    "pto.tand": Row(BINARY, _A3_BITS, _A5_BITS, bitwise(np.bitwise_and)),
    "pto.tor": Row(BINARY, _A3_BITS, _A5_BITS, bitwise(np.bitwise_or)),
    "pto.txor": Row(BINARY, _A3_BITS, _A5_BITS, bitwise(np.bitwise_xor)),
    "pto.tands": Row(BITWISE_SCALAR, _A3_BITS, _A5_BITS, bitwise(np.bitwise_and)),
    "pto.tors": Row(BITWISE_SCALAR, _A3_BITS, _A5_BITS, bitwise(np.bitwise_or)),
    "pto.txors": Row(BITWISE_SCALAR, _A3_BITS, _A5_BITS, bitwise(np.bitwise_xor)),
    "pto.tnot": Row(UNARY, Types("16", "8 32", "64 f16 bf16 f32 f8"), Types("8 16 32"), bitwise(np.invert)),
    "pto.tshl": Row(BINARY, Types("8 16 32"), _SHIFTED, shift(np.left_shift)),
    "pto.tshr": Row(BINARY, Types("8 16 32"), _SHIFTED, shift(np.right_shift)),
    "pto.tshls": Row(NOT_EMPTY, Types("16 32"), _SHIFTED, shift(np.left_shift)),
    "pto.tshrs": Row(TILE_SCALAR, Types("16 32"), _SHIFTED, shift(np.right_shift)),
    "pto.taddrelu": Row(BINARY, Types("i16 f16 f32", doubtful="ui16"), Types(""), formulas.add_relu),
    "pto.tpow": Row(BINARY._replace(in_vec=True), _A3_POWERS, Types(EVERY), power),
    "pto.tpows": Row(UNARY, _A3_POWERS, Types(EVERY), power),
    "pto.taddc": Row(UNASSERTED, _SIMULATED, _SIMULATED, three_terms(subtracts=False)),
    "pto.tsubc": Row(UNASSERTED, _SIMULATED, _SIMULATED, three_terms(subtracts=True)),
    "pto.taddsc": Row(NOT_EMPTY, _SIMULATED, _SIMULATED, three_terms(subtracts=False)),
    "pto.tsubsc": Row(NOT_EMPTY, _SIMULATED, _SIMULATED, three_terms(subtracts=True)),
}
"""Every op of the elementwise family but `tcvt`, `texpands` and `tci`, which are no formula of elements."""
