"""What is reported, and what is said to be unchecked, where the sources allow several readings."""

import pytest

from compiler.trace import ALL, FIX, MTE1, MTE2, MTE3, Barrier, M, S, V
from oracles.races import check_events
from tests.oracles.test_races import LOAD, OTHER, STORE, TILE, USE, down, op, pair, up

MAT, ACC, LONG = ("mat", 0, 64), ("acc", 0, 64), ("vec", 0, 4096)
WHOLE = (range(4096),)
MAKE, FAR = op(V, writes=TILE), ("vec", 8192, 64)
PAD, TO_LEFT = op(MTE2, writes=MAT, other_pipe=MTE1), op(MTE1, reads=MAT)
TO_MAT = op(MTE3, reads=TILE, writes=MAT, other_pipe=FIX)
PRODUCT, DRAIN = op(M, writes=ACC, has_phase=True), op(FIX, reads=ACC, has_phase=True)
FILL = op(V, writes=LONG, long_tiles=WHOLE)
UP, DOWN = pair(MTE2, V)

FINDINGS = {
    "a lost wait, and the flag used again": ([LOAD, UP, USE, Barrier(ALL), LOAD, UP, DOWN, USE], "unordered"),
    "each set doubled and no wait": ([UP, UP], "left raised"),
    "a set without a wait, whose order is spare": ([UP, LOAD, Barrier(ALL), UP, DOWN, USE], "left raised"),
    "two sets and one wait": ([LOAD, UP, UP, DOWN, USE], "left raised"),
    "a race after a second set": ([UP, UP, DOWN, op(V, writes=OTHER), STORE], "unordered"),
    "a race or a deadlock": ([UP, LOAD, UP, DOWN, USE, DOWN], "unordered"),
    "a race beside an op in doubt": ([PAD, LOAD, USE], "unordered"),
    "an op in doubt, on either pipe": ([MAKE, TO_MAT], "unordered"),
    "a race beside a phase": ([PRODUCT, DRAIN, LOAD, USE], "unordered"),
    "a phase on one side": ([PRODUCT, op(FIX, reads=ACC)], "unordered"),
    "a race beside a flag to itself": ([*pair(V, V), LOAD, USE], "unordered"),
    "a race after a flag to all": ([*pair(MTE2, ALL), LOAD, USE], "unordered"),
    "V reads what V wrote": ([MAKE, USE], "unordered"),
    "V writes what V read": ([USE, MAKE], "unordered"),
    "V writes twice": ([MAKE, MAKE], "unordered"),
    "a long tile written twice": ([FILL, FILL], "unordered"),
    "a long tile written after a read": ([op(V, reads=LONG, long_tiles=WHOLE), FILL], "unordered"),
    "a sub-tile of a long tile": ([FILL, USE], "unordered"),
    "a long tile written in part": (
        [op(V, writes=TILE, long_tiles=WHOLE), op(V, reads=LONG, long_tiles=WHOLE)],
        "unordered",
    ),
    "a chain and another conflict": (
        [op(V, reads=FAR, writes=LONG, long_tiles=WHOLE), op(V, reads=LONG, writes=FAR, long_tiles=WHOLE)],
        "unordered",
    ),
    "before an op that ends with a barrier": ([MAKE, op(V, reads=TILE, inner="last barrier")], "unordered"),
    "after an op with a barrier inside": ([op(V, writes=TILE, inner="barrier"), USE], "unordered"),
    "S and an op with a barrier inside": (
        [op(V, writes=TILE, inner="barrier"), op(S, reads=TILE)],
        "unordered",
    ),
}
UNCHECKED = {
    "right only if counted": ([LOAD, UP, UP, DOWN, DOWN, USE], "EVENT_ID0) is set again"),
    "ordered for one pipe": ([MAKE, *pair(V, FIX), TO_MAT], "may run on MTE3 or on FIX"),
    "on the pipe of its reader, or not": ([PAD, TO_LEFT], "may run on MTE2 or on MTE1"),
    "a chain": ([FILL, op(V, reads=LONG, writes=FAR, long_tiles=WHOLE)], "16 repeats"),
    "a chain in place": ([FILL, op(V, reads=LONG, writes=LONG, long_tiles=WHOLE)], "16 repeats"),
    "phases": ([PRODUCT, DRAIN], "accumulator phases"),
    "a bare set": ([MAKE, up(V, MTE3), USE, down(V, MTE3)], "acts as a barrier"),
    "inner flags": ([MAKE, op(V, reads=TILE, inner="flags")], "inside an op"),
    "an inner barrier": ([MAKE, op(V, reads=TILE, inner="barrier")], "inside an op"),
    "a flag to itself": ([MAKE, *pair(V, V), USE], "(PIPE_V, PIPE_V, EVENT_ID0) does not join"),
    "a flag from all": ([LOAD, *pair(ALL, V), USE], "(PIPE_ALL, PIPE_V, EVENT_ID0) does not join"),
    "GM between the cores": ([STORE, op(MTE2, reads=(0, 0, 32), writes=MAT)], "two kinds of core"),
}
CHECKED = {
    "ordered for both pipes": [MAKE, *pair(V, FIX), *pair(V, MTE3), TO_MAT],
    "an op in doubt that shares nothing": [PAD, LOAD, UP, DOWN, USE],
    "phases and a flag": [PRODUCT, *pair(M, FIX), DRAIN],
    "a set whose wait is queued": [down(MTE3, V), UP, DOWN, UP, DOWN, up(MTE3, V)],
    "a vector barrier": [MAKE, Barrier(V), USE],
    "a round trip": [MAKE, *pair(V, MTE3), *pair(MTE3, V), USE],
    "after an op that ends with a barrier": [op(V, writes=TILE, inner="last barrier"), USE],
}


@pytest.mark.parametrize("name", FINDINGS)
def test_what_fails_under_every_reading_is_found(name):
    events, kind = FINDINGS[name]
    assert check_events(events, "a3").hazard.kind == kind


@pytest.mark.parametrize("name", UNCHECKED)
def test_what_fails_under_some_readings_is_said(name):
    events, words = UNCHECKED[name]
    _, hazard, (sentence,) = check_events(events, "a3")
    assert hazard is None and words in sentence


@pytest.mark.parametrize("name", CHECKED)
def test_a_doubt_that_decides_nothing_is_not_said(name):
    assert check_events(CHECKED[name], "a3")[1:] == (None, ())


def test_the_vector_pipe_of_a5_is_in_order():
    assert check_events([MAKE, USE, MAKE], "a5")[1:] == (None, ())


def test_a_cut_trace_shows_races_but_no_missing_partner():
    assert check_events([LOAD, USE], "a3", cut=True).hazard.kind == "unordered"
    assert check_events([DOWN, Barrier(ALL)], "a3", cut=True).hazard.kind == "deadlock"
    _, hazard, (sentence,) = check_events([LOAD, UP, down(MTE3, V)], "a3", cut=True)
    assert hazard is None and "cut" in sentence
