"""Kernels that span cores, with the builtin compiler's C++ edited as a faulty compiler would."""

import re

import pytest

from oracles.races.further import races_in
from ptofuzz.checking.failures import failures_of, launches_of
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.own_races import own_races
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target
from ptofuzz.triage.locate import locate
from ptofuzz.triage.locate.listing import Listing, Statement
from ptofuzz.triage.rulings import ruling_behind
from ptoir.parser import parse
from tests.compiler.builtin.core_examples import EXAMPLES
from tests.compiler.builtin.core_shorthand import text_of
from tests.ptofuzz.triage.test_locate import Faulty

RING, FLAGS = (EXAMPLES[name] for name in ("to the lanes on a5", "flags between sections"))
# The kernel and its edit. Then the key, the manner, and the op and the call of each spot.
CASES = {
    "a free that overtakes a store": (
        (RING, r"\w+_flag\(PIPE_MTE3, PIPE_V.*", ""),
        (
            "unordered reuse of a ring slot",
            "races",
            [("pto.tstore", "TSTORE"), ("pto.tpush_to_aiv", "TPUSH")],
        ),
    ),
    "no free": (
        (RING, r"TFREE.*", ""),
        ("deadlock between cores at TPUSH", "races", [("pto.tpush_to_aiv", "TPUSH")]),
    ),
    "a consumer that stops early": (
        (EXAMPLES["to the lanes"], r"(?s)(__DAV_VEC__.*? < v\d+);", r"\1 - 2;"),
        ("deadlock between cores at ~TPipe", "races", [("pto.tpush_to_aiv", "TPUSH")]),
    ),
    "a wrong load on the cube": (
        (RING, r"(T\d v\d+\{v1)\}", r"\1 + 16}"),
        ("", "addresses", [("pto.tload", "TLOAD")]),
    ),
    "a wrong number on one lane": (
        (RING, r"get_subblockid\(\)", "0"),
        ("", "scalar", [("pto.get_subblock_idx", "int64_t")]),
    ),
    "slots at another address": (
        (RING, r"(?s)(.*nullptr, uint32_t\(uint64_t\(int32_t\()0", r"\g<1>4096"),
        ("", "computes", [("pto.tpop_from_aic", "TPOP"), ("pto.tpush_to_aiv", "TPUSH")]),
    ),
    "no wait": (
        (FLAGS, r"__builtin_cce_wait_flag_dev.*", ""),
        ("unordered between cores", "races", [("pto.tstore", "TSTORE"), ("pto.tload", "TLOAD")]),
    ),
}


EDITS = {f"k{number}": [edit] for number, ((_, *edit), _) in enumerate(CASES.values())}


def case_of(name, source, way):
    text, arch = text_of(source, way)
    return Case(parse(text.replace("@k", f"@{name}"), arch), fixed={"n": 4}, is_alone=True)


@pytest.fixture(scope="module")
def located():
    faulty = Harness(Target())
    faulty.compiler = Faulty(faulty.compiler, EDITS)
    trials = faulty.run(case_of(name, *case[0][0]) for name, case in zip(EDITS, CASES.values(), strict=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PTOFUZZ_DEBUG", "1")
        return dict(zip(CASES, zip(trials, locate(faulty, trials), strict=True), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_the_site_is_on_the_core_at_fault(located, name):
    trial, site = located[name]
    spots = [(spot.op, re.match(r"\w+", spot.cpp)[0]) for spot in site.spots]
    assert (trial.failure.key, site.manner, spots) == CASES[name][1]
    assert all(spot.op in spot.ir for spot in site.spots)


def test_a_deadlock_is_one_failure(located):
    trial, _ = located["no free"]
    assert {each.failure.symptom for each in failures_of(Harness(Target()), trial)} == {trial.failure.symptom}
    assert not trial.failure.is_suspicion
    assert [line.split()[:4] for line in trial.failure.actual.splitlines()] == [
        ["deadlock:", "FIX", "of", "the"],
        ["V", "of", "lane", "0"],
        ["V", "of", "lane", "1"],
    ]


def test_one_missing_flag_is_one_race_on_both_lanes(located):
    trial, _ = located["a free that overtakes a store"]
    assert len([*races_in(trial.case.module, *launches_of(trial)[0], orders_gm=True)]) == 1


def test_a_race_between_cores_is_the_compilers_if_it_dropped_a_signal(located):
    trials = [located[name][0] for name in ("a free that overtakes a store", "no wait")]
    assert own_races(Harness(Target()), trials) == [False, True]
    assert own_races(Harness(Target(faults=("gm-unsynced",))), trials) == [False, False]


def test_a_mark_does_not_copy_a_ring():
    push, free = (Statement(1, 1, f"{call};") for call in ("TPUSH<P, T, X>(ring, tile)", "TFREE<P, X>(ring)"))
    assert "tile" in push.marks()[0].partition("{")[2] and "ring" not in "".join(
        (*push.marks(), *free.marks())
    )


def test_a_trap_at_a_guard_is_put_down_to_the_first_op_under_it():
    lines = (
        "void k() {",
        "TASSIGN(a, 0);",
        "#if defined(__DAV_VEC__)",
        "TASSIGN(b, 0);",
        "TABS(a, b);",
        "#endif",
        "}",
    )
    listing = Listing("\n".join(lines))
    assert (listing.first_guarded_op(2), listing.first_guarded_op(4)) == (5, None)


def test_the_calls_that_start_two_cores_rest_on_no_ruling(located):
    trial, _ = located["a consumer that stops early"]
    assert any(op.name == "func.call" for op in trial.case.module.walk())
    assert ruling_behind(trial.failure, trial.case.module) == ""
