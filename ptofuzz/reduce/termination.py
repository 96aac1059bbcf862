"""Spotting a candidate whose loop or wait no longer ends, which the reference takes seconds to give up on."""

from dataclasses import replace

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.blocks import has_blocks
from ptofuzz.programs.edit.editor import Editor, with_operands
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.meetings import spans_cores
from ptofuzz.reduce.observe import Watch, observe
from ptoir.blocks import BRANCHES
from ptoir.ir import Block, Function, Op, Value, make_op
from ptoir.rewrite import map_functions, rewrite
from ptoir.types import I1, INDEX, LocalArray
from reference.judge import suggested_runs
from reference.tally import writes_only_undefined

_MOST_TRIPS = 200
_MOST_BLOCKS = 499


def seems_endless(harness: Harness, case: Case) -> bool:
    """Runs a copy in which every such loop counts its trips, and stops at a limit."""
    if any(map(has_blocks, case.module.walk())) and _branches_forever(harness, case):
        return True
    if not any(op.name == "scf.while" for op in case.module.walk()):
        return False
    probe = replace(case, module=map_functions(case.module, _with_counters))
    for flow in map(Flow, probe.module.kernels):
        watches = [Watch(flow, op.results[-1], flow.following(op)) for op in flow.named("scf.while")]
        if _MOST_TRIPS in observe(harness, probe, watches).values():
            return True
    return False


def is_out_of_step(harness: Harness, case: Case) -> bool:
    """Return whether the cores of a program have no run with a defined output on the inputs that last failed.

    The reference would search at length for other inputs, and find some that skip every loop.
    """
    if not case.suggestions or not spans_cores(case.module):
        return False
    runs = suggested_runs(case.module, case.suggestions[0], external=not harness.compiler.shares_our_choices)
    return not runs or writes_only_undefined(runs)


def _branches_forever(harness: Harness, case: Case) -> bool:
    """The run's integers are fixed, so that the reference does not search for another that ends."""
    names = {arg.name for kernel in case.module.kernels for arg in kernel.args}
    run = case.suggestions[0] if case.suggestions else {}
    given = {name: each for name, each in run.items() if name in names and isinstance(each, int)}
    counted = map_functions(case.module, _with_block_counter)
    reason = harness.judge(replace(case, module=counted, fixed={**given, **case.fixed})).reason
    return f"an axis of {_MOST_BLOCKS}" in reason


def _with_block_counter(function: Function) -> Function:
    """Each branch counts, and reads an array at the count, which is undefined once that is too large."""
    editor = Editor(flow := Flow(function))
    zero, one = editor.indices((0, 1))
    array = Value(LocalArray((_MOST_BLOCKS,), INDEX))
    start = make_op("pto.local_array_set", dst=array, indices=zero, value=zero)
    editor.insert_before(flow.ops[0], make_op("pto.declare_local_array", [array]), start)
    for branch in flow.named(*BRANCHES):
        old, new = Value(INDEX), Value(INDEX)
        editor.insert_before(
            branch,
            make_op("pto.local_array_get", [old], src=array, indices=zero),
            make_op("arith.addi", [new], lhs=old, rhs=one),
            make_op("pto.local_array_set", dst=array, indices=zero, value=new),
            make_op("pto.local_array_get", [Value(INDEX)], src=array, indices=new),
        )
    return editor.finish()


def _with_counters(function: Function) -> Function:
    editor = Editor(Flow(function))
    zero, one, limit = editor.indices((0, 1, _MOST_TRIPS))
    return rewrite(
        editor.finish(), lambda op: [_counted(op, zero, one, limit) if op.name == "scf.while" else op]
    )


def _counted(loop: Op, zero: Value, one: Value, limit: Value) -> Op:
    test, body = loop.regions
    trips, passed = Value(INDEX), Value(INDEX)
    is_below = make_op("arith.cmpi", [Value(I1)], {"predicate": "slt"}, lhs=trips, rhs=limit)
    goes_on = make_op("arith.andi", [Value(I1)], lhs=test.ops[-1]["condition"], rhs=is_below.result)
    condition = make_op(
        "scf.condition", condition=goes_on.result, values=(*test.ops[-1].all("values"), trips)
    )
    one_more = make_op("arith.addi", [Value(INDEX)], lhs=passed, rhs=one)
    again = make_op("scf.yield", values=(*body.ops[-1].operands, one_more.result))
    regions = (
        Block((*test.ops[:-1], is_below, goes_on, condition), (*test.args, trips)),
        Block((*body.ops[:-1], one_more, again), (*body.args, passed)),
    )
    loop = with_operands(loop, init=(*loop.operands, zero))
    return replace(loop, results=(*loop.results, Value(INDEX)), regions=regions)
