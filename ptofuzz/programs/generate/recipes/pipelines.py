"""Recipes in which tiles take turns, so that sync must tell one slot from another, trip by trip."""

from collections.abc import Callable
from functools import cache, partial

from ptofuzz.programs.generate import data, operands, scalars, slots, tiles, transfers, weights
from ptofuzz.programs.generate.builder import Builder, Live, Valid
from ptofuzz.programs.generate.recipes import control, hazards
from ptofuzz.programs.generate.slots import Slots, Turn
from ptofuzz.programs.tile_types import product_tiles, whole
from ptoir.ir import Value
from ptoir.types import F16, F32, Tile

_NUMBERS = data.uniform(hazards.SPAN)
_FACTORS = data.uniform(data.MILD)

TurnOf = Callable[[int], Turn]
"""Gives, for a number of slots, the one that a stage of a trip uses."""


def _vec_type(b: Builder) -> tuple[Tile, Valid]:
    valid = operands.pick_valid(b)
    return tiles.vec_type(b, operands.pick_element(b, (F32, F16)), valid), valid


def _count(b: Builder) -> int:
    return b.choices.pick(weights.SLOT_COUNTS)


def _rotating_loop(b: Builder, count: int, body: Callable[..., list[Value]], *inits: Value) -> None:
    """Write a loop that can run until its first slots have been used again."""
    control.carrying_loop(b, body, inits, most_trips=count + b.choices.between(1, 2))


def _pipeline(
    b: Builder, count: int, fetch: Callable[[TurnOf], object], consume: Callable[[TurnOf], object]
) -> None:
    """Fetch some trips ahead of what is consumed. With no lead, that is plain double buffering."""
    is_plain = b.uses("contention") and b.chance("plain-pipeline")
    ahead = b.choices.between(1, count - 1) if not is_plain and b.chance("prefetch") else 0
    # Once every slot is filled, any expression and any skipped fetch keep the run defined.
    is_filled = not is_plain and b.chance("filled-slots")
    is_free, is_carried = not is_plain and (is_filled or not ahead), b.chance("carried-turn")

    def constant(number: int) -> TurnOf:
        return lambda among: number % among

    def trip(number: Value, *carried: Value) -> list[Value]:
        is_any = is_free and not is_carried and b.chance("any-base")
        base = slots.any_base(b) if is_any else carried[0] if carried else number

        def turn(lead: int, among: int) -> Turn:
            if carried and not lead and among == count:
                return base
            return slots.turn_of(b, base, lead, among, is_signed=is_any)

        stages = [(fetch, cache(partial(turn, ahead))), (consume, cache(partial(turn, 0)))]
        for stage, its_turn in reversed(stages) if ahead and b.chance("consumed-first") else stages:
            if is_filled and b.chance("skipped-stage"):
                if b.chance("turn-before-branch"):
                    its_turn(count)
                control.branch(b, scalars.condition(b), partial(_done, stage, its_turn), lambda: None)
            else:
                stage(its_turn)
        return [b.arith("remui", b.arith("addi", each, 1), count, "turn") for each in carried]

    def fill() -> None:
        for number in range(count if is_filled else ahead):
            fetch(constant(number))

    is_filled_once = is_filled and b.chance("filled-once")

    def run() -> None:
        if not is_filled_once:
            fill()
        _rotating_loop(b, count, trip, *[b.constant(0)] * is_carried)
        if (ahead or is_filled) and b.chance("drained"):
            consume(constant(b.choices.below(count if is_filled else ahead)))

    if is_filled_once:
        fill()
    hazards.region(b, run, "region-around-pipeline")


def _done(stage: Callable[[TurnOf], object], turn: TurnOf) -> None:
    stage(turn)


