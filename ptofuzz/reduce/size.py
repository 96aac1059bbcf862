"""What makes one program simpler than another."""

from collections.abc import Iterator
from math import isfinite
from typing import NamedTuple

from ptofuzz.programs.traits import ELEMENTS, PLUMBING, detail_traits, is_binary, op_traits
from ptoir.ir import Module, Op
from ptoir.op_table import PLAINER_OPS
from ptoir.query import count_pto_ops, literals
from ptoir.types import MultiTile, Scalar, Tile


class Size(NamedTuple):
    """Compared in order. Traits come first: they make the signature, so two reductions must agree on them."""

    kinds_of_trait: int
    working_ops: int
    pto_ops: int
    traits: int
    other_ops: int
    oddness: int
    """How far the ops and element types are from the plainest of their kind."""
    parts: int
    """Operands, attributes and arguments."""
    numbers: int


def size_of(module: Module) -> Size:
    ops = [op for op in module.walk() if op.name != "arith.constant"]
    working = {name: count for name, count in op_traits(module).items() if name not in PLUMBING}
    details = detail_traits(module)
    values = [*(value for op in ops for value in op.results), *(a for f in module.functions for a in f.args)]
    elements = [value.type.element for value in values if not isinstance(value.type, Scalar)]
    nested_constants = sum(each.name == "arith.constant" for op in ops for r in op.regions for each in r.ops)
    return Size(
        kinds_of_trait=len(working) + len(details),
        working_ops=sum(working.values()),
        pto_ops=count_pto_ops(module),
        traits=details.total(),
        other_ops=len(ops) + nested_constants,
        oddness=sum(map(_oddness, ops)) + sum(map(ELEMENTS.index, elements)),
        parts=len(values)
        + sum(len(op.operands) + len(op.attrs) + _run_time_operands(module, op) for op in ops),
        numbers=sum(_numbers(module)),
    )


def _oddness(op: Op) -> int:
    """Any op that `tadd` can stand in for is odder than every binary one."""
    return len(PLAINER_OPS.get(op.name, ())) + (8 if op.name not in PLUMBING and not is_binary(op) else 0)


def _run_time_operands(module: Module, op: Op) -> int:
    return sum(operand in function.args for function in module.functions for operand in op.operands)


def _numbers(module: Module) -> Iterator[int]:
    for function in module.functions:
        constants = literals(function)
        for op in function.body.walk():
            yield from (_magnitude(constants[operand]) for operand in op.operands if operand in constants)
            yield op.attrs.get("slot_num", 0)
            for result in op.results:
                if isinstance(result.type, Tile):
                    yield from (abs(extent or 0) for extent in (*result.type.shape, *result.type.valid))
                    yield result.type.compact
                elif isinstance(result.type, MultiTile):
                    yield result.type.count


def _magnitude(number: int | float) -> int:
    if not isfinite(number):
        return 1 << 1024
    return abs(int(number)) + 3 * (number != int(number))
