"""Which op last touched each byte."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from compiler.trace import Access, Use

_PAGE = 1 << 16
"""Bytes to a list, which bounds the cost of an insertion."""


def conflict(a: Use, b: Use) -> bool:
    """Return whether two uses of one byte need an order. Two reads do not, nor do two atomic additions."""
    return a != b or a == "writes"


class History:
    """The accesses of one kind by one pipe to one memory. Ops are given by position, and rise."""

    def __init__(self) -> None:
        self.latest = -1
        self._unfiled: list[tuple[int, Access]] = []
        self._pages: dict[int, tuple[list[int], list[int]]] = {}
        """The offsets at which the last op changes, and that op from each on."""

    def add(self, op: int, access: Access) -> None:
        self.latest = op
        self._unfiled.append((op, access))

    def last_to_touch(self, access: Access) -> int:
        """-1 if none did."""
        # In well-ordered code most histories are never asked, so filing waits until now.
        for op, earlier in self._unfiled:
            self._file(op, earlier)
        self._unfiled.clear()
        last = -1
        for page, start, end in _pieces(access):
            if page in self._pages:
                edges, ops = self._pages[page]
                last = max(last, *ops[bisect_right(edges, start) - 1 : bisect_left(edges, end)])
        return last

    def _file(self, op: int, access: Access) -> None:
        for page, start, end in _pieces(access):
            edges, ops = self._pages.setdefault(page, ([0], [-1]))
            first, after = bisect_left(edges, start), bisect_right(edges, end)
            ops[first:after] = op, ops[after - 1]
            edges[first:after] = start, end


def _pieces(access: Access) -> Iterator[tuple[int, int, int]]:
    for row in access.starts:
        page, start = divmod(row, _PAGE)
        end = start + access.length
        while end > _PAGE:
            yield page, start, _PAGE
            page, start, end = page + 1, 0, end - _PAGE
        yield page, start, end
