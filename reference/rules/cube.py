"""Matrix products, and the micro-op that stores an accumulator (ruling 7)."""

from collections.abc import Callable
from operator import and_, or_

from ptoir.ir import Op, Value
from ptoir.types import F16, F32, UI8, Pointer, Scalar
from reference.geometry.tiles import is_left_vector, layout
from reference.numerics import MODES
from reference.rules.dtypes import F8, FLOATS, elements
from reference.rules.facts import Facts
from reference.rules.rule import (
    AXES,
    differ,
    exceeds,
    is_below,
    op_rule,
    pto,
    shapes_differ,
    spelled,
    tile_operands,
    types_of,
)

_PLAIN_MATMULS = pto("tmatmul tmatmul.acc tmatmul.bias")
MATMULS = (*_PLAIN_MATMULS, *pto("tmatmul.mx tmatmul.mx.acc tmatmul.mx.bias"))
GEMVS = pto("tgemv tgemv.acc tgemv.bias tgemv.mx tgemv.mx.acc tgemv.mx.bias")
PRODUCTS = (*MATMULS, *GEMVS)
WITH_BIAS = tuple(name for name in PRODUCTS if name.endswith(".bias"))
LOCS = {"lhs": "left", "rhs": "right", "dst": "acc", "acc": "acc", "bias": "bias"}
LOCS |= dict.fromkeys(("lhs_scale", "rhs_scale"), "scaling")
MAX_EXTENT = 4095
_FIXPIPE = pto("mte_l0c_gm")
_PRODUCT = ("lhs", "rhs", "dst")
SHARED_AXES = (("lhs", 0, "dst", 0), ("lhs", 1, "rhs", 0), ("rhs", 1, "dst", 1))
_I8, _I32 = elements("i8"), elements("i32")
_FP8, _FP4 = elements("e4m3 e5m2"), elements("e2m1x2 e1m2x2")
_NARROW_INTEGERS = elements("i4 i8 i16")
_CLIPS = {F16: elements("f16"), UI8: elements("ui16 i16") - elements("si16")} | dict.fromkeys(
    _NARROW_INTEGERS, _NARROW_INTEGERS
)
"""The types of `clip`, by the destination."""


@op_rule("matmul-loc", "hard", "Each operand is in its own space", PRODUCTS)
def matmul_loc(op: Op, facts: Facts) -> str | None:
    for role, tile in tile_operands(op):
        if tile.loc != LOCS[role]:
            return f"{role} must be in {LOCS[role]}, and is {tile}"
    return None


@op_rule("matmul-dtype", "hard", "The cube multiplies these element types", PRODUCTS)
def matmul_dtype(op: Op, facts: Facts) -> str | None:
    lhs, rhs, dst = (op[role].tile.element for role in _PRODUCT)
    is_float = lhs in FLOATS or (lhs in F8 and facts.arch == "a5")
    is_plain = (is_float and (rhs, dst) == (lhs, F32)) or (lhs in _I8 and rhs in _I8 and dst in _I32)
    is_scaled = "lhs_scale" in op.roles
    is_narrow = {lhs, rhs} <= _FP8 or (is_scaled and {lhs, rhs} <= _FP4)
    if (is_plain and not is_scaled) or (is_narrow and dst == F32 and facts.arch == "a5"):
        return None
    return f"{facts.arch} cannot multiply {lhs} by {rhs} into {dst}: {types_of(op, *_PRODUCT)}"


def _layouts(op: Op) -> tuple[str, ...]:
    return tuple(layout(op[role].tile) for role in _PRODUCT)


@op_rule("matmul-layout", "hard", "On a5 a product is NZ by ZN into NZ", PRODUCTS)
def matmul_layout(op: Op, facts: Facts) -> str | None:
    if facts.arch == "a5" and _layouts(op) != ("NZ", "ZN", "NZ"):
        return f"the layouts must be NZ, ZN and NZ: {types_of(op, *_PRODUCT)}"
    return None


