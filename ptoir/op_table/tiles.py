"""The rows of the ops that compare, reduce, broadcast, rearrange, sort and multiply tiles."""

import math

from ptoir.op_table.columns import (
    ALONE,
    ALWAYS,
    OWN_RECIPE,
    Axes,
    Forecast,
    Recipe,
    Row,
    Siblings,
    Spelling,
    Usage,
    rows,
)
from ptoir.op_table.elementwise import ADD, DIV, MAX, MIN, MUL, SUB
from ptoir.op_table.memory import PHASES
from ptoir.op_table.words import COMPARE_MODES, MASK_PATTERNS, PRE_QUANT_MODES, PRECISION

# A comparison's `dst` and a selection's `mask` hold one bit for each element. No `cmpMode` means eq.
_COMPARE = Spelling("mask", "src0:tile src1:tile dst:tile", {"cmpMode": COMPARE_MODES})
_COMPARE_SCALAR = Spelling("mask", "src:tile scalar:scalar dst:tile", {"cmpMode": COMPARE_MODES})
_SELECT = Spelling("mask", "mask:tile src0:tile src1:tile tmp?:tile dst:tile", {})
_SELECT_SCALAR = Spelling("mask", "mask:tile src:tile tmp?:tile scalar:scalar dst:tile", {})

_REDUCE = Spelling("reduce", "src:tile dst:tile", {})
_REDUCE_TMP = Spelling("reduce", "src:tile tmp?:tile dst:tile", {})
# `isBinary` (a bool) adds the rows pairwise, not in order.
_COLUMN_SUM = _REDUCE_TMP._replace(attrs={"isBinary": ()})

_EXPAND = Spelling("broadcast", "src:tile dst:tile", {})
_BY_ROW = Spelling("broadcast", "src0:tile src1:tile tmp?:tile dst:tile", {})
_BY_COLUMN = Spelling("broadcast", "src0:tile src1:tile dst:tile", {})

_TRANSPOSE = Spelling("rearrange", "src:tile tmp?:tile dst:tile", {})
_CONCAT = Spelling("rearrange", "src0:tile src1:tile dst:tile", {})
# Three forms: by `indices`; by `maskPattern`; or by comparing with `scalar`, which also writes `count` and
# takes `cmpMode` and `offset` (an int). A pattern runs along each row, unless `axis` is given.
_GATHER = Spelling(
    "rearrange",
    "src:tile indices?:tile scalar?:scalar tmp?:tile dst:tile count?:tile",
    {"maskPattern": MASK_PATTERNS, "axis": ("col",), "cmpMode": COMPARE_MODES, "offset": ()},
)
# Two forms: by `indices`, or by `maskPattern`.
_SCATTER = Spelling(
    "rearrange", "src:tile indices?:tile dst:tile", {"maskPattern": MASK_PATTERNS, "axis": ("col",)}
)
# `offsets` are in bytes.
_GATHER_BYTES = Spelling("rearrange", "src:tile offsets:tile dst:tile", {})

_SORT = Spelling("sort", "src:tile indices:tile tmp?:tile dst:tile", {})
# Format 1 has one `src` and `block_len`. Format 2 has two to four, `executed`, and the bool `exhausted`.
_MERGE = Spelling("sort", "src*:tile block_len?:int tmp?:tile dst:tile executed?:vector", {"exhausted": ()})

_PRODUCT = Spelling("cube", "lhs:tile rhs:tile dst:tile", {"accPhase": PHASES})
_PRODUCT_ACC = Spelling("cube", "acc:tile lhs:tile rhs:tile dst:tile", {"accPhase": PHASES})
_PRODUCT_BIAS = Spelling("cube", "lhs:tile rhs:tile bias:tile dst:tile", {"accPhase": PHASES})
# Each clause is an attribute, present only if written. `payload`, `slope` and `clip` are the operands
# of `pre_quant(payload, mode = ..)` and `pre_relu(slope, mode = .., clip = clip)`.
_FIXPIPE = Spelling(
    "cube",
    "src:ptr dst:ptr m:i64 n:i64 src_stride:i64 dst_stride:i64 sid:i64 l2:i64 "
    "payload?:scalar|ptr slope?:scalar|ptr clip?:scalar",
    {
        "pre_quant": PRE_QUANT_MODES,
        "pre_relu": ("no_relu", "normal_relu", "scalar_relu", "vector_relu", "pwl"),
        "layout": ("nz2nd",),
        "saturation": ("sat", "nosat", "sat(preserve_nan)"),
    },
)

