"""Whether a wrong result or a trap is the memory planner's: it is, if it goes away with nothing to plan."""

from collections.abc import Sequence
from dataclasses import replace

from oracles.finding import PLANNED
from oracles.kinds import WRONG_RUN_KINDS
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.programs.edit.flow import ALLOCATIONS
from ptofuzz.programs.edit.storage import with_addresses
from ptoir.rewrite import map_functions


def with_placement_tried(harness: Harness, trials: Sequence[Trial]) -> list[Trial]:
    """Those that pass with an address of its own for each tile gain that circumstance. They share a build."""
    results = list(trials)
    doubted = [index for index, trial in enumerate(trials) if _may_be_planners(trial)]
    for index, placed in zip(doubted, harness.run(_placed(trials[each]) for each in doubted), strict=True):
        if (found := trials[index].finding) and _runs_right(placed):
            planned = replace(found, circumstances=found.circumstances | {PLANNED})
            results[index] = replace(trials[index], finding=planned)
    return results


def _may_be_planners(trial: Trial) -> bool:
    if trial.finding is None or trial.finding.kind not in WRONG_RUN_KINDS:
        return False
    planned = [op for op in trial.case.module.walk() if op.name in ALLOCATIONS and "addr" not in op.roles]
    return len(planned) > 1 or any(op.name == "pto.alloc_multi_tile" for op in planned)


def _runs_right(trial: Trial) -> bool:
    """A race changes no result on a CPU."""
    return trial.was_run and not trial.skipped and (not trial.finding or trial.finding.kind == "race")


def _placed(trial: Trial) -> Case:
    return replace(trial.pinned(), module=map_functions(trial.case.module, with_addresses), text=None)
