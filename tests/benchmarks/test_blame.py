"""The ground truth of the benchmark of `compare`, and its scoring."""

from pathlib import Path
from random import Random

import pytest

from benchmarks.blame.asking import ask, write_files
from benchmarks.blame.cases import WAYS, BoardCase, answers, controls, sabotaged
from benchmarks.blame.kernels import passing
from benchmarks.blame.listing import Listing
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import read_case
from ptofuzz.targets.target import Target

FILE = Path(__file__).parents[1] / "cases" / "zero-trip-loop.pto"
LOAD, LAST_ABS, STORE = ("pto.tload", 17), ("pto.tabs", 24), ("pto.tstore", 27)
LOOP = {("scf.for", 18), ("pto.tload", 21), ("pto.tabs", 22)}


@pytest.fixture(scope="module")
def harness():
    return Harness(Target())


@pytest.fixture(scope="module")
def kernel(harness):
    (found,) = passing(harness, [("tests/cases", read_case(FILE, None, {}))])
    return found


@pytest.mark.parametrize(
    ("kind", "new", "expected"),
    [
        ("another-op", "TNEG(v7, v5);", {LAST_ABS}),
        ("wrong-offset", "(v1 + 8);", {LOAD, ("pto.partition_view", 16)}),
        ("wrong-bound", "v9 < v4 - 1;", LOOP),
    ],
)
def test_a_sabotage_has_the_answers_of_its_statement(kernel, kind, new, expected):
    (sabotage,) = (each for each in WAYS[kind](kernel.cpp) if new in kernel.cpp.edited(each.changes))
    assert answers(kernel, sabotage) == expected


def test_a_dropped_wait_shows_as_the_other_order_of_its_ops(kernel):
    *_, sabotage = WAYS["dropped-wait"](kernel.cpp)
    assert answers(kernel, sabotage) == {LAST_ABS, STORE}
    assert "wait_flag(PIPE_V, PIPE_MTE3" not in kernel.cpp.edited(sabotage.changes)
    assert "TSTORE(v11, v7); TABS(v7, v5);" in kernel.cpp.edited(sabotage.on_board)


def test_calls_in_another_order_than_the_ops_stand_for_none(kernel):
    first, *_, last = kernel.cpp.calls
    assert Listing(kernel.cpp.edited({first.line: str(last), last.line: str(first)}), kernel.module).ops == {}


def test_only_the_compiler_at_the_right_name_and_line_is_right(kernel):
    case = BoardCase("another-op", kernel, {}, kernel.sound, frozenset([LAST_ABS]))
    right = {"legal": False, "blame": "compiler", "op": {"name": "pto.tabs", "line": 24}}
    others = [{"blame": "kernel"}, {"op": None}, {"op": {"name": "pto.tabs", "line": 22}}, {"legal": True}]
    assert case.is_right(right)
    assert not any(case.is_right(right | other) for other in others)


def test_a_change_by_hand_is_illegal_and_leaves_the_cpp_alone(harness, kernel):
    cases = controls(harness.runner, [kernel], 1, Random(0))
    assert [case.kind for case in cases] == ["flipped-bit", "zeroed-row", "shifted-block"]
    assert all(kernel.is_illegal(case.outputs) and not case.changes for case in cases)
    assert not kernel.is_illegal(kernel.sound)


@pytest.mark.parametrize("draw", [sabotaged, controls])
def test_compare_answers_a_case_from_its_files(harness, kernel, tmp_path, draw):
    case = draw(harness.runner, [kernel], 1, Random(0))[0]
    assert case.is_right(ask(write_files(case, tmp_path / "case", prefers_raw=False)))