def _disagreement(op: Op, counts: Callable[[bool, bool], bool]) -> str | None:
    """Name two axes that should be one. `counts` is told whether they differ in shape, and in valid size."""
    for role, axis, other_role, other_axis in SHARED_AXES:
        tile, other = op[role].tile, op[other_role].tile
        if counts(
            tile.shape[axis] != other.shape[other_axis], differ(tile.valid[axis], other.valid[other_axis])
        ):
            what = f"the {AXES[axis]} of {role} are not the {AXES[other_axis]} of {other_role}"
            return f"{what}: {types_of(op, role, other_role)}"
    return None


@op_rule("matmul-shape", "hard", "M, K and N agree among the operands", MATMULS)
def matmul_shape(op: Op, facts: Facts) -> str | None:
    return _disagreement(op, and_)


@op_rule("matmul-frame", "policy", "The shapes of the operands agree too", _PLAIN_MATMULS)
def matmul_frame(op: Op, facts: Facts) -> str | None:
    return _disagreement(op, lambda in_shape, in_valid: in_shape and not in_valid)


@op_rule("matmul-extent", "hard-rt", "M, K and N are at most 4095", PRODUCTS)
def matmul_extent(op: Op, facts: Facts) -> str | None:
    lhs, rhs = op["lhs"].tile.valid, op["rhs"].tile.valid
    extents = (1, *rhs) if op.name in GEMVS else (*lhs, rhs[1])
    if any(exceeds(extent, MAX_EXTENT) for extent in extents):
        return f"M, K and N are {spelled(extents)}, and none may pass {MAX_EXTENT}"
    return None


@op_rule("matmul-bias", "hard", "A bias is one row of the result's type", WITH_BIAS)
def matmul_bias(op: Op, facts: Facts) -> str | None:
    bias = op["bias"].tile
    is_row = bias.shape[0] == 1 and (facts.arch == "a3" or bias.blayout == "row_major")
    if not is_row or bias.element != op["dst"].tile.element:
        return f"bias must be one row of the element type of dst: {types_of(op, 'bias', 'dst')}"
    return None


def _vector_doubt(op: Op) -> str | None:
    (k, n), lhs = op["rhs"].tile.valid, op["lhs"].tile
    if not is_left_vector(lhs):
        return f"the cube reads lhs as one unbroken row: {types_of(op, 'lhs')}"
    if exceeds(k, lhs.shape[1]) or exceeds(n, op["dst"].tile.shape[1]):
        return f"rhs is too large for the others: {types_of(op, *_PRODUCT)}"
    return None


@op_rule("matmul-form", "open", "The product is one that the sources agree on", PRODUCTS)
def matmul_form(op: Op, facts: Facts) -> str | None:
    if facts.arch == "a3" and _layouts(op) != ("ZZ", "ZN", "NZ"):
        return f"only ZZ, ZN and NZ are established: {types_of(op, *_PRODUCT)}"
    if "acc" in op.roles:
        acc, dst = op["acc"].tile, op["dst"].tile
        if (acc.shape, acc.element) != (dst.shape, dst.element) or shapes_differ(acc.valid, dst.valid):
            return f"acc is unlike dst: {types_of(op, 'acc', 'dst')}"
    if "bias" in op.roles:
        bias = op["bias"].tile
        if layout(bias) != "ND" or exceeds(op["rhs"].tile.valid[1], bias.shape[1]):
            return f"bias is not one number for each column: {types_of(op, 'bias', 'rhs')}"
    if op.name in _PLAIN_MATMULS:  # The cube is given only addresses and valid sizes.
        return _disagreement(op, lambda in_shape, in_valid: in_valid)
    return _vector_doubt(op) if op.name in GEMVS else _disagreement(op, or_)


