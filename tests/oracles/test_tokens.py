"""The order that get_buf and rls_buf give."""

from types import SimpleNamespace

import numpy as np
import pytest

from compiler.runner import Runner
from compiler.trace import ALL, MTE2, MTE3, Barrier, GetBuf, ReleaseBuf, V
from oracles.races import check_events, check_order
from tests.compiler.builtin.shorthand import kernel
from tests.compiler.shim_kernels import unit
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


def store_then_load(last_load, own_tokens):
    """A store to GM and a load of the same bytes, under buffer ids that the C++ has and the IR may have."""
    token = "pto.get_buf [#pto.pipe_event_type<TLOAD>, 0]" * own_tokens
    body = f"""auto a = at<Vec<float, 1, 8>>(0), b = at<Vec<float, 1, 8>>(32);
        get_buf(PIPE_MTE3, 0, 0); put(p, a); rls_buf(PIPE_MTE3, 0, 0); get({last_load}, p);"""
    return unit("float* p", body, np.zeros(8, np.float32), arch="a5"), kernel(token, "p:*f32", "a5", "kernel")


def test_a_compilers_buffer_ids_are_excused_from_gm_and_from_nothing_else():
    cases = [store_then_load("b", False), store_then_load("a", False), store_then_load("b", True)]
    orders = []
    for (built, module), execution in zip(cases, Runner().execute([each for each, _ in cases]), strict=True):
        expectation = SimpleNamespace(launch=built.launches[0], executed=())
        orders.append(check_order(module, [(expectation, execution.runs[0])], orders_gm=len(orders) == 2))
    excused, on_a_tile, by_hand = orders
    assert excused.finding is None and "race on GM" in excused.unchecked[0][0]
    assert on_a_tile.finding.race.where == "bytes 0..31 of vec"
    assert by_hand.finding.race.where == "bytes 0..31 of %p"
    assert by_hand.finding.race.missing == "rls_buf(PIPE_MTE3)/get_buf(PIPE_MTE2)"
