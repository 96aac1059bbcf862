"""Recipes for matrix products."""

import math
import operator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from ptofuzz.programs.generate import data, operands, scalars, sizes, tiles, transfers, windows
from ptofuzz.programs.generate.builder import ZERO, Builder, Live, Size, whole
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.estimates import ANYTHING, Estimate, propagate, summed, whole_range
from ptofuzz.programs.generate.recipes import control, fixpipe, matrices, routes, views
from ptofuzz.programs.generate.recipes.matrices import Matrix
from ptofuzz.programs.generate.recipes.memory import corner
from ptofuzz.programs.tile_types import accumulator, side
from ptoir.ir import Value
from ptoir.types import BF16, F16, F32, I8, I32, Scalar
from reference.geometry.tiles import BLOCK
from reference.inputs import Accumulators, Identity

SMALL = Estimate(-7, 7, is_integral=True)


class Product(NamedTuple):
    """The operands of one product, or of each in a K loop."""

    element: Scalar
    shape: tuple[int, int, int]
    """M, K and N."""
    valid: tuple[Size, Size, Size]
    numbers: Data

    @property
    def estimate(self) -> Estimate:
        term = propagate(operator.mul, self.numbers.estimate, self.numbers.estimate)
        return summed(term, self.valid[1].high, accumulator(self.element))


