"""Splitting the one sequence of ops among the kinds of core, and pairing the functions that result."""

from dataclasses import replace

from ptofuzz.programs.edit.copying import with_own_values
from ptofuzz.programs.edit.dead_code import is_output
from ptofuzz.programs.edit.ends import as_entry, as_pair, as_sections
from ptofuzz.programs.edit.flow import TERMINATORS, Flow
from ptofuzz.programs.edit.lowering import lowered
from ptofuzz.programs.generate import flags
from ptofuzz.programs.generate.cores.builder import SpanBuilder
from ptofuzz.programs.generate.cores.rings import Ring
from ptofuzz.programs.generate.weights import cores as weights
from ptoir.cores import KINDS, Kind
from ptoir.ir import Block, Function, Module, Op, Value, make_op
from ptoir.rewrite import rewrite, rewrite_block
from ptoir.types import I32


def module_of(b: SpanBuilder, rings: list[Ring]) -> Module:
    whole = Block((*b.prologue.ops, *b.scope.ops))
    bodies = {kind: _part(b, whole, kind) for kind in KINDS}
    if b.uses("own-flags"):
        bodies = {kind: flags.synchronized(b, ops) for kind, ops in bodies.items()}
    used = {value for ops in bodies.values() for op in Block(tuple(ops)).walk() for value in op.operands}
    args = tuple(arg for arg in b.arguments if arg in used)
    ends = [_function(b, kind, ops, args) for kind, ops in bodies.items() if ops]
    if len(ends) == 1:
        return Module((_alone(b, ends[0]),), b.arch)
    if rings and b.uses("lowered-rings"):
        ends = _lowered(b, ends, rings)
    return _paired(b, ends, rings)


def _alone(b: SpanBuilder, end: Function) -> Function:
    """A kernel for one kind of core says so, unless nothing in it depends on the cores that run it."""
    guard = b.choices.pick(weights.LONE_GUARDS)
    if guard == "section":
        return as_sections([end], "kernel")
    is_open = guard == "none" and not b.has_both_lanes and not b.uses("own-flags")
    return replace(end, name="kernel", is_entry=True, kernel_kind=None if is_open else end.kernel_kind)


def _part(b: SpanBuilder, whole: Block, kind: Kind) -> list[Op]:
    """Return the ops of one kind of core, with the control flow around them and the values that they use."""
    flow = Flow(Function("", whole))
    needed: set[Op] = set()
    pending = [op for op in flow.ops if b.owners.get(op, "vector" if is_output(op) else None) == kind]
    while pending:
        if (op := pending.pop()) not in needed:
            needed.add(op)
            pending += flow.enclosing(op)
            pending += (region.ops[-1] for region in op.regions if region.ops[-1].name in TERMINATORS)
            pending += (flow.definition[value] for value in op.operands if value in flow.definition)
    return list(rewrite_block(whole, lambda op: [op] * (op in needed)).ops)


def _function(b: SpanBuilder, kind: Kind, ops: list[Op], args: tuple[Value, ...]) -> Function:
    used = {value for op in Block(tuple(ops)).walk() for value in op.operands}
    constants = (op for op in b.constants.values() if op.result in used)
    return with_own_values(
        Function(kind, Block((*constants, *ops, make_op("func.return")), args), kernel_kind=kind)
    )


def _lowered(b: SpanBuilder, ends: list[Function], rings: list[Ring]) -> list[Function]:
    """Lower one end or both. If they state the flags of the rings, they do so in any order."""
    bases: dict[Ring, int] = {}
    if b.chance("stated-flag-bases"):
        for ring in b.choices.shuffled(rings):
            bases[ring] = sum(each.flag_ids for each in bases)
    kept = b.choices.pick(ends) if b.chance("one-end-lowered") else None
    keeps_ids = b.chance("kept-ring-ids")
    found = []
    for kind, end in zip(KINDS, ends, strict=True):
        by_id = {ring.ids[kind]: base for ring, base in bases.items()}
        found.append(end if end is kept else lowered(end, by_id, keeps_ids=keeps_ids) or end)
    return found


def _paired(b: SpanBuilder, ends: list[Function], rings: list[Ring]) -> Module:
    cube, vector = ends
    way = b.choices.weighted(
        {way: its for way, its in weights.PAIRINGS.items() if way != "sections" or not rings}
    )
    if way == "sections":
        return Module((as_sections(ends, "kernel"),), b.arch)
    # On a5, only the query tells ptoas that the kernel itself keeps lane 1 off a ring that is not split.
    may_pass_lane = b.arch == "a3" or all(ring.is_split for ring in rings)
    if way == "pair" and may_pass_lane and b.chance("lane-as-argument"):
        vector = _given_its_lane(vector)
    order = (vector, cube) if b.chance("vector-end-first") else (cube, vector)
    return (as_entry if way == "entry" else as_pair)(Module(order, b.arch), "kernel")


def _given_its_lane(vector: Function) -> Function:
    lane = Value(I32, "lane")

    def given(op: Op) -> list[Op]:
        return [make_op("arith.extsi", op.results, src=lane) if op.name == "pto.get_subblock_idx" else op]

    body = rewrite(vector, given).body
    return replace(vector, body=Block(body.ops, (*body.args, lane)))
