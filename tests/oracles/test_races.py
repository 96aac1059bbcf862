"""The clocks, on traces written by hand."""

from itertools import combinations
from random import Random

import pytest

from compiler.trace import (
    ALL,
    FIX,
    MTE1,
    MTE2,
    MTE3,
    Access,
    Barrier,
    Flag,
    M,
    Operation,
    S,
    SetFlag,
    V,
    WaitFlag,
)
from oracles.races.clocks import Hazard, hazards
from oracles.races.history import History, conflict

TILE, OTHER = ("vec", 0, 64), ("vec", 64, 64)


def op(pipe, *, reads=(), writes=(), adds=(), **options):
    uses = (("reads", reads), ("writes", writes), ("adds to", adds))
    return Operation(pipe, "OP", [Access(use, *place) for use, place in uses if place], **options)


def up(source, target, event=0):
    return SetFlag(source, Flag(source, target, event))


def down(source, target, event=0):
    return WaitFlag(target, Flag(source, target, event))


def pair(*flag):
    return up(*flag), down(*flag)


LOAD, USE = op(MTE2, writes=TILE), op(V, reads=TILE)
STORE = op(MTE3, reads=OTHER, writes=(0, 0, 32, 64, 4))
ATOMIC = op(MTE3, reads=OTHER, adds=(0, 0, 32))
THROUGH_SCALAR = op(V, reads=("vec", 512, 32), inner="flags")

CLEAN = {
    "a flag": [LOAD, *pair(MTE2, V), USE],
    "through an idle pipe": [LOAD, *pair(MTE2, MTE3), *pair(MTE3, V), USE],
    "a full barrier": [LOAD, Barrier(ALL), USE],
    "a wait ahead of its set": [down(MTE2, V), USE, LOAD, up(MTE2, V)],
    "a wait on S holds back the issue": [LOAD, *pair(MTE2, S), USE],
    "two reads": [op(MTE3, reads=TILE), USE],
    "neighbours": [LOAD, op(V, writes=OTHER)],
    "another space": [LOAD, op(MTE1, reads=("mat", 0, 64))],
    "rows between rows": [STORE, op(MTE2, reads=(0, 32, 32, 64, 4), writes=TILE)],
    "another argument": [STORE, op(MTE2, reads=(1, 0, 32), writes=TILE)],
    "stores with a barrier": [STORE, Barrier(MTE3), STORE],
    "stores with a round trip": [STORE, *pair(MTE3, V), *pair(V, MTE3), STORE],
    "doubtful: stores with a bare set": [STORE, up(MTE3, V), STORE, down(MTE3, V)],
    "doubtful: two atomic stores": [ATOMIC, ATOMIC],
    "doubtful: one pipe": [op(pipe, writes=("vec", 64 * pipe, 64)) for pipe in (V, M, MTE1, MTE2, FIX) * 2],
    "doubtful: two cores": [STORE, op(MTE2, reads=(0, 0, 32), writes=("mat", 0, 32))],
    "doubtful: a source that could run ahead": [*pair(MTE2, V), *pair(MTE2, V)],
    "doubtful: S before inner flags": [op(S, writes=TILE), THROUGH_SCALAR, USE],
    "doubtful: S after inner flags": [op(V, writes=TILE, inner="flags"), op(S, reads=TILE)],
    "doubtful: inner flags hold back the issue": [USE, THROUGH_SCALAR, LOAD],
}
HAZARDS = {
    "read after write": ([LOAD, USE], "unordered", 0, 1),
    "write after read": ([USE, LOAD], "unordered", 0, 1),
    "write after write": ([LOAD, op(V, writes=("vec", 63, 9))], "unordered", 0, 1),
    "a set too early": ([up(MTE2, V), LOAD, down(MTE2, V), USE], "unordered", 1, 3),
    "a wait too late": ([LOAD, up(MTE2, V), USE, down(MTE2, V)], "unordered", 0, 2),
    "a flag the wrong way": ([LOAD, *pair(V, MTE2), USE], "unordered", 0, 3),
    "barriers on each pipe": ([LOAD, Barrier(MTE2), Barrier(V), USE], "unordered", 0, 3),
    "from S": ([op(S, writes=TILE), USE], "unordered", 0, 1),
    "a load before inner flags": ([LOAD, THROUGH_SCALAR, USE], "unordered", 0, 2),
    "a store after inner flags": ([op(V, writes=OTHER, inner="flags"), STORE], "unordered", 0, 1),
    "the last byte of the last row": ([STORE, op(MTE2, reads=(0, 223, 9), writes=TILE)], "unordered", 0, 1),
    "two stores": ([STORE, STORE], "unordered", 0, 1),
    "a store and an atomic one": ([STORE, ATOMIC], "unordered", 0, 1),
    "no set": ([LOAD, down(MTE2, V)], "deadlock", 1),
    "another id": ([up(MTE2, V, 1), down(MTE2, V, 2)], "deadlock", 1),
    "one set for two waits": ([*pair(MTE2, V), down(MTE2, V)], "deadlock", 2),
    "a cycle": ([down(MTE2, V), down(V, MTE2), up(V, MTE2), up(MTE2, V)], "deadlock", 0),
    "a full barrier before the set": ([down(MTE2, V), Barrier(ALL), up(MTE2, V)], "deadlock", 0),
    "S waits for what it has yet to issue": ([down(V, S), up(V, S)], "deadlock", 0),
    "no wait": ([*pair(MTE2, V), up(MTE2, V), Barrier(ALL)], "left raised", 2),
}


