"""The words that attributes may be, and the names of the `arith` ops."""

PIPES = tuple(f"PIPE_{name}" for name in ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"))
EVENTS = tuple(f"EVENT_ID{number}" for number in range(8))
SYNC_OP_TYPES = (
    *("TLOAD", "TSTORE_ACC", "TSTORE_VEC", "TMOV_M2L", "TMOV_M2S", "TMOV_M2B", "TMOV_M2V", "TMOV_V2M"),
    *("TMATMUL", "TVEC", "TVECWAIT_EVENT"),
)
TILE_SELECT = "arith.select.tile"
"""Our name for `arith.select` between tiles, so that `arith.select` always gives a scalar."""
ROUND_MODES = ("NONE", "RINT", "ROUND", "FLOOR", "CEIL", "TRUNC", "ODD", "CAST_RINT")
INT_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
COMPARE_MODES = ("eq", "ne", "lt", "le", "gt", "ge")
MASK_PATTERNS = ("P0101", "P1010", "P0001", "P0010", "P0100", "P1000", "P1111")
_SCALED_MODES = (
    *("qf322hif8_pre", "qf322hif8_pre_hybrid", "deqs32_int", "req8", "deqf16", "qf322fp8_pre"),
    *("qf322f32_pre", "qf162b8_pre", "qf162s4_pre", "req4", "qf322b8_pre", "qf322s4_pre", "deqs16"),
    *("qf162s16_pre", "qf322f16_pre", "qf322bf16_pre", "qs322bf16_pre"),
)
PRE_QUANT_MODES = (
    *("no_convert", "f32_f16", "f32_bf16"),
    *(f"{mode}_{payload}" for mode in _SCALED_MODES for payload in ("vec", "scalar")),
)

FLOAT_BINARY = ("addf", "subf", "mulf", "divf", "minimumf", "maximumf", "minnumf", "maxnumf")
CASTS = (
    *("index_cast", "index_castui", "extsi", "extui", "trunci", "extf", "truncf"),
    *("sitofp", "uitofp", "fptosi", "fptoui", "bitcast"),
)
DENSE_CONSTANT = "arith.constant.dense"
"""Our name for `arith.constant dense<..>`, so that `arith.constant` always gives a scalar."""
BOX_EXPONENTS = "pto.tmov.zz"
"""Our name for a `pto.tmov` whose second tile is not in `scaling`: it lays MX exponents out in boxes."""
PRECISION = {"precisionType": ("default", "high_precision")}
"""The attribute of the ops that have a slower and more accurate algorithm."""
