"""What a push takes from its tile, and which of that a pop finds in its own.

A ring carries bytes, so the ends must take them alike. A pop that would see them shifted is undefined.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ptoir.ir import Op
from ptoir.types import F32, UI64, Scalar
from reference.arithmetic.values import Values, unknown
from reference.geometry.rings import LANES, ODD_SPLITS, Slots, share, split_axis
from reference.geometry.tiles import BLOCK, box, layout
from reference.interpreter.cells import Cells
from reference.interpreter.conversions import quantized, scalar_values
from reference.interpreter.cores.ends import Piece
from reference.interpreter.cores.sharing import differing
from reference.interpreter.handles import Pair, TileRef
from reference.interpreter.machine import Machine
from reference.interpreter.padding import pad_after_load
from reference.interpreter.placement import as_addressed, track_boxes
from reference.numerics import MODES, Fixpipe, payload, signless
from reference.rules.ring_entries import SPLIT_COLUMNS


def _doubled(shape: Pair, split: int) -> Pair:
    rows, cols = (
        size * (LANES if split and axis == split_axis(split) else 1) for axis, size in enumerate(shape)
    )
    return rows, cols


def _sizes(part: tuple[slice, slice]) -> Pair:
    return part[0].stop - part[0].start, part[1].stop - part[1].start


def _is_idle(machine: Machine, tile: TileRef) -> bool:
    """Return whether a tile is 0 x 0, so that its op moves nothing. No other tile may be empty."""
    is_idle = tile.valid == (0, 0)
    machine.require_settled(
        is_idle or 0 not in tile.valid, "its tile has the empty valid shape {}x{}", *tile.valid
    )
    return is_idle


def pushed(machine: Machine, op: Op, slots: Slots, lane: int, setter: Op | None) -> Piece:
    """Return what a push of a tile sends. `setter` is the op that gives its payload, if it takes one."""
    tile, split = machine.tile(op, "src"), op.attrs["split"]
    machine.require(tile.address % BLOCK == 0, "src starts at byte {} of its memory", tile.address)
    if slots.route == "direct":
        is_alike = tile.is_contiguous or (tile.type.loc, tile.owner.shape[1]) == ("acc", tile.type.shape[1])
        machine.require_settled(
            is_alike, "it is open whether a sub-tile's shape or its parent's lays out the entry"
        )
    if _is_idle(machine, tile):
        return Piece(split, lane, (0, 0), tile.type.shape)
    if tile.type.loc == "acc":
        _check_halves(machine, tile, split, slots)
        track_boxes(machine, op)
        tile = as_addressed(machine, op)["src"]
    elif slots.route == "direct" and split:
        axis = split_axis(split)
        size, excess = tile.valid[axis], tile.valid[axis] % box(tile.type)[axis]
        is_aligned = not excess or size == tile.type.shape[axis]
        machine.require_settled(is_aligned, "lane 1 would start {} into a box", excess, miss=excess)
    values = unknown(tile.element, (0, 0)) if machine.is_dry else tile.read()
    words = _words(machine, setter, tile.valid[1]) if setter else None
    return Piece(split, lane, tile.valid, tile.type.shape, values, words)


def _check_halves(machine: Machine, tile: TileRef, split: int, slots: Slots) -> None:
    if split:
        size = tile.valid[split_axis(split)]
        step = SPLIT_COLUMNS if (slots.route, split) == ("direct", 2) else 2
        excess = (size - (split in ODD_SPLITS)) % step
        machine.require(not excess, "split {} cannot cut a valid size of {}", split, size, miss=excess)


def _words(machine: Machine, setter: Op, cols: int) -> Values:
    if "value" in setter.roles:
        # pto-isa widens the scale's bits as a signed integer, so a negative one fills the other fields.
        scale = scalar_values(machine.env[setter["value"]], F32)
        return Values(UI64, scale.data.view(np.int32).astype(np.int64).view(np.uint64), scale.inexact)
    table = machine.tile(setter, "src")
    machine.require(
        table.end - table.address >= cols * UI64.size, "it has words for fewer than {} columns", cols
    )
    return table.cells.read(table.address // UI64.size + np.arange(cols)[None], UI64)


def _converted(machine: Machine, init: Op, piece: Piece, values: Values, element: Scalar) -> Values:
    mode = MODES[init.attrs["quant"]]
    pipe = Fixpipe(mode, element, machine.arch, relu=init.attrs["relu"] == "normal_relu")
    if piece.words is None:
        return quantized(machine, values, pipe)
    words = piece.words.data[0]
    if mode.payload == "scalar" and element.size == 1:
        sign = np.uint64(1 << payload.SIGNED_AT)
        words = words & ~sign if element.is_float or element.is_unsigned else words | sign
    return quantized(machine, values.masked(piece.words.inexact), replace(pipe, words=words))


def receive(
    machine: Machine, init: Op, slots: Slots, tile: TileRef, own: Piece, pieces: Sequence[Piece]
) -> None:
    """Fill a popped tile, whose bytes start undefined. `own` has the pop's split and lane."""
    for piece in pieces:
        machine.require(piece.split == own.split, "it has split {}, and the push {}", own.split, piece.split)
    filled = [piece for piece in pieces if piece.values]
    is_direct, is_converted = slots.route == "direct", "quant" in init.attrs
    for piece in filled:
        assert piece.values
        element = tile.element if is_converted else piece.values.element
        extents = piece.shape if is_direct else piece.valid
        whole = _doubled(extents, own.split) if tile.type.loc == "mat" else extents
        rows, cols = _sizes(share(whole, own.split, 0)) if is_direct and tile.type.loc == "vec" else whole
        needed = rows * cols * element.size
        machine.require_range(needed, 0, slots.size, "an entry of {} bytes overflows its slot", needed)
        is_alike = signless(element) == signless(tile.element) or 0 in tile.valid
        machine.require_settled(is_alike, "it takes {}, and the push gives {}", tile.element, element)
    if (0 in tile.valid if is_direct else _is_idle(machine, tile)) or not filled:
        return
    if tile.type.loc == "vec":
        values = _share_of(machine, tile, own, filled[0], is_direct)
        if is_converted and values:
            values = _converted(machine, init, filled[0], values, tile.element)
    else:
        values = _joined(machine, tile, filled, is_direct)
    if values:
        # A direct push fills its slot whatever the pop's valid shape, and a staged pop loads only that.
        rows, cols = map(min, values.data.shape, tile.type.shape if is_direct else tile.valid)
        tile.part((0, 0), (rows, cols)).write(values.rearranged(lambda plane: plane[:rows, :cols]))
        if not is_direct:
            pad_after_load(tile)


