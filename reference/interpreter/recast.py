"""A buffer as a pointer of another element type sees it."""

import numpy as np

from ptoir.types import Scalar
from reference.arithmetic.values import Values
from reference.interpreter.buffers import Contents, GlobalBuffer
from reference.interpreter.cells import Cells, Index
from reference.interpreter.errors import Footprint


class RecastBuffer(GlobalBuffer):
    """It holds nothing itself. Each access goes through a copy of the elements that it overlaps."""

    def __init__(self, whole: GlobalBuffer, element: Scalar) -> None:
        super().__init__(whole.name, element, Contents(), Footprint())
        self.whole = whole

    def declare(self, count: int) -> None:
        self.whole.declare(-(-count * self.element.size // self.whole.element.size))

    def claim(self, first: int, last: int) -> None:
        size, own = self.element.size, self.whole.element.size
        self.whole.claim(first * size // own, ((last + 1) * size - 1) // own)
        self.whole.is_read = True

    def read(self, index: Index) -> Values:
        _, cells, places = self._staged(index)
        return cells.read(places, self.element)

    def write(self, index: Index, values: Values) -> None:
        positions, cells, places = self._staged(index)
        cells.write(places, values.reinterpreted(self.element))
        self.whole.write(positions, cells.read(slice(positions.size), self.whole.element))

    def is_written(self, position: int) -> bool:
        """A search cannot set what is read through here, so none of it counts as an input."""
        return True

    def _staged(self, index: Index) -> tuple[Index, Cells, Index]:
        """The positions of the overlapped elements, their copy, and where `index` lies in that."""
        unit = max(self.element.size, self.whole.element.size)
        ours, theirs = unit // self.element.size, unit // self.whole.element.size
        units, which = np.unique(index // ours, return_inverse=True)
        positions = np.add.outer(units * theirs, np.arange(theirs)).ravel()
        cells = Cells(units.size * unit)
        cells.write(slice(positions.size), self.whole.read(positions))
        return positions, cells, which.reshape(index.shape) * ours + index % ours
