"""Loops, branches, calls and flags. Ops run in the order of the text, as correct sync makes them."""

from collections.abc import Sequence
from typing import Any

from ptoir.ir import Op
from reference.interpreter.errors import CALL_DEPTH_LIMIT, OP_WORK, Exhausted, OutOfOps
from reference.interpreter.generations import hand_over
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.scalar import signed
from reference.rules.rule import pto

MANY_TRIPS = 3
"""From this many trips on, a loop counts as taking one path."""


def _operands(machine: Machine, op: Op, role: str) -> list[Any]:
    return [machine.env[value] for value in op.all(role)]


def _leave(machine: Machine, op: Op, path: int, results: Sequence[Any]) -> None:
    machine.paths.add((op, path))
    if op.results:
        machine.env.update(zip(op.results, results, strict=True))


def _for(machine: Machine, op: Op) -> None:
    scalar = op["lower"].scalar
    lower, upper, step = (machine.integer(op[role]) for role in ("lower", "upper", "step"))
    machine.require(step > 0, "its step is {}", step)
    trips = max(-((lower - upper) // step), 0)
    end = lower + trips * step
    machine.require(signed(end, scalar) == end, "its counter overflows {}", scalar)
    if trips * OP_WORK > machine.work_limit - machine.work:
        raise OutOfOps(f"its {trips} trips pass the limit of {machine.limits.ops:,} executed ops")
    machine.has_negative_bound |= min(lower, upper) < 0
    carried = _operands(machine, op, "init")
    for counter in range(lower, upper, step):
        carried = machine.run(op.regions[0], (counter, *carried))
    _leave(machine, op, min(trips, MANY_TRIPS), carried)


def _if(machine: Machine, op: Op) -> None:
    arm = 0 if machine.integer(op["condition"]) else 1
    _leave(machine, op, arm, machine.run(op.regions[arm]))


def _while(machine: Machine, op: Op) -> None:
    before, after = op.regions
    carried, trips = _operands(machine, op, "init"), 0
    condition = before.ops[-1]["condition"]
    while True:
        carried = machine.run(before, carried)[1:]
        if not machine.integer(condition):
            break
        carried, trips = machine.run(after, carried), trips + 1
    _leave(machine, op, min(trips, MANY_TRIPS), carried)


def _call(machine: Machine, op: Op) -> None:
    callee = machine.program.functions[op.attrs["callee"]]
    if callee.is_declaration:
        return
    if machine.call_depth == CALL_DEPTH_LIMIT:
        raise Exhausted(f"calls nest more than {CALL_DEPTH_LIMIT} deep")
    args, caller, intervals = _operands(machine, op, "values"), machine.env, machine.intervals
    machine.env, machine.intervals, machine.call_depth = {}, {}, machine.call_depth + 1
    results = machine.run(callee.body, args)
    hand_over(machine, callee, results)
    if machine.returned is not None:
        machine.returned |= machine.env
    machine.env, machine.intervals, machine.call_depth = caller, intervals, machine.call_depth - 1
    caller.update(zip(op.results, results, strict=True))


def _section(machine: Machine, op: Op) -> None:
    machine.run(op.regions[0])


def _nothing(machine: Machine, op: Op) -> None:
    """Sync is for the race checker, and a terminator's operands are taken by the op that holds its block."""


OPS: dict[str, Handler] = {
    "scf.for": _for,
    "scf.if": _if,
    "scf.while": _while,
    "func.call": _call,
    "pto.section.cube": _section,
    "pto.section.vector": _section,
    **dict.fromkeys(pto("set_flag wait_flag barrier fence.barrier_all cmo.cacheinvalid"), _nothing),
    **dict.fromkeys(("scf.yield", "scf.condition", "func.return"), _nothing),
}