def _require_equal(machine: Machine, ours: Pair, theirs: Pair, axes: Sequence[int]) -> None:
    miss = sum(abs(ours[axis] - theirs[axis]) for axis in axes)
    machine.require(
        not miss, "it takes {}x{} elements, and the push gives it {}x{}", *ours, *theirs, miss=miss
    )


def _require_share(machine: Machine, tile: TileRef, valid: Pair, shape: Pair) -> None:
    """A direct pop only names its slot. The sources show it taking what was pushed, or the whole entry."""
    is_whole = tile.valid == tile.type.shape == shape
    miss = 0 if is_whole else sum(abs(ours - theirs) for ours, theirs in zip(tile.valid, valid, strict=True))
    reason = "no source shows a pop of {}x{} elements from a share of {}x{}"
    machine.require_settled(not miss, reason, *tile.valid, *valid, miss=miss)


def _share_of(machine: Machine, tile: TileRef, own: Piece, piece: Piece, is_direct: bool) -> Values | None:
    """Return a lane's part of what the cube pushed."""
    part = share(piece.valid, own.split, own.lane)
    if is_direct:
        room = _sizes(share(piece.shape, own.split, 0))
        _require_equal(machine, tile.type.shape, room, [int(layout(tile.type) == "ND")])
        _require_share(machine, tile, _sizes(part), room)
    else:
        _require_equal(machine, tile.valid, _sizes(part), [0, 1] if own.split else [1])
    return None if machine.is_dry or not piece.values else piece.values.rearranged(lambda plane: plane[part])


def _joined(machine: Machine, tile: TileRef, pieces: Sequence[Piece], is_direct: bool) -> Values | None:
    """Return the entry that the lanes' pushes make together."""
    first, split = pieces[0], pieces[0].split
    for other in pieces[1:]:
        is_alike = first.valid == other.valid and (first.shape == other.shape or not is_direct)
        miss = sum(abs(ours - theirs) for ours, theirs in zip(first.valid, other.valid, strict=True))
        machine.require(
            is_alike, "the lanes push {}x{} and {}x{}", *first.valid, *other.valid, miss=miss or 1
        )
        if split:
            machine.require(first.lane != other.lane, "both lanes push half {} of the entry", first.lane)
        elif first.values and other.values:
            is_same = not differing(first.values, other.values).any()
            machine.require(is_same, "both lanes push the whole entry, with different values")
    whole = _doubled(first.valid, split)
    if is_direct:
        _require_equal(machine, tile.type.shape, _doubled(first.shape, split), [0])
        _require_share(machine, tile, whole, _doubled(first.shape, split))
    else:
        _require_equal(machine, tile.valid, whole, [1])
    if machine.is_dry:
        return None
    positions = np.arange(whole[0] * whole[1]).reshape(whole)
    entry = Cells(positions.size * tile.element.size)
    for piece in pieces:
        assert piece.values
        entry.write(positions[share(whole, split, piece.lane)], piece.values.reinterpreted(tile.element))
    return entry.read(positions, tile.element)
