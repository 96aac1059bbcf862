"""The ways out of the accumulator: stores, moves and the micro-op, in every pre_quant mode."""

import math
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from ptofuzz.generate import data, scalars, sizes, tiles, transfers
from ptofuzz.generate.builder import Builder, Live
from ptofuzz.generate.data import Data
from ptofuzz.generate.estimates import ANYTHING, Estimate, whole_range
from ptofuzz.generate.recipes import matrices
from ptofuzz.generate.recipes.memory import corner
from ptoir.ir import Value
from ptoir.types import BF16, E4M3, F16, F32, HIF8, I4, I8, I16, I32, I64, UI8, UI64, Arch, Pointer, Scalar
from reference.numerics import MODES, Fixpipe, Mode, largest, payload, select_mode, word_of
from reference.numerics.edges import payload_words
from reference.numerics.modes import Payload

Space = Literal["gm", "mat", "vec", "micro-op"]

_TARGETS: dict[Space, tuple[Scalar, ...]] = {
    "gm": (F32, I32, F16, BF16, I8, UI8, E4M3, HIF8),
    # Those that can be seen afterwards: through another product, or a plain store.
    "mat": (F16, BF16, I8),
    "vec": (F32, I32, F16, BF16, I8, UI8),
}
_PAYLOADS: tuple[Payload, ...] = ("none", "scalar", "vec")
_EXPONENT_AT, _EXPONENT_BIAS = 23, 127


class Route(NamedTuple):
    space: Space
    source: Scalar
    target: Scalar
    mode: Mode
    payload: Payload

    @property
    def unit(self) -> int:
        """What the accumulator's columns must be a multiple of."""
        return matrices.side(self.target) if self.space in ("mat", "vec") else 16

    @property
    def wants_exact(self) -> bool:
        """Whether an interval would be too wide after the conversion."""
        return not self.target.is_float or self.target.size == 1 or self.space == "mat"


class Way(NamedTuple):
    """A route with its settings."""

    route: Route
    pipe: Fixpipe
    cols: int


@cache
def _routes(space: Space, arch: Arch) -> tuple[Route, ...]:
    if space == "micro-op":
        return tuple(
            Route(space, source, target, mode, mode.payload)
            for mode in MODES.values()
            for source in mode.sources
            for target in mode.destinations
            if mode.converts(source, target)
        )
    return tuple(
        Route(space, source, target, mode, kind)
        for kind in _PAYLOADS
        for source in (F32, I32)
        for target in _TARGETS[space]
        if isinstance(
            mode := select_mode(source, target, kind, arch, "store" if space == "gm" else "move"), Mode
        )
    )


def pick_route(b: Builder) -> Route:
    if b.uses("micro-ops") and b.profile.weight("pto.mte_l0c_gm"):
        return b.choices.pick(_routes("micro-op", b.arch))
    space: Space = "mat" if b.uses("chained-products", 50) else "gm"
    if matrices.crosses_cores(b):
        space = "vec"
    has_payload, routes = b.uses("payloads", 75), _routes(space, b.arch)
    return b.choices.pick(
        [each for each in routes if (each.payload != "none") == has_payload and _is_on(b, each)]
    )


def _is_on(b: Builder, route: Route) -> bool:
    if route.target in (E4M3, HIF8):
        return b.syntax == "august"
    if route.payload != "scalar":
        return True
    return (
        b.uses("scalar-word-moves")
        if route.space != "gm"
        else route.target != UI8 or b.uses("unsigned-quant")
    )