@pytest.mark.parametrize("name", CLEAN)
def test_what_is_ordered_or_in_doubt_is_clean(name):
    assert not list(hazards(CLEAN[name]))


@pytest.mark.parametrize("name", HAZARDS)
def test_each_hazard_is_found_with_its_place(name):
    events, kind, *positions = HAZARDS[name]
    assert next(hazards(events)) == Hazard(kind, tuple(positions))


def covered(access):
    return {start + byte for start in access.starts for byte in range(access.length)}


def test_a_history_agrees_with_a_map_of_bytes():
    random, history, last = Random(0), History(), {}
    for position in range(400):
        length = random.randint(1, 40)
        start = 2**16 - 300 + random.randrange(500)
        access = Access("writes", 0, start, length, length + random.randint(1, 30), random.randint(1, 4))
        assert history.last_to_touch(access) == max(last.get(byte, -1) for byte in covered(access))
        history.add(position, access)
        last |= dict.fromkeys(covered(access), position)


def races_by_reachability(events):
    """Straight from the rules: an op is complete at a later set on its pipe, and a wait holds its pipe."""
    before, raised = [], {}
    for position, event in enumerate(events):
        same_pipe = [each for each in range(position) if events[each].pipe == event.pipe]
        causes = [each for each in same_pipe if type(event) is SetFlag or type(events[each]) is WaitFlag]
        if type(event) is SetFlag:
            raised[event.flag] = position
        elif type(event) is WaitFlag:
            causes.append(raised.pop(event.flag))
        before.append(set(causes).union(*(before[each] for each in causes)))
    ops = [(position, event) for position, event in enumerate(events) if type(event) is Operation]
    return {
        (i, j)
        for (i, a), (j, b) in combinations(ops, 2)
        if a.pipe != b.pipe and i not in before[j]
        for x, y in [(*a.accesses, *b.accesses)]
        if conflict(x.use, y.use) and covered(x) & covered(y)
    }


def test_the_clocks_agree_with_reachability_on_random_traces():
    random, racing = Random(0), 0
    for _ in range(500):
        events, raised = [], []
        for _ in range(24):
            source, target = random.sample((V, MTE2, MTE3), 2)
            if random.random() < 0.2:
                place = ("vec", random.randrange(60), random.randint(1, 30))
                events.append(op(source, **{random.choice(("reads", "writes")): place}))
            elif (source, target) in raised:
                raised.remove((source, target))
                events.append(down(source, target))
            else:
                raised.append((source, target))
                events.append(up(source, target))
        events += [down(*flag) for flag in raised]
        found, expected = {each.positions for each in hazards(events)}, races_by_reachability(events)
        assert found <= expected and {later for _, later in found} == {later for _, later in expected}
        racing += bool(found)
    assert 100 < racing < 450
