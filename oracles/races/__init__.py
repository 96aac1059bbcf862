"""The race checker: vector clocks over the trace of a launch."""

from collections.abc import Sequence
from typing import NamedTuple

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


class Order(NamedTuple):
    finding: Finding | None
    unchecked: tuple[tuple[str, ...], ...]
    """For each launch, sentences on what could not be checked of its order."""


def check_order(module: Module, runs: Sequence[tuple[Expectation, Run]]) -> Order:
    return Order(_first_hazard(module, runs), tuple(_unchecked(module, *pair) for pair in runs))


def _first_hazard(module: Module, runs: Sequence[tuple[Expectation, Run]]) -> Finding | None:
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


def _unchecked(module: Module, expectation: Expectation, run: Run) -> tuple[str, ...]:
    if _spans_two_cores(module, module.function(expectation.launch.kernel)):
        return ("Races were not looked for, since the kernel runs on two cores.",)
    if not run.trace:
        return ("Races were not looked for in a launch that left no trace.",)
    if any(op.name in _FLAG_OPS for op in expectation.executed) and (flag := set_twice(decode(run.trace))):
        return (f"set_flag({flag}) is set again while it is raised, which may be lost or may stall.",)
    return ()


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
