"""What a pointer, a view and a tile are while a program runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from operator import mul
from typing import NamedTuple

import numpy as np

from ptoir.types import Scalar, Tile
from reference.arithmetic.values import Values
from reference.geometry.tiles import BLOCK, storage_offset
from reference.interpreter.buffers import GlobalBuffer
from reference.interpreter.cells import Cells, Index
from reference.interpreter.errors import Undefined

Pair = tuple[int, int]


class GlobalPointer(NamedTuple):
    buffer: GlobalBuffer
    offset: int
    """In elements."""


class LocalPointer(NamedTuple):
    """Into a tile space."""

    space: str
    address: int
    """In bytes."""


class Tensor(NamedTuple):
    """A tensor view, or a window of one."""

    origin: GlobalPointer
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    layout: str | None
    """The word in the view's `layout` attribute."""
    escape: Undefined | None = None
    """How a window leaves its view, which matters only once it is used."""

    @property
    def last(self) -> int:
        """The position of its last element in the buffer."""
        reach: int = sum(map(mul, self.shape, self.strides)) - sum(self.strides)
        return self.origin.offset + reach


class BoxName(NamedTuple):
    """Which box of which left, right or acc tile some bytes hold."""

    address: int
    """Where the tile's own shape would put it."""
    line_bytes: int
    """The length of the tile's lines, which tells it from an alias of another shape."""


@lru_cache(maxsize=256)
def index_map(tile: Tile, start: int = 0) -> Index:
    """Where each element of a tile is stored. Cached, since real kernels name one place many times over."""
    if start:
        index = index_map(tile, 0) + start
    else:
        index = storage_offset(tile, np.arange(tile.shape[0])[:, None], np.arange(tile.shape[1]))
    index.flags.writeable = False
    return index


@dataclass(slots=True)
class TileRef:
    """A name for some bytes of a tile space. `set_validshape` changes it in place."""

    type: Tile
    cells: Cells
    index: Index
    """Where each element of the whole shape lies in the cells."""
    valid: Pair
    is_part: bool = False
    """Whether it is a sub-tile, so that the bytes around it belong to its parent."""
    parent: TileRef | None = None
    """Of a tile that keeps another's strides."""
    element: Scalar = field(init=False)
    address: int = field(init=False)
    end: int = field(init=False)
    """In bytes. The elements lie from the address to the end, though maybe with gaps."""

    def __post_init__(self) -> None:
        self.element = self.type.element
        size = self.element.size
        self.address, self.end = self.index.item(0) * size, (self.index.item(-1) + 1) * size

    @property
    def owner(self) -> Tile:
        """The type whose shape gives it its strides."""
        return self.parent.owner if self.parent else self.type

    @property
    def is_contiguous(self) -> bool:
        return self.end - self.address == self.index.size * self.element.size

    @property
    def region(self) -> Index:
        return self.index if self.valid == self.index.shape else self.index[: self.valid[0], : self.valid[1]]

    def part(self, corner: Pair, shape: Pair, valid: Pair | None = None) -> TileRef:
        (row, col), (rows, cols) = corner, shape
        return TileRef(
            self.type, self.cells, self.index[row : row + rows, col : col + cols], valid or shape, True
        )

    def with_valid(self, valid: Pair) -> TileRef:
        return TileRef(self.type, self.cells, self.index, valid, self.is_part)

    def whole(self) -> TileRef:
        """The same tile with every element valid."""
        return self.with_valid((self.index.shape[0], self.index.shape[1]))

    def read(self) -> Values:
        return self.cells.read(self.region, self.element)

    def write(self, values: Values) -> None:
        self.cells.write(self.region, values.reinterpreted(self.element))

    def forget(self) -> None:
        self.cells.forget(self.index, self.element)

    def replace(self, values: Values) -> None:
        """Write the valid region, and leave the rest of the shape undefined."""
        if self.valid != self.index.shape:
            self.forget()
        self.write(values)

    def write_blocks(self, values: Values) -> None:
        """Write the valid region, and leave the rest of each 32-byte block that it touches undefined."""
        per_block = BLOCK // self.element.size
        if self.valid[0] % per_block or self.valid[1] % per_block:
            blocks = self.region[self.region % per_block == 0]
            self.cells.forget(blocks[:, None] + np.arange(per_block), self.element)
        self.write(values)