def prepare(b: Builder, route: Route, cols: int, typical: float | None) -> Way:
    """`typical` is the size of the accumulators, or None if they are yet to be aimed."""
    is_micro_op = route.space == "micro-op"
    words = word_of(1.0)
    if route.mode.is_scaled:
        words = payload_words(
            b.rng, route.mode, route.target, cols if route.payload == "vec" else 1, tame=True
        )
    saturation = None
    if is_micro_op and route.target.is_float:
        saturation = b.choices.pick((None, "sat", "nosat", "sat(preserve_nan)", "sat", "nosat"))
    if route.mode.is_scaled and typical:
        words = _rescaled(b, words, _fitting_scale(route, typical, saturation))
    if is_micro_op and route.payload == "scalar":
        words = words & np.uint64(0xFFFF_FFFF)
    is_relu = b.uses("relu", 60)
    pipe = Fixpipe(route.mode, route.target, b.arch, words, is_relu, saturation, is_micro_op=is_micro_op)
    return Way(route, pipe, cols)


def _fitting_scale(route: Route, typical: float, saturation: str | None) -> float:
    """Integers and a stated saturation get some overflow. Nothing is known of any other."""
    limit = largest(route.target)
    if not route.target.is_float:
        return min(limit / typical / 2, 2)
    return min(limit / typical / (2 if saturation else 64), 1 if route.space == "mat" else 64)


def _rescaled(b: Builder, words: payload.Words, scale: float) -> payload.Words:
    """The words with exponents at or just below the scale's."""
    exponents = math.floor(math.log2(scale)) + _EXPONENT_BIAS - b.rng.integers(2, size=words.size)
    return words & ~np.uint64(0xFF << _EXPONENT_AT) | exponents.astype(np.uint64) << np.uint64(_EXPONENT_AT)


def _table(b: Builder, words: payload.Words) -> Live:
    return matrices.table(b, "scaling", (UI64, UI64), words.size, Data(ANYTHING, words))


def leave(b: Builder, acc: Live, way: Way) -> Live | None:
    """Returns the tile if the result stays in mat."""
    route, pipe = way.route, way.pipe
    tiles.read(b, acc)
    if route.space == "micro-op":
        _micro_op(b, acc, way)
        return None
    attrs = {"reluPreMode": "normal_relu"} if pipe.relu else {}
    payloads: dict[str, Value] = {}
    if route.payload == "vec":
        payloads["fp"] = _table(b, pipe.words).value
    elif route.payload == "scalar":
        payloads["quant"] = scalars.among(b, I64, [int(pipe.words.view(np.int64)[0])] * data.RUNS, "word")
    if route.space == "gm":
        _store(b, acc, route, attrs, payloads)
        return None
    target = _move(b, acc, route, attrs, payloads)
    return target if route.space == "mat" else None


def _store(b: Builder, acc: Live, route: Route, attrs: dict[str, str], payloads: dict[str, Value]) -> None:
    before = None
    if "fp" in payloads and b.syntax == "april":
        attrs = {}  # tstore_fp takes none.
    elif route.target in (F32, I32, F16, BF16) and acc.estimate != ANYTHING and b.uses("atomics", 70):
        attrs, before = attrs | {"atomicType": "atomic_add"}, data.uniform(data.MILD)
    elif b.uses("phases", 50):
        attrs = attrs | {"stPhase": "unspecified"}
    window = transfers.window(b, acc, route.target, before, "out")
    b.emit("pto.tstore", (), attrs, src=acc.value, **payloads, dst=window)


