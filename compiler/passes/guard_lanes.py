"""On a5 only lane 0 may use a ring without a split. Keep lane 1 out of code that does not see to that."""

from dataclasses import replace

from compiler.flow import Flow
from ptoir.dialect import OPS
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.rewrite import map_functions, rewrite
from ptoir.rings import STEP
from ptoir.types import I1, I64

_LANE_QUERIES = ("pto.get_subblock_idx", "pto.get_subblock_num")


def _moves_whole_entry(op: Op) -> bool:
    return op.name in STEP and op.attrs["split"] == 0


def _has_effect(flow: Flow, query: Op) -> bool:
    """Whether a result reaches anything but arithmetic and views that nothing uses."""
    reached = {query}
    pending = [query]
    while pending:
        users = {user for result in pending.pop().results for user in flow.users.get(result, ())} - reached
        if any(OPS[user.name].family not in ("scalar", "views") or not user.results for user in users):
            return True
        reached |= users
        pending += users
    return False


def _on_first_lane(flow: Flow, ops: tuple[Op, ...]) -> tuple[Op, ...]:
    inner = list(Block(ops).walk())
    asks_lane = any(op.name in _LANE_QUERIES and _has_effect(flow, op) for op in inner)
    if asks_lane or not any(map(_moves_whole_entry, inner)):
        return ops
    lane, zero, is_first = Value(I64), Value(I64), Value(I1)
    arms = Block((*ops, make_op("scf.yield"))), Block((make_op("scf.yield"),))
    return (
        make_op("pto.get_subblock_idx", [lane]),
        make_op("arith.constant", [zero], {"value": 0}),
        make_op("arith.cmpi", [is_first], {"predicate": "eq"}, lhs=lane, rhs=zero),
        make_op("scf.if", regions=arms, condition=is_first),
    )


def guard_lanes(module: Module) -> Module:
    def guard(function: Function) -> Function:
        flow = Flow(function, module)

        def section(op: Op) -> list[Op]:
            if op.name != "pto.section.vector":
                return [op]
            return [replace(op, regions=(Block(_on_first_lane(flow, op.regions[0].ops)),))]

        function = rewrite(function, section)
        if function.kernel_kind != "vector" or function.result_types:
            return function
        *ops, last = function.body.ops
        return replace(function, body=Block((*_on_first_lane(flow, tuple(ops)), last), function.args))

    is_needed = module.arch == "a5" and any(map(_moves_whole_entry, module.walk()))
    return map_functions(module, guard) if is_needed else module
