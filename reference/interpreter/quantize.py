"""`tquant`, `tdequant`, `tquant.mx`, and the move that lays MX exponents out in boxes."""

from itertools import combinations

import numpy as np

from ptoir.dialect import BOX_EXPONENTS
from ptoir.ir import Op
from ptoir.types import F32, FP4_PAIRS, UI8, Tile
from reference.arithmetic.bounds import exact
from reference.arithmetic.values import Values, union, within
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import DataOp, Handler, Machine
from reference.interpreter.operands import handler, overlap, require_apart
from reference.interpreter.pairs import packed
from reference.numerics import decode, encode, mx
from reference.numerics.formats import Array, Mask, clamp
from reference.rules.quantize import mx_target
from reference.rules.rule import rounded_up

_PARAMETERS = ("scale", "zero_point")
_LANES = 64
"""The f32 elements that one instruction of a5 takes."""
_BOX_LINES = 16


def _tiles(machine: Machine, op: Op) -> dict[str, TileRef]:
    pairs = zip(op.roles, op.operands, strict=True)
    return {role: machine.env[value] for role, value in pairs if isinstance(value.type, Tile)}


def _require_own_bytes(machine: Machine, op: Op) -> None:
    """Require whole tiles that lie apart, for an op that counts through several and writes several."""
    tiles = _tiles(machine, op)
    for role, tile in tiles.items():
        machine.require_settled(not tile.is_part, "it counts through {}, which is a sub-tile", role)
    for (role, tile), (other_role, other) in combinations(tiles.items(), 2):
        is_read_only = role in _PARAMETERS and other_role in _PARAMETERS
        is_apart = is_read_only or not overlap(tile.whole(), other.whole())
        machine.require(is_apart, "{} overlaps {}", role, other_role)


def _by_row(machine: Machine, op: Op, role: str) -> TileRef:
    """Return the part of a parameter that holds one number for each row: its first column, or its one row."""
    tile, rows = machine.tile(op, role), machine.tile(op, "dst").valid[0]
    is_row = op.name == "pto.tquant" and tile.type.blayout == "row_major"
    return tile.part((0, 0), (1, rows) if is_row else (rows, 1))


def _spread(machine: Machine, op: Op, role: str) -> Values:
    column = _by_row(machine, op, role).read().rearranged(lambda plane: plane.reshape(-1, 1))
    return column.broadcast(machine.tile(op, "dst").valid)


def _check_sources(machine: Machine, op: Op) -> None:
    destination = machine.tile(op, "dst")
    require_apart(machine, machine.tile(op, "src"), destination)
    for role in _PARAMETERS:
        if role in op.roles:
            require_apart(machine, _by_row(machine, op, role), destination)


def _check_quant(machine: Machine, op: Op) -> None:
    (_require_own_bytes if machine.arch == "a3" else _check_sources)(machine, op)


def _quant(machine: Machine, op: Op) -> None:
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    values = exact(np.multiply, (source.read(), _spread(machine, op, "scale")), wraps=False)
    if "zero_point" in op.roles:
        values = exact(np.add, (values, _spread(machine, op, "zero_point")), wraps=False)
    element, (low, high) = destination.element, values.interval()
    least, greatest = (decode(clamp(np.rint(end), element), element) for end in (low, high))
    # The way through i32 is not established for what that cannot hold.
    is_lost = ~(np.maximum(-low, high) < 2.0**31)
    result = within(element, encode(least, element), least, greatest)
    if machine.arch == "a3":
        source.forget()  # a3 scales and converts in the source's own bytes.
    destination.write(result.masked(union(values.undefined, is_lost)))


def _written_columns(machine: Machine, destination: TileRef) -> int:
    """Return how far a row is written. On a5 its last instruction keeps the mask of its first."""
    cols = destination.valid[1]
    return rounded_up(cols, _LANES) if machine.arch == "a5" and cols > _LANES else cols


def _check_dequant(machine: Machine, op: Op) -> None:
    destination = machine.tile(op, "dst")
    cols, room = _written_columns(machine, destination), destination.type.shape[1]
    machine.require_range(cols, 0, room, "a5 writes {} columns of a tile that has {}", cols, room)
    _check_sources(machine, op)