@op_rule("gemv-shape", "policy", "ptoas wants one row of K, and one of N", GEMVS)
def gemv_shape(op: Op, facts: Facts) -> str | None:
    (k, n), lhs, dst = op["rhs"].tile.valid, op["lhs"].tile, op["dst"].tile
    if shapes_differ(lhs.valid, (1, k)) or shapes_differ(dst.valid, (1, n)):
        return f"the valid shapes are not 1xK, KxN and 1xN: {types_of(op, *_PRODUCT)}"
    if "lhs_scale" not in op.roles:
        return _disagreement(op, or_) if facts.arch == "a5" else None
    if "bias" in op.roles and shapes_differ(op["bias"].tile.valid, dst.valid):
        return f"the valid shapes differ: {types_of(op, 'bias', 'dst')}"
    return None


@op_rule("fixpipe-space", "hard", "The micro-op copies from acc to gm", _FIXPIPE)
def fixpipe_space(op: Op, facts: Facts) -> str | None:
    if (op["src"].pointer.space, op["dst"].pointer.space) != ("acc", "gm"):
        return f"it copies from l0c to gm: {types_of(op, 'src', 'dst')}"
    return None


def _wrong_payload(mode: str, payload: Value | None, *, is_table: bool) -> str | None:
    given = payload.type if payload else None
    if not is_table:
        return (
            None if given in FLOATS else f"{mode} takes an f16, bf16 or f32 scalar, not {given or 'nothing'}"
        )
    if isinstance(given, Pointer) and given.space == "scaling" and given.element in FLOATS:
        return None
    return f"{mode} takes a pointer to f16, bf16 or f32 in the scaling space, not {given or 'nothing'}"


@op_rule("pre-quant-payload", "ruling", "A mode gets its kind of payload", _FIXPIPE)
def pre_quant_payload(op: Op, facts: Facts) -> str | None:
    mode = MODES[op.attrs.get("pre_quant", "no_convert")]
    if mode.payload == "none":
        is_stray = any(getattr(each.type, "space", "scaling") != "scaling" for each in op.all("payload"))
        return "even a payload that is not read points only into the scaling space" if is_stray else None
    return _wrong_payload(f"pre_quant mode {mode.name}", op.get("payload"), is_table=mode.payload == "vec")


def _elements(op: Op) -> tuple[Scalar, Scalar]:
    return op["src"].pointer.element, op["dst"].pointer.element


@op_rule("pre-quant-dtype", "hard", "A mode converts between its own element types", _FIXPIPE)
def pre_quant_dtype(op: Op, facts: Facts) -> str | None:
    mode, (src, dst) = MODES[op.attrs.get("pre_quant", "no_convert")], _elements(op)
    is_any_f8 = src in mode.sources and dst in F8 and mode.destinations[0] in F8
    if mode.payload == "none" or mode.converts(src, dst) or is_any_f8:
        return None
    return f"pre_quant mode {mode.name} does not convert {src} to {dst}"


@op_rule("pre-relu", "hard", "A ReLU mode gets its slope, and a clip suits the destination", _FIXPIPE)
def pre_relu(op: Op, facts: Facts) -> str | None:
    mode, clip, dst = op.attrs.get("pre_relu", "no_relu"), op.get("clip"), op["dst"].pointer.element
    if clip and clip.type not in _CLIPS.get(dst, ()):
        return f"a clip of {clip.type} does not suit a destination of {dst}"
    if mode in ("scalar_relu", "vector_relu"):
        return _wrong_payload(mode, op.get("slope"), is_table=mode == "vector_relu")
    if mode == "pwl":
        return "the ReLU mode pwl is not supported"
    return f"{mode} takes no slope" if "slope" in op.roles else None


@op_rule("fixpipe-form", "open", "The micro-op has a form that the sources describe", _FIXPIPE)
def fixpipe_form(op: Op, facts: Facts) -> str | None:
    mode, (src, dst) = MODES[op.attrs.get("pre_quant", "no_convert")], _elements(op)
    if facts.arch != "a5" or "layout" not in op.attrs:
        return "it is established only on a5, with nz2nd"
    if is_below(facts.constant(op["m"]), 1) or is_below(facts.constant(op["n"]), 1):
        return "it is not established for an empty matrix"
    return None if mode.converts(src, dst) else f"{mode.name} from {src} to {dst} is not established"
