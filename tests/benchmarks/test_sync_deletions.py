"""The benchmark that deletes flags and barriers, and its proofs."""

from collections import Counter

import pytest

from benchmarks import barrier_proofs as proofs
from benchmarks.sync_deletions import ALL_AT_ONCE, FOUND, UNREACHED, measure
from compiler.trace import MTE3, Barrier, V
from ptofuzz.execute.harness import Harness
from ptofuzz.targets.target import Target
from tests.compiler.exhibits import Exhibit
from tests.oracles.test_races import OTHER, TILE, USE, down, op, pair, up

MAKE, LONG = op(V, writes=TILE), ("vec", 0, 4096)
LOOP = """
%a = tile vec, 8x8xf32
scf.for %i = %c0 to %n step %c1 {; load %a 8x8; tabs %a -> %a; tneg %a -> %a; store %a 8x8; }
"""


def outcomes(text):
    return Counter(each[:2] for each in measure(Harness(Target()), Exhibit("race", text).cases()[0], seeds=1))


def test_each_deletion_from_a_loop_is_found():
    found = outcomes(LOOP)
    assert set(found) == {(each, FOUND) for each in ("set_flag", "wait_flag", "pipe_barrier", ALL_AT_ONCE)}
    assert found["wait_flag", FOUND] == 4


def test_a_statement_that_no_launch_reaches_is_a_miss():
    never = "%p = arith.cmpi eq, %c0, %c1 : index\nscf.if %p {; tabs %a -> %a; tneg %a -> %a; }"
    assert outcomes(LOOP + never)["pipe_barrier", UNREACHED] == 1


@pytest.mark.parametrize(
    ("first", "rest", "ground"),
    [
        (MAKE, [USE], proofs.NEEDED),
        (USE, [MAKE], proofs.NEEDED),
        (MAKE, [op(V, reads=OTHER)], proofs.PROVEN),
        (MAKE, [Barrier(V), USE], proofs.PROVEN),
        (MAKE, [*pair(V, MTE3), *pair(MTE3, V), USE], proofs.PROVEN),
        (MAKE, [*pair(MTE3, V), *pair(V, MTE3), USE], proofs.BARE_SET),
        (MAKE, [up(V, MTE3), USE, down(V, MTE3)], proofs.BARE_SET),
        (MAKE, [op(V, reads=TILE, inner="flags")], proofs.INNER),
        (op(V, writes=LONG), [op(V, reads=LONG)], proofs.CHAIN),
        (op(V, writes=LONG), [USE], proofs.NEEDED),
    ],
)
def test_a_proof_names_the_ground_on_which_a_barrier_can_go(first, rest, ground):
    assert proofs.without_barriers([first, Barrier(V), *rest], {1}) == ground
