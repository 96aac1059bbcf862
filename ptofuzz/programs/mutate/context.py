"""The function that a mutator works on, and what is known of it."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import combinations
from typing import TypeVar

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.ends import ends_of
from ptofuzz.programs.edit.flow import ALLOCATIONS, CHOOSERS, Flow, inputs, is_data, is_tile
from ptofuzz.programs.edit.storage import Place, place_of
from ptofuzz.programs.edit.tensors import Tensor, tensors
from ptoir.generations import Syntax
from ptoir.ir import Function, Module, Op, Value
from ptoir.op_table import ops_that
from ptoir.op_table.cores import NAMES as CORE_OPS
from ptoir.types import Pointer, Scalar, View
from reference.rules.facts import Facts
from reference.rules.tables import TABLE_OPS

Option = TypeVar("Option")

_CASTS = ("pto.castptr", "pto.ptrtoint", "pto.inttoptr", "pto.tile_buf_addr")


class InapplicableError(Exception):
    """The mutator has no place here, or its change cannot be repaired. Another is tried."""


def require(condition: object) -> None:
    if not condition:
        raise InapplicableError


class MutationContext:
    """The function to mutate, what is known of it, and the source of the mutators' choices."""

    def __init__(self, module: Module, function: Function, choices: Choices, syntax: Syntax) -> None:
        self.module = module
        self.syntax = syntax
        self.arch = module.arch
        self.choices = choices
        self.flow = Flow(function)

    def pick(self, options: Sequence[Option]) -> Option:
        require(options)
        return self.choices.pick(options)

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.flow.function, self.module)

    @cached_property
    def tiles(self) -> list[Value]:
        return list(filter(is_tile, self.flow.values))

    @cached_property
    def data_ops(self) -> list[Op]:
        return list(filter(is_data, self.flow.ops))

    @cached_property
    def tensors(self) -> list[Tensor]:
        return tensors(self.flow)

    @cached_property
    def own_tensors(self) -> list[Tensor]:
        """The views through which no data or signal passes to another core, so that they can change alone."""
        flow, ends = self.flow, ends_of(self.module, self.flow.function)
        shared = {flow.root(value) for op in flow.named(*CORE_OPS) for value in op.operands}
        for other in (each for each in (ends.functions if ends else ()) if each is not flow.function):
            used = {value for op in other.body.walk() for value in op.operands}
            shared.update(
                ours for ours, theirs in zip(flow.function.args, other.args, strict=False) if theirs in used
            )
        return [tensor for tensor in self.tensors if flow.root(tensor.op.result) not in shared]

    @cached_property
    def places(self) -> dict[Value, Place]:
        """The bytes behind each tile, pointer, view and window."""
        memory = (value for value in self.flow.values if not isinstance(value.type, Scalar))
        return {value: place_of(self.flow, value) for value in memory}

    @cached_property
    def exposed(self) -> set[Value]:
        """What control ops, choosers and cores pass on, and what raw pointers reach. It keeps its form."""
        passing = self.flow.named(*ops_that("loops", "branches", "calls", "ends", "jumps", "nests"), *_CASTS)
        passing += self.flow.named(*CHOOSERS, *CORE_OPS)
        made = (op.result.type for op in self.flow.named("pto.castptr"))
        raw_spaces = {each.space for each in made if isinstance(each, Pointer)}
        return {
            *self.flow.owner,
            *(value for op in passing for value in (*op.operands, *op.results)),
            *(op["src"] for op in self.flow.named("pto.get_tensor_view_dim", "pto.get_tensor_view_stride")),
            # A table's strides are bound by the op that walks it.
            *(
                value
                for op in self.flow.named(*TABLE_OPS)
                for value in op.operands
                if isinstance(value.type, View)
            ),
            *(arg for arg in self.flow.function.args if not isinstance(arg.type, Scalar | Pointer)),
            *(value for value in self.tiles if value.tile.loc in raw_spaces),
        }

    @cached_property
    def aliases(self) -> list[tuple[Value, Value]]:
        """The allocations that pass data through one address, or that one op uses in place.

        Those that only take turns at an address are not among them.
        """
        if not any("addr" in op.roles for op in self.flow.named(*ALLOCATIONS)):
            return []
        roots = ((self._whole(first), self._whole(second)) for first, second in self._sharing())
        return list(dict.fromkeys(pair for pair in roots if pair[0] is not pair[1]))

    @cached_property
    def aliased(self) -> set[Value]:
        return {value for pair in self.aliases for value in pair}

    def _whole(self, tile: Value) -> Value:
        """Return the tile or the slot that a tile is a view of."""
        return next(filter(is_tile, reversed(self.flow.lineage(tile))))

    def _sharing(self) -> Iterator[tuple[Value, Value]]:
        writers = [op for op in self.data_ops if "dst" in op.roles and is_tile(op["dst"])]
        for op in self.data_ops:
            for first, second in combinations(filter(is_tile, op.operands), 2):
                if self.places[first].overlaps(self.places[second]):
                    yield first, second
            for read in filter(is_tile, inputs(op)):
                nearby = [each for each in writers if self.places[read].overlaps(self.places[each["dst"]])]
                visible = self.flow.visible(nearby, op, partial(self._covers, read))
                yield from ((read, writer["dst"]) for writer in visible)

    def _covers(self, read: Value, writer: Op) -> bool:
        return self.places[writer["dst"]].holds(self.places[read])
