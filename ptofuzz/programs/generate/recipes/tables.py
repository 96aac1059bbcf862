"""Recipes for `mgather` and `mscatter`, with the transfers that race them for a table or for indices."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ptofuzz.programs.generate import data, operands, sizes, tiles, transfers
from ptofuzz.programs.generate.builder import ONE, ZERO, Builder, Live, Size, Valid
from ptofuzz.programs.generate.data import Data
from ptofuzz.programs.generate.estimates import Estimate, whole_range
from ptofuzz.programs.generate.recipes import cube
from ptofuzz.programs.generate.windows import Axis, Plan
from ptofuzz.programs.tile_types import fitted, side
from ptoir.dialect import OPS
from ptoir.ir import Value
from ptoir.types import BF16, F16, F32, I8, I32, UI32, Scalar, Tile
from reference.rules.tables import atomic_elements

_ZERO = Estimate(0, 0, is_integral=True)
_FACTORS = Estimate(-3, 3, is_integral=True)
_OUT_OF_BOUNDS = {"pto.mgather": "gatherOob", "pto.mscatter": "scatterOob"}


class _Table(NamedTuple):
    window: Value
    size: int
    """How many rows or elements an index can name."""
    by_rows: bool
    estimate: Estimate


def _offset(b: Builder) -> Size:
    offset = b.choices.between(1, 5) if b.uses("offsets") else 0
    return sizes.varying(b, 0, offset, "offset") if offset and b.uses("runtime-offsets") else Size.of(offset)


def _plan(b: Builder, rows: int, cols: int, *, may_have_gaps: bool) -> Plan:
    """Plan a matrix anywhere in its view. Its rows lie side by side unless gaps are allowed."""
    row, col = _offset(b), _offset(b) if may_have_gaps else ZERO
    width, height = col.high + cols, row.high + rows
    pitch = Size.of(width + b.choices.between(1, 9) * (may_have_gaps and b.uses("padded-strides")))
    if b.uses("runtime-strides"):
        pitch = sizes.varying(b, pitch.low, pitch.low + 2 * may_have_gaps, "stride")
    axes = Axis(Size.of(rows), row, Size.of(height), pitch), Axis(Size.of(cols), col, Size.of(width), ONE)
    units = (Axis(ONE, ZERO, ONE, Size.of(height * pitch.high)),) * (
        b.choices.between(1, 3) * b.uses("ranks")
    )
    return Plan("ND", (*units, *axes), _offset(b) if b.uses("pto.addptr") else None)


def _window(b: Builder, tile: Live, planned: Plan, numbers: Data | None, hint: str) -> Value:
    return transfers.window(b, tile, tile.element, numbers, hint, planned)


def _table(b: Builder, tile: Live, span: Estimate, *, by_rows: bool) -> _Table:
    """Write a table that suits a tile. Only a5's vector unit cannot follow a pitch."""
    rows, is_free = sizes.edge(b, 33), by_rows and (b.arch == "a3" or tile.storage.loc == "mat")
    cols = tile.valid[1].high + b.choices.below(3) * is_free if by_rows else sizes.edge(b, 33)
    window = _window(b, tile, _plan(b, rows, cols, may_have_gaps=is_free), data.uniform(span), "table")
    return _Table(window, rows if by_rows else rows * cols, by_rows, span)


def _modes(b: Builder, name: str, table: _Table) -> dict[str, str]:
    attrs, key = {"coalesce": "row" if table.by_rows else "elem"}, _OUT_OF_BOUNDS[name]
    if b.chance("stray-indices"):
        attrs[key] = b.choices.pick(OPS[name].attrs[key][1:])
    return attrs


def _index_range(table: _Table, attrs: dict[str, str], element: Scalar) -> Estimate:
    """Return the indices of a table, and with a mode for strays, some on either side of them."""
    margin = table.size // 4 + 1 if attrs.keys() & _OUT_OF_BOUNDS.values() else 0
    return Estimate(0 if element.is_unsigned else -margin, table.size - 1 + margin, is_integral=True)


def _indices(b: Builder, tile: Live, table: _Table, attrs: dict[str, str]) -> Live:
    """Return indices for a tile. a5 compares the types' valid shapes, so each `?` is carried over."""
    element = UI32 if b.uses("unsigned") and b.chance("unsigned-indices") else I32
    shown, valid, blayout = tile.value.tile.valid, tile.valid, "row_major"
    if table.by_rows and b.arch == "a5" and b.chance("column-of-indices"):
        shown, valid, blayout = (shown[0], 1), (valid[0], ONE), "col_major"
    elif table.by_rows:
        shown, valid = (1, shown[0]), (ONE, valid[0])
    kind = fitted(Tile("vec", element, (valid[0].high, valid[1].high), shown, blayout))
    span, indices = _index_range(table, attrs, element), tiles.allocate(b, kind, valid)
    transfers.load(b, indices, data.uniform(span))
    if blayout == "row_major" and element == I32 and b.chance("computed-indices"):
        # The vector unit is then the last to write what the scalar unit reads.
        bound = b.constant(int(span.high), I32)
        b.emit("pto.tmins", src=tiles.read(b, indices), scalar=bound, dst=tiles.write(b, indices, span))
    return indices


def _can_go_by_rows(b: Builder, tile: Live) -> bool:
    return b.arch == "a3" or tile.value.tile.valid[1] is not None


