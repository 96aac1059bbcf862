"""What sets a program apart from the plainest one: a dense f32 matrix, loaded and stored whole on a3.

The reducer removes traits and never adds one, so those that remain describe the bug.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from ptofuzz.programs.edit.flow import (
    ALLOCATIONS,
    CHOOSERS,
    SUB_TILES,
    TERMINATORS,
    TILE_VIEWS,
    Flow,
    Number,
    inputs,
    is_data,
    is_tile,
)
from ptofuzz.programs.edit.storage import place_of
from ptofuzz.programs.edit.tensors import Tensor, Window, known, tensors
from ptoir.dialect import OPS
from ptoir.ir import Function, Module, Op, Value
from ptoir.op_table import PLAINER_OPS, USAGE, ops_that
from ptoir.op_table.cores import NAMES as CORE_OPS
from ptoir.rings import FRONT_END_INITS, INITS, RESERVATIONS, has_global_entries, rings
from ptoir.types import F32, FP4_PAIRS, SCALARS, Pointer, Scalar, Tile, View
from reference.geometry.tiles import layout

SCAFFOLDING = frozenset(
    {"arith.constant", *ALLOCATIONS, "pto.make_tensor_view", "pto.partition_view", *TERMINATORS}
    | {*RESERVATIONS, "pto.declare_global"}
)
"""Ops that only name things."""
PLUMBING = frozenset(
    {"pto.tload", "pto.tstore", "pto.store_scalar", "arith.index_cast", "arith.extui"}
    | {*FRONT_END_INITS, "pto.set_ffts"}
)
"""Ops that any program needs to take its inputs and show its results, or to reach another core."""
STRUCTURE = frozenset({*ops_that("loops", "branches", "nests", "calls"), *TILE_VIEWS, *CHOOSERS})
"""Ops that an analysis of who uses which bytes must see through."""

_PLAIN_ELEMENTS = ("f32", "i32", "f16", "i16", "i8", "bf16", "ui32", "ui16", "ui8")
ELEMENTS = tuple(SCALARS[name] for name in dict.fromkeys((*_PLAIN_ELEMENTS, *SCALARS)))
"""Every element type, the plainest first."""

DEFAULT_WORDS = frozenset(
    {"atomic_none", "no_relu", "unspecified", "nz2nd", "no_convert", "eq", "ocp", False}
)
"""Values of attributes that say nothing."""
OPTIONS = (
    *("atomicType", "reluPreMode", "stPhase", "accPhase", "rmode", "sat_mode", "descending"),
    *("scalar_first", "pre_quant", "pre_relu", "saturation", "cmpMode", "isBinary", "exhausted", "overflow"),
    *("precisionType", "gatherOob", "scatterOob", "scatterAtomicOp", "scatterConflict", "printFormat"),
    *("accToVecMode", "tinsertMode", "quantScaleAlg", "interleave"),
    *("upperOrLower", "rounds"),
)
"""The attributes that an op can do without."""
EXTRAS = ("fp", "quant", "tmp", "clip", "scratch")
"""The operands that an op can do without."""

# Sizes are no traits, except those that overflow a narrow counter.
_LARGE_TILE = 128
_LARGE_VIEW = 1 << 15

RUN_TIME = "run-time "
"""A trait with this in front comes with the one without it, so that folding a number only removes traits."""


def is_binary(op: Op) -> bool:
    return "pto.tadd" in (op.name, *PLAINER_OPS.get(op.name, ()))


def converts_from_acc(op: Op) -> bool:
    """Return whether an op applies pre_quant, by any spelling."""
    if op.name == "pto.mte_l0c_gm":
        return bool(op.attrs.get("pre_quant", "no_convert") != "no_convert")
    source, written = (op[role].type if role in op.roles else None for role in ("src", "dst"))
    if not isinstance(source, Tile) or source.loc != "acc" or not isinstance(written, Tile | View):
        return False
    return written.element != source.element or "fp" in op.roles or "quant" in op.roles


def rounds_to_integral(module: Module) -> bool:
    """A `tcvt` within one type looks like the plainest conversion, but is another operation."""
    casts = (op for op in module.walk() if op.name == "pto.tcvt")
    return any(op["src"].tile.element == op["dst"].tile.element for op in casts)


def element_class(element: Scalar) -> str:
    if element.kind == "coded":
        return "fp4" if element in FP4_PAIRS else element.name
    if element.is_float:
        return {16: "16-bit float", 8: "8-bit float"}.get(element.bits, element.name)
    return "unsigned" if element.is_unsigned else "integer"


def op_traits(module: Module) -> Counter[str]:
    return Counter(op.name for op in module.walk() if op.name not in SCAFFOLDING)


@lru_cache(maxsize=4)
def detail_traits(module: Module) -> Counter[str]:
    """Count the traits other than ops. Callers share the result, and must not change it."""
    found = Counter(trait for function in module.functions for trait in _of_function(function))
    several = len(module.functions) > 1
    found["several rings"] = several and len(rings(module)) > 1
    return found + Counter({module.arch: module.arch != "a3", "several functions": several})


def _of_function(function: Function) -> Iterator[str]:
    if function.is_declaration:
        yield "declaration"
        return
    flow = Flow(function)
    if function.kernel_kind:
        yield "kernel_kind"
    if function.is_entry:
        yield "pto.entry"
    if function.result_types:
        yield "returned value"
    for arg in function.args:
        if isinstance(arg.type, Tile | View):
            yield "tile argument" if is_tile(arg) else "view argument"
    for tile in flow.tiles:
        yield from _of_tile(tile)
    for op in flow.ops:
        if op.name.startswith("pto."):
            yield from _of_op(flow, op)
    places = [place_of(flow, op.result) for op in flow.named(*ALLOCATIONS) if "addr" in op.roles]
    for index, place in enumerate(places):
        if any(map(place.overlaps, places[:index])):
            yield "shared address"
    for tensor in tensors(flow):
        yield from _of_tensor(tensor)


def _of_tile(tile: Tile) -> Iterator[str]:
    if tile.element != F32:
        yield element_class(tile.element)
    if tile.loc != "vec":
        yield f"{tile.loc} tile"
    if layout(tile) != "ND" and tile.loc in ("vec", "mat"):
        yield f"{layout(tile)} tile"
    if tile.valid != tile.shape:
        yield "tail"
    if None in tile.valid:
        yield RUN_TIME + "tail"
    if max(tile.shape) > _LARGE_TILE:
        yield "large tile"
    if tile.pad != "null":
        yield "pad"


def _of_op(flow: Flow, op: Op) -> Iterator[str]:
    yield from (key for key in OPTIONS if op.attrs.get(key, False) not in DEFAULT_WORDS)
    if op.name in CORE_OPS:
        yield from _between_cores(flow, op)
    if "coalesce" in OPS[op.name].attrs and op.attrs.get("coalesce") != "row":
        yield "by elements" if "coalesce" in op.attrs else "inferred coalesce"
    if converts_from_acc(op):
        yield "pre_quant"
    if "fp" in op.roles or any(isinstance(payload.type, Pointer) for payload in op.all("payload")):
        yield "vector payload"
    elif "quant" in op.roles or op.attrs.get("pre_quant", "").endswith("_scalar"):
        yield "scalar payload"
    if USAGE[op.name].tmp not in ("needs", "needs any", "may need", "always"):
        yield from (role for role in ("tmp", "clip") if role in op.roles)
    if "addr" in op.roles:
        yield "addr"
        if known(flow.numbers(op, "addr")) is None:
            yield RUN_TIME + "addr"
    if "slot" in op.roles and known(flow.numbers(op, "slot")) is None:
        yield RUN_TIME + "slot"
    yield from _offset("tile offset", flow.numbers(op, "row", "col"))
    yield from _offset("pointer offset", flow.numbers(op, "offset"))
    if op.name in SUB_TILES:
        inner = 1 if op.result.tile.blayout == "row_major" else 0
        shape, outer = op.result.tile.shape, op["src"].tile.shape
        if shape[inner] < outer[inner] and shape[1 - inner] > 1:
            yield "strided sub-tile"
    if is_data(op) and "acc" not in op.roles and _is_in_place(flow, op):
        yield "in place"


def _between_cores(flow: Flow, op: Op) -> Iterator[str]:
    """The plainest ring carries whole tiles one way, unconverted. Its number of slots is a size."""
    attrs = op.attrs
    holds = {
        "split entry": attrs.get("split", 0) != 0,
        "split by columns": attrs.get("split") in (2, 4),
        "odd split": attrs.get("split") in (3, 4),
        "given lane": "lane" in op.roles,
        "two-way ring": attrs.get("dir_mask") == 3,
        "global entries": op.name in INITS and has_global_entries(op),
        "local_slot_num": "local_slot_num" in attrs,
        "acc_push_epilogue": "quant" in attrs,
        "pre_quant": attrs.get("quant", "no_convert") != "no_convert",
        "pre_relu": attrs.get("relu", "no_relu") != "no_relu",
        "addr": attrs.get("auto") is False,
        "ffts_mode": "ffts_mode" in attrs,
        "soft syncall": attrs.get("mode") == "soft",
        RUN_TIME + "flag id": "flag" in op.roles and known(flow.numbers(op, "flag")) is None,
    }
    return (trait for trait, does in holds.items() if does)


def _is_in_place(flow: Flow, op: Op) -> bool:
    if "dst" not in op.roles or not is_tile(op["dst"]):
        return False
    written = place_of(flow, op["dst"])
    return any(place_of(flow, tile).overlaps(written) for tile in filter(is_tile, inputs(op)))


def _offset(name: str, offsets: tuple[Number, ...]) -> Iterator[str]:
    if any(offsets):
        yield name
    if any(isinstance(offset, Value) for offset in offsets):
        yield RUN_TIME + name


def _of_tensor(tensor: Tensor) -> Iterator[str]:
    if len(tensor.shape) != 2:
        yield "rank 1" if len(tensor.shape) == 1 else "rank above 2"
    if known(tensor.shape + tensor.strides) is None:
        yield RUN_TIME + "view"
    if any(isinstance(number, int) and number >= _LARGE_VIEW for number in tensor.shape + tensor.strides):
        yield "large view"
    for window in tensor.windows:
        yield from _offset("window offset", window.offsets)
        if _is_strided(tensor, window) and window.transfers:
            yield "strided window"


def _is_strided(tensor: Tensor, window: Window) -> bool:
    pairs = zip(window.sizes, tensor.shape, strict=True)
    sizes = tuple(size if isinstance(size, int) else most for size, most in pairs)
    real = [axis for axis, size in enumerate(sizes) if size != 1]
    if len(real) == 2:
        # A matrix, wherever its unit axes stand.
        return not tensor.with_axes(real).is_dense_over((sizes[real[0]], sizes[real[1]]))
    return not tensor.is_dense_over(sizes)
