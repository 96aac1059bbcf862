"""An `alloc_tile` without an address that runs again while its earlier tile still has a name (ruling 11)."""

from collections.abc import Iterable
from typing import Any

from ptoir.ir import Function, Op
from ptoir.types import Scalar
from reference.arithmetic.values import Values
from reference.geometry.slots import slot_type, spanned_bytes
from reference.interpreter.cells import Cells, Index
from reference.interpreter.handles import TileRef
from reference.interpreter.machine import Machine

_OUTLIVED = (
    "A tile that a loop uses after its alloc_tile has run again is not compared, "
    "since ptoas gives the old tile and the new one the same bytes."
)


class _Outlived(Cells):
    """What an earlier trip's tile names, which may or may not be the bytes of the newest tile."""

    __slots__ = ("_blank", "_newest", "_unchecked")

    def __init__(self, machine: Machine, newest: Cells, size: int) -> None:
        super().__init__(size)
        self._blank, self._newest = machine.program.tile_cells(size), newest
        self._unchecked = machine.unchecked

    def read(self, index: Index | slice, element: Scalar) -> Values:
        self._unchecked[_OUTLIVED] = None
        return self._blank.read(index, element)

    def write(self, index: Index | slice, values: Values) -> None:
        self.forget(index, values.element)

    def forget(self, index: Index | slice, element: Scalar) -> None:
        self._unchecked[_OUTLIVED] = None
        self._newest.forget(index, element)


def _tiles(values: Iterable[Any]) -> list[TileRef]:
    """The tiles among some values of a run, with the slots of each multi-tile."""
    flat = (each for value in values for each in (value if isinstance(value, list) else (value,)))
    return [each for each in flat if isinstance(each, TileRef)]


def own_cells(machine: Machine, op: Op) -> Cells:
    """Return undefined cells for the tile that an op allocates."""
    size, cells = spanned_bytes(op.result), machine.storage.get(op)
    is_carried = cells is not None and op in machine.program.carried_allocations
    if cells is None or (is_carried and not machine.external):
        machine.footprint.touch(size)
        cells = machine.storage[op] = machine.program.tile_cells(size)
        return cells
    if is_carried:
        outlived = _Outlived(machine, cells, size)
        for tile in _tiles(machine.env.values()):
            if tile.cells is cells:
                tile.cells = outlived
    machine.spend(0, size // 32)
    cells.forget(slice(None), slot_type(op.result).element)
    return cells


def hand_over(machine: Machine, callee: Function, results: list[Any]) -> None:
    """Leave the tiles that a callee returns to its caller, so that the next call makes others."""
    returned = [tile.cells for tile in _tiles(results)]
    for op in callee.body.walk() if returned else ():
        if machine.storage.get(op) in returned:
            del machine.storage[op]
