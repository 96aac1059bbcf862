"""Kernels that span cores, with the builtin compiler's C++ edited as a faulty compiler would."""

import re
from dataclasses import replace

import pytest

from compiler.results import Compilation
from oracles.races.further import races_in
from ptofuzz.checking.failures import failures_of, launches_of
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.own_races import own_races
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target
from ptofuzz.triage.locate import locate
from tests.compiler.builtin.core_examples import EXAMPLES
from tests.compiler.builtin.core_shorthand import spanning

RING, FLAGS = (spanning(*EXAMPLES[name]) for name in ("to the lanes on a5", "flags between sections"))
# The kernel and its edit. Then the key, the manner, and the op and the call of each spot.
CASES = {
    "a free that overtakes a store": (
        (RING, r"\w+_flag\(PIPE_MTE3, PIPE_V.*", ""),
        ("unordered ring slot", "races", [("pto.tstore", "TSTORE"), ("pto.tpush_to_aiv", "TPUSH")]),
    ),
    "no free": (
        (RING, r"TFREE.*", ""),
        ("deadlock between cores at TPUSH", "races", [("pto.tpush_to_aiv", "TPUSH")]),
    ),
    "a wrong load on the cube": (
        (RING, r"(T\d v\d+\{v1)\}", r"\1 + 16}"),
        ("", "addresses", [("pto.tload", "TLOAD")]),
    ),
    "no wait": (
        (FLAGS, r"__builtin_cce_wait_flag_dev.*", ""),
        ("unordered between cores", "races", [("pto.tstore", "TSTORE"), ("pto.tload", "TLOAD")]),
    ),
}


@pytest.fixture(scope="module")
def harness():
    return Harness(Target())


@pytest.fixture(scope="module")
def located(harness):
    trials = harness.compile(Case(module, fixed={"n": 3}) for (module, _, _), _ in CASES.values())
    edited = [
        replace(trial, compilation=Compilation("accepted", re.sub(*edit[1:], trial.compilation.cpp)))
        for trial, (edit, _) in zip(trials, CASES.values(), strict=True)
    ]
    trials = harness.execute(edited)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PTOFUZZ_DEBUG", "1")
        return dict(zip(CASES, zip(trials, locate(harness, trials), strict=True), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_the_site_is_on_the_core_at_fault(located, name):
    trial, site = located[name]
    spots = [(spot.op, re.match(r"\w+", spot.cpp)[0]) for spot in site.spots]
    assert (trial.failure.key, site.manner, spots) == CASES[name][1]
    assert all(spot.op in spot.ir for spot in site.spots)


def test_a_deadlock_is_one_failure(harness, located):
    trial, _ = located["no free"]
    assert {each.failure.symptom for each in failures_of(harness, trial)} == {trial.failure.symptom}
    assert not trial.failure.is_suspicion
    assert [line.split()[:4] for line in trial.failure.actual.splitlines()] == [
        ["deadlock:", "FIX", "of", "the"],
        ["V", "of", "lane", "0"],
        ["V", "of", "lane", "1"],
    ]


def test_one_missing_flag_is_one_race_on_both_lanes(located):
    trial, _ = located["a free that overtakes a store"]
    assert len([*races_in(RING, *launches_of(trial)[0], orders_gm=True)]) == 1


def test_a_race_between_cores_is_the_compilers_if_it_dropped_a_signal(harness, located):
    trials = [located[name][0] for name in ("a free that overtakes a store", "no wait")]
    assert own_races(harness, trials) == [False, True]
    assert own_races(Harness(Target(faults=("gm-unsynced",))), trials) == [False, False]
