"""The arguments of one run of a kernel: plain data, handed to the reference and to the runner alike."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptoir.dialect import OPS
from ptoir.ir import Function, Module, Value
from ptoir.pairs import CROSS_SYNC
from ptoir.types import I64, INDEX, Extent, Pointer, Scalar, Tile, Vector, View

Bytes = NDArray[np.uint8]

FIRST_BLOCK = {"get_block_idx": 0, "get_block_num": 1, "get_subblock_idx": 0, "get_subblock_num": 1}
"""What the ops of these names give where a launch does not say."""
BLOCKS, RANKS = "launch_blocks", "launch_ranks"
"""The inputs that say how many blocks and ranks run.

One block is the one that `get_block_idx` and `get_block_num` name. Several are numbered from 0, share global
memory, and answer those two ops themselves. Likewise for lanes, wherever both run.
"""
DEFAULTS = {**FIRST_BLOCK, BLOCKS: 1, RANKS: 1}
MOST = {BLOCKS: 256, RANKS: 4}
RANK_STRIDE = 1 << 28
"""Rank r gets each pointer argument this many bytes times r further on, in the same buffer."""
BETWEEN_RANKS = frozenset(name for name in OPS if name.startswith("pto.comm."))
_QUERIES = {name: Value(I64, name) for name in DEFAULTS}
_ASKED_BY = {name: {f"pto.{name}"} for name in FIRST_BLOCK} | {
    BLOCKS: {"pto.get_block_idx", *CROSS_SYNC},
    RANKS: {*BETWEEN_RANKS},
}
_OFFSET = itemgetter(0)


class Segment(NamedTuple):
    offset: int
    data: Bytes


@dataclass(frozen=True, slots=True)
class Buffer:
    """The global memory behind a pointer argument. Bytes outside its segments are zero and cost nothing."""

    size: int
    segments: tuple[Segment, ...]
    """Sorted, disjoint and aligned to the element size."""

    @staticmethod
    def dense(data: Bytes) -> Buffer:
        return Buffer(data.size, (Segment(0, data),))

    def read(self, offset: int, size: int) -> Bytes:
        """A copy of some bytes, gaps included."""
        return self.copy_into(np.zeros(size, np.uint8), offset)

    def copy_into(self, target: Bytes, offset: int) -> Bytes:
        """Lay the segments over `target`, which stands for the bytes from `offset` on."""
        first = max(bisect_right(self.segments, offset, key=_OFFSET) - 1, 0)
        last = bisect_left(self.segments, offset + target.size, key=_OFFSET)
        for start, data in self.segments[first:last]:
            low, high = max(start, offset), min(start + data.size, offset + target.size)
            if low < high:
                target[low - offset : high - offset] = data[low - start : high - start]
        return target

    def has_bytes_of(self, other: Buffer) -> bool:
        """Return whether two buffers of one size are equal, wherever their gaps lie."""
        return all(
            np.array_equal(data, theirs.read(offset, data.size))
            for ours, theirs in ((self, other), (other, self))
            for offset, data in ours.segments
        )

    def overwritten(self, changes: Buffer) -> Buffer:
        spans: list[list[int]] = []
        for start, data in sorted((*self.segments, *changes.segments), key=_OFFSET):
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], start + data.size)
            else:
                spans.append([start, start + data.size])
        merged = (Segment(low, changes.copy_into(self.read(low, high - low), low)) for low, high in spans)
        return Buffer(self.size, tuple(merged))


Argument = Buffer | int | float
"""A scalar is a number that its type holds exactly; an integer is signed unless it is unsigned or i1."""


@dataclass(frozen=True, slots=True)
class Launch:
    kernel: str
    args: tuple[Argument, ...]
    """One for each of the function's `launch_args`."""
    block: Mapping[str, int] = field(default_factory=dict)
    """Which blocks and ranks run: the answer to each of the `block_queries`."""
    cost: int = 0
    """What the run took on the reference, at a microsecond or two each."""

    @property
    def blocks(self) -> int:
        return self.block.get(BLOCKS, 1)

    @property
    def ranks(self) -> int:
        return self.block.get(RANKS, 1)

    @property
    def inputs(self) -> tuple[Argument, ...]:
        """One for each of the kernel's `parameters`."""
        return *self.args, *self.block.values()

    def by_name(self, module: Module) -> dict[str, Argument]:
        names = (arg.name for arg in launch_args(module.function(self.kernel)))
        return {**self.block, **dict(zip(names, self.args, strict=True))}


@lru_cache(maxsize=16)
def block_queries(module: Module) -> tuple[Value, ...]:
    """What a program asks about its block, named after the op, and how many blocks and ranks it can tell.

    Each is an input like an argument.
    """
    used = {op.name for op in module.walk()}
    return tuple(value for name, value in _QUERIES.items() if not used.isdisjoint(_ASKED_BY[name]))


def parameters(module: Module, kernel: Function) -> tuple[Value, ...]:
    return *launch_args(kernel), *block_queries(module)


class Given(NamedTuple):
    """A size that a type leaves open, and a launch gives."""

    position: int
    """Among the `launch_args`."""


@lru_cache(maxsize=64)
def launch_args(kernel: Function) -> tuple[Value, ...]:
    """The pointers and scalars that a launch supplies: one for each argument, then one for each `?` in them.

    A view lies at the start of its buffer, dense and row-major. A tile's buffer is its storage, which
    nothing else in the kernel can reach, and is an output too.
    """
    sizes = [
        Value(INDEX, f"{arg.name}.{axis}")
        for arg in kernel.args
        for axis, extent in enumerate(_sizes(arg))
        if extent is None
    ]
    return *(_stand_in(kernel, arg) for arg in kernel.args), *sizes


def extents(kernel: Function, index: int) -> tuple[int | Given, ...]:
    """The shape of the view, or the valid shape of the tile, that is the argument at `index`."""
    positions = count(len(kernel.args) + sum(_sizes(arg).count(None) for arg in kernel.args[:index]))
    return tuple(Given(next(positions)) if size is None else size for size in _sizes(kernel.args[index]))


def is_address(kernel: Function, arg: Value) -> bool:
    """Whether an integer is made a global pointer as it comes, so that it is given a buffer's address."""
    return _made_pointer(kernel, arg) is not None


def _made_pointer(kernel: Function, arg: Value) -> Pointer | None:
    casts = (op for op in kernel.body.walk() if op.name == "pto.inttoptr") if arg.type == I64 else ()
    made = (op.result.pointer for op in casts if op["src"] is arg)
    return next((pointer for pointer in made if pointer.space == "gm"), None)


def _sizes(arg: Value) -> tuple[Extent, ...]:
    return (
        arg.type.shape if isinstance(arg.type, View) else arg.type.valid if isinstance(arg.type, Tile) else ()
    )


def _stand_in(kernel: Function, arg: Value) -> Value:
    match arg.type:
        case View() | Tile():
            return Value(Pointer(arg.type.element), arg.name)
        case Scalar() if pointer := _made_pointer(kernel, arg):
            return Value(pointer, arg.name)
        case Pointer(space="gm"):
            return arg
        case Pointer() | Vector():
            return Value(I64, arg.name)
    return arg
