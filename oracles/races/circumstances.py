"""What a trace suggests about the cause of a hazard. Signatures are made of these."""

from collections import Counter
from collections.abc import Iterator, Sequence

from compiler.trace import INNER_EVENT, PIPES, Access, Event, Operation, S, SetFlag
from reference.results import Expectation

NO_TRIP, NO_EVENT_ID, SHIFTED = "zero-trip loop", "event ids exhausted", "shifted overlap"
HAZARDS = ("read after write", "write after read", "write after write")
OF_GM, WITH_FP = " of GM", "with fp"
WITHIN_V = "vector barrier"
PUSH, POP = "TPUSH", "TPOP"
RING_END = "~TPipe"
"""The call in which a producer on a3 takes the credits that are left."""
_FEWEST_IDS = 7
"""A compiler may keep one of the eight back."""
_BODIES = {"scf.for": 0, "scf.while": 1}


def skips_a_loop(expectation: Expectation) -> bool:
    executed = expectation.executed
    return any(op.name in _BODIES and op.regions[_BODIES[op.name]].ops[-1] not in executed for op in executed)


def of_launch(expectation: Expectation, events: Sequence[Event]) -> Iterator[str]:
    if skips_a_loop(expectation):
        yield NO_TRIP
    flags = {event.flag for event in events if isinstance(event, SetFlag) and event.flag.event != INNER_EVENT}
    if max(Counter(flag[:2] for flag in flags).values(), default=0) >= _FEWEST_IDS:
        yield NO_EVENT_ID


def of_conflict(first: Access, second: Access) -> Iterator[str]:
    earlier, later = ("read" if access.use == "reads" else "write" for access in (first, second))
    is_tile = isinstance(first.memory, str)
    yield f"{later} after {earlier}{'' if is_tile else OF_GM}"
    if is_tile and first.start != second.start:
        yield SHIFTED


def odd_route(op: Operation) -> str | None:
    """For an op whose pipe or operands are not those of its family, which a compiler must know one by one."""
    memories = {access.memory for access in op.accesses}
    is_fill_of_mat = memories == {"mat"}
    crosses_cores = "vec" in memories and not memories.isdisjoint(("mat", "acc")) and op.name != PUSH
    if op.pipe == S or op.name == "TCI" or is_fill_of_mat or crosses_cores:
        return f"{op.name} on {PIPES[op.pipe]}"
    uses = {access.use for access in op.accesses if access.memory == "scaling"}
    return f"{op.name} {'to scaling' if 'writes' in uses else WITH_FP}" if uses else None