def _plan(b: Builder, route: routes.Route) -> Product:
    element = I8 if route.source == I32 else operands.pick_element(b, (F16, BF16, F32))
    unit, is_exact = side(element), route.wants_exact
    # A move to mat steps by the accumulator's rows even if it is compact, and the micro-op by a constant.
    m = matrices.extent(b, 16, "m", 16, may_pack=route.space not in ("mat", "micro-op"))
    k = matrices.extent(b, unit, "k", BLOCK // element.size)
    n = matrices.extent(b, max(unit, route.unit), "n", 16)
    other = whole_range(I8) if element == I8 else SMALL if is_exact else Estimate(-2, 2)
    numbers = data.uniform(b.choices.pick((SMALL, other)))
    return Product(element, (m[0], k[0], n[0]), (m[1], k[1], n[1]), numbers)


def _new_acc(b: Builder, product: Product, space: routes.Space) -> Live:
    """An accumulator that the way to `space` reads as the product lays it out."""
    element, valid = accumulator(product.element), product.valid[::2]
    tile = matrices.unit_type(b, "acc", element, product.shape[::2], valid)
    if space == "vec" and matrices.is_packed(tile, valid):
        # `tmov` to vec takes no notice of `compact`, and steps by the valid rows only if they are a `?`.
        tile = replace(tile, valid=(None, tile.valid[1]), compact=int(b.uses("compact", "to_vec")))
        return tiles.allocate(b, tile, valid)

    def parent(shape: tiles.Shape) -> Live:
        return tiles.new(b, "acc", element, "NZ", shape)

    if space == "gm" and (part := matrices.window_of_lines(b, tile, valid, parent)):
        part.storage.is_shared = False  # No op names the parent.
        return part
    return matrices.allocate(b, tile, valid)


def _factors(b: Builder, product: Product) -> dict[str, Value]:
    element, shape, valid, numbers = product
    lhs = matrices.operand(b, "left", Matrix(element, shape[:2], valid[:2], numbers))
    rhs = matrices.operand(b, "right", Matrix(element, shape[1:], valid[1:], numbers))
    return {"lhs": lhs.value, "rhs": rhs.value}


def _start(b: Builder, acc: Live, factors: dict[str, Value], estimate: Estimate) -> Estimate:
    """The product that overwrites the accumulator."""
    attrs = {"accPhase": "unspecified"} if b.syntax.has("acc-phase") and b.uses("phases") else {}
    if not b.uses("bias"):
        b.emit("pto.tmatmul", (), attrs, **factors, dst=acc.value)
        return estimate
    # A narrow bias must fill whole lines of 64 bytes.
    cols, narrow = acc.value.tile.shape[1], (F16,) if b.arch == "a3" else (F16, BF16)
    stored = b.choices.pick((F32, *narrow)) if acc.element == F32 and cols % 32 == 0 else acc.element
    span = Estimate(-100, 100, is_integral=True)
    bias = matrices.table(b, "bias", (stored, acc.element), cols, data.uniform(span))
    b.emit("pto.tmatmul.bias", (), attrs, **factors, bias=bias.value, dst=acc.value)
    return propagate(operator.add, estimate, span)


def _add(b: Builder, acc: Live, factors: dict[str, Value]) -> None:
    b.emit("pto.tmatmul.acc", acc=acc.value, **factors, dst=acc.value)


def multiply(b: Builder, product: Product, space: routes.Space) -> Live:
    acc, estimate = _new_acc(b, product, space), product.estimate
    if not b.uses("k-loops"):
        tiles.write(b, acc, _start(b, acc, _factors(b, product), estimate))
        return acc

    def add(_trip: Value | None = None) -> None:
        _add(b, acc, _factors(b, product))

    def start_or_add(trip: Value) -> None:
        factors = _factors(b, product)
        is_first = scalars.compare(b, "eq", trip, 0, "first")
        start = partial(b.emit, "pto.tmatmul", **factors, dst=acc.value)
        control.branch(b, is_first, start, lambda: _add(b, acc, factors))

    form = b.choices.below(3 if len(b.loops) < 2 else 1)
    if form == 2:
        control.for_loop(b, start_or_add, least_trips=2)
    else:
        estimate = _start(b, acc, _factors(b, product), estimate)
        control.for_loop(b, add) if form else add()
    tiles.write(b, acc, summed(estimate, control.MOST_TRIPS + 1, acc.element))
    return acc


def _by_identity(b: Builder, way: routes.Way) -> Live:
    """Put numbers into the accumulator that the way out carries to ties and limits."""
    rows, cols = 16, way.cols
    valid = b.choices.pick((16, 5, 2, 15)) if b.uses("tails") else rows, cols
    chosen, identity = Data(ANYTHING, Accumulators(way.pipe, cols)), Data(Estimate(0, 1), Identity(cols))
    lhs = matrices.exact(b, "left", (rows, cols), valid, chosen)
    rhs = matrices.exact(b, "right", (cols, cols), (cols, cols), identity)
    acc = tiles.new(b, "acc", F32, "NZ", (rows, cols), whole(valid))
    b.emit("pto.tmatmul", lhs=lhs.value, rhs=rhs.value, dst=tiles.write(b, acc, chosen.estimate))
    return acc


def times_loaded(b: Builder, lhs: Live, cols: tuple[int, Size], space: routes.Space) -> Live:
    """Return the product of a left tile and a new matrix that has those physical and valid columns."""
    numbers = data.uniform(SMALL)
    product = Product(lhs.element, (*lhs.value.tile.shape, cols[0]), (*lhs.valid, cols[1]), numbers)
    rhs = matrices.operand(b, "right", Matrix(lhs.element, product.shape[1:], product.valid[1:], numbers))
    acc = _new_acc(b, product, space)
    b.emit("pto.tmatmul", lhs=lhs.value, rhs=rhs.value, dst=acc.value)
    return acc


def chain(b: Builder, mat: Live) -> None:
    """A result that was moved to mat is seen through another product."""
    cols = matrices.extent(b, side(mat.element), "n", 16)
    transfers.store(b, times_loaded(b, matrices.from_mat(b, "left", mat), cols, "gm"))


def matmul(b: Builder) -> None:
    with transfers.episode(b):
        route = routes.pick_route(b)
        can_aim = route.source == F32 and route.space != "mat" and route.mode.recipe != "copy"
        if can_aim and b.uses("identity"):
            way = routes.prepare(b, route, b.choices.pick((route.unit, 32)), None)
            fixpipe.leave(b, _by_identity(b, way), way)
            return
        product = _plan(b, route)
        _empty(b, multiply(b, product, route.space), product, route)


def _empty(b: Builder, acc: Live, product: Product, route: routes.Route) -> None:
    typical = acc.estimate.magnitude / math.sqrt(product.valid[1].high) / 2
    if mat := fixpipe.leave(b, acc, routes.prepare(b, route, product.shape[2], typical)):
        chain(b, mat)


def _band(b: Builder, acc: Live, rows: int, space: routes.Space) -> Live:
    """Return a sub-tile with that many valid rows. For mat it keeps its height, which the move writes."""
    height, cols = acc.value.tile.shape
    size = height if space == "mat" else sizes.round_up(rows, 16)
    down = views.Cut(corner(b, min(height - size, acc.valid[0].low - rows), 16), size, Size.of(rows))
    return views.cut_out(b, acc, down, views.Cut(ZERO, cols, acc.valid[1]))


def read_in_part(b: Builder) -> None:
    """Whole boxes of a product's rows are left unread, so the pitch no longer follows from the valid rows."""
    with transfers.episode(b):
        route, height = routes.pick_route(b), 16 * b.choices.between(2, 3)
        # `tmov` to vec would step by valid rows that are a `?`, and the micro-op is told how many to read.
        can_resize = route.space in ("gm", "mat")
        can_cut = route.space != "micro-op" and b.syntax.has("subview")
        resizes = can_resize and (not can_cut or b.chance("rows-by-resizing"))
        element, (_, k, n), (_, depth, cols), numbers = _plan(b, route)
        # ptoas 0.60 takes a `?` for the physical size, and refuses a product whose sizes then differ.
        valid = whole((height, n)) if resizes else (Size.of(height - 16 + sizes.edge(b, 16)), cols)
        product = Product(element, (height, k, n), (valid[0], depth, valid[1]), numbers)
        tile = matrices.unit_type(b, "acc", accumulator(element), (height, n), valid)
        acc = tiles.allocate(b, replace(tile, valid=(None, None)) if resizes else tile, valid)
        tiles.write(b, acc, _start(b, acc, _factors(b, product), product.estimate))
        rows = sizes.edge(b, height - 16)
        if resizes:
            tiles.set_valid(b, acc, (sizes.up_to(b, rows, "rows"), valid[1]))
        _empty(b, _band(b, acc, rows, route.space) if can_cut and not resizes else acc, product, route)


def in_windows(b: Builder) -> None:
    """Products fill the sub-tiles of one accumulator in any order, and one store takes them all."""
    element = operands.pick_element(b, (F16, BF16, F32, I8))
    unit, numbers = side(element), data.uniform(SMALL)
    # The unit cannot step over other rows, so a window has them all, or else lies in one column of boxes.
    splits_rows = b.syntax.has("subview") and unit == 16 and b.chance("accumulator-split-by-rows")
    shape = 16 * b.choices.between(1, 2), unit, unit * (1 if splits_rows else b.choices.between(1, 2))
    product = Product(element, shape, (Size.of(shape[0]), Size.of(shape[1]), Size.of(shape[2])), numbers)
    corners = [(row, col) for row in range(1 + splits_rows) for col in range(2)]
    outer = shape[0] * (1 + splits_rows), shape[2] * 2
    with transfers.episode(b):
        acc = tiles.new(b, "acc", accumulator(element), "NZ", outer)
        for place in b.choices.shuffled(corners):
            rows, cols = (
                views.Cut(Size.of(at * size), size, Size.of(size))
                for at, size in zip(place, shape[::2], strict=True)
            )
            b.emit("pto.tmatmul", **_factors(b, product), dst=views.cut_out(b, acc, rows, cols).value)
        transfers.store(b, acc)


def mat_copy(b: Builder) -> None:
    """Load a mat tile and store it, as only a3 can: whole boxes to an NZ view, or whole lines."""
    element = operands.pick_element(b, (F32, F16, BF16, I8))
    shape = 16 * b.choices.between(1, 2), 32 // element.size * b.choices.between(1, 3)
    with transfers.episode(b):
        layout: Literal["NZ", "ND"] = "NZ" if b.uses("nz-views") else "ND"
        tile = tiles.new(b, "mat", element, layout, shape)
        planned = windows.plan(b, tile.valid, element, layout, "leading")
        src = operands.fill(b, tile).value
        b.emit("pto.tstore", src=src, dst=transfers.window(b, tile, element, None, "out", planned))
