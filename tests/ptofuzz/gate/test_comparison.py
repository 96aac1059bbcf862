import re
from dataclasses import replace
from itertools import cycle

import pytest

from compiler.results import Compilation
from ptofuzz.execute.harness import Harness
from ptofuzz.gate import rulings
from ptofuzz.targets.builtin import Builtin
from ptofuzz.targets.compiler import Capabilities, Compiled
from ptofuzz.targets.target import Target
from ptoir.generations import AUGUST, EVERY_FORM, Syntax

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
    old = compiler_with()
    old.run = compiler_with(ESCAPE).run  # Only reruns come this way.
    result = gate(ESCAPE, old=old)
    assert result.has_passed and result.flaky == ["corpus/tstore-window-too-large.pto"]


@pytest.mark.parametrize(("syntax", "passes"), [(EVERY_FORM, False), (AUGUST, True)])
def test_losing_an_op_fails_unless_its_generation_has_none(gate, monkeypatch, syntax, passes):
    class WithoutSubset(Builtin):
        capabilities = Capabilities(syntax)

        def compile(self, job, **options):
            if any(op.name == "pto.subset" for op in job.module.walk()):
                return Compiled(Compilation("rejected"), excuse="this compiler has no pto.subset")
            return super().compile(job, **options)

    old = compiler_with()
    monkeypatch.setattr(Target, "compiler", lambda target: WithoutSubset(()))
    result = gate(old=old)
    assert result.has_passed == passes and result.comparison.new["SKIP"] == 1


@pytest.mark.parametrize(
    ("missing", "lost"),
    [
        ({"subset", "fp-ops"}, []),
        ({"subset", "subview"}, ["subset", "subview"]),
        ({"local-arrays"}, ["local-arrays"]),
    ],
)
def test_a_lost_form_fails_unless_it_has_a_successor(gate, monkeypatch, missing, lost):
    class Lacking(Builtin):
        capabilities = Capabilities(Syntax(EVERY_FORM.forms - missing))

    old = compiler_with()
    monkeypatch.setattr(Target, "compiler", lambda target: Lacking(()))
    result = gate(old=old)
    assert [name for name, _ in result.comparison.newly_failing] == [f"forms/{form}" for form in lost]
    assert [row.name for row in result.rows if row.status == "FAIL"] == lost
    assert result.has_passed == (not lost)


def editing(edit):
    """A compiler whose C++ goes through `edit`, and that may do otherwise at each call."""

    class Edited(Builtin):
        is_deterministic = False

        def compile(self, job, **options):
            compilation = super().compile(job, **options).compilation
            return Compiled(edit(compilation) if compilation.cpp else compilation)

    return Edited(())


def test_new_must_not_make_launches_uncheckable(gate, put_in_corpus, monkeypatch):
    def doubled(compilation):
        return replace(compilation, cpp=re.sub(r"(set|wait)_flag\(.*;", r"\g<0>\g<0>", compilation.cpp))

    put_in_corpus("subset-runtime-offset")
    old = compiler_with()
    monkeypatch.setattr(Target, "compiler", lambda target: editing(doubled))
    assert names(gate(old=old).comparison.newly_failing) == ["corpus/subset-runtime-offset.pto"]


def test_new_must_not_crash_now_and_then(gate, put_in_corpus, monkeypatch):
    crashes = cycle([True, True, False])

    def crashing(compilation):
        return (
            Compilation("crashed", diagnostic="SIGSEGV")
            if "40" in compilation.cpp and next(crashes)
            else compilation
        )

    put_in_corpus("subset-runtime-offset")
    old = compiler_with()
    monkeypatch.setattr(Target, "compiler", lambda target: editing(crashing))
    monkeypatch.setattr(rulings, "_PROGRAMS_FOR_A_REDUCTION", 1)
    assert [bug.record.kind for bug in gate(old=old).bugs if bug.fails_the_gate] == ["crash"]


def test_refusals_alone_are_no_pass_while_old_fails_every_valid_program(gate, put_in_corpus):
    put_in_corpus("subset-column-stride")
    result = gate(old=compiler_with("subtile-loses-stride"))
    assert not (result.has_passed or result.has_failed)
