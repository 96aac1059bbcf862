"""Keeping only what some ops depend on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from ptofuzz.programs.edit.flow import TERMINATORS, UPDATES, Flow, inputs, is_data, is_tile, results_in_memory
from ptofuzz.programs.edit.storage import ANYWHERE, Place, place_of
from ptoir.ir import Block, Function, Op, Value
from ptoir.op_table import USAGE
from ptoir.rewrite import rewrite
from ptoir.types import Pointer, Scalar, View

_RENAMING = ("pto.set_validshape", "pto.tget_scale_addr")
"""The ops that change which elements a tile names."""
_EFFECTS = ("synchronizes", "calls", "configures", "sends", "receives", "signals")


def is_output(op: Op) -> bool:
    """Return whether an op writes global memory."""
    return "dst" in op.roles and isinstance(op["dst"].type, Pointer | View)


def has_effect(op: Op) -> bool:
    return is_output(op) or USAGE[op.name].effect in _EFFECTS


def needed_by(flow: Flow, roots: Iterable[Op]) -> set[Op]:
    """Return the ops that the roots depend on, through operands, enclosing regions and memory."""
    writers = [(op, place_of(flow, value)) for op in flow.ops for value in results_in_memory(op)]
    needed: set[Op] = set()
    pending = [*roots, flow.ops[-1]]
    while pending:
        if (op := pending.pop()) not in needed:
            needed.add(op)
            pending += _dependencies(flow, op, writers)
    return needed


def sliced(flow: Flow, roots: Iterable[Op]) -> Function:
    needed = needed_by(flow, roots)
    return rewrite(flow.function, lambda op: (op,) if op in needed else ())


def without_unused_arguments(function: Function) -> Function:
    used = {operand for op in function.body.walk() for operand in op.operands}
    return replace(function, body=Block(function.body.ops, tuple(a for a in function.args if a in used)))


def _dependencies(flow: Flow, op: Op, writers: list[tuple[Op, Place]]) -> Iterator[Op]:
    yield from flow.enclosing(op)
    yield from (last for region in op.regions for last in region.ops[-1:] if last.name in TERMINATORS)
    for operand in op.operands:
        if operand in flow.definition:
            yield flow.definition[operand]
        if is_tile(operand):
            yield from (user for user in flow.users[operand] if user.name in _RENAMING)
    if is_data(op) or USAGE[op.name].effect == "reads":
        for operand in inputs(op):
            if not isinstance(operand.type, Scalar):
                place = place_of(flow, operand)
                nearby = [each for each, written in writers if written.overlaps(place)]
                yield from flow.visible(nearby, op, partial(_covers, flow, operand))


def _covers(flow: Flow, value: Value, writer: Op) -> bool:
    written = writer["dst"]
    if not is_tile(written) or writer.name in UPDATES:
        return False
    if written in flow.lineage(value):
        return True
    whole, read = place_of(flow, written), place_of(flow, value)
    is_full = flow.root(written) is written and written.tile.valid == written.tile.shape
    return is_full and whole.holds(read) and whole.end < ANYWHERE
