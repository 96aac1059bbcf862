"""Where the touched pages of a large buffer are kept."""

import numpy as np

from reference.interpreter.cells import Index

_SHORT = 4096
_NONE = np.zeros(0, np.int64)


class PageTable:
    """Pages get their slots in the order in which they are added.

    It is sorted levels, each at most half the one before: adding to one sorted array would be quadratic.
    """

    def __init__(self) -> None:
        self.size = 0
        self._levels: list[tuple[Index, Index]] = []

    def slots(self, pages: Index) -> Index:
        """-1 for a page that was never added."""
        found = np.full(pages.size, -1)
        for known, slots in self._levels:
            at = known.searchsorted(pages)
            np.copyto(found, slots.take(at, mode="clip"), where=known.take(at, mode="clip") == pages)
        return found

    def add(self, pages: Index) -> None:
        """New ones, ascending."""
        levels = self._levels
        levels.append((pages, np.arange(self.size, self.size + pages.size)))
        self.size += pages.size
        while len(levels) > 1 and levels[-2][0].size < max(_SHORT, 2 * levels[-1][0].size):
            self._merge_last()

    def listed(self) -> tuple[Index, Index]:
        """Every page, ascending, and its slot."""
        while len(self._levels) > 1:
            self._merge_last()
        return self._levels[0] if self._levels else (_NONE, _NONE)

    def _merge_last(self) -> None:
        pages, slots = map(np.concatenate, zip(*self._levels[-2:], strict=True))
        order = pages.argsort(kind="stable")
        self._levels[-2:] = [(pages[order], slots[order])]
