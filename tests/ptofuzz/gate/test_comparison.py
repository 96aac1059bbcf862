from dataclasses import replace
from itertools import cycle

import pytest

from compiler.results import Compilation
from ptofuzz.execute.harness import Harness
from ptofuzz.gate import running
from ptofuzz.gate.subject import Subject
from ptofuzz.targets.target import Target

ESCAPE, GROWS = "tstore-window-unchecked", "subset-may-grow"


def compiler_with(*faults):
    return Harness(Target(faults=faults))


def names(programs):
    return [name for name, _ in programs]


@pytest.fixture(autouse=True)
def corpus(put_in_corpus):
    put_in_corpus("tstore-window-too-large", "subset-grows", "add-dtypes-differ")


def test_a_bug_of_both_passes(gate):
    result = gate(ESCAPE, old=compiler_with(ESCAPE))
    assert result.has_passed and not result.bugs
    assert result.comparison.new == result.comparison.old == {"OK": 2, "FAIL": 1, "SKIP": 0}


def test_only_what_new_broke_fails(gate):
    result = gate(ESCAPE, GROWS, old=compiler_with(ESCAPE, "operands-unchecked"))
    assert not result.has_passed
    assert names(result.comparison.newly_failing) == ["corpus/subset-grows.pto"]
    assert names(result.comparison.newly_fixed) == ["corpus/add-dtypes-differ.pto"]
    assert [bug.record.key for bug in result.bugs] == ["subtile-bounds"]


def test_a_failure_that_old_has_now_and_then_is_not_news(gate):
    class Unsteady(Harness):
        turns = cycle([compiler_with(), compiler_with(ESCAPE)])

        def run(self, cases, *, build=True):
            return next(self.turns).run(cases, build=build)

    result = gate(ESCAPE, old=Unsteady(Target()))
    assert result.has_passed and result.flaky == ["corpus/tstore-window-too-large.pto"]


@pytest.mark.parametrize(("syntax", "passes"), [(None, False), ("august", True)])
def test_losing_an_op_fails_unless_its_generation_has_none(gate, monkeypatch, syntax, passes):
    class WithoutSubset(Subject):
        def run_new(self, cases):
            refusal = Compilation("rejected", diagnostic="custom op 'pto.subset' is unknown")
            return [
                replace(trial, compilation=refusal, skipped="this compiler has no pto.subset")
                if any(op.name == "pto.subset" for op in trial.case.module.walk())
                else trial
                for trial in super().run_new(cases)
            ]

    WithoutSubset.syntax = syntax
    monkeypatch.setattr(running, "Subject", WithoutSubset)
    result = gate(old=compiler_with())
    assert result.has_passed == passes and result.comparison.new["SKIP"] == 1
