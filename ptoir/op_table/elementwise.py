"""The rows of the ops that work on each element by itself."""

import math
import operator

from ptoir.op_table.columns import (
    ALONE,
    ALWAYS,
    OWN_RECIPE,
    Axes,
    Forecast,
    Recipe,
    Siblings,
    Spelling,
    Usage,
    rows,
)
from ptoir.op_table.words import PRECISION, ROUND_MODES

_UNARY = Spelling("elementwise", "src:tile dst:tile", {})
_UNARY_TMP = Spelling("elementwise", "src:tile tmp?:tile dst:tile", {})
_BINARY = Spelling("elementwise", "src0:tile src1:tile dst:tile", {})
_BINARY_TMP = Spelling("elementwise", "src0:tile src1:tile tmp?:tile dst:tile", {})
_SCALAR = Spelling("elementwise", "src:tile scalar:scalar dst:tile", {})
_SCALAR_TMP = Spelling("elementwise", "src:tile scalar:scalar tmp?:tile dst:tile", {})
_INTEGER = Spelling("elementwise", "src:tile scalar:int dst:tile", {})
_INTEGER_TMP = Spelling("elementwise", "src:tile scalar:int tmp?:tile dst:tile", {})
_TERNARY = Spelling("elementwise", "src0:tile src1:tile src2:tile dst:tile", {})
_TERNARY_SCALAR = Spelling("elementwise", "src0:tile scalar:scalar src1:tile dst:tile", {})
# `scalar_first` (a bool) is `ins(%scalar, %src)`: the scalar divided by the tile.
_EITHER_ORDER = _SCALAR._replace(attrs={"scalar_first": (), **PRECISION})
_CONVERSION = _UNARY_TMP._replace(attrs={"rmode": ROUND_MODES, "sat_mode": ("ON", "OFF")})
_PRECISE_UNARY, _PRECISE_UNARY_TMP, _PRECISE_BINARY, _PRECISE_BINARY_TMP, _PRECISE_SCALAR_TMP = (
    each._replace(attrs=PRECISION) for each in (_UNARY, _UNARY_TMP, _BINARY, _BINARY_TMP, _SCALAR_TMP)
)
_FILL = Spelling("elementwise", "scalar:scalar dst:tile", {})
_COUNT = Spelling("elementwise", "scalar:int tmp?:tile dst:tile", {"descending": ()})
# One source's valid shape may be smaller than the destination's.
_PARTIAL = Spelling("partial", "src0:tile src1:tile dst:tile", {})

_PLAIN = Usage("writes", "unit", "valid", "one", "none")
_NEEDS_TMP = Usage("writes", "unit", "valid", "one", "needs")
_FIXED_TYPE = Usage("writes", "unit", "valid", "fixed", "none")
_POWER = Usage("writes", "unit", "valid", "fixed", "may need")
_ONE_SHAPE = Usage("writes", "unit", "shape", "one", "none")
_RIGID = Usage("writes", "unit", "rigid", "one", "none")

ADD, SUB, MUL, MAX, MIN = (
    Forecast(each, 0, "any") for each in (operator.add, operator.sub, operator.mul, max, min)
)
DIV = Forecast(operator.truediv, 1e-3, "nonzero")
_LEAKY = Forecast(lambda x, slope: x if x > 0 else x * slope, 0, "any")
_ROUNDS_TWICE = 1e-9
_ADD_ADD = Forecast(lambda x, y, z: x + y + z, _ROUNDS_TWICE, "any")
_SUB_ADD = Forecast(lambda x, y, z: x - y + z, _ROUNDS_TWICE, "any")

