"""Whose bug it is: a wrong result is tried again with the compiler, the runtime and both exchanged."""

from dataclasses import replace
from functools import cache
from typing import Literal

from oracles.finding import Blame, Finding
from oracles.outcomes import check_execution
from oracles.precision import PRECISION
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.own_races import own_races
from ptofuzz.execute.trial import Trial
from ptofuzz.targets.target import Target

Result = Literal["passes", "same", "other"]
"""What a cell of the matrix shows. `other` is another failure, or no answer."""


def with_blame(harness: Harness, trial: Trial) -> Trial:
    """Return the trial with its finding blamed. What only a compiler can do is blamed already."""
    found, target = trial.finding, harness.target
    if found is None or found.blame != "unknown" or any(own_races(harness, [trial])):
        return trial

    @cache
    def on(cell: Target) -> Result:
        return "same" if cell == target else _result(found, Harness(cell).run([trial.pinned()])[0])

    other_compiler, other_runtime = on(target.with_clean_compiler()), on(target.with_clean_runtime())
    blame, plainest = (
        _follows(other_compiler, other_runtime),
        target.with_clean_compiler().with_clean_runtime(),
    )
    if blame != "unknown" and "passes" not in (other_compiler, other_runtime) and on(plainest) != "passes":
        blame = "unknown"  # It fails everywhere, so the program or the reference may be at fault.
    is_in_pto_isa = blame == "simulator" and target.pto_isa is not None
    return replace(trial, finding=replace(found, blame=blame, is_in_pto_isa=is_in_pto_isa))


def _follows(other_compiler: Result, other_runtime: Result) -> Blame:
    """Where both have a bug in one program, the one that gives this very failure by itself is blamed."""
    match other_compiler, other_runtime:
        case ("passes", "same" | "other") | ("other", "same"):
            return "compiler"
        case ("same" | "other", "passes") | ("same", "other"):
            return "simulator"
    return "unknown"


def _result(found: Finding, second: Trial) -> Result:
    if (execution := second.execution) is None:
        return "other"
    if found.key == PRECISION:
        return "same" if second.finding and second.finding.is_like(found) else "passes"
    if found.kind != "race":
        # A race changes no result on a CPU, and only the shim would see it.
        execution = replace(execution, runs=tuple(replace(run, trace=b"") for run in execution.runs))
    again = check_execution(
        second.case.module, second.judgement, execution, orders_gm=second.orders_gm
    ).finding
    if again is None:
        return "passes" if second.was_run else "other"
    return "same" if (again.kind, again.actual) == (found.kind, found.actual) else "other"