_RIGID = Usage("writes", "unit", "rigid", "fixed", "none")
_TO_COLUMN = Axes("src:0 dst:0, dst:1")
_TO_ROW = Axes("src:1 dst:1, dst:0")
_SPREADS_COLUMN = Usage(
    "writes", "unit", Axes("src0:0 src1:0 dst:0, src0:1 dst:1, src1:1"), "one", "takes any"
)
_SPREADS_ROW = Usage("writes", "unit", Axes("src0:0 dst:0, src0:1 src1:1 dst:1, src1:0"), "one", "none")
_MULTIPLIES = Usage(
    "writes", "unit", Axes("lhs:0 dst:0 acc:0, lhs:1 rhs:0, rhs:1 dst:1 acc:1 bias:1"), "factors", "none"
)

# Operands that lie far apart give a number that no type holds, and so are not picked.
_EXPDIF = Forecast(lambda x, y: math.exp(x - y) if abs(x - y) <= 21 else 1e300, 1e-3, "any")


def _by_row(name: str, swaps: str | None, recipe: Recipe) -> list[Row]:
    spelling = _BY_ROW._replace(attrs=PRECISION if name.endswith("div") else {})
    return rows(name, spelling, _SPREADS_COLUMN, ALWAYS, Siblings("by-row", swaps), recipe)


def _by_column(name: str, swaps: str | None, recipe: Recipe) -> list[Row]:
    spelling = _BY_COLUMN._replace(attrs=PRECISION if name.endswith("div") else {})
    return rows(name, spelling, _SPREADS_ROW, ALWAYS, Siblings("by-column", swaps), recipe)


