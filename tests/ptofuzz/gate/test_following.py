import re
import time
from contextlib import nullcontext
from dataclasses import replace
from itertools import count

import pytest

from compiler.runner import Runner
from ptofuzz.campaign import clock, engine, planner
from ptofuzz.campaign.pairs import paired, with_some_paired
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.thorough import try_thoroughly
from ptofuzz.execute.trial import SAME_CPP, Case
from ptofuzz.feedback.following import Leads, followers
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.gate import policy, rulings
from ptofuzz.gate.summary import as_json, in_markdown, in_words
from ptofuzz.targets.builtin import Builtin
from ptofuzz.targets.compiler import Compiled
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.generations import EVERY_FORM
from ptoir.query import op_names

ABS, NEG, RELU = (Case(simple_kernel(f"pto.{name}")) for name in ("tabs", "tneg", "trelu"))


class Edited(Builtin):
    is_deterministic = False

    def __init__(self, edit):
        super().__init__(())
        self.edit = edit

    def compile(self, job, **options):
        compilation = super().compile(job, **options).compilation
        return Compiled(replace(compilation, cpp=self.edit(compilation.cpp)))


def changed(edit):
    harness = Harness(Target(), old=Harness(Target()))
    harness.compiler = Edited(edit)
    return harness


def test_only_what_differs_is_built_on_both_sides(monkeypatch):
    built, execute = [], Runner.execute
    monkeypatch.setattr(Runner, "execute", lambda self, units: built.extend(units) or execute(self, units))
    harness = changed(lambda cpp: "// A comment.\n" + cpp.replace("TNEG(", "pipe_barrier(PIPE_V);\nTNEG("))
    sample, differing, spared = try_thoroughly(harness, [ABS, NEG, RELU], most_alike=1)
    assert [each.module for each in built] == [ABS.module, NEG.module, NEG.module]
    assert sample.was_run and sample.old.was_run and not sample.difference
    assert differing.passes and differing.old.passes and differing.difference == {"+pipe_barrier"}
    assert spared.skipped == spared.old.skipped == SAME_CPP
    assert differing.judgement.expectations and not spared.judgement.expectations


def test_output_that_varies_by_itself_is_run_and_is_no_difference():
    calls = count()
    (trial,) = try_thoroughly(changed(lambda cpp: f"{cpp}\nint call{next(calls)};"), [ABS], most_alike=0)
    assert trial.was_run and trial.has_varied and not trial.difference


def test_a_change_that_alters_no_output_is_said_to_be_untested(gate):
    result = gate(old=Harness(Target()), programs=6)
    assert result.has_passed and as_json(result)["differed"] == as_json(result)["skipped"] == 0
    assert any(row.status == "SKIP" and row.info == SAME_CPP for row in result.rows)
    assert all("0 of 6 programs differed" in say(result) for say in (in_words, in_markdown))


def test_a_bug_of_both_in_the_one_program_that_is_run_is_no_error(gate, monkeypatch):
    def break_all_but_the_simplest(cpp):
        return cpp if cpp.count("\n") < 40 else re.sub(r"wait_flag\(.*", "", cpp)

    monkeypatch.setattr(Target, "compiler", lambda _: Edited(break_all_but_the_simplest))
    result = gate(old=Harness(Target()), programs=8)
    assert any(row.info.startswith("OLD fails too") for row in result.rows)
    assert result.has_passed and as_json(result)["differed"] == 0


def test_each_sort_of_difference_gets_its_turn_and_its_options():
    leads, rare = Leads(1), replace(NEG, options=frozenset({"graph-sync"}))
    for _ in range(100):
        leads.add(ABS, frozenset({"~TASSIGN"}))
    leads.add(rare, frozenset({"-wait_flag"}))
    assert leads.next("a5", 64) == ()
    assert leads.next("a3", 64) == (ABS, rare)
    cases = list(followers([rare], SupplySpec("1", "a3", EVERY_FORM)))
    assert {case.options for case in cases} == {rare.options}
    assert sum("pto.tneg" in op_names(case.module) for case in cases) > len(cases) / 2


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(planner, "UNTIMED_BATCH", 16)
    monkeypatch.setattr(planner, "_LEAST_AHEAD", 1)


def test_a_rare_difference_is_followed(gate, put_in_corpus, monkeypatch, small_batches, tmp_path):
    old = Harness(Target())
    put_in_corpus()
    (tmp_path / "gate/corpus/neg.pto").write_text(old.capabilities.spell(NEG.module))
    monkeypatch.setattr(Target, "compiler", lambda _: Edited(lambda cpp: cpp.replace("TNEG(", ";TNEG(")))
    result = gate(old=old, programs=16)
    assert result.has_passed and result.comparison.differed > 5


def test_a_failed_gate_ends_early_unless_told_how_many_programs(gate, monkeypatch, small_batches):
    old = Harness(Target())
    monkeypatch.setattr(policy, "_PLENTY_OF_FAILURES", 1)
    monkeypatch.setattr(rulings, "_PROGRAMS_FOR_A_REDUCTION", 1)
    monkeypatch.setattr(rulings, "_DIAGNOSED_WITH_OLD", 1)
    monkeypatch.setattr(rulings, "is_steady", lambda harness, claim: True)
    monkeypatch.setattr(Target, "compiler", lambda _: Edited(lambda cpp: re.sub(r"wait_flag\(.*", "", cpp)))
    result = gate(old=old, programs=None)
    assert result.has_failed and result.programs == 16


def test_a_time_takes_the_place_of_the_number_of_programs(gate):
    result = gate(programs=None, seconds=0.1)
    assert result.has_passed and result.programs > 0


def test_a_late_batch_is_waited_for(gate, monkeypatch):
    def slowly(cpp):
        time.sleep(0.02)
        return cpp

    monkeypatch.setattr(clock, "_LEAST_SECONDS", 0.05)
    monkeypatch.setattr(clock, "_OVERTIME_SECONDS", 0)
    monkeypatch.setattr(engine, "limited", lambda *_: nullcontext())
    monkeypatch.setattr(Target, "compiler", lambda _: Edited(slowly))
    assert gate(programs=None, seconds=0.01).programs > 0


def test_a_pair_shows_what_leaks_from_one_kernel_into_the_next():
    def leaking(cpp):
        return cpp.replace("TNEG(", "TABS(") if "TABS(" in cpp else cpp

    first, second = (replace(each, suggestions=[{}]) for each in (ABS, NEG))
    trials = try_thoroughly(changed(leaking), [first, second, paired(first, second)])
    assert [each.finding and each.finding.kind for each in trials] == [None, None, "divergence"]
    assert trials[-1].old.passes


def test_some_programs_are_paired_and_no_near_miss():
    cases = [replace(NEG, suggestions=[{}], seed=seed) for seed in (1, 12, 13, 24)]
    cases[-1] = replace(cases[-1], way="near miss")
    assert [len(each.module.kernels) for each in with_some_paired(cases, Builtin(()))] == [1, 2, 1, 1]
