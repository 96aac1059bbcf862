"""The race checker: vector clocks over the trace of a launch."""

from collections.abc import Iterable, Sequence

from compiler.results import Run
from compiler.trace import Event, Operation, decode
from oracles.finding import Finding
from oracles.races.circumstances import skips_a_loop
from oracles.races.clocks import Hazard, hazards, set_twice
from oracles.races.describe import finding_of
from ptoir.ir import Function, Module
from reference.results import Expectation

_SECTIONS = {"pto.section.cube", "pto.section.vector"}
_FLAG_OPS = ("pto.set_flag", "pto.wait_flag")


def check_order(module: Module, runs: Iterable[tuple[Expectation, Run]]) -> Finding | None:
    """A race, a deadlock or a flag left raised. A skipped loop is suspected only if the hazard needs one."""
    seen = {b""}
    for expectation, run in sorted(runs, key=lambda pair: skips_a_loop(pair[0])):
        if run.trace in seen:  # Launches that differ only in their data have one trace.
            continue
        seen.add(run.trace)
        events = decode(run.trace)
        hazard = _most_telling(events)
        if hazard and not _spans_two_cores(module, kernel := module.function(expectation.launch.kernel)):
            return finding_of(hazard, events, expectation, [arg.name for arg in kernel.args])
    return None


def blind_spot(module: Module, runs: Iterable[tuple[Expectation, Run]]) -> str:
    """Why `check_order` could not judge the flags that a kernel places itself; empty if it could."""
    for expectation, run in runs:
        if not any(op.name in _FLAG_OPS for op in expectation.executed):
            continue
        if _spans_two_cores(module, module.function(expectation.launch.kernel)):
            return "it runs on two cores"
        if not run.trace:
            return "a launch left no trace that shows the order of its pipes"
        if flag := set_twice(decode(run.trace)):
            return f"set_flag({flag}) is set again while it is raised, which may be lost or may stall"
    return ""


def _most_telling(events: Sequence[Event]) -> Hazard | None:
    """The first, since others may follow from it.

    But no op can use a scaling tile before a move has filled it, so a race of that move would hide theirs.
    """
    found = hazards(events)
    first = next(found, None)
    if first and _uses_scaling(events, first, "writes"):
        return next((each for each in found if _uses_scaling(events, each, "reads")), first)
    return first


def _uses_scaling(events: Sequence[Event], hazard: Hazard, use: str) -> bool:
    last = events[hazard.positions[-1]]
    return isinstance(last, Operation) and any(access[:2] == (use, "scaling") for access in last.accesses)


def _spans_two_cores(module: Module, kernel: Function) -> bool:
    """Each core has pipes and flags of its own, which one trace does not tell apart."""
    has_calls = any(op.name == "func.call" for op in kernel.body.walk())
    return {op.name for op in (module if has_calls else kernel.body).walk()} >= _SECTIONS