def _dequant(machine: Machine, op: Op) -> None:
    source, destination = machine.tile(op, "src").read(), machine.tile(op, "dst")
    low, high = source.interval()
    widened = Values(F32, source.data.astype(np.float32), source.undefined, source.bounded, low, high)
    shifted = exact(np.subtract, (widened, _spread(machine, op, "zero_point")), wraps=False)
    values = exact(np.multiply, (shifted, _spread(machine, op, "scale")), wraps=False)
    destination.part((0, 0), (destination.valid[0], _written_columns(machine, destination))).forget()
    destination.write(values)


def _in_groups(plane: Array, axis: int) -> Array:
    """Return a matrix with the members of each group along a new axis, which follows `axis`."""
    rows, cols = plane.shape
    return plane.reshape((rows, -1, mx.GROUP) if axis else (-1, mx.GROUP, cols))


def _in_tile(groups: Array, tile: TileRef, op: Op) -> Array:
    """Return one element for each group as `group_exp` holds them."""
    if op.attrs.get("interleave"):
        groups = groups.reshape(-1, 2, groups.shape[1]).transpose(0, 2, 1)
    return groups.reshape(tile.valid)


def _quant_mx(machine: Machine, op: Op) -> None:
    tiles, target, axis = _tiles(machine, op), mx_target(op), int(op.attrs.get("grpAxis") != "axis0")
    source, values = tiles["src"], tiles["src"].read()
    (low, high), nowhere = values.interval(), np.zeros(source.valid, np.bool_)
    algorithm = op.attrs.get("quantScaleAlg", "ocp")
    exponents, upper = (
        mx.shared_exponents(_in_groups(sizes, axis).max(axis=axis + 1), target, algorithm)
        for sizes in (np.maximum(np.maximum(low, -high), 0), np.maximum(np.abs(low), np.abs(high)))
    )

    def in_any(mask: Mask | None) -> Mask:
        return np.asarray(_in_groups(nowhere if mask is None else mask, axis).any(axis=axis + 1))

    is_group_lost = (exponents != upper) | in_any(values.undefined)
    shared = exponents.repeat(mx.GROUP, axis)
    codes = mx.codes(low, shared, target)
    # The codes of a group with Inf or NaN depend on a mode of the hardware that no source describes.
    is_lost = (is_group_lost | in_any(~np.isfinite(high - low))).repeat(mx.GROUP, axis)
    if values.bounded is not None:
        is_lost |= values.bounded & ((codes != mx.codes(high, shared, target)) | ((low <= 0) & (high >= 0)))

    tiles["dst"].replace(
        packed(codes, is_lost, target) if target in FP4_PAIRS else Values(UI8, codes).masked(is_lost)
    )
    held = tiles["group_exp"]
    held.replace(
        Values(UI8, exponents).masked(is_group_lost).rearranged(lambda each: _in_tile(each, held, op))
    )
    tiles["group_max"].forget()
    tiles["group_scale"].forget()
    if source.element.size == 2:  # It clears the columns that are not valid.
        source.cells.forget(source.index[: source.valid[0], source.valid[1] :], source.element)


def _first_bytes(tile: TileRef, shape: tuple[int, int]) -> TileRef:
    """Return the start of a tile's storage as a matrix with no gaps, whatever its type says."""
    index = tile.address + np.arange(shape[0] * shape[1]).reshape(shape)
    return TileRef(tile.type, tile.cells, index, shape)


def _box(machine: Machine, op: Op) -> None:
    """Each box holds two neighbouring exponents of each of 16 lines."""
    source, destination = machine.tile(op, "src"), machine.tile(op, "dst")
    if op.attrs.get("grpAxis") == "axis0":
        values = source.read().rearranged(np.transpose)
    else:
        rows, cols = destination.valid
        lines = _first_bytes(source, (rounded_up(rows, _BOX_LINES), cols))
        padding = lines.index[rows:]
        source.cells.write(padding, Values(source.element, np.zeros(padding.shape, np.uint8)))
        values = lines.read()
    shape = values.data.shape
    boxes = values.rearranged(
        lambda plane: plane.reshape(-1, _BOX_LINES, shape[1] // 2, 2).transpose(0, 2, 1, 3).reshape(shape)
    )
    _first_bytes(destination, (shape[0], shape[1])).write(boxes)


OPS: dict[str, Handler] = {
    "pto.tquant": handler(DataOp(_check_quant, _quant)),
    "pto.tdequant": handler(DataOp(_check_dequant, _dequant)),
    "pto.tquant.mx": handler(DataOp(_require_own_bytes, _quant_mx)),
    BOX_EXPONENTS: handler(DataOp(_require_own_bytes, _box)),
}
