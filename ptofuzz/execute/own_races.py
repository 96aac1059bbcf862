"""Races that no compiler answers for: the program's own sync falls short, or nobody was to place any."""

from collections.abc import Sequence
from dataclasses import replace

from compiler.builtin import BuiltinCompiler
from compiler.trace import Await, Core, Event, Operation, Raise, timeline
from oracles.finding import CORES_STUCK, Finding
from oracles.races import races_between_cores
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptoir.launch import Launch
from ptoir.query import places_own_flags

_DROPPED = "A race that no compiler answers for was dropped, and may hide another."
_Flags = dict[Core, list[Event]]


def own_races(harness: Harness, trials: Sequence[Trial]) -> list[bool]:
    """For each trial, whether its finding is such a race. Those that need a second run share a build."""
    racing = [index for index, trial in enumerate(trials) if trial.finding and trial.finding.kind == "race"]
    flagged = [index for index in racing if _may_be_own(trials[index])]
    own = set(flagged)
    if racing and not harness.capabilities.inserts_sync:
        own |= {index for index in racing if not trials[index].failure.key.startswith(CORES_STUCK)}
    clean = harness.target.with_clean_compiler().with_clean_runtime()
    if flagged and harness.target != clean:
        builtin = Harness(clean)
        controls = builtin.run(trials[index].pinned() for index in flagged)
        own -= {
            index
            for index, control in zip(flagged, controls, strict=True)
            if _spoils(builtin, trials[index], control)
        }
    return [index in own for index in range(len(trials))]


def is_own_race(trial: Trial, clean: Harness, control: Trial) -> bool:
    """The same of one race, given the run of its launch on the builtin compiler's C++."""
    return _may_be_own(trial) and not _spoils(clean, trial, control)


def without_own_races(harness: Harness, trials: Sequence[Trial]) -> list[Trial]:
    """The trials with such races dropped. One may hide a compiler's, so its launches count as unchecked."""
    return [
        replace(trial, finding=None, unchecked=tuple((*each, _DROPPED) for each in trial.unchecked))
        if is_own
        else trial
        for trial, is_own in zip(trials, own_races(harness, trials), strict=True)
    ]


def _may_be_own(trial: Trial) -> bool:
    return trial.failure.may_be_by_hand or places_own_flags(trial.case.module)


def _spoils(clean: Harness, trial: Trial, control: Trial) -> bool:
    """Whether the flags suffice as the builtin compiler emits them, and this compiler has changed them.

    With the same flags, a race comes from a planner's reuse, which whoever places flags must allow for.
    """
    found = trial.failure
    assert found.launch is not None
    if control.finding or not control.was_run:
        return False
    if found.race and not found.race.where:
        return True
    launches = [each.launch for each in control.judgement.expectations]
    twin = next((each for each in launches if each.kernel == found.launch.kernel), None)
    emitted, wanted = _flags(trial, found.launch), _flags(control, twin)
    if places_own_flags(trial.case.module):
        return not _are_kept(wanted, emitted)
    # The flags that the builtin compiler inserts may order two cores by chance, so they prove nothing.
    signals: _Flags = {
        core: [each for each in own if isinstance(each, Raise | Await)] for core, own in wanted.items()
    }
    return not _are_kept(signals, emitted) or _is_ordered_as_written(clean, control, found)


def _are_kept(wanted: _Flags, emitted: _Flags) -> bool:
    rests = {core: iter(emitted.get(core, ())) for core in wanted}
    return all(each in rests[core] for core, own in wanted.items() for each in own)


def _is_ordered_as_written(clean: Harness, control: Trial, found: Finding) -> bool:
    """Whether the kernel's own signals and barriers order its cores, with no flag added."""
    bare = clean.rerun(control, BuiltinCompiler().compile(control.case.module, insert_sync=False).cpp)
    runs = bare.execution.runs if bare.execution else ()
    assert found.race is not None
    in_gm = "%" in found.race.where
    return bool(runs) and not any(races_between_cores(timeline(run.trace), in_gm=in_gm) for run in runs)


def _flags(trial: Trial, launch: Launch | None) -> _Flags:
    """Return the flags, barriers and signals that each core of a launch issued."""
    runs = zip(trial.judgement.expectations, trial.execution.runs if trial.execution else (), strict=False)
    trace = next((run.trace for expectation, run in runs if expectation.launch is launch), b"")
    flags: _Flags = {}
    for event, core in zip(*timeline(trace), strict=True):
        if not isinstance(event, Operation):
            flags.setdefault(core, []).append(_unnumbered(event))
    return flags


def _unnumbered(event: Event) -> Event:
    """Return an event without what depends on the turns of the cores, or on the ids that rings were given."""
    if isinstance(event, Raise | Await) and event.purpose != "flag":
        event = event._replace(counter=0)
    if isinstance(event, Raise):
        return event._replace(number=0)
    return event._replace(raises=()) if isinstance(event, Await) else event
