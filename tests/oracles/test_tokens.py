"""The order that get_buf and rls_buf give."""

import pytest

from compiler.trace import ALL, MTE2, MTE3, Barrier, GetBuf, ReleaseBuf, V
from oracles.races import check_events
from tests.oracles.test_races import LOAD, STORE, TILE, USE, op

MAKE = op(V, reads=TILE, writes=TILE)


def guarded(event, token=0, mode=0):
    return [GetBuf(event.pipe, token, mode), event, ReleaseBuf(event.pipe, token)]


LOOP = [*guarded(LOAD), *guarded(MAKE), *guarded(STORE)] * 2
FINDINGS = {
    "another id": ([*guarded(LOAD), *guarded(USE, 1)], "unordered"),
    "a release before the op": ([GetBuf(MTE2, 0), ReleaseBuf(MTE2, 0), LOAD, *guarded(USE)], "unordered"),
    "a get that does not wait": ([*guarded(LOAD), *guarded(USE, mode=1)], "unordered"),
    "a second get by the holder": ([GetBuf(V, 0), *guarded(USE)], "deadlock"),
    "a barrier before the release": (
        [GetBuf(V, 0), GetBuf(MTE2, 0), Barrier(ALL), ReleaseBuf(V, 0)],
        "deadlock",
    ),
    "held at the end": ([GetBuf(V, 0), USE], "left raised"),
    "a release by another pipe": ([GetBuf(V, 0), ReleaseBuf(MTE3, 0)], "not held"),
}
ORDERED = {
    "a loop": LOOP,
    "through a second id": [
        *guarded(LOAD),
        GetBuf(V, 1),
        *guarded(MAKE),
        ReleaseBuf(V, 1),
        *guarded(STORE, 1),
    ],
    "past a turn that did not wait": [*guarded(LOAD), *guarded(op(MTE3), mode=1), *guarded(USE)],
}


@pytest.mark.parametrize("name", FINDINGS)
def test_a_hazard_is_found(name):
    events, kind = FINDINGS[name]
    assert check_events(events, "a5").hazard.kind == kind


@pytest.mark.parametrize("name", ORDERED)
def test_turns_follow_the_program(name):
    assert check_events(ORDERED[name], "a5")[1:] == (None, ())


def test_no_get_or_release_can_be_deleted():
    for position, event in enumerate(LOOP):
        if isinstance(event, GetBuf | ReleaseBuf):
            assert check_events(LOOP[:position] + LOOP[position + 1 :], "a5").hazard, position


def test_an_order_that_rests_on_nested_turns_is_in_doubt():
    events = [GetBuf(MTE2, 0), LOAD, *guarded(USE), ReleaseBuf(MTE2, 0)]
    _, hazard, (sentence,) = check_events(events, "a5")
    assert hazard is None and "issued after it" in sentence
