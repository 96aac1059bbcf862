"""Where ops put the boxes of left, right and acc tiles, and whether a reader looks there (ruling 15)."""

from functools import lru_cache

import numpy as np

from ptoir.ir import Op
from ptoir.types import Tile
from reference.arithmetic.values import Values
from reference.geometry.pitches import Access, accesses, inner_axis, own_pitch
from reference.geometry.tiles import box
from reference.interpreter.handles import BoxName, Pair, TileRef
from reference.interpreter.machine import Machine


def _accesses(machine: Machine, op: Op) -> list[Access]:
    corner = (machine.integer(op["row"]), machine.integer(op["col"])) if op.name == "pto.textract" else (0, 0)
    return accesses(op, machine.arch, lambda role: machine.tile(op, role).valid, corner)


@lru_cache(maxsize=1024)
def _boxes(owner: Tile, address: int, pitch: int, extent: Pair) -> dict[int, BoxName]:
    """The boxes within `extent` of a tile at `address`, by the address at which `pitch` puts each."""
    inner = inner_axis(owner)
    length, depth = box(owner)[inner], box(owner)[1 - inner]
    step = depth * owner.element.size
    own_line, line = own_pitch(owner) * step, pitch * step
    return {
        start + number * line: BoxName(start + number * own_line, own_line)
        for number in range(-(-extent[1 - inner] // depth))
        for start in range(address, address + extent[inner] * step, length * step)
    }


def _touched(tile: TileRef, access: Access) -> dict[int, BoxName]:
    return _boxes(tile.owner, tile.address, access.pitch(tile.owner), access.extent)


def track_boxes(machine: Machine, op: Op) -> None:
    """Require that the op reads each box from where it was put, and note where it puts its own."""
    for access in _accesses(machine, op):
        tile = machine.tile(op, access.role)
        placed, touched = machine.placements[tile.cells], _touched(tile, access)
        shortfall = own_pitch(tile.owner) - (access.length or 0) if access.step else 0
        if access.is_write:
            whole = _boxes(tile.owner, tile.address, own_pitch(tile.owner), tile.type.shape)
            for address in whole if whole is not touched else ():
                placed.pop(address, None)
            placed.update(touched)
            machine.shortfalls[tile.cells] = shortfall
        else:
            is_right = touched.items() <= placed.items() or not _is_misplaced(touched, placed)
            if not is_right:
                machine.program.misreads.add(op.name)
            # A pitch moves in steps of a box, so a search is told how far the valid size is from the shape.
            machine.require_settled(
                is_right,
                "it steps through {} by a pitch of {}, which is not how that was laid out",
                access.role,
                access.pitch(tile.owner),
                miss=max(1, shortfall, machine.shortfalls.get(tile.cells, 0)),
            )


def _is_misplaced(wanted: dict[int, BoxName], placed: dict[int, BoxName]) -> bool:
    """Whether a wanted box lies elsewhere, or another box of the same tile lies in its place.

    What a tile with other lines wrote is only bytes to this one, as under any other alias.
    """
    names = set(placed.values())
    return any(
        found != name and (name in names or (found is not None and found.line_bytes == name.line_bytes))
        for name, found in zip(wanted.values(), map(placed.get, wanted), strict=True)
    )


def _repitched(tile: TileRef, access: Access) -> TileRef:
    pitch = access.pitch(tile.owner)
    assert pitch is not None
    outer, excess = 1 - inner_axis(tile.owner), own_pitch(tile.owner) - pitch
    if not excess:
        return tile
    depth = box(tile.owner)[outer]
    shifts = np.arange(tile.index.shape[outer]) // depth * depth * excess
    index = tile.index - (shifts if outer else shifts[:, None])
    return TileRef(tile.type, tile.cells, index, tile.valid, tile.is_part)


def as_addressed(machine: Machine, op: Op) -> dict[str, TileRef]:
    """An op's tiles by role, each with its elements where this op takes them to be."""
    tiles = {
        role: machine.env[value]
        for role, value in zip(op.roles, op.operands, strict=True)
        if isinstance(value.type, Tile)
    }
    for access in _accesses(machine, op):
        tiles[access.role] = _repitched(tiles[access.role], access)
    return tiles


def write_boxes(tile: TileRef, addressed: TileRef, values: Values) -> None:
    """Write a matrix tile as an op addresses it. The rest of its shape and of each box is left undefined."""
    if addressed.index is tile.index:
        addressed.replace(values)
        return
    tile.forget()
    rows, cols = (-(-size // side) * side for size, side in zip(addressed.valid, box(tile.type), strict=True))
    addressed.part((0, 0), (rows, cols)).forget()
    addressed.write(values)
