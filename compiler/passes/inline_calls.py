"""Replace by its body each call that C++ cannot make, or whose tiles must be planned with its caller's."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from compiler.diagnostics import Rejection
from compiler.flow import ALLOCATIONS
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.types import Pointer, Scalar, Tile, Vector, View

_BY_VALUE = (Scalar, Pointer, Tile, View, Vector)
_MOST_OPS = 200_000
"""In one function. Calls within calls can double it at each level."""


def has_cpp_signature(function: Function) -> bool:
    """Whether C++ can spell the function's type. A call is still inlined unless that type is plain."""
    types = (*(arg.type for arg in function.args), *function.result_types)
    return len(function.result_types) <= 1 and all(isinstance(type, _BY_VALUE) for type in types)


def _has_plain_signature(function: Function) -> bool:
    types = (*(arg.type for arg in function.args), *function.result_types)
    return len(function.result_types) <= 1 and all(isinstance(type, Scalar | Pointer) for type in types)


def _is_unplaced(op: Op) -> bool:
    if op.name == "pto.reserve_buffer":
        return bool(op.attrs["auto"])
    return op.name in ALLOCATIONS and "addr" not in op.roles


def _guarded_body(function: Function) -> Block:
    """Return a body that stays on its kind of core, and closes its rings at its end, wherever it is put."""
    *ops, last = function.body.ops
    if function.kernel_kind is None or function.result_types:
        return function.body
    return Block(
        (make_op(f"pto.section.{function.kernel_kind}", regions=[Block(tuple(ops))]), last), function.args
    )


def _must_inline(function: Function) -> bool:
    unplaced = map(_is_unplaced, function.body.walk())
    return not function.is_declaration and (not _has_plain_signature(function) or any(unplaced))


class _Inliner:
    def __init__(self, bodies: Mapping[str, Block]) -> None:
        self._bodies = bodies
        self._copies: dict[Value, Value] = {}
        self._count = 0

    def block(self, block: Block) -> Block:
        args = self._fresh(block.args)
        return Block(tuple(self._ops(block.ops)), args)

    def _fresh(self, values: Iterable[Value]) -> tuple[Value, ...]:
        copies = {value: replace(value) for value in values}
        self._copies |= copies
        return tuple(copies.values())

    def _pass(self, targets: Iterable[Value], sources: Iterable[Value]) -> Iterator[Op]:
        """An integer goes through a cast, so that the rules see no constant that the text does not show."""
        for target, source in zip(targets, [self._copies[each] for each in sources], strict=True):
            if isinstance(target.type, Scalar) and not target.type.is_float:
                yield make_op("builtin.unrealized_conversion_cast", self._fresh([target]), src=source)
            else:
                self._copies[target] = source

    def _ops(self, ops: Iterable[Op]) -> Iterator[Op]:
        for op in ops:
            self._count += 1
            if self._count > _MOST_OPS:
                raise Rejection(op, f"makes its caller longer than {_MOST_OPS} ops")
            if op.name == "func.call" and (body := self._bodies.get(op.attrs["callee"])):
                yield from self._pass(body.args, op.operands)
                yield from self._ops(body.ops[:-1])
                yield from self._pass(op.results, body.ops[-1].operands)
            else:
                operands = tuple(self._copies[value] for value in op.operands)
                regions = tuple(map(self.block, op.regions))
                yield replace(op, operands=operands, results=self._fresh(op.results), regions=regions)


def _callees(function: Function) -> list[str]:
    return [op.attrs["callee"] for op in function.body.walk() if op.name == "func.call"]


def inline_calls(module: Module) -> Module:
    if len(module.functions) == 1 and module.kernels and not _callees(module.functions[0]):
        return module
    functions = {function.name: function for function in module.functions}
    calls = {name: _callees(function) for name, function in functions.items()}
    bodies: dict[str, Block] = {}
    called: set[str] = set().union(*calls.values())
    if any(_must_inline(functions[name]) for name in called):
        try:
            order = list(TopologicalSorter(calls).static_order())
        except CycleError as error:
            raise Rejection(
                functions[error.args[1][0]], "calls itself, in a module with calls to inline"
            ) from None
        for name in order:
            if not bodies.keys().isdisjoint(calls[name]):
                functions[name] = replace(functions[name], body=_Inliner(bodies).block(functions[name].body))
            if _must_inline(functions[name]):
                bodies[name] = _guarded_body(functions[name])

    def stays(function: Function) -> bool:
        if function.is_private and function.kernel_kind and function.name in called & bodies.keys():
            return False
        if function.is_declaration or not function.is_private or _has_plain_signature(function):
            return True
        return function.name not in called and has_cpp_signature(function)

    return replace(module, functions=tuple(filter(stays, functions.values())))
