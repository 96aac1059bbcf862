"""The race checker: vector clocks over the trace of a launch."""

from collections.abc import Iterable

from compiler.results import Run
from compiler.trace import decode
from oracles.finding import Finding
from oracles.races.clocks import first_hazard
from oracles.races.describe import finding_of
from ptoir.ir import Function, Module
from ptoir.launch import Launch

_SECTIONS = {"pto.section.cube", "pto.section.vector"}


def check_order(module: Module, runs: Iterable[tuple[Launch, Run]]) -> Finding | None:
    """The first race, deadlock or flag left raised."""
    seen = {b""}
    for launch, run in runs:
        if run.trace in seen:  # Launches that differ only in their data have one trace.
            continue
        seen.add(run.trace)
        events = decode(run.trace)
        hazard = first_hazard(events)
        if hazard and not _spans_two_cores(module, kernel := module.function(launch.kernel)):
            return finding_of(hazard, events, launch, [arg.name for arg in kernel.args])
    return None


def _spans_two_cores(module: Module, kernel: Function) -> bool:
    """Each core has pipes and flags of its own, which one trace does not tell apart."""
    has_calls = any(op.name == "func.call" for op in kernel.body.walk())
    return {op.name for op in (module if has_calls else kernel.body).walk()} >= _SECTIONS
