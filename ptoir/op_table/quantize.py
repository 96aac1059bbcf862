"""The rows of the ops that quantize tiles, and of those that multiply block-scaled (MX) matrices."""

from ptoir.op_table.columns import ALONE, ALWAYS, OWN_RECIPE, Axes, Siblings, Spelling, Usage, rows
from ptoir.op_table.memory import CORE_MODE, PHASES, RELU
from ptoir.op_table.words import BOX_EXPONENTS

_QUANT_TYPE = {"quant_type": ("INT8_SYM", "INT8_ASYM", "MXFP8", "MXFP4_E2M1")}
_GROUP_AXIS = {"grpAxis": ("axis0", "axis1")}

# `scale` and `zero_point` hold one number for each row. The `tmp` is written in `outs(...)`, after `dst`.
_QUANT = Spelling("quantize", "src:tile scale:tile zero_point?:tile tmp?:tile dst:tile", _QUANT_TYPE)
_DEQUANT = Spelling("quantize", "src:tile scale:tile zero_point:tile dst:tile", {})
# A group is 32 elements along `grpAxis`, or along a row without it. `interleave` is a bool.
_QUANT_MX = Spelling(
    "quantize",
    "src:tile dst:tile group_exp:tile group_max:tile group_scale:tile boxed_exp?:tile",
    {
        **_QUANT_TYPE,
        "quantScaleAlg": ("ocp", "nv"),
        "storeMode": ("nd", "nz"),
        **_GROUP_AXIS,
        "interleave": (),
    },
)
# As a `tmov`, it can be written with a word, ReLU or a mode, and the rules refuse those.
_BOX = Spelling("quantize", "src:tile tmp:tile quant?:i64 dst:tile", {**RELU, **CORE_MODE, **_GROUP_AXIS})
# It writes no element: `dst` becomes a name for the scales that lie beside `src`.
_BIND = Spelling("quantize", "src:tile dst:tile", {})

_FACTORS = "lhs:tile lhs_scale:tile rhs:tile rhs_scale:tile"
_PRODUCT = Spelling("cube", f"{_FACTORS} dst:tile", {"accPhase": PHASES})
_PRODUCT_ACC = Spelling("cube", f"acc:tile {_FACTORS} dst:tile", {"accPhase": PHASES})
_PRODUCT_BIAS = Spelling("cube", f"{_FACTORS} bias:tile dst:tile", {})

_BY_ROW = Axes("src:0 dst:0 scale:0 zero_point:0, src:1 dst:1, scale:1, zero_point:1")
_RIGID = Usage("writes", "unit", "rigid", "fixed", "none")

ROWS = (
    rows("pto.tquant", _QUANT, Usage("writes", "unit", _BY_ROW, "fixed", "takes"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tdequant", _DEQUANT, Usage("writes", "several", _BY_ROW, "fixed", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tquant.mx", _QUANT_MX, _RIGID, "mx", ALONE, OWN_RECIPE),
    rows(BOX_EXPONENTS, _BOX, Usage("writes", "several", "rigid", "fixed", "always"), "mx",
         ALONE, OWN_RECIPE),
    rows("pto.tget_scale_addr", _BIND, Usage("updates", "several", "rigid", "fixed", "none"), "mx",
         ALONE, OWN_RECIPE),
    rows("pto.tmatmul.mx", _PRODUCT, _RIGID, "mx", Siblings("mx-matmul", None), OWN_RECIPE),
    rows("pto.tgemv.mx", _PRODUCT, _RIGID, "mx", Siblings("mx-gemv", None), OWN_RECIPE),
    rows("pto.tmatmul.mx.acc", _PRODUCT_ACC, _RIGID, "mx", Siblings("mx-matmul", None), OWN_RECIPE),
    rows("pto.tgemv.mx.acc", _PRODUCT_ACC, _RIGID, "mx", Siblings("mx-gemv", None), OWN_RECIPE),
    rows("pto.tmatmul.mx.bias", _PRODUCT_BIAS, _RIGID, "mx", Siblings("mx-matmul", None), OWN_RECIPE),
    rows("pto.tgemv.mx.bias", _PRODUCT_BIAS, _RIGID, "mx", Siblings("mx-gemv", None), OWN_RECIPE),
)  # fmt: skip
