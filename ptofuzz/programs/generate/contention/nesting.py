"""Loops and branches with next to no arithmetic, so that they can nest deeply at little cost."""

from collections.abc import Callable, Sequence

from ptofuzz.programs.generate import scalars
from ptofuzz.programs.generate.builder import Builder, Scope, Size
from ptofuzz.programs.generate.weights import contention as weights
from ptoir.ir import Block, Value
from ptoir.types import I1, INDEX

Body = Callable[[Sequence[Value]], Sequence[Value]]
"""Writes one trip from the carried values, and returns those of the next."""

_NEVER, _AT_TIMES, _ALWAYS = range(3)
_PAST_EVERY_TRIP = 9
_KEYS = {"sge": (_PAST_EVERY_TRIP, 1, 0), "slt": (0, 1, _PAST_EVERY_TRIP)}
"""What to compare a loop's counter with, for a condition that holds never, at times and always."""


def condition(b: Builder) -> Value:
    """Return an i1 that the runs take both ways. In a loop, some runs change it from trip to trip."""
    if not b.loops or b.chance("condition-as-argument"):
        flags = b.choices.shuffled([1, 0, 1])
        return b.switch(flags, lambda: b.argument(I1, flags, "flag"))
    counter = (b.choices.pick(b.loops) if b.chance("turn-by-outer-loop") else b.loops[-1]).counter
    assert counter
    predicate, outcomes = b.choices.pick(list(_KEYS)), b.choices.shuffled([_ALWAYS, _AT_TIMES, _NEVER])
    keys = [_KEYS[predicate][outcome] for outcome in outcomes]
    return b.switch(outcomes, lambda: scalars.compare(b, predicate, counter, b.argument(INDEX, keys, "key")))


def _bound(b: Builder, most_trips: int) -> Value:
    if b.chance("constant-trips"):
        return b.constant(b.choices.pick(weights.CONSTANT_TRIPS))
    if b.loops and (outer := b.loops[-1]).counter and outer.slot.high <= most_trips and b.chance("triangle"):
        return outer.counter
    trips = b.choices.shuffled([most_trips, 1, 0])
    return b.switch(trips, lambda: b.argument(INDEX, trips, "end"))


def _like(b: Builder, values: Sequence[Value], hint: str) -> tuple[Value, ...]:
    return tuple(b.value(value.type, hint) for value in values)


def _trip(upper: Value, counter: Value, most_trips: int) -> Scope:
    return Scope([], Size(0, most_trips - 1, counter), gate=(upper, True), counter=counter)


def for_loop(b: Builder, body: Body, inits: Sequence[Value], most_trips: int) -> Sequence[Value]:
    upper, counter, carried = _bound(b, most_trips), b.value(INDEX, "i"), _like(b, inits, "carry")
    with b.entering(scope := _trip(upper, counter, most_trips), is_loop=True):
        b.emit("scf.yield", values=body(carried))
    results, region = _like(b, inits, "last"), Block(tuple(scope.ops), (counter, *carried))
    b.emit(
        "scf.for", results, {}, (region,), lower=b.constant(0), upper=upper, step=b.constant(1), init=inits
    )
    return results


def while_loop(
    b: Builder, head: Callable[[], None], body: Body, inits: Sequence[Value], most_trips: int
) -> Sequence[Value]:
    """Write a counting `scf.while`. `head` writes the ops that run before each test, the last one too."""
    upper, inits = _bound(b, most_trips), [b.constant(0), *inits]
    tested, carried, results = (_like(b, inits, hint) for hint in ("tested", "carry", "last"))
    with b.entering(before := Scope([], b.scope.slot)):
        head()
        b.emit("scf.condition", condition=scalars.compare(b, "slt", tested[0], upper), values=tested)
    with b.entering(after := _trip(upper, carried[0], most_trips), is_loop=True):
        following = body(carried[1:])
        b.emit("scf.yield", values=[b.arith("addi", carried[0], 1, "next"), *following])
    regions = Block(tuple(before.ops), tested), Block(tuple(after.ops), carried)
    b.emit("scf.while", results, {}, regions, init=inits)
    return results[1:]


def may_write_while(b: Builder) -> bool:
    """Whether a loop may be an `scf.while`. One in a section crashes ptoas 0.60, as recipes show."""
    return "sections" not in b.toggles and bool(b.profile.weight("scf.while"))