ROWS = (
    rows("pto.tadd", _BINARY, _PLAIN, ALWAYS, Siblings("binary", "binary"), Recipe("tile-tile", ADD)),
    rows("pto.tsub", _BINARY, _PLAIN, ALWAYS, Siblings("binary", "binary"), Recipe("tile-tile", SUB)),
    rows("pto.tmul", _BINARY, _PLAIN, ALWAYS, Siblings("binary", "binary"), Recipe("tile-tile", MUL)),
    rows("pto.tdiv", _PRECISE_BINARY, _PLAIN, ALWAYS,
         Siblings("binary", "binary"), Recipe("tile-tile", DIV)),
    rows("pto.tmax", _BINARY, _PLAIN, ALWAYS, Siblings("binary", "binary"), Recipe("tile-tile", MAX)),
    rows("pto.tmin", _BINARY, _PLAIN, ALWAYS, Siblings("binary", "binary"), Recipe("tile-tile", MIN)),
    rows("pto.tadds", _SCALAR, _PLAIN, ALWAYS, Siblings("scalar", "scalar"), Recipe("tile-scalar", ADD)),
    rows("pto.tsubs", _SCALAR, _PLAIN, ALWAYS, Siblings("scalar", "scalar"), Recipe("tile-scalar", SUB)),
    rows("pto.tmuls", _SCALAR, _PLAIN, ALWAYS, Siblings("scalar", "scalar"), Recipe("tile-scalar", MUL)),
    rows("pto.tmaxs", _SCALAR, _PLAIN, ALWAYS, Siblings("scalar", "scalar"), Recipe("tile-scalar", MAX)),
    rows("pto.tmins", _SCALAR, _PLAIN, ALWAYS, Siblings("scalar", "scalar"), Recipe("tile-scalar", MIN)),
    rows("pto.tdivs", _EITHER_ORDER, _PLAIN, ALWAYS,
         Siblings("scalar 3", "scalar 3"), Recipe("tile-scalar 3", DIV)),
    rows("pto.tabs", _UNARY, _PLAIN, ALWAYS,
         Siblings("unary", "unary"), Recipe("unary", Forecast(abs, 0, "any"))),
    rows("pto.tneg", _UNARY, _PLAIN, ALWAYS,
         Siblings("unary 0", "unary"), Recipe("unary", Forecast(operator.neg, 0, "any"))),
    rows("pto.texp", _PRECISE_UNARY, _PLAIN, ALWAYS,
         Siblings("unary", "unary"), Recipe("unary", Forecast(math.exp, 1e-3, "small"))),
    rows("pto.tlog", _PRECISE_UNARY, _PLAIN, ALWAYS,
         Siblings("unary", "unary"), Recipe("unary", Forecast(math.log, 1e-3, "positive"))),
    rows("pto.trecip", _PRECISE_UNARY, _PLAIN, ALWAYS,
         Siblings("unary", "unary"), Recipe("unary", Forecast(lambda x: 1 / x, 3e-3, "nonzero"))),
    rows("pto.tsqrt", _PRECISE_UNARY, _PLAIN, ALWAYS,
         Siblings("unary 3", "unary"), Recipe("unary", Forecast(math.sqrt, 1e-3, "positive"))),
    rows("pto.trsqrt", _PRECISE_UNARY_TMP, Usage("writes", "unit", "valid", "one", "takes any"), ALWAYS,
         Siblings("unary", "unary"), Recipe("unary", Forecast(lambda x: x**-0.5, 3e-3, "positive"))),
    rows("pto.tcvt", _CONVERSION, Usage("writes", "unit", "shape", "converted", "takes any"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.texpands", _FILL, _PLAIN, ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tci", _COUNT, Usage("writes", "several", Axes("dst:0"), "one", "takes any"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tand pto.tor", _BINARY, _PLAIN, ALWAYS, Siblings("binary", "logic"), Recipe("bitwise", None)),
    rows("pto.tshl pto.tshr", _BINARY, _FIXED_TYPE, ALWAYS,
         Siblings("binary", "shift"), Recipe("shift", None)),
    rows("pto.tfmod", _PRECISE_BINARY, _PLAIN, ALWAYS,
         Siblings("remainder", None), Recipe("compound", None)),
    rows("pto.txor", _BINARY_TMP, _NEEDS_TMP, ALWAYS, ALONE, Recipe("bitwise", None)),
    rows("pto.trem", _PRECISE_BINARY_TMP, _NEEDS_TMP, ALWAYS,
         Siblings("remainder", None), Recipe("compound 6", None)),
    rows("pto.tprelu", _BINARY_TMP, Usage("writes", "unit", "rigid", "one", "needs"), ALWAYS,
         ALONE, Recipe("pto.tprelu", _LEAKY)),
    rows("pto.tands pto.tors", _INTEGER, _PLAIN, ALWAYS,
         Siblings("scalar", "scalar-logic"), Recipe("bitwise", None)),
    rows("pto.tshls pto.tshrs", _INTEGER, _FIXED_TYPE, ALWAYS,
         Siblings("scalar", "scalar-shift"), Recipe("shift", None)),
    rows("pto.txors", _INTEGER_TMP, _NEEDS_TMP, ALWAYS, ALONE, Recipe("bitwise", None)),
    rows("pto.trems", _SCALAR_TMP, _NEEDS_TMP, ALWAYS,
         Siblings("scalar-remainder 1", None), Recipe("compound 7", None)),
    rows("pto.tnot", _UNARY, _PLAIN, ALWAYS, Siblings("unary", None), Recipe("bitwise", None)),
    rows("pto.trelu", _UNARY, _PLAIN, ALWAYS,
         Siblings("unary 7", "unary 2"), Recipe("unary 1", Forecast(lambda x: max(x, 0), 0, "any"))),
    rows("pto.tfmods", _SCALAR, _PLAIN, ALWAYS, Siblings("scalar-remainder", None), Recipe("compound", None)),
    rows("pto.tlrelu", _SCALAR, _FIXED_TYPE, ALWAYS, ALONE, Recipe("compound 0", _LEAKY)),
    rows("pto.taxpy", _SCALAR, Usage("updates", "unit", "shape", "one", "none"), ALWAYS,
         ALONE, Recipe("compound 5", Forecast(lambda x, factor, y: x * factor + y, _ROUNDS_TWICE, "any"))),
    rows("pto.taddc", _TERNARY, _ONE_SHAPE, ALWAYS, Siblings("addc", "addc"), Recipe("compound 1", _ADD_ADD)),
    rows("pto.tsubc", _TERNARY, _PLAIN, ALWAYS, Siblings("addc", "addc"), Recipe("compound 3", _SUB_ADD)),
    rows("pto.taddsc", _TERNARY_SCALAR, _ONE_SHAPE, ALWAYS,
         Siblings("addsc", "addsc"), Recipe("compound 2", _ADD_ADD)),
    rows("pto.tsubsc", _TERNARY_SCALAR, _PLAIN, ALWAYS,
         Siblings("addsc", "addsc"), Recipe("compound 4", _SUB_ADD)),
    rows("pto.taddrelu", _BINARY, _PLAIN, "add-relu", ALONE, OWN_RECIPE),
    rows("pto.tpow", _PRECISE_BINARY_TMP, _POWER, "power", ALONE, OWN_RECIPE),
    rows("pto.tpows", _PRECISE_SCALAR_TMP, _POWER, "power", ALONE, OWN_RECIPE),
    rows("pto.tpartadd", _PARTIAL, _RIGID, ALWAYS,
         Siblings("partial", "partial-sum"), Recipe("partial", ADD)),
    rows("pto.tpartmul", _PARTIAL, _RIGID, ALWAYS,
         Siblings("partial", "partial-sum"), Recipe("partial", MUL)),
    rows("pto.tpartmax", _PARTIAL, _RIGID, ALWAYS,
         Siblings("partial", "partial-max"), Recipe("partial", MAX)),
    rows("pto.tpartmin", _PARTIAL, _RIGID, ALWAYS,
         Siblings("partial", "partial-max"), Recipe("partial", MIN)),
)  # fmt: skip
