"""Ops, flags and barriers on a pipe that their core does not have."""

from collections.abc import Sequence

from compiler.trace import FIX, MTE1, Core, Event, M, Operation, V
from oracles.races.clocks import Hazard

_LACKS = {"cube": {V}, "vector": {M, MTE1, FIX}, "both": set()}


def on_a_foreign_pipe(
    events: Sequence[Event], issuers: Sequence[Core], *, is_one_core: bool
) -> Hazard | None:
    """Return the first such event. A flag shows by its set or by its wait, since it has both by now."""
    if not events or (is_one_core and _LACKS[issuers[0].kind].isdisjoint([each.pipe for each in events])):
        return None
    suspects = [at for at, event in enumerate(events) if event.pipe in _LACKS[issuers[at].kind]]
    # Where some source puts an op of a core on a pipe, it is not established that the core lacks it.
    in_doubt = {
        (core.kind, pipe)
        for core, event in zip(issuers, events if suspects else (), strict=False)
        if type(event) is Operation and event.other_pipe is not None
        if not _LACKS[core.kind] >= {event.pipe, event.other_pipe}
        for pipe in (event.pipe, event.other_pipe)
    }
    found = [at for at in suspects if (issuers[at].kind, events[at].pipe) not in in_doubt]
    # An op on the wrong core brings its flags along.
    first = min(found, key=lambda at: type(events[at]) is not Operation, default=None)
    return None if first is None else Hazard("foreign pipe", (first,))
