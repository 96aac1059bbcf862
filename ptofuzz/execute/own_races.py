"""Races that no compiler answers for: the program's own flags fall short, or nobody was to place any."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from compiler.trace import Event, Operation, decode
from ptofuzz.execute.harness import Case, Harness, Trial
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.launch import Launch
from ptoir.query import places_own_flags

_DROPPED = "A race that no compiler answers for was dropped, and may hide another."


def own_races(target: Target, trials: Sequence[Trial]) -> list[bool]:
    """For each trial, whether its finding is such a race. Those that need a second run share a build."""
    racing = [index for index, trial in enumerate(trials) if trial.finding and trial.finding.kind == "race"]
    flagged = [index for index in racing if places_own_flags(trials[index].case.module)]
    own = set(racing if racing and not _inserts_sync(target) else flagged)
    if flagged and (target.ptoas or target.faults):
        controls = Harness(Target(cxx=target.cxx)).run(trials[index].pinned() for index in flagged)
        own -= {
            index for index, control in zip(flagged, controls, strict=True) if _spoils(trials[index], control)
        }
    return [index in own for index in range(len(trials))]


def without_own_races(target: Target, trials: Sequence[Trial]) -> list[Trial]:
    """The trials with such races dropped. One may hide a compiler's, so its launches count as unchecked."""
    return [
        replace(trial, finding=None, unchecked=tuple((*each, _DROPPED) for each in trial.unchecked))
        if is_own
        else trial
        for trial, is_own in zip(trials, own_races(target, trials), strict=True)
    ]


@cache
def _inserts_sync(target: Target) -> bool:
    """Only a call shows whether a ptoas knows the flag."""
    if not target.ptoas:
        return True
    harness, module = Harness(target), simple_kernel()
    harness.run([Case(module, is_alone=True)], build=False)
    return harness.ptoas is not None and harness.ptoas.flags.inserts_sync(module)


def _spoils(trial: Trial, control: Trial) -> bool:
    """Whether the flags suffice as the builtin compiler emits them, and this compiler has changed them.

    With the same flags, a race comes from a planner's reuse, which whoever places flags must allow for.
    """
    found = trial.finding
    assert found is not None and found.launch is not None
    if control.finding or not control.was_compared:
        return False
    if found.race and not found.race.where:
        return True
    launches = [each.launch for each in control.judgement.expectations]
    twin = next((each for each in launches if each.kernel == found.launch.kernel), None)
    emitted = iter(_flags(trial, found.launch))
    return not all(each in emitted for each in _flags(control, twin))


def _flags(trial: Trial, launch: Launch | None) -> list[Event]:
    """With the barriers."""
    runs = zip(trial.judgement.expectations, trial.execution.runs if trial.execution else (), strict=False)
    trace = next((run.trace for expectation, run in runs if expectation.launch is launch), b"")
    return [event for event in decode(trace) if not isinstance(event, Operation)]
