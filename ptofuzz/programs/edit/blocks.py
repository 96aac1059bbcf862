"""From `scf.if` and `scf.for` to branches between blocks, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ptofuzz.programs.edit.copying import written_out
from ptoir.blocks import BRANCHES, ENTRY, as_body, dominators, jumps, labelled, nested
from ptoir.ir import Block, Function, Op, Value, make_op
from ptoir.types import I1

Graph = dict[int, Block]
"""The blocks of one region, by their labels."""


def has_blocks(op: Op) -> bool:
    return op.name == "scf.execute_region" and op.regions[0].ops[-1].name in BRANCHES


def graph_of(op: Op) -> Graph:
    return {ENTRY: op.regions[0], **dict(labelled(op.regions[0]))}


def jump(label: int, values: Sequence[Value] = ()) -> Op:
    return make_op("cf.br", attrs={"targets": (label,)}, values=values)


def ending_in(block: Block, *last: Op) -> Block:
    return Block((*block.ops[:-1], *last), block.args)


def reachable(graph: Graph) -> Graph:
    reached = dominators(graph)
    return {label: block for label, block in graph.items() if label in reached}


def _like(values: Sequence[Value]) -> tuple[Value, ...]:
    return tuple(Value(value.type, value.name) for value in values)


def lowered(op: Op) -> Op:
    """An `scf.execute_region` that does what an `scf.if` or an `scf.for` does."""
    graph = _of_branch(op) if op.name == "scf.if" else _of_loop(op)
    return make_op("scf.execute_region", op.results, {}, [nested(graph)])


def _of_branch(op: Op) -> Graph:
    """An arm that only yields has no block."""
    join, merged = 3, _like(op.results)
    arms = {label: arm for label, arm in enumerate(op.regions, 1) if len(arm.ops) > 1}
    values, others = (arm.ops[0].operands if len(arm.ops) == 1 else () for arm in op.regions)
    targets = tuple(label if label in arms else join for label in (1, 2))
    fork = make_op(
        "cf.cond_br", attrs={"targets": targets}, condition=op["condition"], values=values, others=others
    )
    return {
        ENTRY: Block((fork,)),
        **{label: ending_in(arm, jump(join, arm.ops[-1].operands)) for label, arm in arms.items()},
        join: Block((make_op("scf.yield", values=merged),), merged),
    }


def _of_loop(op: Op) -> Graph:
    (body,), (test, trip, done) = op.regions, (1, 2, 3)
    counter, *carried = body.args
    goes_on = make_op("arith.cmpi", [Value(I1, "more")], {"predicate": "slt"}, lhs=counter, rhs=op["upper"])
    step = make_op("arith.addi", [Value(counter.type, "next")], lhs=counter, rhs=op["step"])
    fork = make_op("cf.cond_br", attrs={"targets": (trip, done)}, condition=goes_on.result)
    return {
        ENTRY: Block((jump(test, (op["lower"], *op.all("init"))),)),
        test: Block((goes_on, fork), body.args),
        trip: Block((*body.ops[:-1], step, jump(test, (step.result, *body.ops[-1].operands)))),
        done: Block((make_op("scf.yield", values=carried),)),
    }


def with_own_blocks(body: Block) -> Block:
    """A function's body in which the blocks of its outermost regions have become the function's."""
    if not any(map(has_blocks, body.ops)):
        return body
    graph: Graph = {}
    label, current = ENTRY, Block((), body.args)
    for op in body.ops:
        if not has_blocks(op):
            current = Block((*current.ops, op), current.args)
            continue
        inner = graph_of(op)
        after = label + max(inner) + 1
        inner[ENTRY] = Block((*current.ops, *inner[ENTRY].ops), current.args)
        for own, block in inner.items():
            last = block.ops[-1]
            if last.name in BRANCHES:
                last = replace(last, attrs={"targets": tuple(label + each for each in last.attrs["targets"])})
            graph[label + own] = ending_in(
                block, last if last.name in BRANCHES else jump(after, last.operands)
            )
        label, current = after, Block((), op.results)
    graph[label] = current
    return as_body(nested(dict(sorted(graph.items()))), _like(body.ops[-1].operands))


def structured(owner: Function, graph: Graph) -> Graph:
    """The graph with an `scf.if` or an `scf.for` for each part that has the shape which `lowered` gives."""
    for label in graph:
        if graph[label].ops[-1].name == "cf.cond_br" and (
            block := _as_loop(owner, graph, label) or _as_branch(graph, label)
        ):
            return structured(owner, reachable({**graph, label: block}))
    return graph


def _entries(graph: Mapping[int, Block], label: int) -> int:
    return sum(block.ops[-1].attrs.get("targets", ()).count(label) for block in graph.values())


def _as_branch(graph: Graph, label: int) -> Block | None:
    fork, arms, joins = graph[label].ops[-1], [], set()
    for target, values in jumps(fork):
        arm = graph[target]
        if _entries(graph, target) > 1 or arm.args or arm.ops[-1].name != "cf.br":
            arm = Block((jump(target, values),))
        joins.add(arm.ops[-1].attrs["targets"][0])
        arms.append(ending_in(arm, make_op("scf.yield", values=arm.ops[-1].operands)))
    if len(joins) > 1:
        return None
    results = _like(graph[join := joins.pop()].args)
    branch = make_op("scf.if", results, {}, arms, condition=fork["condition"])
    return ending_in(graph[label], branch, jump(join, results))


def _as_loop(owner: Function, graph: Graph, label: int) -> Block | None:
    test = graph[label]
    goes_on, fork = test.ops[0], test.ops[-1]
    (trip, values), (done, others) = jumps(fork)
    ops = graph[trip].ops
    if len(test.ops) != 2 or len(ops) < 2 or values or _entries(graph, trip) > 1:
        return None
    step, back = ops[-2:]
    is_counted = (
        (goes_on.attrs.get("predicate"), step.name, back.attrs.get("targets"))
        == ("slt", "arith.addi", (label,))
        and goes_on.operands[:1] == step.operands[:1] == test.args[:1]
        and (goes_on.result, step.result) == (fork["condition"], back.operands[0])
    )
    if not is_counted:
        return None
    firsts, args = _like(test.args), _like(test.args)
    trip_ops = (*ops[:-2], make_op("scf.yield", values=back.operands[1:]))
    copy, passed = written_out(owner, Block(trip_ops, test.args), args)
    body = Block((*copy, make_op("scf.yield", values=passed)), args)
    bounds = {"lower": firsts[0], "upper": goes_on["rhs"], "step": step["rhs"]}
    loop = make_op("scf.for", test.args[1:], {}, [body], **bounds, init=firsts[1:])
    return Block((loop, jump(done, others)), firsts)