def _reuse(b: Builder, indices: Live) -> None:
    """At times load over the indices at once, which must wait until they have been read."""
    if b.chance("indices-overwritten"):
        operands.fill(b, indices)


def _gather(b: Builder, table: _Table, dst: Live) -> None:
    attrs = _modes(b, "pto.mgather", table)
    indices = _indices(b, dst, table, attrs)
    written = tiles.write(b, dst, table.estimate.join(_ZERO))
    b.emit("pto.mgather", (), attrs, src=table.window, indices=tiles.read(b, indices), dst=written)
    _reuse(b, indices)


def mgather(b: Builder) -> None:
    element = operands.pick_element(b)
    span = operands.pick_range(b, element)
    dst = operands.destination(b, element, operands.pick_valid(b, element), span.join(_ZERO))
    if dst not in b.tiles and not dst.parent and b.chance("loaded-before-gather"):
        operands.fill(b, dst)
    _gather(b, _table(b, dst, span, by_rows=_can_go_by_rows(b, dst) and b.chance("table-by-rows")), dst)


def _static_source(b: Builder) -> Live:
    element = operands.pick_element(b)
    valid = Size.of(sizes.edge(b, 9)), Size.of(sizes.edge(b, 33))
    return operands.fill(b, tiles.new_vec(b, element, valid))


def gather_stored(b: Builder) -> None:
    """Store a tile as a table, gather from it, and then perhaps store over it."""
    tile = _static_source(b)
    rows, cols = (size.high for size in tile.valid)
    window = _window(b, tile, _plan(b, rows, cols, may_have_gaps=False), None, "out")
    b.emit("pto.tstore", src=tiles.read(b, tile), dst=window)
    dst = tiles.new_vec(b, tile.element, (Size.of(sizes.edge(b, 9)), tile.valid[1]))
    by_rows = _can_go_by_rows(b, dst) and b.chance("table-by-rows")
    _gather(b, _Table(window, rows if by_rows else rows * cols, by_rows, tile.estimate), dst)
    if b.chance("store-after-reload"):
        b.emit("pto.tstore", src=tiles.read(b, operands.partner(b, tile, tile.valid)), dst=window)


def _scatter_modes(b: Builder, tile: Live, table: _Table) -> dict[str, str]:
    attrs = _modes(b, "pto.mscatter", table)
    atomics = [each for each in ("add", "max", "min") if tile.element in atomic_elements(b.arch, each)]
    if atomics and b.chance("atomic-scatter") and tile.estimate.magnitude < math.inf:
        attrs["scatterAtomicOp"] = b.choices.pick(atomics)
    if b.arch == "a5" and b.chance("stated-conflict"):
        attrs["scatterConflict"] = b.choices.pick(OPS["pto.mscatter"].attrs["scatterConflict"])
    shown = tile.value.tile.valid
    if attrs == {"coalesce": "elem"} and None not in shown and shown[1] != 1 and b.uses("inferred-coalesce"):
        return {}
    return attrs


def mscatter(b: Builder) -> None:
    """Scatter a tile over a table's old contents, and perhaps read the table back."""
    tile = operands.source(b)
    by_rows = _can_go_by_rows(b, tile) and b.chance("table-by-rows")
    table = _table(b, tile, operands.pick_range(b, tile.element), by_rows=by_rows)
    attrs = _scatter_modes(b, tile, table)
    indices = _indices(b, tile, table, attrs)
    b.emit(
        "pto.mscatter", (), attrs, src=tiles.read(b, tile), indices=tiles.read(b, indices), dst=table.window
    )
    _reuse(b, indices)
    if b.chance("table-read-back"):
        again = tiles.allocate(b, tile.value.tile, tile.valid)
        _gather(b, table._replace(estimate=whole_range(tile.element)), again)


def _packed(b: Builder, mat: Live, element: Scalar, shape: Sequence[int], numbers: Data | None) -> Value:
    planned = _plan(b, shape[0], shape[1], may_have_gaps=False)
    return transfers.window(b, mat, element, numbers, "in" if numbers else "scratch", planned)


def into_mat(b: Builder) -> None:
    """Gather the left factor of a product, once or twice through one scratch window."""
    element = operands.pick_element(b, (F16, BF16, F32, I8))
    shape = 16 * b.choices.between(1, 2), side(element) * b.choices.between(1, 2)
    valid: Valid = Size.of(shape[0] - b.choices.between(1, 9) * b.uses("tails")), Size.of(shape[1])
    by_rows, scratch = b.chance("table-by-rows"), None
    for _ in range(b.choices.between(1, 2)):
        with transfers.episode(b):
            mat = tiles.new(b, "mat", element, "NZ", shape, valid)
            table = _table(b, mat, _FACTORS, by_rows=by_rows)
            attrs = _modes(b, "pto.mgather", table)
            picks = data.uniform(_index_range(table, attrs, I32))
            indices = _packed(
                b, mat, I32, (1, valid[0].high) if by_rows else (valid[0].high, shape[1]), picks
            )
            scratch = None if by_rows else scratch or _packed(b, mat, element, shape, None)
            dst = tiles.write(b, mat, _FACTORS)
            b.emit("pto.mgather", (), attrs, src=table.window, indices=indices, scratch=scratch, dst=dst)
            cube.chain(b, mat)
