"""Collecting changes to one function, and making them all at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from ptofuzz.programs.edit.flow import Flow, Number
from ptoir.dialect import OPS
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.literals import has_literals, nearest_float
from ptoir.rewrite import rewrite, substitute
from ptoir.types import INDEX, Scalar, Tile, Type


def with_operands(op: Op, **operands: Value | Sequence[Value] | None) -> Op:
    """The op with the operands of some roles replaced; None removes them."""
    kept = {operand.role: op.all(operand.role) for operand in OPS[op.name].operands}
    made = make_op(op.name, op.results, op.attrs, op.regions, **{**kept, **operands})
    return replace(made, position=op.position)


def with_attrs(op: Op, **attrs: object) -> Op:
    """The op with some attributes replaced; None removes them."""
    return replace(op, attrs={key: word for key, word in {**op.attrs, **attrs}.items() if word is not None})


def with_function(module: Module, old: Function, new: Function) -> Module:
    return replace(module, functions=tuple(new if each is old else each for each in module.functions))


class Editor:
    """Collects changes to a function. Every method takes the ops and values of the function as it was."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self._constants: list[Op] = []
        self._args = list(flow.function.args)
        self._before: dict[Op, list[Op]] = defaultdict(list)
        self._after: dict[Op, list[Op]] = defaultdict(list)
        self._replacements: dict[Op, Sequence[Op]] = {}
        self._forwarded: dict[Value, Value] = {}
        self._retyped: dict[Value, Value] = {}

    def constant(self, number: int | float, scalar: Scalar = INDEX) -> Value:
        """A type without literals, such as an unsigned one, gets a new argument instead."""
        if not has_literals(scalar):
            return self.argument(scalar, "x")
        held = nearest_float(number, scalar) if scalar.is_float else int(number)
        self._constants.append(make_op("arith.constant", [Value(scalar)], {"value": held}))
        return self._constants[-1].result

    def index(self, number: Number) -> Value:
        return number if isinstance(number, Value) else self.constant(number)

    def indices(self, numbers: Iterable[Number]) -> list[Value]:
        return [self.index(number) for number in numbers]

    def argument(self, of_type: Type, stem: str) -> Value:
        """A new last argument, with a name that no other has."""
        taken = {arg.name for arg in self._args}
        self._args.append(Value(of_type, next(name for n in count() if (name := f"{stem}{n}") not in taken)))
        return self._args[-1]

    def insert_before(self, op: Op, *new: Op) -> None:
        self._before[op] += new

    def insert_after(self, op: Op, *new: Op) -> None:
        self._after[op] += new

    def replace(self, op: Op, *new: Op) -> None:
        self._replacements[op] = new

    def remove(self, *ops: Op) -> None:
        self._replacements.update(dict.fromkeys(ops, ()))

    def update(self, op: Op, **operands: Value | Sequence[Value] | None) -> None:
        self.replace(op, with_operands(self.current(op), **operands))

    def current(self, op: Op) -> Op:
        return self._replacements.get(op, (op,))[-1]

    def forward(self, old: Value, new: Value) -> None:
        """Use one value wherever the other was used."""
        self._forwarded[old] = new

    def retype(self, value: Value, new: Type) -> None:
        """A multi-tile follows the slots that are taken from it."""
        self._retyped[value] = Value(new, value.name)
        maker = self.flow.definition.get(value)
        if maker and maker.name == "pto.multi_tile_get" and isinstance(new, Tile):
            self.retype(maker["src"], replace(maker["src"].slots, slot=new))

    def retyped(self, value: Value) -> Value:
        return self._retyped.get(value, value)

    def finish(self) -> Function:
        function = rewrite(self.flow.function, self._rewritten)
        function = replace(function, body=Block((*self._constants, *function.body.ops), tuple(self._args)))
        function = substitute(function, {old: self._final(old) for old in self._forwarded})
        return substitute(function, self._retyped, definitions=True)

    def _rewritten(self, op: Op) -> list[Op]:
        return [*self._before.get(op, ()), *self._replacements.get(op, (op,)), *self._after.get(op, ())]

    def _final(self, value: Value) -> Value:
        return self._final(self._forwarded[value]) if value in self._forwarded else value
