"""When the tiles of a function without addresses hold data, and whether they can share their spaces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ptoir.dialect import OPS, TILE_SELECT
from ptoir.ir import Block, Function, Op, Value
from ptoir.types import Tile
from reference.geometry.slots import slot_type, spanned_bytes
from reference.geometry.tiles import is_scale_tile
from reference.rules.rule import DATA_OPS, pto

_RENAMING_OPS = pto("subset subview treshape bitcast multi_tile_get")
_LOOPS = ("scf.for", "scf.while", "scf.execute_region")
"""The blocks of the last may branch back."""
_ONLY_WRITTEN = frozenset(
    {"dst", "dst_indices", "tmp", "scratch", "count", "executed"}
    | {"group_exp", "group_max", "group_scale", "boxed_exp"}
)


@dataclass(slots=True, eq=False)
class Span:
    """A stretch of ops, by their numbers in the order of the text; both ends are included."""

    first: int
    last: int

    def holds(self, number: int) -> bool:
        return self.first <= number <= self.last

    def meets(self, other: "Span") -> bool:
        return self.first <= other.last and other.first <= self.last


class Use(NamedTuple):
    number: int
    op: Op
    reads: bool
    writes: bool
    block: Span
    reach: Span
    """The op, or the outermost loop around it that does not hold the allocation."""


@dataclass(slots=True)
class Allocation:
    op: Op
    loops: tuple[Span, ...]
    carried: int
    """How many tiles are arguments of the blocks around it, through which a loop hands them on."""
    uses: list[Use] = field(default_factory=list)
    escapes: Span | None = None
    """The whole function, if a control op or a select takes the tile out of sight."""

    @property
    def size(self) -> int:
        return spanned_bytes(self.op.result)

    @property
    def older_generations(self) -> int:
        """How many of its earlier trips' tiles may still have a name when it runs."""
        return self.carried if self.escapes else 0

    @property
    def live(self) -> Span:
        reaches = [use.reach for use in self.uses]
        return self.escapes or Span(min(span.first for span in reaches), max(span.last for span in reaches))

    def needed(self) -> Iterator[Span]:
        """The ops just after which the tile surely holds data that will be read."""
        if self.op.name == "pto.alloc_multi_tile":
            return  # Its uses may each be of another slot.
        is_written = False
        for use, following in pairwise(self.uses):
            is_written |= use.writes
            if is_written and following.reads:
                yield Span(max(use.number, following.block.first), following.number - 1)


class _Survey:
    def __init__(self, function: Function) -> None:
        self.allocations: list[Allocation] = []
        self._owners: dict[Value, Allocation] = {}
        self._count = 0
        self._whole = Span(0, 0)
        self._visit(function.body, (), 0)
        self._whole.last = self._count

    def _visit(self, block: Block, loops: tuple[Span, ...], carried: int) -> None:
        extent = Span(self._count, self._count)
        for op in block.ops:
            here = Span(self._count, self._count)
            self._count += 1
            if op.name in ("pto.alloc_tile", "pto.alloc_multi_tile"):
                self.allocations.append(Allocation(op, loops, carried))
                self._owners[op.result] = self.allocations[-1]
            self._record(op, here.first, extent, loops)
            for region in op.regions:
                handed_in = sum(isinstance(arg.type, Tile) for arg in region.args)
                self._visit(region, (*loops, here) if op.name in _LOOPS else loops, carried + handed_in)
            here.last = self._count - 1
        extent.last = self._count - 1

    def _record(self, op: Op, number: int, block: Span, loops: tuple[Span, ...]) -> None:
        if op.name in _RENAMING_OPS and op["src"] in self._owners:
            self._owners[op.result] = self._owners[op["src"]]
        owners = [self._owners.get(value) for value in op.operands]
        for owner in {id(owner): owner for owner in owners if owner}.values():
            if op.name in DATA_OPS:
                roles = {role for role, its in zip(op.roles, owners, strict=True) if its is owner}
                reach = next((loop for loop in loops if loop not in owner.loops), Span(number, number))
                reads = bool(roles - _ONLY_WRITTEN) or (op.name == "pto.taxpy" and "dst" in roles)
                owner.uses.append(Use(number, op, reads, "dst" in roles, block, reach))
            elif OPS[op.name].family == "control" or op.name == TILE_SELECT:
                owner.escapes = self._whole


def allocations(function: Function) -> list[Allocation]:
    return _Survey(function).allocations


def used_allocations(function: Function, loc: str) -> list[Allocation]:
    """Return the allocations that take room in a space. Scales lie beside their factors, and take none."""
    everything = allocations(function)
    if loc == "scaling":
        everything = [each for each in everything if not is_scale_tile(each.op.result.tile)]
    return [
        each for each in everything if slot_type(each.op.result).loc == loc and (each.uses or each.escapes)
    ]


def peak(claims: Iterable[tuple[Span, int]]) -> tuple[int, int]:
    """The most bytes claimed at one op, and the number of that op."""
    held = list(claims)
    totals = ((sum(size for span, size in held if span.holds(at.first)), at.first) for at, _ in held)
    return max(totals, default=(0, 0))


def first_fit_height(allocations: Sequence[Allocation], alignment: int) -> int:
    """The bytes that it takes to give each tile, as it becomes live, the lowest free address."""
    placed: list[tuple[int, int, Span]] = []
    for live, size in sorted(
        ((each.live, each.size) for each in allocations), key=lambda pair: pair[0].first
    ):
        address = 0
        for start, end, other in sorted(placed, key=lambda place: place[0]):
            if other.meets(live) and start < address + size and address < end:
                address = -(-end // alignment) * alignment
        placed.append((address, address + size, live))
    return max((end for _, end, _ in placed), default=0)
