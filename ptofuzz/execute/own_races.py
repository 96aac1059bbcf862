"""Races that no compiler answers for: the program's own flags fall short, or nobody was to place any."""

from collections.abc import Sequence
from dataclasses import replace

from compiler.trace import Event, Operation, decode
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptoir.launch import Launch
from ptoir.query import places_own_flags

_DROPPED = "A race that no compiler answers for was dropped, and may hide another."


def own_races(harness: Harness, trials: Sequence[Trial]) -> list[bool]:
    """For each trial, whether its finding is such a race. Those that need a second run share a build."""
    racing = [index for index, trial in enumerate(trials) if trial.finding and trial.finding.kind == "race"]
    flagged = [index for index in racing if places_own_flags(trials[index].case.module)]
    own = set(racing if racing and not harness.capabilities.inserts_sync else flagged)
    clean = harness.target.with_clean_compiler().with_clean_runtime()
    if flagged and harness.target != clean:
        controls = Harness(clean).run(trials[index].pinned() for index in flagged)
        own -= {
            index for index, control in zip(flagged, controls, strict=True) if _spoils(trials[index], control)
        }
    return [index in own for index in range(len(trials))]


def without_own_races(harness: Harness, trials: Sequence[Trial]) -> list[Trial]:
    """The trials with such races dropped. One may hide a compiler's, so its launches count as unchecked."""
    return [
        replace(trial, finding=None, unchecked=tuple((*each, _DROPPED) for each in trial.unchecked))
        if is_own
        else trial
        for trial, is_own in zip(trials, own_races(harness, trials), strict=True)
    ]


def _spoils(trial: Trial, control: Trial) -> bool:
    """Whether the flags suffice as the builtin compiler emits them, and this compiler has changed them.

    With the same flags, a race comes from a planner's reuse, which whoever places flags must allow for.
    """
    found = trial.finding
    assert found is not None and found.launch is not None
    if control.finding or not control.was_run:
        return False
    if found.race and not found.race.where:
        return True
    launches = [each.launch for each in control.judgement.expectations]
    twin = next((each for each in launches if each.kernel == found.launch.kernel), None)
    emitted = iter(_flags(trial, found.launch))
    return not all(each in emitted for each in _flags(control, twin))


def _flags(trial: Trial, launch: Launch | None) -> list[Event]:
    """Return the flags and barriers that a launch issued."""
    runs = zip(trial.judgement.expectations, trial.execution.runs if trial.execution else (), strict=False)
    trace = next((run.trace for expectation, run in runs if expectation.launch is launch), b"")
    return [event for event in decode(trace) if not isinstance(event, Operation)]
