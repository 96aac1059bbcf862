"""Races that no compiler answers for: the program's own flags fall short, or nobody was to place any."""

from collections.abc import Sequence
from dataclasses import replace

from compiler.ptoas import flag_value
from compiler.trace import Event, Operation, decode
from ptofuzz.harness import Harness, Trial
from ptofuzz.target import Target
from ptoir.query import places_own_flags


def own_races(target: Target, trials: Sequence[Trial]) -> list[bool]:
    """For each trial, whether its finding is such a race. Those that need a second run share a build."""
    racing = [index for index, trial in enumerate(trials) if trial.finding and trial.finding.kind == "race"]
    flagged = [index for index in racing if places_own_flags(trials[index].case.module)]
    own = {*flagged, *(racing if _leaves_sync_out(target) else ())}
    if flagged and (target.ptoas or target.faults):
        controls = Harness(Target(cxx=target.cxx)).run(trials[index].pinned() for index in flagged)
        own -= {
            index for index, control in zip(flagged, controls, strict=True) if _spoils(trials[index], control)
        }
    return [index in own for index in range(len(trials))]


def without_own_races(target: Target, trials: Sequence[Trial]) -> list[Trial]:
    """As a campaign counts them."""
    verdicts = zip(trials, own_races(target, trials), strict=True)
    return [replace(trial, finding=None) if is_own else trial for trial, is_own in verdicts]


def _leaves_sync_out(target: Target) -> bool:
    return flag_value((*target.ptoas, *target.ptoas_flags), "enable-insert-sync") in ("false", "0")


def _spoils(trial: Trial, control: Trial) -> bool:
    """Whether the flags suffice as the builtin compiler emits them, and this compiler has changed them.

    With the same flags, a race comes from a planner's reuse, which whoever places flags must allow for.
    """
    if control.finding or not control.was_compared:
        return False
    assert trial.finding is not None
    if trial.finding.key != "unordered":
        return True
    emitted = iter(_flags(trial, trial))
    return not all(each in emitted for each in _flags(control, trial))


def _flags(trial: Trial, failed: Trial) -> list[Event]:
    """The flags and barriers of the launch that has the failing one's kernel and scalars."""
    assert trial.execution is not None and failed.finding is not None and failed.finding.launch is not None
    wanted = failed.finding.launch
    for expectation, run in zip(trial.judgement.expectations, trial.execution.runs, strict=False):
        launch = expectation.launch
        if launch is wanted or (trial is not failed and launch.kernel == wanted.kernel):
            return [event for event in decode(run.trace) if not isinstance(event, Operation)]
    return []
