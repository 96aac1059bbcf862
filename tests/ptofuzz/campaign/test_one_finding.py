"""A fault that shows in several ways is reported once, and two faults are reported twice."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from compiler.builtin import BuiltinCompiler
from compiler.faults import FAULTS, Fault, sync
from oracles.finding import PLANNED
from ptofuzz.campaign.nightly.failures import Failures
from ptofuzz.campaign.nightly.lessons import Lessons
from ptofuzz.execute.harness import Harness
from ptofuzz.reduce import Budget
from ptofuzz.store import State
from ptofuzz.store.catalog import Catalog
from ptofuzz.store.folders import amend
from ptofuzz.targets.target import Target
from ptofuzz.triage.causes.diagnosis import diagnose
from ptofuzz.triage.causes.explaining import explain
from ptofuzz.triage.steps import triage
from tests.compiler.exhibits import EXHIBITS, Exhibit

TO_SCALING_IN_A_LOOP = Exhibit(
    "race",
    """
    %m = tile mat, 1x16xui64; %f = tile scaling, 1x16xui64
    scf.for %i = %c0 to %n step %c1 {; load %m 1x16; tmov %m -> %f; }
    """,
    element="ui64",
)


def in_a_loop(op, tile="1x8xf32"):
    body = f"load %a 1x8; load %b 1x8; {op} %a, %b -> %a; store %a 1x8"
    tiles = f"%a = tile vec, {tile}; %b = tile vec, {tile}"
    return Exhibit("divergence", f"{tiles}; scf.for %i = %c0 to %n step %c1 {{; {body}; }}")


def failure(faults, exhibit=None):
    harness, exhibit = Harness(Target(faults=tuple(faults.split()))), exhibit or EXHIBITS[faults.split()[0]]
    (diagnosis,) = diagnose(harness, harness.run(exhibit.cases()[:1]))
    assert diagnosis.finding.kind == exhibit.kind
    return harness, diagnosis


def reduced(faults, exhibit=None):
    return triage(*failure(faults, exhibit), Budget())


@pytest.fixture
def edit_cpp(monkeypatch):
    """Makes the builtin compiler edit its C++, whenever it has the harmless fault `subset-may-grow`."""
    compile_module = BuiltinCompiler.compile

    def install(pattern, replacement):
        def compile_edited(self, module, **options):
            done = compile_module(self, module, **options)
            is_faulty = "subtile-bounds" not in self._pipeline.rules
            return replace(done, cpp=re.sub(pattern, replacement, done.cpp)) if is_faulty else done

        monkeypatch.setattr(BuiltinCompiler, "compile", compile_edited)
        return "subset-may-grow"

    return install


def test_a_planner_bug_is_told_by_what_the_planner_overlooks():
    triaged = reduced("back-edge-not-live")
    assert triaged.cause.trigger == {"scf.for"} and PLANNED in triaged.cause.marks
    assert "each tile at an address of its own" in triaged.record.neighbours


def test_a_race_in_the_same_program_does_not_clear_the_planner():
    assert PLANNED in failure("back-edge-not-live back-edge-unsynced")[1].place


@pytest.mark.parametrize(
    ("fault", "traits"),
    [
        ("back-edge-unsynced", ("scf.for", "across a back edge")),
        ("scaling-move-on-mte1", ("TMOV to scaling",)),
    ],
)
def test_an_unusual_op_is_named_only_if_the_race_needs_it(fault, traits):
    harness, diagnosis = failure(fault, TO_SCALING_IN_A_LOOP)
    assert diagnosis.route == "TMOV to scaling"
    assert triage(harness, diagnosis, Budget()).signature.traits == traits


def test_an_op_at_fault_is_not_lost_to_a_second_bug_in_its_loop(monkeypatch):
    both = type("Both", (sync._ScalingOnMte1, sync._NoBackEdges), {})
    monkeypatch.setitem(FAULTS, "back-edge-unsynced", Fault("back-edge-unsynced", "", sync._with(both)))
    with_other_work = TO_SCALING_IN_A_LOOP._replace(
        template="%a = tile vec, 1x16xui64;"
        + TO_SCALING_IN_A_LOOP.template.replace("-> %f;", "-> %f; load %a 1x16; store %a 1x16;")
    )
    assert reduced("back-edge-unsynced", with_other_work).signature.traits == ("TMOV to scaling",)


def test_a_loop_that_only_repeats_an_op_is_not_named():
    stored_twice = Exhibit(
        "race", "%a = tile vec, 8x8xf32; load %a 8x8; scf.for %i = %c0 to %n step %c1 {; store %a 8x8; }"
    )
    assert reduced("gm-unsynced", stored_twice).signature.traits == ("global memory",)


def test_a_reduction_does_not_slide_into_the_bug_of_a_plainer_op(edit_cpp):
    fault = edit_cpp(r"(?m)^( {4,})T(ADD|MUL)\(", r"\1TMIN(")
    triaged = reduced(fault, in_a_loop("tmul"))
    assert triaged.signature.traits == ("pto.tmul", "scf.for")
    assert triaged.cpp.splitlines()[triaged.record.line - 1].strip().startswith("TMIN(")


def test_a_bug_of_every_binary_op_is_named_by_their_family(edit_cpp):
    fault = edit_cpp(r"(?m)^( {4,})T(ADD|SUB|MUL|DIV|MAX|MIN)\((\w+), (\w+), (\w+)\)", r"\1TSUB(\3, \5, \4)")
    cause = reduced(fault, in_a_loop("tmul")).cause
    assert cause.signature.traits == ("elementwise op", "scf.for")
    assert cause.fits(failure(fault, in_a_loop("tmax"))[1])


def test_a_failure_that_outlives_the_known_trigger_is_not_explained(edit_cpp):
    with_tail = in_a_loop("tsub", "2x8xf32, valid=1x8")
    harness, diagnosis = failure(edit_cpp(r"TSUB\(", "TMUL("), with_tail)
    general = triage(harness, diagnosis, Budget()).cause
    of_loops = replace(
        general, trigger=general.trigger | {"scf.for"}, remedies=("scf.for -> its first trip",)
    )
    assert of_loops.fits(diagnosis)
    ((left, cause),) = explain(harness, [of_loops], [diagnosis.trial])
    assert cause is None and all(op.name != "scf.for" for op in left.trial.case.module.walk())

    harness, diagnosis = failure(edit_cpp(r"(?m)^( {4,})TSUB\(", r"\1TMUL("), with_tail)
    assert explain(harness, [of_loops], [diagnosis.trial])[0].cause == of_loops


def test_an_audit_uncovers_a_bug_that_needs_more_than_the_known_one(tmp_path):
    failures, state = Failures(), State.empty()
    failures.active.keep_in(Catalog(tmp_path, state), state)
    failures.active.add(reduced("gap-too-small"), 0.0)
    harness, diagnosis = failure("back-edge-not-live")
    failures.add(explain(harness, failures.active.known, [diagnosis.trial]), 0.0)
    assert [each.hits for each in failures.active.values()] == [2]
    suspect = failures.next_to_audit()
    failures.settle(suspect, triage(harness, suspect.failure, Budget()))
    assert len({each.record.cause for each in failures.active.values()}) == 2


def test_lessons_outlast_a_run_but_only_guises_a_build_or_a_finding(tmp_path):
    def run_knowing(lessons):
        failures = Failures()
        failures.active.keep_in(catalog, state)
        failures.recall(lessons)
        return failures

    state, triaged = State.empty(), reduced("store-attributes-dropped")
    catalog, name, guise = (
        Catalog(tmp_path, state),
        triaged.record.signature,
        replace(triaged.cause, place=("a",)),
    )
    first = run_knowing(Lessons(repeats=[(guise.lead, 9)], audit_seconds=5))
    first.active[first.active.add(triaged, 0.0)].guises[guise] = None
    stored = first.lessons("old", [name]).encoded()

    second = run_knowing(lessons := Lessons.read(stored, "old", {name}))
    assert (lessons.repeats, lessons.audit_seconds, second.active.known) == ([(guise.lead, 4)], 5, ())
    second.active.confirm(catalog.findings[name], triaged.cause, 0.0)
    assert second.active.known == (triaged.cause, guise)
    assert Lessons.read(stored, "new", {name}) == Lessons({name: [guise]}, "new")
    assert Lessons.read(stored, "old", set()).repeats == []
    assert Lessons.read(b'{"guises": 1}', "old", {name}) == Lessons(build="old")


def test_a_bug_stored_under_another_name_is_not_found_again(night):
    fault = "back-edge-not-live"
    settings = {"own_kernels": EXHIBITS[fault].cases()[:1]}
    (first,) = night(fault, **settings)["findings"]
    amend(Path(first["path"]), signature="divergence [pto.tadd, scf.for]", cause=None, site=None)
    (second,) = night(fault, **settings)["findings"]
    assert (second["path"], second["hits"]) == (first["path"], 2)
    atomic = "store-attributes-dropped"
    summary = night(fault, atomic, own_kernels=EXHIBITS[atomic].cases()[:1])
    assert sorted(each["state"] for each in summary["findings"]) == ["known", "new"]


def test_two_bugs_of_a_load_have_two_causes_before_any_reduction():
    first, second = (failure(fault)[1] for fault in ("offset-in-32-bits", "outer-strides-dense"))
    assert (first.place, first.marks) == (second.place, second.marks) and first.id != second.id
