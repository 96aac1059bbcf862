"""A second copy of a region's ops, for where it was called or repeated."""

from collections.abc import Sequence
from dataclasses import replace

from ptofuzz.programs.edit.flow import TERMINATORS, Flow
from ptoir.ir import Block, Function, Op, Value
from ptoir.rewrite import rewrite, substitute


def written_out(owner: Function, block: Block, args: Sequence[Value]) -> tuple[list[Op], tuple[Value, ...]]:
    """Return a copy of a block's ops on those arguments, and the values that the copy passes on."""
    alone = replace(owner, body=block)
    fresh = {value: Value(value.type, value.name) for value in Flow(alone).values}
    copy = substitute(alone, fresh | dict(zip(block.args, args, strict=True)), definitions=True)
    ops = rewrite(copy, lambda op: [replace(op, position=None)]).body.ops
    passed = tuple(value for op in ops if op.name in TERMINATORS for value in op.operands)
    return [op for op in ops if op.name not in TERMINATORS], passed


def with_own_values(function: Function) -> Function:
    """Return a copy that shares no value with any other function."""
    fresh = {value: Value(value.type, value.name) for value in Flow(function).values}
    return rewrite(substitute(function, fresh, definitions=True), lambda op: [replace(op)])
