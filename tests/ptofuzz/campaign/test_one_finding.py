"""A fault that shows in several ways is reported once, and two faults are reported twice."""

import math
from pathlib import Path

import pytest

from compiler.faults import FAULTS, Fault, sync
from oracles.finding import PLANNED
from ptofuzz.campaign.batch import Batch, BatchResult, try_batch
from ptofuzz.campaign.nightly.failures import Failures
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.placement import with_placement_tried
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.reduce import Budget
from ptofuzz.store import State
from ptofuzz.store.catalog import Catalog
from ptofuzz.store.folders import amend
from ptofuzz.targets.target import Target
from ptofuzz.triage.signature import Signature
from ptofuzz.triage.steps import triage
from ptoir.generations import EVERY_FORM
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
def failures(tmp_path):
    failures, state = Failures(), State.empty()
    failures.active.keep_in(Catalog(tmp_path, state), state)
    return failures


def meet(failures, harness, trial, *, reduces=True):
    failures.add(BatchResult(failures=[trial]), 0.0)
    while reduces and (due := failures.next_to_reduce(only_unreported=False)):
        failures.settle(due.failure.symptom, triage(harness, due, Budget(math.inf)))


@pytest.mark.parametrize(
    ("fault", "traits"),
    [("back-edge-not-live", "scf.for, planned addresses"), ("gap-too-small", "planned addresses")],
)
def test_a_planner_bug_is_told_by_what_the_planner_overlooks(fault, traits):
    record = triage(*failure(fault), Budget(math.inf)).record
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
    assert (
        "planned"
        not in triage(*failure("subtile-loses-stride", two_tiles), Budget(-math.inf)).record.signature
    )


@pytest.mark.parametrize(
    ("fault", "cause"), [("back-edge-unsynced", "scf.for"), ("scaling-move-on-mte1", "TMOV to scaling")]
)
def test_an_unusual_op_is_named_only_if_the_race_needs_it(fault, cause):
    harness, trial = failure(fault, TO_SCALING_IN_A_LOOP)
    assert trial.finding.key == "unordered: TMOV to scaling"
    assert triage(harness, trial, Budget(math.inf)).signature.traits == (cause,)


def test_a_race_that_needs_a_shifted_overlap_is_not_the_unusual_ops():
    overlapping = Exhibit(
        "race",
        """
        %a = tile addr = %q0 : mat, 1x64xui64; load %a 1x64
        %b = tile addr = %q128 : mat, 1x16xui64; %f = tile addr = %q0 : scaling, 1x16xui64; tmov %b -> %f
        """,
        element="ui64",
    )
    harness, trial = failure("overlap-needs-same-start", overlapping)
    assert trial.finding.key == "unordered: TMOV to scaling"
    assert triage(harness, trial, Budget(math.inf)).signature.traits == ("shifted overlap",)


def test_a_loop_that_only_repeats_an_op_is_not_named():
    stored_twice = Exhibit(
        "race", "%a = tile vec, 8x8xf32; load %a 8x8; scf.for %i = %c0 to %n step %c1 {; store %a 8x8; }"
    )
    assert triage(*failure("gm-unsynced", stored_twice), Budget(math.inf)).signature.traits == (
        "write after write of GM",
    )


def test_a_wrong_result_after_its_trap_is_listed_as_a_twin(failures):
    for exhibit in (MISALIGNED_COLUMN, None):
        meet(failures, *failure("column-offset-by-valid-rows", exhibit))
    (entry,) = failures.active.values()
    assert (entry.record.kind, entry.hits) == ("fault", 2)
    assert entry.twins == ["divergence [pto.subset, DN tile, run-time tile offset, tail]"]


@pytest.mark.parametrize(
    ("first", "second", "left_over"),
    [
        (("back-edge-unsynced",), ("scaling-move-on-mte1", TO_SCALING_IN_A_LOOP), 1),
        (("column-offset-by-valid-rows", MISALIGNED_COLUMN), ("column-offset-by-valid-rows",), 0),
        (("column-offset-by-valid-rows", MISALIGNED_COLUMN), ("store-attributes-dropped",), 1),
    ],
)
def test_a_stopped_run_stores_only_what_resembles_no_finding(failures, first, second, left_over):
    meet(failures, *failure(*first))
    meet(failures, *failure(*second), reduces=False)
    assert len(failures.abandon()) == left_over
    assert [entry.hits for entry in failures.active.values()] == [2 - left_over]
    assert [len(entry.twins) for entry in failures.active.values()] == [1 - left_over]


def test_a_known_planner_bug_explains_its_own_failures_and_no_other():
    planner, atomic = "gap-too-small", "store-attributes-dropped"
    known = Signature("divergence", "", (PLANNED,))
    cases = tuple(EXHIBITS[fault].cases()[0] for fault in (planner, atomic))
    batch = Batch(SupplySpec("1", "a3", EVERY_FORM), cases, len(cases), math.inf, (known,))
    result = try_batch(Harness(Target(faults=(planner, atomic))), batch)
    assert result.known_hits == {known: 1}
    assert [trial.case for trial in result.failures] == [cases[1]]


def test_a_race_in_the_same_program_does_not_clear_the_planner():
    harness = Harness(Target(faults=("back-edge-not-live", "back-edge-unsynced")))
    (trial,) = with_placement_tried(harness, harness.run(EXHIBITS["back-edge-not-live"].cases()[:1]))
    assert PLANNED in trial.finding.circumstances


def test_a_planner_bug_stored_by_its_ops_is_not_found_again(night):
    fault = "back-edge-not-live"
    settings = {"own_kernels": EXHIBITS[fault].cases()[:1]}
    (first,) = night(fault, **settings)["findings"]
    amend(Path(first["path"]), signature="divergence [pto.tadd, scf.for]")
    (second,) = night(fault, **settings)["findings"]
    assert (second["path"], second["hits"]) == (first["path"], 2)


def test_a_replayed_planner_bug_hides_no_other(night):
    planner, atomic = "gap-too-small", "store-attributes-dropped"
    night(planner, own_kernels=EXHIBITS[planner].cases()[:1])
    summary = night(planner, atomic, own_kernels=EXHIBITS[atomic].cases()[:1])
    assert [each["state"] for each in summary["findings"]] == ["known", "new"]


def test_an_op_at_fault_is_not_lost_to_a_second_bug_in_its_loop(monkeypatch):
    both = type("Both", (sync._ScalingOnMte1, sync._NoBackEdges), {})
    monkeypatch.setitem(FAULTS, "back-edge-unsynced", Fault("back-edge-unsynced", "", sync._with(both)))
    with_other_work = TO_SCALING_IN_A_LOOP._replace(
        template="%a = tile vec, 1x16xui64;"
        + TO_SCALING_IN_A_LOOP.template.replace("-> %f;", "-> %f; load %a 1x16; store %a 1x16;")
    )
    triaged = triage(*failure("back-edge-unsynced", with_other_work), Budget(math.inf))
    assert triaged.signature.traits == ("TMOV to scaling",)