ROWS = (
    rows("pto.tcmp", _COMPARE, _RIGID, ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tcmps", _COMPARE_SCALAR, _RIGID, ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tsel", _SELECT, Usage("writes", "unit", "rigid", "fixed", "needs"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tsels", _SELECT_SCALAR, Usage("writes", "several", "rigid", "fixed", "needs"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.trowsum pto.trowmax", _REDUCE_TMP, Usage("writes", "unit", _TO_COLUMN, "one", "needs any"),
         ALWAYS, Siblings("row", "row"), Recipe("row-reduce", None)),
    rows("pto.trowmin", _REDUCE_TMP, Usage("writes", "unit", _TO_COLUMN, "one", "needs"), ALWAYS,
         Siblings("row", None), Recipe("other-row-reduce", None)),
    rows("pto.trowprod", _REDUCE_TMP, Usage("writes", "several", _TO_COLUMN, "one", "needs"), ALWAYS,
         Siblings("row", None), Recipe("other-row-reduce", None)),
    rows("pto.trowargmax pto.trowargmin", _REDUCE_TMP,
         Usage("writes", "several", _TO_COLUMN, "fixed", "needs"),
         ALWAYS, Siblings("row-position", "row-position"), Recipe("other-row-reduce", None)),
    rows("pto.tcolargmax pto.tcolargmin", _REDUCE_TMP, Usage("writes", "several", _TO_ROW, "fixed", "needs"),
         ALWAYS, Siblings("column-position", "column-position"), Recipe("column-reduce", None)),
    rows("pto.tcolmax", _REDUCE, Usage("writes", "unit", _TO_ROW, "one", "none"), ALWAYS,
         Siblings("column", "column"), Recipe("column-reduce 1", None)),
    rows("pto.tcolmin", _REDUCE, Usage("writes", "unit", _TO_ROW, "one", "none"), ALWAYS,
         Siblings("column", "column"), Recipe("column-reduce 2", None)),
    rows("pto.tcolprod", _REDUCE, Usage("writes", "unit", _TO_ROW, "one", "none"), ALWAYS,
         Siblings("column", None), Recipe("column-reduce 3", None)),
    rows("pto.tcolsum", _COLUMN_SUM, Usage("writes", "unit", _TO_ROW, "one", "takes"), ALWAYS,
         Siblings("column 0", "column 0"), Recipe("column-reduce 0", None)),
    rows("pto.trowexpand", _EXPAND, Usage("writes", "unit", Axes("src:0 dst:0, src:1"), "one", "none"),
         ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tcolexpand", _EXPAND, Usage("writes", "unit", Axes("src:1 dst:1, src:0"), "one", "none"),
         ALWAYS, ALONE, OWN_RECIPE),
    _by_row("pto.trowexpandmul", "by-row", Recipe("row-arithmetic", MUL)),
    _by_column("pto.tcolexpandmul", "by-column", Recipe("column-arithmetic", MUL)),
    _by_row("pto.trowexpandsub", "by-row", Recipe("row-arithmetic", SUB)),
    _by_column("pto.tcolexpandsub", "by-column", Recipe("column-arithmetic", SUB)),
    _by_row("pto.trowexpanddiv", "by-row", Recipe("row-arithmetic", DIV)),
    _by_column("pto.tcolexpanddiv", "by-column", Recipe("column-arithmetic", DIV)),
    _by_row("pto.trowexpandadd", "by-row", Recipe("other-row-arithmetic", ADD)),
    _by_column("pto.tcolexpandadd", "by-column", Recipe("column-arithmetic", ADD)),
    _by_row("pto.trowexpandmax", "by-row", Recipe("other-row-arithmetic", MAX)),
    _by_column("pto.tcolexpandmax", "by-column", Recipe("column-arithmetic", MAX)),
    _by_row("pto.trowexpandmin", "by-row", Recipe("other-row-arithmetic", MIN)),
    _by_column("pto.tcolexpandmin", "by-column", Recipe("column-arithmetic", MIN)),
    _by_row("pto.trowexpandexpdif", None, Recipe("other-row-arithmetic", _EXPDIF)),
    _by_column("pto.tcolexpandexpdif", None, Recipe("column-arithmetic", _EXPDIF)),
    rows("pto.ttrans", _TRANSPOSE,
         Usage("writes", "several", Axes("src:0 dst:1, src:1 dst:0"), "width", "needs"),
         ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tconcat", _CONCAT,
         Usage("writes", "several", Axes("src0:0 src1:0 dst:0, src0:1, src1:1, dst:1"), "width", "none"),
         ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tgather", _GATHER, Usage("writes", "several", "rigid", "fixed", "may need"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tscatter", _SCATTER, Usage("writes", "several", "rigid", "fixed", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tgatherb", _GATHER_BYTES, _RIGID, ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tsort32", _SORT, Usage("writes", "unit", "rigid", "fixed", "takes"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tmrgsort", _MERGE, Usage("writes", "several", "rigid", "fixed", "may need"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tmatmul", _PRODUCT, _MULTIPLIES, ALWAYS, Siblings("matmul", None), OWN_RECIPE),
    rows("pto.tgemv", _PRODUCT, _RIGID, ALWAYS, Siblings("gemv", None), OWN_RECIPE),
    rows("pto.tmatmul.acc", _PRODUCT_ACC, _MULTIPLIES, ALWAYS, Siblings("matmul", None), OWN_RECIPE),
    rows("pto.tgemv.acc", _PRODUCT_ACC, _RIGID, ALWAYS, Siblings("gemv", None), OWN_RECIPE),
    rows("pto.tmatmul.bias", _PRODUCT_BIAS, _MULTIPLIES, ALWAYS, Siblings("matmul", None), OWN_RECIPE),
    rows("pto.tgemv.bias", _PRODUCT_BIAS, _RIGID, ALWAYS, Siblings("gemv", None), OWN_RECIPE),
    rows("pto.mte_l0c_gm", _FIXPIPE, Usage("writes", "store", "none", "fixed", "none"), "micro-ops",
         ALONE, OWN_RECIPE),
)  # fmt: skip
