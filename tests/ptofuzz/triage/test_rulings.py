import re
from pathlib import Path

import pytest

from oracles.finding import Finding
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.triage.rulings import REASONS, RULING_OF_RULE, ruling_behind
from ptoir.parser import parse_file
from reference.rules import RULES, check
from tests.reference.rules.programs import op, program, tile

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("rule", RULES.values(), ids=lambda rule: rule.name)
def test_an_escape_names_a_ruling_exactly_if_its_rule_is_one(rule):
    said = ruling_behind(Finding("verifier-escape", rule.name, "", ""), simple_kernel())
    assert ("ruling" in said) == (rule.grade == "ruling")


def test_each_ruling_is_in_the_manual():
    rulings = (ROOT / "docs/reference/semantics.md").read_text().partition("## Rulings")[2]
    assert (
        {*RULING_OF_RULE.values()}
        <= REASONS.keys()
        <= {*map(int, re.findall(r"^(\d+)\. ", rulings, re.MULTILINE))}
    )


def test_a_refusal_rests_on_the_move_of_unit_axes_only_if_it_is_about_axes_and_has_such_a_window():
    (folder,) = ROOT.glob("crashes/bad-cpp-memory-this-load-into-mat-660cffa6")
    moved, about_axes = parse_file(folder / "repro.pto"), Finding("bad-cpp", "the outer axes", "", "")
    assert "ruling 6" in ruling_behind(about_axes, moved)
    assert not ruling_behind(about_axes, simple_kernel())
    assert not ruling_behind(Finding("bad-cpp", "no matching function", "", ""), moved)


@pytest.mark.parametrize(("name", "says_so"), [("pto.ttrans", True), ("pto.tabs", False)])
def test_an_escape_that_ptoas_s_manual_allows_says_that_pto_isa_wins(name, says_so):
    module = program(op(name[4:], src=tile("16x16", "f32", "vec", "DN"), dst=tile("16x16", "f32")), arch="a5")
    assert "vector-layout" in {each.rule for each in check(module)}
    assert (
        "ruling 18" in ruling_behind(Finding("verifier-escape", "vector-layout", "", ""), module)
    ) == says_so


def test_a_column_of_indices_for_mgather_is_allowed_by_the_manual_too():
    (repro,) = ROOT.glob("crashes/*-a2f4536b/repro.pto")
    escape = Finding("verifier-escape", "table-layout", "", "")
    assert "ruling 18" in ruling_behind(escape, parse_file(repro))
