"""Recipes for loops and branches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ptofuzz.programs.generate import data, operands, scalars, sizes, tiles, transfers, windows
from ptofuzz.programs.generate.builder import Builder, Scope, Size
from ptofuzz.programs.generate.estimates import summed
from ptofuzz.programs.generate.recipes import fill_region, views
from ptofuzz.programs.generate.recipes.elementwise import elements_of
from ptoir.ir import Block, Value
from ptoir.types import I1, I32, I64, INDEX, Scalar

MOST_TRIPS = 3


class _Bounds(NamedTuple):
    lower: int
    upper: Value
    step: int
    most_trips: int


def _bounds(b: Builder, of: Scalar, least_trips: int, most_trips: int = MOST_TRIPS) -> _Bounds:
    lower, step = 0, 1
    if b.uses("strided-loops"):
        lower, step = b.choices.pick((1, 0, 2, 5, -2)), b.choices.pick((2, 1, 3, 16))
    # The bound lies anywhere in the last step; with no trips, at or below the start.
    trips = b.choices.shuffled([most_trips, 1, least_trips or 0])
    uppers = [lower + count * step - b.choices.below(step) for count in trips]
    if b.chance("constant-bound"):
        return _Bounds(lower, b.constant(max(uppers[:2]), of), step, most_trips)
    upper = b.switch(
        trips, lambda: sizes.at_run_time(b, uppers, "end") if of == INDEX else b.argument(of, uppers, "end")
    )
    return _Bounds(lower, upper, step, most_trips)


def _trip_scope(b: Builder, counter: Value, bounds: _Bounds) -> tuple[Scope, Value]:
    """The scope of a loop's body, and the number of the trip."""
    outer, scope = b.scope.slot, Scope([], gate=(bounds.upper, True))
    with b.entering(scope):
        trip = counter if counter.type == INDEX else b.define("arith.index_cast", INDEX, "trip", src=counter)
        scope.counter = trip
        trip = b.arith("subi", trip, bounds.lower, "trip") if bounds.lower else trip
        trip = b.arith("divsi", trip, bounds.step, "trip") if bounds.step > 1 else trip
        start = outer.value and b.arith("muli", outer.value, bounds.most_trips)
        slot = b.arith("addi", start, trip, "slot") if start else trip
    scope.slot = Size(0, (outer.high + 1) * bounds.most_trips - 1, slot)
    return scope, trip


def _carried(b: Builder) -> list[Value]:
    of = b.choices.pick((I32, INDEX, I64))
    count = b.choices.between(1, 2) if b.uses("carried-scalars") else 0
    return [scalars.within(b, of, data.MILD) for _ in range(count)]


def _advanced(b: Builder, carried: Sequence[Value], trip: Value) -> list[Value]:
    """Return the next carried values. Each takes its neighbour's place, so all must change at once."""
    if not carried:
        return []
    of = carried[0].scalar
    term = trip if of == INDEX else b.define("arith.index_cast", of, "x", src=trip)
    mixed = b.arith(b.choices.pick(("addi", "xori", "subi")), b.arith("muli", carried[0], 3), term, "next")
    return [mixed, *carried[:-1]] if b.uses("rotated-carries") else [*carried[1:], mixed]


def _like(b: Builder, values: Sequence[Value], hint: str) -> tuple[Value, ...]:
    return tuple(b.value(value.type, hint) for value in values)


def for_loop(b: Builder, body: Callable[[Value], None], least_trips: int = 0) -> None:
    """Write a loop that may carry scalars. `body` is given the number of the trip."""

    def advancing(trip: Value, *carried: Value) -> list[Value]:
        body(trip)
        return _advanced(b, carried, trip)

    for result in carrying_loop(b, advancing, _carried(b), least_trips):
        scalars.store(b, result)


def carrying_loop(
    b: Builder,
    body: Callable[..., list[Value]],
    inits: Sequence[Value],
    least_trips: int = 0,
    most_trips: int = MOST_TRIPS,
) -> tuple[Value, ...]:
    """Write a loop whose `body` takes the trip's number and the carried values, and returns the next."""
    of = I32 if b.uses("integer-counters") else INDEX
    bounds = _bounds(b, of, least_trips, most_trips)
    counter, carried = b.value(of, "i"), _like(b, inits, "carry")
    scope, trip = _trip_scope(b, counter, bounds)
    with b.entering(scope, is_loop=True):
        following = body(trip, *carried)
        transfers.flush(b)
        b.emit("scf.yield", values=following)
    results, region = _like(b, inits, "last"), Block(tuple(scope.ops), (counter, *carried))
    lower, step = b.constant(bounds.lower, of), b.constant(bounds.step, of)
    b.emit("scf.for", results, {}, (region,), lower=lower, upper=bounds.upper, step=step, init=inits)
    return results