def _move(b: Builder, acc: Live, route: Route, attrs: dict[str, str], payloads: dict[str, Value]) -> Live:
    (rows, cols), valid = acc.value.tile.shape, acc.valid
    estimate = whole_range(route.target)
    is_whole = valid == matrices.whole((rows, cols)) and route.space == "mat"
    name = b.pick_op(
        ("pto.tmov", *["pto.tinsert"] * is_whole, *["pto.textract"] * (is_whole and "fp" in payloads))
    )
    if name != "pto.tmov" and b.syntax == "april" and (attrs or "quant" in payloads):
        name = "pto.tmov"
    at = {}
    if name == "pto.tinsert":
        shape = rows + 16 * b.choices.below(2), cols + 32 * b.choices.below(2)
        target = matrices.new(b, "mat", route.target, "NZ", shape, matrices.whole(shape))
        transfers.load(b, target, data.uniform(data.MILD))
        at = {
            "row": corner(b, shape[0] - rows, 16, "corner"),
            "col": corner(b, shape[1] - cols, 32, "corner"),
        }
    elif name == "pto.textract":
        # Which word a column takes is unknown unless the cut starts at the first.
        target = matrices.new(b, "mat", route.target, "NZ", (16, cols), matrices.whole((16, cols)))
        at = {"row": corner(b, rows - 16, 16, "corner"), "col": corner(b, 0, 16, "corner")}
    else:
        target = matrices.new(
            b, route.space, route.target, "NZ" if route.space == "mat" else "ND", (rows, cols), valid
        )
    offsets = {role: b.index(offset) for role, offset in at.items()}
    b.emit(name, (), attrs, src=acc.value, **offsets, **payloads, dst=tiles.write(b, target, estimate))
    return target


def _local_pointer(b: Builder, tile: Live, element: Scalar) -> Value:
    address = b.constant(tile.storage.start, I64)
    return b.define("pto.castptr", Pointer(element, tile.storage.loc), tile.storage.loc, src=address)


def _micro_op(b: Builder, acc: Live, way: Way) -> None:
    route, pipe = way.route, way.pipe
    attrs: dict[str, str] = {"layout": "nz2nd"} | ({"saturation": pipe.saturation} if pipe.saturation else {})
    clauses: dict[str, Value] = {}
    if route.payload == "vec":
        clauses["payload"] = _local_pointer(b, _table(b, pipe.words), b.choices.pick((F32, F16, BF16)))
    elif route.payload == "scalar" or b.choices.chance(70):
        scale = float(pipe.words.astype(np.uint32).view(np.float32).ravel()[0])
        clauses["payload"] = scalars.among(b, F32, [scale] * data.RUNS, "scale")
    if clauses:
        attrs["pre_quant"] = route.mode.name
    if b.uses("relu"):
        attrs["pre_relu"] = (
            "normal_relu" if pipe.relu else b.choices.pick(("no_relu", "scalar_relu", "vector_relu"))
        )
        clauses |= _relu_operands(b, attrs["pre_relu"], way)

    # Two 4-bit elements share a byte, so rows take an even number.
    unit = 2 if route.target == I4 else 1
    rows, cols = acc.valid[0].low, max(acc.valid[1].low // unit * unit, unit)
    pitch = cols + unit * b.choices.between(0, 5)
    numbers = {
        "m": rows,
        "n": cols,
        "src_stride": acc.value.tile.shape[0],
        "dst_stride": pitch,
        "sid": 0,
        "l2": 0,
    }
    src, dst = _local_pointer(b, acc, acc.element), b.pointer(route.target, None, "out")
    settings = {role: b.constant(number, I64) for role, number in numbers.items()}
    if b.choices.chance(40):
        settings["m"] = scalars.among(b, I64, [rows, 1, sizes.edge(b, rows)], "m")
    b.emit("pto.mte_l0c_gm", (), attrs, src=src, dst=dst, **settings, **clauses)


def _relu_operands(b: Builder, mode: str, way: Way) -> dict[str, Value]:
    found = {}
    slopes = Estimate(1 / 16, 1)
    if mode == "scalar_relu":
        found["slope"] = scalars.within(b, F32, slopes, BF16)
    elif mode == "vector_relu":
        words = word_of(b.rng.integers(1, 17, way.cols) / 16)
        found["slope"] = _local_pointer(b, _table(b, words), F32)
    clip = {F16: F16, I8: I8, UI8: I16, I16: I16, I4: I8}.get(way.route.target)
    if clip and b.choices.chance(30):
        high = min(largest(way.route.target), 100)
        found["clip"] = scalars.within(b, clip, Estimate(high // 2, high, is_integral=True))
    return found
