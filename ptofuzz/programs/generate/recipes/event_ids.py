"""A recipe for arrays of event ids. What is read from one is stored, so that a wrong id shows as a number."""

from ptofuzz.programs.generate import scalars
from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.data import RUNS
from ptoir.dialect import EVENTS
from ptoir.types import INDEX, EventArray


def event_array(b: Builder) -> None:
    size = b.choices.between(1, 3)
    ids = b.define("pto.declare_eventid_array", EventArray(size), "ids")

    def put(place: int) -> None:
        event = scalars.among(b, INDEX, [b.choices.below(len(EVENTS)) for _ in range(RUNS)], "event")
        b.emit("pto.eventid_array_set", dst=ids, index=b.constant(place), value=event)

    for place in range(size):
        put(place)
    at = scalars.among(b, INDEX, [b.choices.below(size) for _ in range(RUNS)], "at")
    read = b.define("pto.eventid_array_get", INDEX, "event", src=ids, index=at)
    if b.chance("overwritten-event"):
        put(b.choices.below(size))
    if b.chance("empty-tsync"):
        b.emit("pto.tsync")
    scalars.store(b, read)
