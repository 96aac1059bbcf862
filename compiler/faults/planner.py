"""Faults in the memory planner: each gives away the space of a tile that is still live."""

from collections.abc import Callable, Iterator
from functools import partial

from compiler.faults.fault import Fault, Plant, with_pass
from compiler.flow import DATA_OPS, Flow
from compiler.passes.liveness import Lifetime, lifetimes
from compiler.passes.plan_memory import plan_memory
from ptoir.ir import Value

Lifetimes = dict[Value, Lifetime]


def with_liveness(liveness: Callable[[Flow], Lifetimes]) -> Plant:
    return with_pass("plan-memory", partial(plan_memory, liveness=liveness))


def _uses(flow: Flow, root: Value) -> Iterator[tuple[int, Value]]:
    """The place and the operand of each data op that may touch an allocation."""
    for place, op in enumerate(flow.ops):
        if op.name in DATA_OPS:
            yield from ((place, value) for value in op.operands if root in flow.roots(value))


def _without_back_edges(flow: Flow) -> Lifetimes:
    merged = {root for value in flow.incoming for root in flow.roots(value)}
    live = lifetimes(flow)
    for root in live.keys() - merged:
        live[root] = live[root]._replace(last=max(place for place, _ in _uses(flow, root)))
    return live


def blind_to(flow: Flow, names: tuple[str, ...]) -> Lifetimes:
    """A use through the result of one of the named ops does not keep an allocation alive."""
    hiding = {result for op in flow.ops if op.name in names for result in op.results}
    live = lifetimes(flow)
    for root, lifetime in live.items():
        uses = [(place, hiding.isdisjoint(flow.ancestors(value))) for place, value in _uses(flow, root)]
        if not uses[-1][1]:
            last = max((place for place, is_seen in uses if is_seen), default=lifetime.first)
            live[root] = lifetime._replace(last=last)
    return live


FAULTS = (
    Fault(
        "back-edge-not-live",
        "A tile dies at its last use in a loop's text, though the next iteration reads it",
        with_liveness(_without_back_edges),
    ),
    Fault(
        "alias-not-live",
        "A use through treshape or bitcast does not keep a tile alive",
        with_liveness(partial(blind_to, names=("pto.treshape", "pto.bitcast"))),
    ),
    Fault(
        "branch-result-not-live",
        "A use through the result of scf.if does not keep a tile alive",
        with_liveness(partial(blind_to, names=("scf.if",))),
    ),
)
