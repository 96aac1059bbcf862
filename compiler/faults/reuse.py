"""Faults in how the planner hands out again the space of dead tiles."""

from collections.abc import Iterable
from functools import partial

from compiler.faults.fault import Fault, with_pass
from compiler.faults.planner import blind_to, with_liveness
from compiler.passes.plan_memory import first_fit, plan_memory


def _fit_first_byte(taken: Iterable[tuple[int, int]], size: int, alignment: int) -> int:
    return first_fit(taken, 1, alignment)


FAULTS = (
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
