"""Recipes for products of 8-bit floats: MX products with their scales, and plain ones."""

from dataclasses import replace

from ptofuzz.programs.generate import data, sizes, tiles, transfers, windows
from ptofuzz.programs.generate.builder import ONE, ZERO, Builder, Live, Size, whole
from ptofuzz.programs.generate.estimates import Estimate
from ptofuzz.programs.generate.recipes import control, matrices
from ptofuzz.programs.generate.recipes.matrices import Matrix
from ptofuzz.programs.generate.windows import BOX_ROWS, Axis, Plan
from ptoir.ir import Value
from ptoir.types import E4M3, E5M2, E8M0, F32, HIF8, Tile
from reference.geometry.tiles import BLOCK, LAYOUTS
from reference.geometry.windows import GmLayout
from reference.numerics.mx import GROUP
from reference.rules.scales import K_STEP

_FP8 = (E4M3, E5M2)
_NUMBERS = data.uniform(Estimate(-7, 7, is_integral=True))
_SCALES = data.uniform(Estimate(125, 129, is_integral=True))
"""With `_NUMBERS`, they keep every sum exact."""
_ROW_BYTES = 512


def _boxes(b: Builder, lines: int, groups: int, layout: GmLayout) -> Plan:
    """Plan a window of whole boxes of scales, at times in the middle of a larger view."""
    axes: list[Axis] = []
    pitch = 1
    for position, size in enumerate((2, BOX_ROWS, groups // 2, -(-lines // BOX_ROWS), 1)):
        room = b.choices.between(0, 2) if position in (2, 3) and b.uses("offsets") else 0
        offset = sizes.varying(b, 0, room, "offset") if room and b.uses("runtime-offsets") else Size.of(room)
        axes.insert(0, Axis(Size.of(size), offset, Size.of(size + room), Size.of(pitch)))
        pitch *= size + room
    return Plan(layout, tuple(axes))


def _scales(b: Builder, factor: Live) -> Value:
    """Load the scales of a factor, and put them where the matrix unit looks for them."""
    tile, is_left = factor.value.tile, factor.storage.loc == "left"
    lines, depth = (factor.valid[0].low, factor.valid[1].low)[:: 1 if is_left else -1]
    room, groups = tile.shape[not is_left], depth // GROUP
    shape, valid = ((room, groups), (lines, groups)) if is_left else ((groups, room), (groups, lines))
    layout: GmLayout = "ZZ" if is_left else "NN"
    staged = tiles.allocate(b, Tile("mat", E8M0, shape, valid, *LAYOUTS[layout], BLOCK), whole(valid))
    if room == 1:
        planned = windows.dense(1, groups)
    elif lines == room and b.uses("flat-scale-views"):
        planned = windows.dense(*shape)._replace(layout=layout)
    else:
        planned = _boxes(b, lines, groups, layout)
    transfers.load(b, staged, _SCALES, planned)
    scales = tiles.allocate(b, replace(staged.value.tile, loc="scaling"), staged.valid).value
    steps = [("pto.tget_scale_addr", factor.value), ("pto.tmov", staged.value)]
    for name, src in b.choices.shuffled(steps):
        b.emit(name, src=src, dst=scales)
    return scales


def _operands(b: Builder, lhs: Live, rhs: Live) -> dict[str, Value]:
    return {"lhs": lhs.value, "lhs_scale": _scales(b, lhs), "rhs": rhs.value, "rhs_scale": _scales(b, rhs)}


def _extent(b: Builder, unit: int) -> tuple[int, Size]:
    """Pick the physical and the valid size of M or N, which ends in the last box."""
    size = unit * b.choices.between(1, 2)
    return size, Size.of(size - BOX_ROWS + sizes.edge(b, BOX_ROWS) if b.uses("tails", "extent") else size)


def _factor(b: Builder, loc: str, lines: tuple[int, Size], depth: int) -> Live:
    order = 1 if loc == "left" else -1
    (rows, cols), (valid_rows, valid_cols) = (lines[0], depth)[::order], (lines[1], Size.of(depth))[::order]
    return matrices.operand(
        b, loc, Matrix(b.choices.pick(_FP8), (rows, cols), (valid_rows, valid_cols), _NUMBERS)
    )


def _row(b: Builder, depth: int) -> Live:
    element, shape = b.choices.pick(_FP8), (1, _ROW_BYTES)
    mat = matrices.loaded_row(b, element, _ROW_BYTES, _NUMBERS)
    row = tiles.allocate(b, Tile("left", element, shape, (1, depth), *LAYOUTS["NZ"]), whole((1, depth)))
    b.emit("pto.textract", src=mat.value, row=b.index(ZERO), col=b.index(ZERO), dst=row.value)
    return row


def product(b: Builder) -> None:
    """Later products reuse the factors or their memory, and so the scale memory that no operand names."""
    stem = b.pick_op(("pto.tmatmul.mx", "pto.tgemv.mx"))
    is_gemv, has_bias = "gemv" in stem, b.uses("bias")
    m, n = (BOX_ROWS, ONE) if is_gemv else _extent(b, BOX_ROWS), _extent(b, BLOCK)
    if is_gemv and has_bias:  # ptoas then wants all of the bias to be used.
        n = n[0], Size.of(n[0])
    depth = K_STEP * b.choices.between(1, 2)

    def multiply(name: str, **more: Value) -> None:
        with transfers.episode(b):
            lhs = _row(b, depth) if is_gemv else _factor(b, "left", m, depth)
            rhs = _factor(b, "right", n, depth)
            attrs = {"accPhase": "unspecified"} if "bias" not in more and b.uses("phases") else {}
            b.emit(name, (), attrs, **_operands(b, lhs, rhs), **more, dst=acc.value)
            if b.chance("rescaled-factors"):
                b.emit(f"{stem}.acc", acc=acc.value, **_operands(b, lhs, rhs), dst=acc.value)

    def add(_trip: Value | None = None) -> None:
        multiply(f"{stem}.acc", acc=acc.value)

    with transfers.episode(b):
        tile = matrices.unit_type(b, "acc", F32, (m[0], n[0]), (m[1], n[1]))
        # ptoas takes a `?` for the whole shape, and then finds more rows than the one of a gemv.
        acc = tiles.allocate(b, replace(tile, valid=(m[1].low, tile.valid[1])), (m[1], n[1]))
        if has_bias:
            multiply(f"{stem}.bias", bias=matrices.table(b, "bias", (F32, F32), n[0], _NUMBERS).value)
        else:
            multiply(stem)
        if b.uses("k-loops"):
            control.for_loop(b, add) if len(b.loops) < 2 and b.choices.below(2) else add()
        transfers.store(b, acc)


def plain_product(b: Builder) -> None:
    elements = b.choices.pick(((E4M3, E4M3), (E4M3, E5M2), (E5M2, E4M3), (E5M2, E5M2), (HIF8, HIF8)))
    with transfers.episode(b):
        m, k, n = (matrices.extent(b, BLOCK, hint, box) for hint, box in (("m", 16), ("k", BLOCK), ("n", 16)))
        lhs = matrices.operand(b, "left", Matrix(elements[0], (m[0], k[0]), (m[1], k[1]), _NUMBERS))
        rhs = matrices.operand(b, "right", Matrix(elements[1], (k[0], n[0]), (k[1], n[1]), _NUMBERS))
        valid = m[1], n[1]
        acc = matrices.allocate(b, matrices.unit_type(b, "acc", F32, (m[0], n[0]), valid), valid)
        b.emit("pto.tmatmul", lhs=lhs.value, rhs=rhs.value, dst=acc.value)
        transfers.store(b, acc)
