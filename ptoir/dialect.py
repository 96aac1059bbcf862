"""Every op that ptofuzz knows: its family, operands and attributes.

An operand is written `role:kind`, with `?` after an optional role and `*` after a list. The parser
guarantees roles and kinds, so later stages need not check that a tile operand is a tile.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from ptoir.types import LOCS

DataFamily = Literal[
    "memory", "elementwise", "partial", "mask", "reduce", "broadcast", "rearrange", "sort", "cube"
]
Family = DataFamily | Literal["views", "array", "scalar", "control"]

DATA_FAMILIES: frozenset[Family] = frozenset(get_args(DataFamily))
"""The families that compute or move data in tiles or global memory."""


class Operand(NamedTuple):
    role: str
    kind: str
    """tile, view, window, ptr, array, vector, index, i64, i1, int, float, scalar, any; `a|b` is either."""
    arity: Literal["", "?", "*"]


@dataclass(frozen=True, slots=True)
class OpSpec:
    name: str
    family: Family
    operands: tuple[Operand, ...]
    result: str = ""
    """The kind of its one result; `*` for any number of results."""
    attrs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each attribute with the words it may be, if it is an enum. Absent from an op unless written."""
    is_ins_outs: bool = False
    """Whether it is written `ins(...) outs(dst)`."""


