"""The ops that empty the accumulator: stores, moves and the micro-op."""

import numpy as np

from ptofuzz.programs.generate import data, scalars, sizes, tiles, transfers
from ptofuzz.programs.generate.builder import ZERO, Builder, Live, Valid, whole
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.estimates import ANYTHING, Estimate, whole_range
from ptofuzz.programs.generate.recipes import matrices
from ptofuzz.programs.generate.recipes.memory import corner
from ptofuzz.programs.generate.recipes.routes import Route, Way
from ptoir.ir import Value
from ptoir.types import BF16, F16, F32, I4, I8, I16, I32, I64, UI8, UI64, Pointer, Scalar
from reference.geometry.tiles import TileLayout
from reference.numerics import largest, payload, word_of


def _table(b: Builder, words: payload.Words) -> Live:
    return matrices.table(b, "scaling", (UI64, UI64), words.size, Data(ANYTHING, words))


def leave(b: Builder, acc: Live, way: Way) -> Live | None:
    """Empty the accumulator by a way, and return the tile if the result stays in mat."""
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
    if "fp" in payloads and not b.syntax.has("fp-operand"):
        attrs = {}  # tstore_fp takes none.
    elif route.target in (F32, I32, F16, BF16) and acc.estimate != ANYTHING and b.uses("atomics"):
        attrs, before = attrs | {"atomicType": "atomic_add"}, data.uniform(data.MILD)
    elif b.uses("phases"):
        attrs = attrs | {"stPhase": "unspecified"}
    window = transfers.window(b, acc, route.target, before, "out")
    b.emit("pto.tstore", (), attrs, src=acc.value, **payloads, dst=window)


def _move(b: Builder, acc: Live, route: Route, attrs: dict[str, str], payloads: dict[str, Value]) -> Live:
    names = ["pto.tmov"]
    can_spell = b.syntax.has("quant-moves") or not (attrs or "quant" in payloads)
    if can_spell and route.space == "mat" and acc.valid == whole(acc.value.tile.shape):
        names += ["pto.tinsert", "pto.textract"] if "fp" in payloads else ["pto.tinsert"]
    name = b.pick_op(names)
    if name == "pto.tmov":
        layout: TileLayout = "NZ" if route.space == "mat" else "ND"
        target, at = tiles.new(b, route.space, route.target, layout, acc.value.tile.shape, acc.valid), {}
    else:
        target, (row, col) = (_around if name == "pto.tinsert" else _within)(b, acc, route.target)
        at = {"row": b.index(row), "col": b.index(col)}
    if route.space == "vec" and b.syntax.has("move-modes") and b.uses("move-modes"):
        attrs = attrs | {"accToVecMode": "single_mode_vec0"}
    dst = tiles.write(b, target, whole_range(route.target))
    b.emit(name, (), attrs, src=acc.value, **at, **payloads, dst=dst)
    return target


def _around(b: Builder, acc: Live, element: Scalar) -> tuple[Live, Valid]:
    """A loaded mat tile, and a corner in it at which the accumulator fits."""
    (rows, cols), down, across = acc.value.tile.shape, 16 * b.choices.below(2), 32 * b.choices.below(2)
    shape = rows + down, cols + across
    target = tiles.new(b, "mat", element, "NZ", shape)
    transfers.load(b, target, data.uniform(data.MILD))
    return target, (corner(b, down, 16), corner(b, across, 32))


def _within(b: Builder, acc: Live, element: Scalar) -> tuple[Live, Valid]:
    """A mat tile for some rows. Which word a column takes is unknown unless the cut starts at the first."""
    rows, cols = acc.value.tile.shape
    target = tiles.new(b, "mat", element, "NZ", (16, cols))
    return target, (corner(b, rows - 16, 16), ZERO)


def _local_pointer(b: Builder, tile: Live, element: Scalar) -> Value:
    address = b.constant(tile.storage.start, I64)
    return b.define("pto.castptr", Pointer(element, tile.storage.loc), tile.storage.loc, src=address)


def _micro_op(b: Builder, acc: Live, way: Way) -> None:
    route, pipe = way.route, way.pipe
    attrs: dict[str, str] = {"layout": "nz2nd"} | ({"saturation": pipe.saturation} if pipe.saturation else {})
    clauses: dict[str, Value] = {}
    if route.payload == "vec":
        clauses["payload"] = _local_pointer(b, _table(b, pipe.words), b.choices.pick((F32, F16, BF16)))
    elif route.payload == "scalar" or b.chance("unused-scale"):
        scale = float(pipe.words.astype(np.uint32).view(np.float32).ravel()[0])
        clauses["payload"] = scalars.among(b, F32, [scale] * data.RUNS, "scale")
    if clauses:
        attrs["pre_quant"] = route.mode.name
    if b.uses("relu"):
        attrs["pre_relu"] = (
            "normal_relu" if pipe.relu else b.choices.pick(("no_relu", "scalar_relu", "vector_relu"))
        )
        clauses |= _relu_operands(b, attrs["pre_relu"], way)
    src, dst = _local_pointer(b, acc, acc.element), b.pointer(route.target, None, "out")
    b.emit("pto.mte_l0c_gm", (), attrs, src=src, dst=dst, **_geometry(b, acc, route.target), **clauses)


def _geometry(b: Builder, acc: Live, target: Scalar) -> dict[str, Value]:
    # Two 4-bit elements share a byte, so rows take an even number.
    unit = 2 if target == I4 else 1
    rows, cols = acc.valid[0].low, max(acc.valid[1].low // unit * unit, unit)
    pitch = cols + unit * b.choices.between(0, 5)
    fixed = {"n": cols, "src_stride": acc.value.tile.shape[0], "dst_stride": pitch, "sid": 0, "l2": 0}
    m = scalars.among(b, I64, [rows, sizes.edge(b, rows), rows], "m")
    return {"m": m} | {role: b.constant(number, I64) for role, number in fixed.items()}


def _relu_operands(b: Builder, mode: str, way: Way) -> dict[str, Value]:
    found = {}
    slopes = Estimate(1 / 16, 1)
    if mode == "scalar_relu":
        found["slope"] = scalars.within(b, F32, slopes, BF16)
    elif mode == "vector_relu":
        words = word_of(b.rng.integers(1, 17, way.cols) / 16)
        found["slope"] = _local_pointer(b, _table(b, words), F32)
    clip = {F16: F16, I8: I8, UI8: I16, I16: I16, I4: I8}.get(way.route.target)
    if clip and b.chance("clipped-relu"):
        high = min(largest(way.route.target), 100)
        found["clip"] = scalars.within(b, clip, Estimate(high // 2, high, is_integral=True))
    return found