def vector(b: Builder) -> None:
    """Load into slots. Then store each, as it is or after an op, or gather all into one tile."""
    tile, valid = _vec_type(b)
    with transfers.episode(b):
        inputs = Slots(b, tile, _count(b), valid)
        use = b.choices.pick(weights.SLOT_USES)
        has_outputs = use in ("compute", "gather") or b.chance("unused-slots")
        outputs = Slots(b, tile, b.choices.pick((inputs.count, 1, 2)), valid) if has_outputs else inputs
        if use == "gather":
            transfers.load(b, outputs.at(0), _NUMBERS)

        def consume(turn: TurnOf) -> None:
            source = inputs.at(turn(inputs.count))
            if use == "gather":
                total = outputs.at(0)
                hazards.compute(b, total, (total, source))
                return
            result = outputs.at(turn(outputs.count)) if use == "compute" else source
            if use != "copy":
                hazards.compute(b, result, (source,))
            transfers.store(b, result)

        _pipeline(
            b, inputs.count, lambda turn: transfers.load(b, inputs.at(turn(inputs.count)), _NUMBERS), consume
        )
        if use == "gather":
            transfers.store(b, outputs.at(0))


def cube(b: Builder) -> None:
    """Load factors into slots of mat, and multiply them through slots of left, right and acc."""
    size, count = b.choices.pick((16, 32)), _count(b)
    with transfers.episode(b):
        mats = {role: Slots(b, whole("mat", F16, (size, size), "NZ"), count) for role in ("lhs", "rhs")}
        units = {
            role: Slots(b, tile, b.choices.between(1, 2))
            for role, tile in product_tiles(F16, size, b.arch).items()
        }

        def fetch(turn: TurnOf) -> None:
            for mat in mats.values():
                transfers.load(b, mat.at(turn(mat.count)), _FACTORS)

        def consume(turn: TurnOf) -> None:
            factors = {
                role: transfers.move(
                    b, mat.at(turn(mat.count)), units[role].at(turn(units[role].count))
                ).value
                for role, mat in mats.items()
            }
            acc = units["dst"].at(turn(units["dst"].count))
            b.emit("pto.tmatmul", **factors, dst=acc.value)
            transfers.store(b, acc)

        _pipeline(b, count, fetch, consume)


def traffic(b: Builder) -> None:
    """Loads, ops and stores on any slots, in any order, inside and around loops and branches."""
    tile, valid = _vec_type(b)

    def play(pool: Slots, steps: int, depth: int) -> list[Value]:
        def any_slot() -> Live:
            return pool.at(slots.any_turn(b, pool.count))

        for _ in range(steps):
            inner = partial(play, pool, b.choices.between(1, 3), depth + 1)
            if depth < 2 and b.chance("inner-region" if depth else "region-around-slots"):
                if b.chance("branch-over-loop"):
                    control.branch(b, scalars.condition(b), inner, list)
                else:
                    _rotating_loop(b, pool.count, lambda _trip, inner=inner: inner())
                continue
            match b.choices.below(3):
                case 0:
                    transfers.load(b, any_slot(), _NUMBERS)
                case 1:
                    sources = [any_slot() for _ in range(b.choices.pick(weights.SOURCE_COUNTS))]
                    hazards.compute(b, any_slot(), sources)
                case _:
                    transfers.store(b, any_slot())
        return []

    with transfers.episode(b):
        pool = Slots(b, tile, b.choices.between(2, 3), valid)
        for number in range(pool.count):
            transfers.load(b, pool.at(number), _NUMBERS)
        play(pool, b.choices.between(2, 4), b.depth)
        transfers.store(b, pool.at(slots.any_turn(b, pool.count)))


def operand(b: Builder) -> None:
    """Offer a slot to the other recipes, which may cut it, rename it or compute with it."""
    element, valid = operands.pick_element(b), operands.pick_valid(b)
    numbers = data.uniform(operands.pick_range(b, element))
    pool = Slots(b, tiles.vec_type(b, element, valid), 2, valid)
    for number in range(pool.count):
        transfers.load(b, pool.at(number), numbers)
    pool.storage.estimate = numbers.estimate
    b.scope.tiles.append(chosen := pool.at(slots.any_turn(b, pool.count)))
    chosen.is_unread = pool.storage.is_frozen = True
