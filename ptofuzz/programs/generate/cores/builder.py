"""The state of a program while all its cores are written at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.meetings import CORE_STRIDE
from ptofuzz.programs.generate import scalars
from ptofuzz.programs.generate.builder import Builder, Scope
from ptofuzz.programs.generate.profile import Profile
from ptofuzz.programs.generate.weights.cores import DATA_OPS, ELABORATIONS
from ptoir.cores import KINDS, Kind
from ptoir.generations import Syntax
from ptoir.ir import Op, Value
from ptoir.launch import RANK_STRIDE, RANKS, Buffer, Segment
from ptoir.types import I64, INDEX, Pointer, Scalar, Type
from reference.inputs import Edges, Integers, Style, Uniform
from reference.inputs.bindings import Given
from reference.numerics.formats import Array

HIGHEST_FLAG = 10
"""A hard `syncall` takes the ids above."""


class SpanBuilder(Builder):
    """Notes the kind of core that each op is for. Control flow and scalars that are for none serve both."""

    def __init__(self, choices: Choices, profile: Profile, syntax: Syntax, toggles: frozenset[str]) -> None:
        super().__init__(choices, profile, syntax, toggles)
        self.owners: dict[Op, Kind] = {}
        self.prologue = Scope([])
        self.budget = choices.between(*DATA_OPS)
        self.has_both_lanes = True
        self.next_flag = 0
        """The lowest id of a cross-core flag that nothing uses yet."""
        self._kind: Kind | None = None
        self._homes: dict[bool, Value | None] = {}

    def uses(self, toggle: str, place: str = "usual") -> bool:
        is_left_out = self._kind == "cube" and toggle in ELABORATIONS and not self.uses("elaborate-products")
        return not is_left_out and super().uses(toggle, place)

    @contextmanager
    def on(self, kind: Kind | None) -> Iterator[None]:
        """Write ops for one kind of core, or with None for whichever needs them."""
        outer = self._kind, self.core
        self._kind, self.core = kind, kind or self.core
        yield
        self._kind, self.core = outer

    @contextmanager
    def at_the_start(self, kind: Kind | None = None) -> Iterator[None]:
        with self.on(kind), self.entering(self.prologue):
            yield

    @cached_property
    def lane_word(self) -> Value:
        with self.at_the_start():
            return self.define("pto.get_subblock_idx", I64, "lane")

    @cached_property
    def lane(self) -> Value:
        with self.at_the_start():
            return self.define("arith.index_cast", INDEX, "lane", src=self.lane_word)

    @cached_property
    def block(self) -> Value:
        return self._asked("pto.get_block_idx", "block")

    @cached_property
    def blocks(self) -> Value:
        return self._asked("pto.get_block_num", "blocks")

    def set_flag_base(self) -> None:
        """Begin both kinds of core with `set_ffts`, unless they have it."""
        if all(op.name != "pto.set_ffts" for op in self.prologue.ops):
            address = self.argument(Pointer(I64), None, "ffts")
            for kind in KINDS:
                with self.at_the_start(kind):
                    self.emit("pto.set_ffts", src=address)

    def is_first_lane(self) -> Value:
        return scalars.compare(self, "eq", self.lane, 0, "first")

    def argument(self, of: Type, runs: Sequence[Given] | None, hint: str) -> Value:
        """Each rank gets a copy of an array, since bounds and conditions may be read from it."""
        if runs and RANKS in self.launch:
            runs = [
                _for_ranks(run, self.launch[RANKS][0]) if isinstance(run, np.ndarray) else run for run in runs
            ]
        return super().argument(of, runs, hint)

    def pointer(self, element: Scalar, runs: Sequence[Style | Array] | None, hint: str) -> Value:
        """Return this core's own part of a new buffer, so that no two cores race and each has other data."""
        whole = super().pointer(element, runs, hint)
        if runs and not isinstance(runs[0], Uniform | Integers | Edges):
            return whole  # Its numbers depend on their places, and it is only read.
        return self.moved(whole, self._home(by_lane=self._kind != "cube" and self.has_both_lanes))

    def pointer_of_block(self, element: Scalar, hint: str) -> Value:
        """Return the part of a new buffer that the cores of this block share."""
        with self.on(None):
            return self.moved(self.argument(Pointer(element), None, hint), self._home(by_lane=False))

    def moved(self, pointer: Value, offset: Value | None) -> Value:
        if offset is None:
            return pointer
        return self.define("pto.addptr", pointer.type, "part", src=pointer, offset=offset)

    def _home(self, *, by_lane: bool) -> Value | None:
        if by_lane not in self._homes:
            with self.at_the_start():
                number = self.block if self.uses("several-blocks") else None
                if by_lane and number:
                    number = self.arith("addi", self.arith("muli", number, 2), self.lane, "core")
                elif by_lane:
                    number = self.lane
                self._homes[by_lane] = number and self.arith("muli", number, CORE_STRIDE, "home")
        return self._homes[by_lane]

    def _asked(self, query: str, hint: str) -> Value:
        with self.at_the_start():
            return self.define("arith.index_cast", INDEX, hint, src=self.define(query, I64, hint))

    def _add(self, op: Op) -> None:
        super()._add(op)
        if self._kind:
            self.owners[op] = self._kind


def _for_ranks(array: Array, ranks: int) -> Buffer:
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return Buffer(
        (ranks - 1) * RANK_STRIDE + data.size, tuple(Segment(n * RANK_STRIDE, data) for n in range(ranks))
    )
