"""Which builds can show that a finding is fixed, or that it is back."""

import json
import os
from dataclasses import replace

import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import answer
from ptofuzz.execute.sources import read_case
from ptofuzz.execute.trial import Case
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptofuzz.targets.versions import may_descend
from tests.labelled import CASES
from tests.made_findings import make_finding


@pytest.mark.parametrize(
    ("build", "ancestor", "may"),
    [
        ("ptoas 0.61", "ptoas 0.60", True),
        ("ptoas 0.60", "ptoas 0.60.0", True),
        ("ptoas 0.100", "ptoas 0.99", True),
        ("ptoas 0.7", "ptoas 0.60", False),
        ("ptofuzz 1.0", "ptoas 0.60", False),
        ("unknown", "ptoas 0.60", False),
        ("unknown", "unknown", False),
        ("ptoas 0.60rc1", "ptoas 0.60", False),
        ("ptoas 0.60.dev3", "ptoas 0.60.dev12", False),
    ],
)
def test_only_a_build_of_the_same_name_and_no_lower_number_descends(build, ancestor, may):
    assert may_descend(build, ancestor) == may


def test_only_a_later_build_proves_a_fix_or_a_regression(cli, fake_ptoas, tmp_path):
    case = CASES["add-dtypes-differ"].path

    def ptoas(version, accepts):
        answer = (
            'echo // > "$3"' if accepts else 'grep -q tadd "$1" && echo error: no && exit 1; echo // > "$3"'
        )
        return fake_ptoas(
            f'test "$1" = --fuse && shift; test "$1" = --version && echo {version} && exit; {answer}'
        )

    def state_after(version, fails, flags=""):
        done = cli("replay", "--state", "state", "--json", "--ptoas", ptoas(version, fails) + flags)
        assert json.loads(done.stdout)["status"] == ("fails" if fails else "passes")
        return json.loads(done.stdout)["state"]

    assert cli("reduce", case, "--crashes", "crashes", "--ptoas", ptoas("ptoas 0.40", True)).returncode == 1
    assert state_after("ptoas 0.27", False) == state_after("other 9.0", False) == "known"
    assert state_after("ptoas 0.60", True) == state_after("ptoas 0.50", False) == "known"
    assert state_after("ptoas 0.61", False, " --fuse") == "known"
    assert state_after("ptoas 0.61", False) == state_after("ptoas 0.60", True) == "fixed"
    assert state_after("ptoas 0.62", True) == "regression"


def test_a_race_does_not_pass_on_a_launch_whose_order_is_in_doubt():
    (trial,) = Harness(Target()).run([Case(simple_kernel())])
    doubtful = replace(trial, unchecked=(("A flag is in doubt.",),))
    assert [answer(("race", "unordered"), each).answer for each in (trial, doubtful)] == ["passes", "skipped"]


def test_a_wrong_result_is_not_fixed_by_its_program_becoming_invalid():
    (trial,) = Harness(Target()).run([read_case(CASES["add-dtypes-differ"].path, None, {})])
    answers = [answer((kind, ""), trial).answer for kind in ("divergence", "verifier-escape", "crash")]
    assert answers == ["skipped", "passes", "passes"]


def test_a_finding_that_the_rules_have_withdrawn_is_not_filed(cli, tmp_path):
    make_finding(tmp_path / "crashes", "open", kind="verifier-escape", key="valid-zero")
    make_finding(tmp_path / "crashes", "invalid", CASES["add-dtypes-differ"].path.read_text())
    make_finding(tmp_path / "crashes", "live")
    done = cli("file", "--repo", "a/b", "--json", env=os.environ | {"GITHUB_TOKEN": ""})
    actions = {each["signature"]: each["action"] for each in json.loads(done.stdout)["actions"]}
    assert actions == {
        "divergence [open]": "skip",
        "divergence [invalid]": "skip",
        "divergence [live]": "create",
    }
