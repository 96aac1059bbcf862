"""Faults in how the planner hands out again the space of dead tiles."""

from collections.abc import Iterable
from functools import partial

from compiler.faults.fault import Fault, with_pass
from compiler.faults.planner import Lifetimes, blind_to, with_liveness
from compiler.flow import Flow
from compiler.passes.liveness import lifetimes
from compiler.passes.plan_memory import first_fit, plan_memory


def _fit_first_byte(taken: Iterable[tuple[int, int]], size: int, alignment: int) -> int:
    return first_fit(taken, 1, alignment)


def _dying_as_converted(flow: Flow) -> Lifetimes:
    live = lifetimes(flow)
    for place, op in enumerate(flow.ops):
        lifetime = live.get(op["src"]) if op.name == "pto.tcvt" else None
        if lifetime and lifetime.first < lifetime.last == place:
            live[op["src"]] = lifetime._replace(last=place - 1)
    return live


FAULTS = (
    Fault(
        "converted-in-place",
        "The source of tcvt dies before the op, so a wider destination takes the same bytes",
        with_liveness(_dying_as_converted),
    ),
    Fault(
        "gap-too-small",
        "A tile takes the place of a dead one that is smaller, and runs into its neighbour",
        with_pass("plan-memory", partial(plan_memory, fit=_fit_first_byte)),
    ),
    Fault(
        "subtile-not-live",
        "A use through a sub-tile does not keep a tile alive",
        with_liveness(partial(blind_to, names=("pto.subset", "pto.subview"))),
    ),
)