PIPES = tuple(f"PIPE_{name}" for name in ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"))
EVENTS = tuple(f"EVENT_ID{number}" for number in range(8))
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

_RELU = {"reluPreMode": ("no_relu", "normal_relu")}
_PHASES = ("unspecified", "partial", "final")
_FLAG = {"src_pipe": PIPES, "dst_pipe": PIPES, "event_id": EVENTS}
_NO_WRAP = ("nsw", "nuw", "nsw, nuw")
_PAYLOAD = "fp?:tile quant?:i64"

APRIL_FP_OPS = {
    "pto.tstore": "pto.tstore_fp",
    "pto.tmov": "pto.tmov.fp",
    "pto.textract": "pto.textract_fp",
    "pto.tinsert": "pto.tinsert_fp",
}
"""April's own names for these ops when they have an `fp` operand."""

OPS: dict[str, OpSpec] = {}


def _operand(text: str) -> Operand:
    role, kind = text.split(":")
    return Operand(role.rstrip("?*"), kind, "?" if role.endswith("?") else "*" if role.endswith("*") else "")


def _ops(
    family: Family, names: str, operands: str = "", result: str = "", /, **attrs: tuple[str, ...]
) -> None:
    for name in names.split():
        is_ins_outs = name.startswith("pto.t") and not result
        OPS[name] = OpSpec(name, family, tuple(map(_operand, operands.split())), result, attrs, is_ins_outs)


_ops(
    "views",
    "pto.make_tensor_view",
    "src:ptr shape*:index strides*:index",
    "view",
    layout=("nd", "dn", "nz"),
)
_ops("views", "pto.partition_view", "src:view offsets*:index sizes*:index", "window")
_ops("views", "pto.addptr", "src:ptr offset:index", "ptr")
_ops("views", "pto.castptr", "src:i64", "ptr")
_ops("views", "pto.alloc_tile", "addr?:i64 valid_row?:index valid_col?:index", "tile")
_ops("views", "pto.set_validshape", "src:tile valid_row:index valid_col:index")
# `sizes` is a pair of ints. Where the text gives no result type, it is the one that the uses declare.
_ops("views", "pto.subset", "src:tile row:index col:index", "tile", sizes=())
_ops(
    "views", "pto.subview", "src:tile row:index col:index valid_row?:index valid_col?:index", "tile", sizes=()
)
_ops("views", "pto.treshape pto.bitcast", "src:tile", "tile")

_ops("memory", "pto.load_scalar", "src:ptr offset:index", "scalar")
_ops("memory", "pto.store_scalar", "dst:ptr offset:index value:scalar")
_ops("memory", "pto.tload", "src:window dst:tile")
_ops(
    "memory",
    "pto.tstore",
    f"src:tile {_PAYLOAD} dst:window",
    atomicType=("atomic_none", "atomic_add"),
    stPhase=_PHASES,
    **_RELU,
)
_ops("memory", "pto.tmov", f"src:tile {_PAYLOAD} dst:tile", **_RELU)
_ops("memory", "pto.textract pto.tinsert", f"src:tile row:index col:index {_PAYLOAD} dst:tile", **_RELU)
_ops("memory", "pto.tfillpad pto.tfillpad_expand pto.tfillpad_inplace", "src:tile dst:tile")
# `offset` counts elements of the tile's storage, whatever its valid shape.
_ops("memory", "pto.tgetval", "src:tile offset:index", "scalar")
_ops("memory", "pto.tsetval", "offset:index value:scalar dst:tile")

_ops("elementwise", "pto.tadd pto.tsub pto.tmul pto.tdiv pto.tmax pto.tmin", "src0:tile src1:tile dst:tile")
_ops("elementwise", "pto.tadds pto.tsubs pto.tmuls pto.tmaxs pto.tmins", "src:tile scalar:scalar dst:tile")
# `scalar_first` (a bool) is `ins(%scalar, %src)`: the scalar divided by the tile.
_ops("elementwise", "pto.tdivs", "src:tile scalar:scalar dst:tile", scalar_first=())
_ops("elementwise", "pto.tabs pto.tneg pto.texp pto.tlog pto.trecip pto.tsqrt", "src:tile dst:tile")
_ops("elementwise", "pto.trsqrt", "src:tile tmp?:tile dst:tile")
_ops("elementwise", "pto.tcvt", "src:tile tmp?:tile dst:tile", rmode=ROUND_MODES, sat_mode=("ON", "OFF"))
_ops("elementwise", "pto.texpands", "scalar:scalar dst:tile")
_ops("elementwise", "pto.tci", "scalar:int tmp?:tile dst:tile", descending=())
_ops("elementwise", "pto.tand pto.tor pto.tshl pto.tshr pto.tfmod", "src0:tile src1:tile dst:tile")
_ops("elementwise", "pto.txor pto.trem pto.tprelu", "src0:tile src1:tile tmp?:tile dst:tile")
_ops("elementwise", "pto.tands pto.tors pto.tshls pto.tshrs", "src:tile scalar:int dst:tile")
_ops("elementwise", "pto.txors", "src:tile scalar:int tmp?:tile dst:tile")
_ops("elementwise", "pto.trems", "src:tile scalar:scalar tmp?:tile dst:tile")
_ops("elementwise", "pto.tnot pto.trelu", "src:tile dst:tile")
# taxpy also reads `dst`, to which it adds.
_ops("elementwise", "pto.tfmods pto.tlrelu pto.taxpy", "src:tile scalar:scalar dst:tile")
_ops("elementwise", "pto.taddc pto.tsubc", "src0:tile src1:tile src2:tile dst:tile")
_ops("elementwise", "pto.taddsc pto.tsubsc", "src0:tile scalar:scalar src1:tile dst:tile")

# Elementwise, but one source's valid shape may be smaller than the destination's.
_ops("partial", "pto.tpartadd pto.tpartmul pto.tpartmax pto.tpartmin", "src0:tile src1:tile dst:tile")

# A comparison's `dst` and a selection's `mask` hold one bit for each element. No `cmpMode` means eq.
_ops("mask", "pto.tcmp", "src0:tile src1:tile dst:tile", cmpMode=COMPARE_MODES)
_ops("mask", "pto.tcmps", "src:tile scalar:scalar dst:tile", cmpMode=COMPARE_MODES)
_ops("mask", "pto.tsel", "mask:tile src0:tile src1:tile tmp?:tile dst:tile")
_ops("mask", "pto.tsels", "mask:tile src:tile tmp?:tile scalar:scalar dst:tile")

_ops("reduce", "pto.trowsum pto.trowmax pto.trowmin pto.trowprod", "src:tile tmp?:tile dst:tile")
_ops("reduce", "pto.trowargmax pto.trowargmin pto.tcolargmax pto.tcolargmin", "src:tile tmp?:tile dst:tile")
_ops("reduce", "pto.tcolmax pto.tcolmin pto.tcolprod", "src:tile dst:tile")
# `isBinary` (a bool) adds the rows pairwise, not in order.
_ops("reduce", "pto.tcolsum", "src:tile tmp?:tile dst:tile", isBinary=())

_ops("broadcast", "pto.trowexpand pto.tcolexpand", "src:tile dst:tile")
for _operation in ("mul", "sub", "div", "add", "max", "min", "expdif"):
    _ops("broadcast", f"pto.trowexpand{_operation}", "src0:tile src1:tile tmp?:tile dst:tile")
    _ops("broadcast", f"pto.tcolexpand{_operation}", "src0:tile src1:tile dst:tile")

_ops("rearrange", "pto.ttrans", "src:tile tmp?:tile dst:tile")
_ops("rearrange", "pto.tconcat", "src0:tile src1:tile dst:tile")
# Three forms: by `indices`; by `maskPattern`; or by comparing with `scalar`, which also writes `count` and
# takes `cmpMode` and `offset` (an int). A pattern runs along each row, unless `axis` is given.
_ops(
    "rearrange",
    "pto.tgather",
    "src:tile indices?:tile scalar?:scalar tmp?:tile dst:tile count?:tile",
    maskPattern=MASK_PATTERNS,
    axis=("col",),
    cmpMode=COMPARE_MODES,
    offset=(),
)
# Two forms: by `indices`, or by `maskPattern`.
_ops("rearrange", "pto.tscatter", "src:tile indices?:tile dst:tile", maskPattern=MASK_PATTERNS, axis=("col",))
# `offsets` are in bytes.
_ops("rearrange", "pto.tgatherb", "src:tile offsets:tile dst:tile")

_ops("sort", "pto.tsort32", "src:tile indices:tile tmp?:tile dst:tile")
# Format 1 has one `src` and `block_len`. Format 2 has two to four, `executed`, and the bool `exhausted`.
_ops("sort", "pto.tmrgsort", "src*:tile block_len?:int tmp?:tile dst:tile executed?:vector", exhausted=())

_ops("cube", "pto.tmatmul pto.tgemv", "lhs:tile rhs:tile dst:tile", accPhase=_PHASES)
_ops("cube", "pto.tmatmul.acc pto.tgemv.acc", "acc:tile lhs:tile rhs:tile dst:tile", accPhase=_PHASES)
_ops("cube", "pto.tmatmul.bias pto.tgemv.bias", "lhs:tile rhs:tile bias:tile dst:tile", accPhase=_PHASES)
# Each clause is an attribute, present only if written. `payload`, `slope` and `clip` are the operands
# of `pre_quant(payload, mode = ..)` and `pre_relu(slope, mode = .., clip = clip)`.
_ops(
    "cube",
    "pto.mte_l0c_gm",
    "src:ptr dst:ptr m:i64 n:i64 src_stride:i64 dst_stride:i64 sid:i64 l2:i64 "
    "payload?:scalar|ptr slope?:scalar|ptr clip?:scalar",
    pre_quant=PRE_QUANT_MODES,
    pre_relu=("no_relu", "normal_relu", "scalar_relu", "vector_relu", "pwl"),
    layout=("nz2nd",),
    saturation=("sat", "nosat", "sat(preserve_nan)"),
)

_ops("array", "pto.declare_local_array", "", "array")
_ops("array", "pto.local_array_get", "src:array indices*:index", "scalar")
_ops("array", "pto.local_array_set", "dst:array indices*:index value:scalar")
DENSE_CONSTANT = "arith.constant.dense"
"""Our name for `arith.constant dense<..>`, so that `arith.constant` always gives a scalar."""
_ops("array", DENSE_CONSTANT, "", "vector", values=())

INT_BINARY = (
    *("addi", "subi", "muli", "divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"),
    *("minsi", "maxsi", "minui", "maxui", "andi", "ori", "xori", "shli", "shrsi", "shrui"),
)
FLOAT_BINARY = ("addf", "subf", "mulf", "divf", "minimumf", "maximumf", "minnumf", "maxnumf")
CASTS = (
    *("index_cast", "index_castui", "extsi", "extui", "trunci", "extf", "truncf"),
    *("sitofp", "uitofp", "fptosi", "fptoui", "bitcast"),
)


def _arith(names: tuple[str, ...]) -> str:
    return " ".join(f"arith.{name}" for name in names)


# `value` is an int (signed, unless the type is unsigned or i1) or a float that its type holds exactly.
_ops("scalar", "arith.constant", "", "scalar", value=())
_ops("scalar", _arith(INT_BINARY), "lhs:int rhs:int", "int")
# `overflow` promises that the op does not wrap, as a signed or an unsigned number.
_ops("scalar", _arith(("addi", "subi", "muli", "shli")), "lhs:int rhs:int", "int", overflow=_NO_WRAP)
_ops("scalar", _arith(FLOAT_BINARY), "lhs:float rhs:float", "float")
_ops("scalar", "arith.negf", "src:float", "float")
_ops("scalar", _arith(CASTS), "src:scalar", "scalar")
_ops("scalar", "arith.cmpi", "lhs:int rhs:int", "i1", predicate=INT_PREDICATES)
_ops("scalar", "arith.cmpf", "lhs:float rhs:float", "i1", predicate=FLOAT_PREDICATES)
_ops("scalar", "arith.select", "condition:i1 lhs:scalar rhs:scalar", "scalar")
# Only between integers of one width: it changes the signedness, which no `arith` op can.
_ops("scalar", "builtin.unrealized_conversion_cast", "src:int", "int")
_ops("scalar", "pto.get_block_idx pto.get_block_num pto.get_subblock_idx pto.get_subblock_num", "", "i64")

# Regions: the body, whose arguments are the counter and then one for each `init`.
_ops("control", "scf.for", "lower:int upper:int step:int init*:any", "*")
# Regions: always both arms; a missing `else` holds a bare yield.
_ops("control", "scf.if", "condition:i1", "*")
# Regions: before, which ends in scf.condition, and after.
_ops("control", "scf.while", "init*:any", "*")
_ops("control", "scf.condition", "condition:i1 values*:any")
_ops("control", "scf.yield func.return", "values*:any")
_ops("control", "func.call", "values*:any", "*", callee=())
# One region, with no terminator.
_ops("control", "pto.section.cube pto.section.vector")
_ops("control", "pto.set_flag pto.wait_flag", **_FLAG)
_ops("control", "pto.barrier", pipe=PIPES)
# With `src`, the one cache line at its address; without, the whole data cache.
_ops("control", "pto.cmo.cacheinvalid", "src?:ptr|view|window", space=("gm", *LOCS))
_ops("control", "pto.fence.barrier_all", scope=("local_memory", "gm", "all"))
