"""A program that shows its scalars and its control flow, so that each can be held to the reference's.

A probe is a `pto.print`. It gives its value a second use, so that no compiler nests it in another op.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from compiler.flow import Flow
from ptoir.blocks import BRANCHES
from ptoir.cores import Core
from ptoir.dialect import OPS
from ptoir.ir import Block, Module, Op, Value, make_op
from ptoir.rewrite import map_functions
from ptoir.types import I1, INDEX, SCALARS, Scalar
from reference.recording import Recording

FORMAT = "ptofuzz probe "
_PRINTABLE = frozenset(SCALARS[name] for name in ("i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32")) | {
    INDEX
}
_DECIDERS = ("scf.for", "scf.if", "scf.while", "scf.execute_region")


class Probe(NamedTuple):
    op: Op | None
    """The op that gives the value, or that has the block. None for a function's own block."""
    value: Value | None
    """None if it only shows that control comes here."""


class Shown(NamedTuple):
    probe: int
    number: object
    moment: int


class Dependence:
    """What the values of a module are computed from."""

    def __init__(self, module: Module) -> None:
        self.ops: dict[Value, Op] = {}
        """The op that gives each value, as a result or as an argument of its block."""
        self._sources: dict[Value | Op, list[Value | Op]] = defaultdict(list)
        for function in module.functions:
            for value, incoming in Flow(function, module).incoming.items() if function.body.ops else ():
                self._sources[value] += incoming
            self._survey(module, function.body, None)

    def behind(self, ops: Iterable[Op]) -> set[Value | Op]:
        """Return the values that flow into these ops, and the loops and branches that steer any of them."""
        pending: list[Value | Op] = []
        for op in ops:
            pending += (op, *op.operands)
        found: set[Value | Op] = set()
        while pending:
            if (each := pending.pop()) not in found:
                found.add(each)
                pending += self._sources[each]
        return found

    def _survey(self, module: Module, block: Block, holder: Op | None) -> None:
        for op in block.ops:
            self._sources[op] += [holder] if holder else []
            steering = [
                value
                for role, value in zip(op.roles, op.operands, strict=True)
                if role not in ("init", "values", "others")
            ]
            self._sources[op] += steering
            for value in (*op.results, *(arg for region in op.regions for arg in region.args)):
                self.ops[value] = op
                self._sources[value].append(op)
            if holder and op.name in ("scf.condition", *BRANCHES):
                self._sources[holder] += steering
            elif op.name == "func.call":
                self._survey_call(op, module.function(op.attrs["callee"]).body)
            elif op.operands and not (op.results or op.regions) and OPS[op.name].family in ("views", "array"):
                self._sources[op.operands[0]].append(op)  # It changes its first operand in place.
            for region in op.regions:
                self._survey(module, region, holder if op.name in BRANCHES else op)

    def _survey_call(self, call: Op, body: Block) -> None:
        returned = body.ops[-1].operands if body.ops else ()
        for value, source in (
            *zip(body.args, call.operands, strict=False),
            *zip(call.results, returned, strict=False),
        ):
            self._sources[value].append(source)
        for op in body.ops:
            self._sources[op].append(call)


class Probed:
    def __init__(self, module: Module, watched: set[Value | Op]) -> None:
        self.probes: list[Probe] = []
        self._watched = watched
        self._at: dict[Op | Block, list[tuple[int, int | None]]] = defaultdict(list)
        """The probes at a block's start or after an op, each with the position of its argument or result."""
        self.module = map_functions(module, lambda each: replace(each, body=self._block(each.body, None)))

    def expected(self, recording: Recording, core: Core | None) -> Iterator[Shown]:
        """Yield what the probes should show on one core, but for those of constants."""
        for moment, (place, numbers) in enumerate(recording.history):
            for probe, position in self._at.get(place, ()) if recording.cores[moment] == core else ():
                yield Shown(probe, None if position is None else numbers[position], moment)

    def _block(self, block: Block, holder: Op | None) -> Block:
        ops = list(self._probes(block, holder, block.args))
        for op in block.ops:
            inner = holder if op.name in BRANCHES else op
            ops.append(
                replace(op, regions=tuple(self._block(each, inner) for each in op.regions))
                if op.regions
                else op
            )
            if op.name not in BRANCHES and not op.attrs.get("is_body"):
                ops += self._probes(op, op, op.results)
        return Block(tuple(ops), block.args)

    def _probes(self, place: Op | Block, op: Op | None, values: tuple[Value, ...]) -> Iterator[Op]:
        if op and op.name in _DECIDERS and op in self._watched:
            zero = Value(SCALARS["i32"], "probe")
            yield make_op("arith.constant", [zero], {"value": 0})
            yield self._print(place, Probe(op, None), None, zero)
        for position, value in enumerate(values):
            if value in self._watched and value.type in _PRINTABLE:
                shown = Value(SCALARS["i64"], "probe") if value.type == INDEX else value
                yield from [make_op("arith.index_cast", [shown], src=value)] * (shown is not value)
                yield self._print(place, Probe(op, value), position, shown)

    def _print(self, place: Op | Block, probe: Probe, position: int | None, shown: Value) -> Op:
        self._at[place].append((len(self.probes), position))
        self.probes.append(probe)
        return make_op("pto.print", attrs={"format": f"{FORMAT}{len(self.probes) - 1}"}, scalar=shown)


def is_same(expected: object, got: float, scalar: Scalar) -> bool:
    """Whether a kernel's number is the reference's. What that leaves undefined is never wrong."""
    if isinstance(expected, float):
        return expected == got or (math.isnan(expected) and math.isnan(got))
    if not isinstance(expected, int):
        return True
    return bool(expected) == bool(got) if scalar == I1 else (expected - got) % (1 << scalar.bits) == 0
