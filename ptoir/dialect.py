"""Every op that ptofuzz knows: its family, operands and attributes.

An operand is written `role:kind`, with `?` after an optional role and `*` after a list. The parser
guarantees roles and kinds, so later stages need not check that a tile operand is a tile.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Family = Literal["views", "memory", "elementwise", "reduce", "broadcast", "cube", "scalar", "control"]


class Operand(NamedTuple):
    role: str
    kind: str
    """tile, view, window, ptr, index, i64, i1, int, float, scalar or any; `a|b` allows either."""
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
_ops("memory", "pto.tfillpad", "src:tile dst:tile")

_ops("elementwise", "pto.tadd pto.tsub pto.tmul pto.tdiv pto.tmax pto.tmin", "src0:tile src1:tile dst:tile")
_ops("elementwise", "pto.tadds pto.tsubs pto.tmuls pto.tmaxs pto.tmins", "src:tile scalar:scalar dst:tile")
# `scalar_first` (a bool) is `ins(%scalar, %src)`: the scalar divided by the tile.
_ops("elementwise", "pto.tdivs", "src:tile scalar:scalar dst:tile", scalar_first=())
_ops("elementwise", "pto.tabs pto.tneg pto.texp pto.tlog pto.trecip pto.tsqrt", "src:tile dst:tile")
_ops("elementwise", "pto.trsqrt", "src:tile tmp?:tile dst:tile")
_ops("elementwise", "pto.tcvt", "src:tile tmp?:tile dst:tile", rmode=ROUND_MODES, sat_mode=("ON", "OFF"))
_ops("elementwise", "pto.texpands", "scalar:scalar dst:tile")
_ops("elementwise", "pto.tci", "scalar:int tmp?:tile dst:tile", descending=())

_ops("reduce", "pto.trowsum pto.trowmax", "src:tile tmp?:tile dst:tile")

_ops("broadcast", "pto.trowexpand pto.tcolexpand", "src:tile dst:tile")
_ops(
    "broadcast",
    "pto.trowexpandmul pto.trowexpandsub pto.trowexpanddiv",
    "src0:tile src1:tile tmp?:tile dst:tile",
)
_ops("broadcast", "pto.tcolexpandmul", "src0:tile src1:tile dst:tile")

_ops("cube", "pto.tmatmul", "lhs:tile rhs:tile dst:tile", accPhase=_PHASES)
_ops("cube", "pto.tmatmul.acc", "acc:tile lhs:tile rhs:tile dst:tile", accPhase=_PHASES)
_ops("cube", "pto.tmatmul.bias", "lhs:tile rhs:tile bias:tile dst:tile", accPhase=_PHASES)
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
_ops("scalar", _arith(FLOAT_BINARY), "lhs:float rhs:float", "float")
_ops("scalar", "arith.negf", "src:float", "float")
_ops("scalar", _arith(CASTS), "src:scalar", "scalar")
_ops("scalar", "arith.cmpi", "lhs:int rhs:int", "i1", predicate=INT_PREDICATES)
_ops("scalar", "arith.cmpf", "lhs:float rhs:float", "i1", predicate=FLOAT_PREDICATES)
_ops("scalar", "arith.select", "condition:i1 lhs:scalar rhs:scalar", "scalar")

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

DATA_FAMILIES: frozenset[Family] = frozenset({"memory", "elementwise", "reduce", "broadcast", "cube"})
"""The families that compute or move data."""
