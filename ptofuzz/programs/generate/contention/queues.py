"""Scenes that need more event ids, or buffer ids, than there are."""

from collections.abc import Sequence
from functools import partial

from ptofuzz.programs.generate.builder import Builder
from ptofuzz.programs.generate.contention.overlaps import Parent
from ptofuzz.programs.generate.contention.pool import Name
from ptofuzz.programs.generate.contention.vector import VectorWalk
from ptofuzz.programs.generate.contention.vector_scenes import small_type
from ptofuzz.programs.generate.weights import contention as weights
from ptoir.types import F32

_BUFFER_IDS = 32


def _access(walk: VectorWalk, phase: str, name: Name) -> None:
    """Touch one tile alone, on the pipe of that phase."""
    if phase == "load":
        walk.buffers.load(walk.pool.write(name))
    elif phase == "store":
        walk.buffers.store(walk.pool.read(name))
    else:
        walk.write_from(name, *[name] * walk.pool.is_defined(name))


def _maybe_in_region(walk: VectorWalk, chance: str, phases: Sequence[tuple[str, Name]]) -> None:
    def body() -> None:
        for phase, name in phases:
            _access(walk, phase, name)

    if walk.b.chance(chance):
        walk.around(body, walk.b.choices.pick(weights.REGIONS))
    else:
        body()


def long_queues(b: Builder) -> None:
    """One pipe goes through many tiles before the next starts on the first, so all flags are in flight."""
    walk, count = VectorWalk(b, {}, 0), b.choices.pick(weights.QUEUE_LENGTHS)
    count = _BUFFER_IDS + 2 if b.uses("longest-queues") else count
    # ptoas merges two flags only if their tiles have one parent.
    if b.chance("queue-of-parts"):
        parent = Parent(walk, F32, count, 1)
        names = [parent.part((line, 1), (0, 1), is_plain=True) for line in range(count)]
    else:
        tile = small_type(b)
        names = [walk.pool.allocate(tile) for _ in range(count)]
    phases = b.choices.pick(weights.QUEUE_PHASES)

    def rounds() -> None:
        for phase in phases:
            order, at = list(names), b.choices.below(count - 1)
            if b.chance("queue-jumped"):
                order[at : at + 2] = order[at + 1], order[at]
            for stretch in (order[: at + 1], order[at + 1 :]):
                _maybe_in_region(
                    walk, "region-in-queue", [(phase, name) for name in stretch if _may(walk, phase, name)]
                )

    if b.chance("region-around-queue"):
        walk.around(rounds, b.choices.pick(weights.REGIONS))
    else:
        rounds()
    # One last tile shows that the flags left the data right. Storing all would double the program.
    if not walk.pool.is_defined(names[-1]):
        walk.fill(names[-1])
    walk.pool.unread = names[-1].bits
    walk.finish()


def _may(walk: VectorWalk, phase: str, name: Name) -> bool:
    return phase != "store" or walk.pool.is_defined(name)


def many_loops(b: Builder) -> None:
    """Loops in a row have between them more flags across back edges than there are ids."""
    walk, tile = VectorWalk(b, {}, 0), small_type(b)
    width = b.choices.between(1, 3)
    names = [walk.pool.allocate(tile) for _ in range(width + b.choices.below(2))]
    phases = b.choices.pick(weights.QUEUE_PHASES)[:2]

    def trip() -> None:
        chosen = b.choices.shuffled(names)[:width]
        for phase, name in ((phase, name) for name in chosen for phase in phases):
            _access(walk, phase, name)

    def loops(count: int) -> None:
        for _ in range(count):
            walk.around(trip, "for")
            if b.chance("step-between-loops"):
                _access(walk, b.choices.pick(phases), b.choices.pick(names))

    for name in names:
        walk.fill(name)
    count = -(-b.choices.between(9, 10) // width)
    # One stays outside, since the region may be a loop of no trip.
    inner = b.choices.between(0, count - 1) if b.chance("region-around-queue") else 0
    loops(count - inner)
    if inner:
        walk.around(partial(loops, inner), b.choices.pick(weights.REGIONS))
    walk.finish()
