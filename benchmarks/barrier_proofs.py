"""Whether a trace needs some of its vector barriers, by graph search. It uses no code of the race checker."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import combinations

from compiler.trace import ALL, PIPES, Barrier, Event, Operation, S, SetFlag, V, WaitFlag

PROVEN = "no conflict is left unordered"
NEEDED = "a conflict is left unordered"
CHAIN = "an exact read after a write of 16 repeats or more"
INNER = "a flag or barrier inside an op"
BARE_SET = "a set_flag on V between the two ops"
FIRMEST_FIRST = (PROVEN, CHAIN, INNER, BARE_SET, NEEDED)

_LONGEST_UNCHAINED = 15 * 256


def without_barriers(events: Sequence[Event], deleted: Set[int]) -> str:
    """Return the weakest ground on which two conflicting vector ops are ordered without these barriers."""
    grounds = {PROVEN}
    for stretch in _stretches(events, deleted):
        ops = {at: each for at, each in enumerate(stretch) if type(each) is Operation and each.pipe == V}
        reads = {at: _bytes(op, "reads") for at, op in ops.items()}
        writes = {at: _bytes(op, "writes") for at, op in ops.items()}
        edges = _edges(stretch)
        for a, b in combinations(ops, 2):
            shared = writes[a] & (reads[b] | writes[b]) | reads[a] & writes[b]
            if shared and not _reaches(edges, a, b):
                is_exact = shared == writes[a] and reads[b] & shared and _is_long_run(shared)
                grounds.add(CHAIN if is_exact else _doubt(stretch[a : b + 1]))
    return max(grounds, key=FIRMEST_FIRST.index)


def _stretches(events: Sequence[Event], deleted: Set[int]) -> Iterator[list[Event]]:
    """Yield the events between two remaining barriers of V, wherever one between them was deleted."""
    stretch: list[Event] = []
    has_lost_one = False
    for position, event in enumerate([*events, Barrier(ALL)]):
        if position in deleted:
            has_lost_one = True
            continue
        stretch.append(event)
        ends_with_barrier = type(event) is Operation and event.inner == "last barrier"
        if ends_with_barrier or (type(event) is Barrier and event.pipe in (V, ALL)):
            if has_lost_one:
                yield stretch
            stretch, has_lost_one = [], False


def _bytes(op: Operation, use: str) -> int:
    """Return a bit for each byte of vec that the op uses in this way."""
    mask = 0
    for access in op.accesses:
        for start in access.starts if access[:2] == (use, "vec") else ():
            mask |= ((1 << access.length) - 1) << start
    return mask


def _is_long_run(mask: int) -> bool:
    run = mask // (mask & -mask)
    return run & (run + 1) == 0 and run.bit_length() > _LONGEST_UNCHAINED


def _edges(events: Sequence[Event]) -> dict[int, list[int]]:
    """Return, for each event, those that cannot start before it is over.

    A set follows all before it on its pipe. A wait follows its set, and precedes all after it on its pipe,
    or on every pipe if it is on S.
    """
    edges = defaultdict(list)
    since_set: defaultdict[int, list[int]] = defaultdict(list)
    waits: defaultdict[int, list[int]] = defaultdict(list)
    sets = {}
    for position, event in enumerate(events):
        causes = [*waits[event.pipe]]
        if type(event) is SetFlag:
            causes += since_set.pop(event.pipe, [])
            sets[event.flag] = position
        elif type(event) is WaitFlag:
            causes += [sets.pop(event.flag)] if event.flag in sets else []
            waits[event.pipe].clear()
            for pipe in range(len(PIPES)) if event.pipe == S else (event.pipe,):
                waits[pipe].append(position)
        since_set[event.pipe].append(position)
        for cause in causes:
            edges[cause].append(position)
    return edges


def _reaches(edges: dict[int, list[int]], start: int, goal: int) -> bool:
    seen, pending = {start}, [start]
    while pending:
        for each in edges[pending.pop()]:
            if each <= goal and each not in seen:
                seen.add(each)
                pending.append(each)
    return goal in seen


def _doubt(events: Sequence[Event]) -> str:
    """Return what may order the first of these events before the last, though no source establishes it."""
    inners = [each.inner if type(each) is Operation else "" for each in events]
    if "flags" in inners or "barrier" in inners[1:]:
        return INNER
    return BARE_SET if any(type(each) is SetFlag and each.pipe == V for each in events) else NEEDED
