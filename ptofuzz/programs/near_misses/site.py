"""The op that a near miss changes. It gets fresh operands, so that no other op needs repair."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ptofuzz.programs import tile_types
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.editor import with_attrs, with_operands
from ptofuzz.programs.edit.ends import with_changed
from ptofuzz.programs.edit.tensors import with_item
from ptofuzz.programs.edit.transfers import dense_strides
from ptofuzz.programs.tile_types import T, along, extents
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.query import uses_addresses
from ptoir.rewrite import map_functions, replace_ops
from ptoir.types import I64, INDEX, Extent, Pointer, Scalar, Tile, Type, View
from reference.geometry.tiles import TileLayout, layout
from reference.geometry.windows import GmLayout
from reference.rules.facts import Facts
from reference.rules.rule import tile_operands
from reference.rules.tiles import VALID_ROLES


class Site:
    def __init__(self, op: Op, facts: Facts, choices: Choices) -> None:
        self.op = self.original = op
        self.facts = facts
        self.arch = facts.arch
        self.choices = choices
        self.pick = choices.pick
        self._before: list[Op] = []
        self._arguments: list[Value] = []
        self._others: dict[Op, Sequence[Op]] = {}

    def module(self) -> Module | None:
        """Return the program with every change; None if two ends cannot share their arguments any more."""
        module, own = self.facts.module, self.facts.function
        if self._others:
            module = map_functions(
                module, lambda each: each if each is own else replace_ops(each, self._others)
            )
        return with_changed(module, own, self.function())

    def replace_other(self, op: Op, *new: Op) -> None:
        """Replace an op besides the site's own, in any function."""
        self._others[op] = new

    def function(self) -> Function:
        """The function with every change made so far."""
        changed = replace_ops(self.facts.function, {**self._others, self.original: [*self._before, self.op]})
        return replace(changed, body=Block(changed.body.ops, (*changed.args, *self._arguments)))

    def tile(self, role: str) -> Tile:
        return self.op[role].tile

    def tile_roles(self) -> list[str]:
        return [role for role, _ in tile_operands(self.op)]

    def put(self, **operands: Value | Sequence[Value] | None) -> None:
        """Replace, add or (with None) drop operands by role."""
        self.op = with_operands(self.op, **operands)

    def set(self, **attrs: Any) -> None:
        self.op = with_attrs(self.op, **attrs)

    def retile(self, role: str, tile: Tile) -> None:
        """Give an operand, or the first of a list, a fresh tile of this type."""
        if role not in self.op.roles or tile != self.tile(role):
            self.put(**{role: (self.allocate(tile), *self.op.all(role)[1:])})

    def alter(self, role: str, **fields: Any) -> None:
        self.retile(role, replace(self.tile(role), **fields))

    def make_static(self, *roles: str) -> None:
        """Write out each `?` in these operands' valid shapes, so that a verifier can compare them."""
        for role in roles:
            self.alter(role, valid=extents(self.tile(role)))

    def other_than(self, taken: T, options: Sequence[T]) -> T:
        return self.pick([option for option in options if option != taken])

    def nearby(self, number: int) -> int:
        """Pick another positive number, most often one more or less."""
        others = (number + 1, number - 1, number + 1, number - 1, number * 2, number // 2)
        return self.pick([other for other in others if other > 0 and other != number] or [1])

    def change_element(self, role: str, options: Sequence[Scalar] = tile_types.ELEMENTS) -> None:
        tile = self.tile(role)
        self.retile(role, tile_types.with_element(tile, self.other_than(tile.element, options)))

    def change_layout(self, role: str, *options: TileLayout) -> None:
        tile = self.tile(role)
        self.retile(role, tile_types.with_layout(tile, self.other_than(layout(tile), options)))

    def hide_a_size(self) -> None:
        """Put a `?` for one valid size. A verifier may then give up on what it could still check."""
        if OPS[self.op.name].family in DATA_FAMILIES and (roles := self.tile_roles()):
            role, axis = self.pick(roles), self.pick((0, 1))
            tile = self.tile(role)
            self.put(**{role: self.allocate(replace(tile, valid=along(tile.valid, axis, None)), tile.valid)})

    def insert(self, op: Op) -> None:
        self._before.append(op)

    def define(
        self, name: str, result: Type, attrs: dict[str, Any] | None = None, /, **operands: Any
    ) -> Value:
        self.insert(make_op(name, [Value(result)], attrs, **operands))
        return self._before[-1].result

    def constant(self, number: int, scalar: Scalar = INDEX) -> Value:
        return self.define("arith.constant", scalar, {"value": float(number) if scalar.is_float else number})

    def constants(self, numbers: Iterable[int]) -> list[Value]:
        return [self.constant(number) for number in numbers]

    def argument(self, of: Type) -> Value:
        self._arguments.append(Value(of))
        return self._arguments[-1]

    def scalar(self, of: Scalar) -> Value:
        """`arith` has no constants with a sign in their type."""
        return self.argument(of) if of.kind in ("signed", "unsigned") else self.constant(1, of)

    def pointer(self, element: Scalar, space: str = "gm") -> Value:
        wanted = Pointer(element, space)
        if space != "gm":
            return self.define("pto.castptr", wanted, src=self.constant(0, I64))
        existing = [arg for arg in self.facts.function.args if arg.type == wanted]
        return existing[0] if existing else self.argument(wanted)

    def allocate(self, tile: Tile, valid: Sequence[Extent] = (None, None)) -> Value:
        """A `?` axis gets its number in `valid`, or else the whole shape."""
        if tile.loc == "left":  # The text cannot give a left tile another blayout.
            tile = replace(tile, blayout="row_major" if self.arch == "a3" else "col_major")
        operands = {"addr": self.constant(0, I64)} if uses_addresses(self.facts.module) else {}
        for role, static, given, size in zip(VALID_ROLES, tile.valid, valid, tile.shape, strict=True):
            if static is None:
                operands[role] = self.constant(size if given is None else given)
        return self.define("pto.alloc_tile", tile, **operands)

    def window(self, shape: Sequence[int], element: Scalar, gm: GmLayout = "ND", pitch: int = 0) -> Value:
        """The whole of a new view, which is dense unless its lines are `pitch` apart."""
        room = with_item(shape, len(shape) - 1 - (gm == "DN"), pitch) if pitch else shape
        strides = dense_strides(room, is_column_major=gm == "DN")
        sizes = self.constants(shape)
        view = self.define(
            "pto.make_tensor_view",
            View((None,) * len(shape), element),
            None if gm == "ND" else {"layout": gm.lower()},
            src=self.pointer(element),
            shape=sizes,
            strides=self.constants(strides),
        )
        whole = View(tuple(shape), element, is_partition=True)
        return self.define(
            "pto.partition_view", whole, src=view, offsets=[self.constant(0)] * len(shape), sizes=sizes
        )


Change = Callable[[Site], None]
Precondition = Callable[[Op, Facts], bool]


@dataclass(frozen=True)
class Mutation:
    rule: str
    ops: tuple[str, ...]
    applies: Precondition
    change: Change


def breaks(
    rule: str, ops: Iterable[str], when: Precondition = lambda op, facts: True
) -> Callable[[Change], Mutation]:
    """Declare a change to one of `ops` that aims at `rule`."""
    return lambda change: Mutation(rule, tuple(ops), when, change)


def has(role: str) -> Precondition:
    return lambda op, facts: role in op.roles


def located(role: str, *locs: str) -> Precondition:
    return lambda op, facts: op[role].tile.loc in locs
