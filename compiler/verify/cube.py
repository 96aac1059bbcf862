"""Rules on the matrix products."""

from compiler.flow import Flow
from compiler.storage import tile_format
from compiler.verify.rule import AXES, Rules, elements, tiles
from compiler.windows import differ, exceeds
from ptoir.dialect import OPS
from ptoir.ir import Op
from ptoir.types import F32, FP4_PAIRS

RULES = Rules()

PRODUCTS = tuple(name for name in OPS if name.startswith(("pto.tmatmul", "pto.tgemv")))
SCALED_PRODUCTS = tuple(name for name in PRODUCTS if ".mx" in name)
_OF_MATRICES = tuple(name for name in PRODUCTS if name.startswith("pto.tmatmul"))
_LOCS = {
    "lhs": "left",
    "rhs": "right",
    "dst": "acc",
    "acc": "acc",
    "bias": "bias",
    **dict.fromkeys(("lhs_scale", "rhs_scale"), "scaling"),
}
_MIXING = elements("e4m3 e5m2")
_A5_FORMATS = {"lhs": "nz", "rhs": "zn", "dst": "nz"}
_AGREEING = (("lhs", 0, "dst", 0), ("lhs", 1, "rhs", 0), ("rhs", 1, "dst", 1))
_I8, _I32, _F8, _FLOATS = map(elements, ("i8", "i32", "f8", "f16 bf16 f32"))
_LIMIT = 4095


@RULES.add("matmul-loc", *PRODUCTS)
def _loc(flow: Flow, op: Op) -> str | None:
    for role, tile in tiles(op):
        if tile.loc != _LOCS[role]:
            return f"expects {role} in {_LOCS[role]}, but got {tile}"
    return None


@RULES.add("matmul-dtype", *PRODUCTS)
def _dtype(flow: Flow, op: Op) -> str | None:
    lhs, rhs, dst = (op[role].tile.element for role in ("lhs", "rhs", "dst"))
    is_scaled = op.name in SCALED_PRODUCTS
    narrow = {lhs, rhs} <= _MIXING or (
        {lhs, rhs} <= set(FP4_PAIRS) if is_scaled else lhs == rhs and lhs in _F8
    )
    floats = (flow.arch == "a5" and narrow) or (lhs == rhs and lhs in _FLOATS and not is_scaled)
    if (floats and dst == F32) or ({lhs, rhs} <= _I8 and dst in _I32 and not is_scaled):
        return None
    return f"cannot multiply {lhs} by {rhs} into {dst} on {flow.arch}"


@RULES.add("matmul-layout", *PRODUCTS)
def _layout(flow: Flow, op: Op) -> str | None:
    for role, wanted in _A5_FORMATS.items():
        if flow.arch == "a5" and tile_format(op[role].tile) != wanted:
            return f"expects {role} to be {wanted.upper()} on a5, but got {op[role].type}"
    return None


@RULES.add("matmul-shape", *_OF_MATRICES)
def _shape(flow: Flow, op: Op) -> str | None:
    for first, i, second, j in _AGREEING:
        a, b = op[first].tile, op[second].tile
        if a.shape[i] != b.shape[j] and differ(a.valid[i], b.valid[j]):
            return f"expects the {AXES[i]} of {first} to be the {AXES[j]} of {second}, but got {a} and {b}"
    return None


@RULES.add("matmul-extent", *PRODUCTS)
def _extent(flow: Flow, op: Op) -> str | None:
    left, right = op["lhs"].tile.valid, op["rhs"].tile.valid
    for name, size in zip("MKN", (*left, right[1]) if op.name in _OF_MATRICES else (1, *right), strict=True):
        if exceeds(size, _LIMIT):
            return f"expects {name} to be at most {_LIMIT}, but got {size}"
    return None


@RULES.add("matmul-bias", *(name for name in PRODUCTS if name.endswith(".bias")))
def _bias(flow: Flow, op: Op) -> str | None:
    bias, element = op["bias"].tile, op["dst"].tile.element
    if bias.shape[0] != 1 or bias.element != element or (flow.arch == "a5" and bias.blayout != "row_major"):
        return f"expects the bias to be one row of {element}, but got {bias}"
    return None
