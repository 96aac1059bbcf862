"""Micro-ops go to the back end that takes them, which may only accept or refuse them."""

import math
import shlex
from pathlib import Path

import pytest

from compiler.results import Compilation
from ptofuzz.checking.files import check_sources
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.survey import survey_conversions
from ptofuzz.execute.trial import Case
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.programs.micro_ops import conversions
from ptofuzz.targets.target import Target
from ptoir.generations import AUGUST
from ptoir.printer import print_module
from ptoir.query import has_micro_ops
from reference.numerics.modes import MODES

MIXED = [
    path for path in (Path(__file__).parents[2] / "cases").glob("*.pto") if "mte_l0c_gm" in path.read_text()
]


@pytest.fixture
def like_060(scripted):
    def make(is_lax=lambda text: False):
        def meddle(text, compiled):
            if "--emit-vpto" in harness.words:
                assert "tile_buf" not in text
                return Compilation("accepted", "module {}") if compiled.cpp or is_lax(text) else compiled
            refusal = Compilation("rejected", diagnostic="error: failed to legalize operation")
            return refusal if "mte_l0c_gm" in text else compiled

        harness = scripted(meddle)
        return harness

    return make


def test_every_mode_has_cells_that_suit_it_and_cells_that_do_not():
    assert len(MODES) == 37
    assert all({cell.mode for cell in conversions(1) if cell.misfits == n} == set(MODES) for n in (0, 1))


def test_a_file_with_tiles_is_judged_on_its_micro_ops_and_says_that_it_was_not_run(like_060):
    profile = Profile("a5", AUGUST, weights={"cube": 1000, "mixed": 0, "contention": 0})
    made = (generate(Choices.seeded(seed), profile).module for seed in range(50))
    valid = print_module(next(filter(has_micro_ops, made)), AUGUST)
    results = check_sources(like_060(), [*MIXED, valid], "a5", {})
    assert {each.program for each in results} == {"valid", "invalid"}
    assert all(each.status == "OK" and bool(each.unchecked) == (each.program == "valid") for each in results)


def test_the_survey_finds_the_one_cell_that_a_verifier_lets_through_and_tries_only_that_again(
    like_060, monkeypatch
):
    cells = [cell for cell in conversions(1) if cell.mode == "req8_vec"]
    monkeypatch.setattr("ptofuzz.execute.survey.conversions", lambda: cells)
    harness = like_060(lambda text: "%payload: f16" in text and "ptr<i8>" in text)
    assert harness.capabilities.compiles
    harness.calls.clear()
    assert survey_conversions(harness, math.inf, 2) == [] and len(harness.calls) == 2
    (failure,) = survey_conversions(harness, math.inf)
    assert failure.finding.symptom == ("verifier-escape", "pre-quant-payload")
    harness.calls.clear()
    assert len(survey_conversions(harness, math.inf)) == len(harness.calls) == 1


def test_the_real_verifier_differs_from_the_rules_only_on_req4(ptoas_060):
    harness, cells = Harness(Target(tuple(shlex.split(ptoas_060)))), conversions()
    trials = harness.run([Case(cell.kernel()) for cell in cells])
    assert not any(trial.skipped for trial in trials)
    differing = {(cell.mode, it.finding.kind) for cell, it in zip(cells, trials, strict=True) if it.finding}
    assert differing == {("req4_vec", "false-rejection"), ("req4_scalar", "false-rejection")}
