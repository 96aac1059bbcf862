"""What a kernel's arguments are while it runs, given the buffers and numbers of a launch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ptoir.ir import Function
from ptoir.launch import Given, extents
from ptoir.types import Pointer, Scalar, Tile, Vector, View
from reference.geometry.tiles import CAPACITY, byte_size
from reference.interpreter.addresses import Address
from reference.interpreter.buffers import GlobalBuffer
from reference.interpreter.handles import GlobalPointer, LocalPointer, Tensor, TileRef, index_map
from reference.interpreter.machine import Machine, Number
from reference.interpreter.views import checked_valid

Supplied = Sequence[GlobalBuffer | Number]
"""One for each of a kernel's `launch_args`."""


def handles(machine: Machine, kernel: Function, supplied: Supplied, start: int = 0) -> list[Any]:
    """One for each argument of the function. Pointers and views begin `start` bytes into their buffers."""
    return [_handle(machine, kernel, index, supplied, start) for index in range(len(kernel.args))]


def return_tiles(args: Sequence[Any], supplied: Supplied) -> None:
    """Make an output of each element of a tile argument that no longer surely holds what it was given."""
    for tile, buffer in zip(args, supplied, strict=False):
        if isinstance(tile, TileRef) and isinstance(buffer, GlobalBuffer):
            everywhere, bits = np.arange(tile.index.size), f"u{tile.element.size}"
            after = tile.cells.read(everywhere, tile.element)
            is_changed = after.data.view(bits) != buffer.read(everywhere).data.view(bits)
            changed = np.flatnonzero(is_changed if after.inexact is None else is_changed | after.inexact)
            if changed.size:
                buffer.write(changed, tile.cells.read(changed, tile.element))


def _handle(machine: Machine, kernel: Function, index: int, supplied: Supplied, start: int) -> Any:
    match kernel.args[index].type, supplied[index]:
        case Pointer(), GlobalBuffer() as buffer:
            return GlobalPointer(buffer, start // buffer.element.size)
        case Pointer(space=space), int(address):
            return LocalPointer(space, address)
        case Scalar(), GlobalBuffer() as buffer:
            return Address(buffer, start)
        case View(), GlobalBuffer() as buffer:
            return _view(
                machine, GlobalPointer(buffer, start // buffer.element.size), _sizes(kernel, index, supplied)
            )
        case Tile() as tile, GlobalBuffer() as buffer:
            return _tile(machine, tile, buffer, _sizes(kernel, index, supplied))
        case Vector(), _:
            return {}
    return supplied[index]


def _sizes(kernel: Function, index: int, supplied: Supplied) -> list[Any]:
    return [supplied[size.position] if isinstance(size, Given) else size for size in extents(kernel, index)]


def _view(machine: Machine, origin: GlobalPointer, shape: list[int]) -> Tensor:
    buffer = origin.buffer
    for size in shape:
        machine.require(size > 0, "%{} has an axis of {}", buffer.name, size, miss=1 - size)
    buffer.declare(origin.offset + math.prod(shape))
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return Tensor(origin, tuple(shape), strides, None)


def _tile(machine: Machine, tile: Tile, buffer: GlobalBuffer, valid: list[int]) -> TileRef:
    size, count = byte_size(tile), math.prod(tile.shape)
    machine.require(size <= CAPACITY[machine.arch][tile.loc], "%{} does not fit in {}", buffer.name, tile.loc)
    buffer.claim(0, count - 1)
    buffer.is_read = True
    cells = machine.program.tile_cells(size)
    if not machine.is_dry:
        cells.write(slice(count), buffer.read(np.arange(count)))
    return TileRef(tile, cells, index_map(tile), checked_valid(machine, valid, tile))
