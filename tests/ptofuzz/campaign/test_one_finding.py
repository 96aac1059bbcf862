"""A fault that shows in several ways is reported once, and two faults are reported twice."""

import math

import pytest

from ptofuzz.campaign.batch import BatchResult
from ptofuzz.campaign.ledger import Ledger, symptom
from ptofuzz.findings.triage import triage
from ptofuzz.harness import Harness
from ptofuzz.state import State
from ptofuzz.state.catalog import Catalog
from ptofuzz.target import Target
from tests.compiler.exhibits import EXHIBITS, Exhibit

TO_SCALING_IN_A_LOOP = Exhibit(
    "race",
    """
    %m = tile mat, 1x16xui64; %f = tile scaling, 1x16xui64
    scf.for %i = %c0 to %n step %c1 {; load %m 1x16; tmov %m -> %f; }
    """,
    element="ui64",
)
MISALIGNED_COLUMN = Exhibit(
    "fault",
    """
    %t = tile vec, 8x4xf32, valid=1x4, dn; load %t 1x4 strides 1x1
    %s = subset %t[%c0, %n] 8x1 -> vec, 8x1xf32, valid=1x1, dn; store %s 1x1 strides 1x1
    """,
)


def failure(fault, exhibit=None):
    harness, exhibit = Harness(Target(faults=(fault,))), exhibit or EXHIBITS[fault]
    (trial,) = harness.run(exhibit.cases()[:1])
    assert trial.finding.kind == exhibit.kind
    return harness, trial


@pytest.fixture
def ledger(tmp_path):
    ledger, state = Ledger(), State.empty()
    ledger.entries.keep_in(Catalog(tmp_path, state), state)
    return ledger


def meet(ledger, harness, trial, *, reduces=True):
    ledger.add(BatchResult(failures=[trial]), 0.0)
    while reduces and (due := ledger.next_to_reduce(only_unreported=False)):
        ledger.settle(symptom(due), triage(harness, due, math.inf))


@pytest.mark.parametrize(
    ("fault", "traits"),
    [("back-edge-not-live", "scf.for, planned addresses"), ("gap-too-small", "planned addresses")],
)
def test_a_planner_bug_is_told_by_what_the_planner_overlooks(fault, traits):
    record = triage(*failure(fault), math.inf).record
    assert record.signature == f"divergence [{traits}]"
    assert "each tile at an address of its own" in record.neighbours


def test_a_bug_that_any_addresses_show_is_not_the_planners():
    two_tiles = Exhibit(
        "divergence",
        """
        %a = tile vec, 8x16xf32; load %a 8x16; %s = subset %a[%c0, %c0] 8x8
        %b = tile vec, 8x8xf32; tneg %s -> %b; store %b 8x8
        """,
    )
    assert "planned" not in triage(*failure("subtile-loses-stride", two_tiles), -math.inf).record.signature


@pytest.mark.parametrize(
    ("fault", "cause"), [("back-edge-unsynced", "scf.for"), ("scaling-move-on-mte1", "TMOV to scaling")]
)
def test_an_unusual_op_is_named_only_if_the_race_needs_it(fault, cause):
    harness, trial = failure(fault, TO_SCALING_IN_A_LOOP)
    assert trial.finding.key == "unordered: TMOV to scaling"
    assert triage(harness, trial, math.inf).signature.traits == (cause,)


def test_a_loop_that_only_repeats_an_op_is_not_named():
    stored_twice = Exhibit(
        "race", "%a = tile vec, 8x8xf32; load %a 8x8; scf.for %i = %c0 to %n step %c1 {; store %a 8x8; }"
    )
    assert triage(*failure("gm-unsynced", stored_twice), math.inf).signature.traits == (
        "write after write of GM",
    )


def test_a_wrong_result_after_its_trap_is_listed_as_a_twin(ledger):
    for exhibit in (MISALIGNED_COLUMN, None):
        meet(ledger, *failure("column-offset-by-valid-rows", exhibit))
    (entry,) = ledger.entries.values()
    assert (entry.record.kind, entry.hits) == ("fault", 2)
    assert entry.twins == ["divergence [pto.subset, DN tile, run-time tile offset, tail]"]


@pytest.mark.parametrize(
    ("first", "second", "left_over"),
    [
        (("back-edge-unsynced",), ("back-edge-unsynced", TO_SCALING_IN_A_LOOP), 0),
        (("back-edge-unsynced",), ("scaling-move-on-mte1",), 1),
        (("column-offset-by-valid-rows", MISALIGNED_COLUMN), ("column-offset-by-valid-rows",), 0),
        (("column-offset-by-valid-rows", MISALIGNED_COLUMN), ("store-attributes-dropped",), 1),
    ],
)
def test_a_stopped_run_stores_only_what_resembles_no_finding(ledger, first, second, left_over):
    meet(ledger, *failure(*first))
    meet(ledger, *failure(*second), reduces=False)
    assert len(ledger.abandon()) == left_over
    assert [entry.hits for entry in ledger.entries.values()] == [2 - left_over]
