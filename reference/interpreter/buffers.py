"""The global memory behind one pointer argument. A large one exists only where a run touches it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ptoir.launch import RANK_STRIDE, Buffer, Segment
from ptoir.types import Scalar
from reference.arithmetic.bounds import exact
from reference.arithmetic.values import Values
from reference.interpreter.cells import Cells, Index, grown
from reference.interpreter.errors import BUFFER_LIMIT, Exhausted, Footprint, OutOfBounds, OutOfBuffer
from reference.interpreter.pages import PageTable
from reference.numerics import dtype_of
from reference.numerics.formats import Array
from reference.results import ExpectedBuffer, ExpectedRange, Knowledge

if TYPE_CHECKING:
    from reference.interpreter.cores.sharing import Shadow

SMALL = 1 << 18
"""A buffer of at most this many bytes is filled whole, so that a stray read or write shows."""
_PAGE_BITS = 6
_PAGE = 1 << _PAGE_BITS
"""In elements."""
_WITHIN_PAGE = np.arange(_PAGE)
_NO_PAGES = np.zeros(0, np.int64)
_COUNTING = np.arange(SMALL)
"""Its slices are the positions and the pages of small buffers."""
_COUNTING.flags.writeable = False
_NO_CELLS = Cells()
_NO_FLAGS = np.zeros(0, np.bool_)


class Contents(NamedTuple):
    """What a buffer holds before a run."""

    given: Buffer = Buffer(0, ())
    fill: Callable[[Index], Array] | None = None
    """Makes the elements at some positions past the given ones. Without it the buffer cannot grow."""


class GlobalBuffer:
    """Pages lie in `_cells` in the order of their first use, and `_table` says where."""

    shadow: "Shadow | None" = None
    """Is told of each access while several cores run."""
    scratch = 0
    """How many of the elements that a run leaves undefined are a ring's or a barrier's, and no output."""
    _ranks = 1

    def __init__(self, name: str, element: Scalar, contents: Contents, footprint: Footprint) -> None:
        self.name = name
        self.element = element
        self.is_read = False
        """Whether a data op takes anything from it."""
        self.scalars: dict[int, int | float] = {}
        """The inputs that `load_scalar` took, by position."""
        self._given, self._fill = contents
        self._given_count = self._count = self._given.size // element.size
        self._cells = _NO_CELLS
        self._footprint = footprint
        self._table = PageTable()
        self._page_places: dict[int, int] = {}
        """Of the pages that scalar ops have used, which cannot afford a search in the table."""
        self._dense = 0
        """Below this, an element's place in the cells is its position."""
        self._initial: list[Array] = []
        self._is_written = _NO_FLAGS

    def declare(self, count: int) -> None:
        """A view spans this many elements, whether or not they are touched."""
        if self._fill and self._count < count <= BUFFER_LIMIT // self.element.size:
            self._count = count

    def spread(self, ranks: int) -> None:
        """Give it a part for each of several ranks, `RANK_STRIDE` apart."""
        self._ranks = ranks
        self.claim(0, (ranks - 1) * RANK_STRIDE // self.element.size)

    def clipped(self, count: int) -> int:
        """How many of the first `count` elements exist, or can."""
        return count if self._fill else min(count, self._count)

    def claim(self, first: int, last: int) -> None:
        """The elements from `first` to `last` must exist."""
        if first < 0:
            reason = f"it reaches {-first} elements before the start of %{self.name}"
            raise OutOfBounds(reason, self.name, miss=-first)
        self.declare(last + 1)
        if last < self._count:
            return
        if self._fill:
            raise Exhausted(f"%{self.name} would span more than {BUFFER_LIMIT >> 30} GiB")
        raise OutOfBuffer(f"it needs {last + 1} elements of %{self.name}, which has {self._count}", self.name)

    def read(self, index: Index) -> Values:
        places = self.places(index)
        if self.shadow:
            self.shadow.read(index, places)
        return self._cells.read(places, self.element)

    def write(self, index: Index, values: Values) -> None:
        places, values = self.places(index), values.reinterpreted(self.element)
        if self.shadow:
            held = self._cells.read(places, self.element)
            values = self.shadow.write(index, places, values.broadcast(places.shape), held)
        self._footprint.write(places.size - int(np.count_nonzero(self._is_written[places])))
        self._cells.write(places, values)
        self._is_written[places] = True

    def add(self, index: Index, values: Values, *, wraps: bool) -> None:
        """Add atomically. An integer that overflows is undefined unless it `wraps`."""
        if self.shadow:
            self.shadow.addend = values
        self.write(index, exact(np.add, (self.read(index), values), wraps=wraps))
        if self.shadow:
            self.shadow.addend = None

    def is_written(self, position: int) -> bool:
        place = self._place(position)
        return bool(self._is_written[place])

    def before(self) -> Buffer:
        """The argument that repeats this run. Call it last: the size is known only then."""
        if not self._fill or 0 < self._count == self._given_count:
            return self._given
        self._count = self._count or _PAGE
        if self._ranks > 1:
            self._count = self._even_count()
        if self._is_small and self._dense < self._count:
            self._locate_all(_COUNTING[: self._count])
        if self._dense >= self._count and not self._given_count:
            return Buffer.dense(self._initial[0][: self._count].view(np.uint8))
        self._initial = [np.concatenate(self._initial or [_NO_PAGES])]
        by_slot, segments = self._initial[0].reshape(-1, _PAGE), list(self._given.segments)
        for start, slots in self._stretches(*self._table.listed()):
            skipped = max(self._given_count - start, 0)
            if (data := by_slot[slots].ravel()[skipped : self._count - start]).size:
                segments.append(Segment((start + skipped) * self.element.size, data.view(np.uint8)))
        return Buffer(self._count * self.element.size, tuple(segments))

    def after(self) -> ExpectedBuffer:
        is_written = self._is_written
        if not np.count_nonzero(is_written):
            return ExpectedBuffer(self.element, ())
        ranges = (
            expected_range(start * self.element.size, self._cells.read(run, self.element), is_written[run])
            for start, run in self._dirty_runs()
        )
        return ExpectedBuffer(self.element, tuple(ranges), self.scratch)

    def _even_count(self) -> int:
        """Return a count under which the last rank's part is as long as any that the run has touched."""
        stride = RANK_STRIDE // self.element.size
        longest = int((self._table.listed()[0] * _PAGE % stride).max(initial=0)) + _PAGE
        return max(self._count, (self._ranks - 1) * stride + longest)

    @property
    def _is_small(self) -> bool:
        return self._count * self.element.size <= SMALL

    def _dirty_runs(self) -> Iterator[tuple[int, Index | slice]]:
        """The first position and the places of each stretch that holds outputs."""
        if self._dense >= self._count:
            yield 0, slice(0, self._count)
            return
        pages, slots = self._table.listed()
        is_dirty = np.take(self._is_written.reshape(-1, _PAGE).any(axis=1), slots)
        for start, its_slots in self._stretches(pages[is_dirty], slots[is_dirty]):
            yield start, _spread(its_slots)[: self._count - start]

    @staticmethod
    def _stretches(pages: Index, slots: Index) -> Iterator[tuple[int, Index]]:
        """The first position and the slots of each stretch of adjacent pages."""
        starts = np.flatnonzero(np.diff(pages, prepend=-2) != 1).tolist()
        for begin, end in pairwise((*starts, pages.size)):
            yield int(pages[begin]) * _PAGE, slots[begin:end]

    def _place(self, position: int) -> int:
        page, within = divmod(position, _PAGE)
        if page not in self._page_places:
            self._page_places[page] = self._locate_all(np.array([page * _PAGE])).item()
        return self._page_places[page] + within

    def places(self, index: Index) -> Index:
        """Return where some elements lie in the cells."""
        if 0 < self._count <= self._dense:
            return index
        return np.full(index.shape, self._place(index.item())) if index.size == 1 else self._locate_all(index)

    def _locate_all(self, index: Index) -> Index:
        if not self._table.size and self._is_small:
            pages = _COUNTING[: -(-self._count // _PAGE)]
            self._dense = pages.size * _PAGE
            self._begin(pages, self._contents(_COUNTING[: self._dense]))
        if self._dense >= self._count:
            return index
        # Neighbours mostly share a page, so only each change of page is looked up.
        pages = (index >> _PAGE_BITS).ravel()
        starts = np.flatnonzero(np.diff(pages, prepend=-1))
        wanted = pages[starts]
        slots = self._table.slots(wanted)
        if (missing := wanted[slots < 0]).size:
            self._add_pages(np.unique(missing))
            slots = self._table.slots(wanted)
        shifts = np.repeat((slots - wanted) * _PAGE, np.diff(starts, append=pages.size))
        return np.asarray(index + shifts.reshape(index.shape))

    def _add_pages(self, pages: Index) -> None:
        start, end = self._table.size, self._table.size + pages.size
        self._footprint.touch(pages.size * _PAGE * self.element.size)
        data = self._contents(_spread(pages))
        if not start:
            self._begin(pages, data)
            return
        self._initial.append(data)
        self._cells.reserve(end * _PAGE * self.element.size)
        self._cells.write(slice(start * _PAGE, end * _PAGE), Values(self.element, data))
        if end * _PAGE > self._is_written.size:
            self._is_written = grown(self._is_written, max(end * _PAGE, 2 * self._is_written.size))
        self._table.add(pages)

    def _begin(self, pages: Index, data: Array) -> None:
        """Take the first pages, with their contents."""
        self._table.add(pages)
        self._initial, self._cells = [data], Cells.holding(data)
        self._is_written = np.zeros(data.size, np.bool_)

    def _contents(self, positions: Index) -> Array:
        """The first contents of some elements, whose positions ascend."""
        if self._fill and not self._given_count:
            return self._fill(positions)
        data = np.zeros(positions.size, dtype_of(self.element))
        given = int(positions.searchsorted(self._given_count))
        if self._fill and given < positions.size:
            data[given:] = self._fill(positions[given:])
        segments = self._given.segments
        if len(segments) == 1 and segments[0].data.size == self._given.size:
            data[:given] = segments[0].data.view(data.dtype)[positions[:given]]
        elif segments:
            starts, ends, packed, elements = self._segment_table
            segment = np.searchsorted(ends, positions[:given], "right").clip(max=ends.size - 1)
            at = np.flatnonzero((starts[segment] <= positions[:given]) & (positions[:given] < ends[segment]))
            data[at] = elements[positions[at] + (packed - starts)[segment[at]]]
        return data

    @cached_property
    def _segment_table(self) -> tuple[Index, Index, Index, Array]:
        """Where each given segment starts and ends, and where it starts among all their elements."""
        segments, size = self._given.segments, self.element.size
        starts = np.array([offset // size for offset, _ in segments])
        counts = np.array([data.size // size for _, data in segments])
        elements = np.concatenate([data for _, data in segments]).view(dtype_of(self.element))
        return starts, starts + counts, np.cumsum(counts) - counts, elements


def _spread(pages: Index) -> Index:
    """Every position in some pages."""
    return np.add.outer(pages * _PAGE, _WITHIN_PAGE).ravel()


def expected_range(offset: int, values: Values, is_written: Array) -> ExpectedRange:
    knowledge = is_written.view(np.uint8) * Knowledge.EXACT.value
    if values.bounded is not None:
        knowledge[values.bounded] = Knowledge.BOUNDED
    if values.undefined is not None:
        knowledge[values.undefined] = Knowledge.UNDEFINED
    bounds = (None, None) if values.bounded is None else values.interval()
    return ExpectedRange(offset, values.data.view(np.uint8), knowledge, *bounds)