def while_loop(
    b: Builder, fill: Callable[[Builder], None] = fill_region, most_trips: int = MOST_TRIPS
) -> None:
    bounds = _bounds(b, b.choices.pick((INDEX, I32)), 0, most_trips)
    inits = [b.constant(bounds.lower, bounds.upper.scalar), *_carried(b)]
    before, tested = Scope([]), _like(b, inits, "w")
    with b.entering(before):
        b.emit("scf.condition", condition=_goes_on(b, tested[0], bounds.upper), values=tested)
    counter, *carried = _like(b, inits, "w")
    after, trip = _trip_scope(b, counter, bounds)
    with b.entering(after, is_loop=True):
        fill(b)
        transfers.flush(b)
        following = b.arith("addi", counter, bounds.step, "next")
        b.emit("scf.yield", values=[following, *_advanced(b, carried, trip)])
    results = _like(b, inits, "last")
    regions = Block(tuple(before.ops), tested), Block(tuple(after.ops), (counter, *carried))
    b.emit("scf.while", results, {}, regions, init=inits)
    scalars.store(b, results[-1])


def _goes_on(b: Builder, counter: Value, upper: Value) -> Value:
    is_below = scalars.compare(b, "slt", counter, upper)
    if not b.uses("branch-in-condition"):
        return is_below
    return branch(b, is_below, lambda: [b.constant(1, I1)], lambda: [b.constant(0, I1)])[0]


def branch(b: Builder, condition: Value, *arms: Callable[[], Sequence[Value] | None]) -> tuple[Value, ...]:
    """Write an `scf.if` and return its results. Each of the two arms returns what it yields."""
    regions = []
    for arm, is_taken in zip(arms, (True, False), strict=True):
        scope = Scope([], b.scope.slot, gate=(condition, is_taken))
        with b.entering(scope):
            yielded = arm() or ()
            transfers.flush(b)
            b.emit("scf.yield", values=yielded)
        regions.append(Block(tuple(scope.ops)))
    results = _like(b, yielded, "chosen")
    b.emit("scf.if", results, {}, regions, condition=condition)
    return results


def if_else(b: Builder) -> None:
    of = b.choices.pick((I32, INDEX, I64)) if b.uses("carried-scalars", "branch") else None

    def arm(is_filled: bool) -> list[Value]:
        if is_filled:
            fill_region(b)
        return [scalars.within(b, of, data.MILD)] if of else []

    for result in branch(b, scalars.condition(b), lambda: arm(True), lambda: arm(b.chance("filled-else"))):
        scalars.store(b, result)


def chosen_view(b: Builder) -> None:
    """Load through one of two views, or windows, that a branch yields."""
    tile = operands.fresh(b)
    element, numbers = tile.element, data.uniform(operands.pick_range(b, tile.element))
    planned, yields_window = transfers.plan_for(b, tile, element), b.chance("yielded-window")

    def arm() -> list[Value]:
        view = transfers.view(b, tile, planned, element, numbers, "in")
        return [windows.partition(b, view, planned) if yields_window else view]

    (chosen,) = branch(b, scalars.condition(b), arm, arm)
    window = chosen if yields_window else windows.partition(b, chosen, planned)
    b.emit("pto.tload", src=window, dst=tiles.write(b, tile, numbers.estimate))


def accumulate(b: Builder) -> None:
    """Write a loop that adds to one tile in each trip."""
    element = operands.pick_element(b, elements_of(b, "pto.tadd"))
    span = operands.pick_range(b, element, lambda its, _: summed(its, MOST_TRIPS + 1, element).fits(element))
    numbers, valid = data.uniform(span), operands.pick_valid(b)
    total = transfers.load(b, tiles.new_vec(b, element, valid), numbers)
    # A buffer from outside the loop makes each trip's load wait for the sum before it.
    shared = tiles.new_vec(b, element, valid) if b.chance("term-outside-loop") else None

    def body(_trip: Value) -> None:
        term = tiles.read(b, transfers.load(b, shared or tiles.new_vec(b, element, valid), numbers))
        b.emit("pto.tadd", src0=total.value, src1=term, dst=total.value)

    for_loop(b, body)
    tiles.write(b, total, span._replace(low=min(span.low, span.low * 4), high=max(span.high, span.high * 4)))


def resizing_loop(b: Builder) -> None:
    """One tile from outside the loop takes a new valid shape in each trip."""
    tile = views.resizable(b)

    def body(_trip: Value) -> None:
        # Nothing of one trip reaches the next, so the tile is as good as the body's own.
        b.scope.storage.append(tile.storage)
        tile.storage.loops += 1
        views.resize(b, tile, tile.value.tile.shape)
        operands.fill(b, tile)
        fill_region(b)

    for_loop(b, body)


def filled_loop(b: Builder) -> None:
    for_loop(b, lambda _trip: fill_region(b))
