"""Races from the text of a kernel to a finding, its signature and its reduction."""

from pathlib import Path
from random import Random

import pytest

import ptofuzz
from benchmarks.flag_pairs import CONFLICTS, SHAPES, kernels, measure
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.own_races import own_races, without_own_races
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.flags import unpaired
from ptofuzz.reduce import Budget, reduce
from ptofuzz.targets.target import Target, split_command
from ptoir.parser import parse, parse_file
from ptoir.query import count_pto_ops, places_own_flags
from tests.labelled import CASES

INTACT, CUT = kernels(Random(0), "a3", *CONFLICTS[1], "straight")


def test_the_loss_of_the_only_flag_pair_is_caught():
    assert measure(max(len(CONFLICTS), len(SHAPES)), 0, Target()) == ([], [])


def checked(tmp_path, text):
    (path := tmp_path / "kernel.pto").write_text(text)
    return ptofuzz.check(path).findings


def test_check_reports_a_kernels_own_race_and_blames_nobody(tmp_path):
    (found,) = checked(tmp_path, CUT)
    assert (found.kind, found.blame) == ("race", "unknown")
    for words in (
        "TLOAD on MTE2",
        "TABS on V",
        " of vec",
        "set_flag/wait_flag(PIPE_MTE2, PIPE_V) is missing",
    ):
        assert words in found.summary


@pytest.mark.parametrize(("verb", "words"), [("wait", "deadlock: M stands at"), ("set", "is still raised")])
def test_check_reports_a_flag_without_its_partner(tmp_path, verb, words):
    stray = f"pto.{verb}_flag[<PIPE_MTE1>, <PIPE_M>, <EVENT_ID5>]\nreturn"
    (found,) = checked(tmp_path, INTACT.replace("return", stray))
    assert words in found.summary and "PIPE_MTE1, PIPE_M, EVENT_ID5" in found.summary


FLAG = "[<PIPE_MTE1>, <PIPE_M>, <EVENT_ID5>]\n"


def test_check_reports_two_sets_with_one_wait(tmp_path):
    flags = f"pto.set_flag{FLAG}pto.barrier <PIPE_ALL>\npto.set_flag{FLAG}pto.wait_flag{FLAG}"
    (found,) = checked(tmp_path, INTACT.replace("return", f"{flags}return"))
    assert "fewer waits than sets" in found.summary


LONG_LOOP = """%from = arith.constant 0 : index
%to = arith.constant 510000 : index
%by = arith.constant 1 : index
scf.for %trip = %from to %to step %by { pto.barrier <PIPE_M> }
"""


@pytest.mark.parametrize(
    ("added", "words"),
    [
        ("", ""),
        (
            f"pto.set_flag{FLAG}" * 2 + f"pto.wait_flag{FLAG}" * 2,
            "PIPE_M, EVENT_ID5) is set again while it is raised",
        ),
        (LONG_LOOP, "was cut at its limit"),
    ],
)
def test_a_pass_says_when_a_kernels_own_flags_went_unchecked(added, words):
    result = ptofuzz.check(INTACT.replace("return", f"{added}return"))
    # The kernel has ops of both kinds on no core, which is said of every launch.
    doubts = [each for each in result.unchecked if "which core runs" not in each]
    assert result.status == "OK" and words in result.warning and bool(words) == bool(doubts)


UNUSUAL_PIPES = {"fill-mat-then-move": "TEXPANDS on MTE2", "ci-scratch-then-store": "TCI on V"}


def trial_of(name, target):
    module = parse_file(Path(__file__).parents[2] / "cases-0.60" / f"{name}.pto")
    return Harness(target).run([Case(module, is_alone=True)])[0]


@pytest.mark.parametrize("name", UNUSUAL_PIPES)
def test_a_kernel_with_an_op_on_an_unusual_pipe_is_checked(name, fake_ptoas):
    trial = trial_of(name, Target())
    assert trial.was_compared and not trial.finding and not any(trial.unchecked)
    command = fake_ptoas('builtin_compile "$@" && sed -i "/_flag(/d" "$3"')
    assert trial_of(name, Target(split_command("--ptoas", command))).finding.kind == "race"


@pytest.mark.parametrize("name", UNUSUAL_PIPES)
def test_ptoas_060_waits_for_the_wrong_pipe(name, ptoas_060):
    found = trial_of(name, Target(split_command("--ptoas", ptoas_060))).finding
    assert (found.kind, found.key) == ("race", f"unordered: {UNUSUAL_PIPES[name]}")


def test_a_race_is_found_in_a_kernel_with_both_kinds_of_section():
    sections = "pto.section.cube {}\npto.section.vector {}\nreturn"
    assert [each.kind for each in ptofuzz.check(CUT.replace("return", sections)).findings] == ["race"]


def test_the_excerpt_is_short_and_marks_both_ops():
    padding = "pto.barrier <PIPE_M>\n" * 100
    (trial,) = Harness(Target()).run([Case(parse(CUT.replace("pto.tabs", f"{padding}pto.tabs")))])
    race = trial.finding.race
    assert len(race.steps) <= 40 and any("left out" in step.text for step in race.steps)
    marked = [(race.steps[at].pipe, race.steps[at].text.split()[0]) for at in race.marked]
    assert marked == [("MTE2", "TLOAD"), ("V", "TABS")]


def test_a_wrong_result_comes_before_a_race(fake_ptoas):
    command = fake_ptoas('builtin_compile "$@" && sed -i "/TSTORE/d" "$3"')
    (trial,) = Harness(Target(split_command("--ptoas", command))).run([Case(parse(CUT))])
    assert trial.finding.kind == "divergence"


def test_a_campaign_counts_only_the_races_that_a_compiler_made(fake_ptoas):
    builtin = Harness(Target())
    trials = builtin.run([Case(parse(CUT))])
    assert trials[0].finding and not without_own_races(builtin, trials)[0].finding

    target = Target(split_command("--ptoas", fake_ptoas('builtin_compile "$@" && sed -i "/_flag(/d" "$3"')))
    trials = Harness(target).run(Case(parse(text), is_alone=True) for text in (INTACT, CUT))
    assert [trial.finding.kind for trial in trials] == ["race", "race"]
    assert own_races(Harness(target), trials) == [False, True]


def test_a_compiler_that_is_told_to_place_no_flags_is_not_at_fault(fake_ptoas):
    script = 'builtin_compile "$1" -o "$3" && sed -i "/_flag(/d" "$3"'
    target = Target(split_command("--ptoas", fake_ptoas(script)), ("--enable-insert-sync=false",))
    trials = Harness(target).run([Case(parse_file(CASES["zero-trip-loop"].path), is_alone=True)])
    assert own_races(Harness(target), trials) == [True]


def test_a_reduction_keeps_a_kernels_own_race_its_own():
    harness = Harness(Target())
    (trial,) = harness.run([Case(parse(CUT))])
    reduced = reduce(harness, trial, Budget())
    assert reduced.finding.is_like(trial.finding) and places_own_flags(reduced.case.module)
    assert reduced.finding.race.missing == trial.finding.race.missing
    assert not unpaired(reduced.case.module.walk())
    assert count_pto_ops(reduced.case.module) <= 10


def test_a_wait_on_all_pipes_that_nothing_sets_is_a_deadlock(fake_ptoas):
    edit = "/set_flag(/d; s/wait_flag(PIPE_[A-Z0-9]*/wait_flag(PIPE_ALL/"
    (found,) = ptofuzz.check(
        INTACT, ptoas=fake_ptoas(f'builtin_compile "$@" && sed -i "{edit}" "$3"')
    ).findings
    assert found.summary.startswith("deadlock")
