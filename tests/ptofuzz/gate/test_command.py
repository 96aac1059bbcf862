import json
import os
from xml.etree import ElementTree

import pytest

from ptofuzz.cli.gate import gate as command
from ptofuzz.gate.result import Comparison, Result
from ptofuzz.gate.summary import in_markdown, in_words
from ptofuzz.support.errors import UsageError
from ptofuzz.support.rows import tally


def test_an_empty_folder_is_fuzzed_and_told_of_the_baseline(cli):
    done = cli("gate", "--programs", 2, "--jobs", 1)
    assert done.returncode == 0
    assert "OK=2  FAIL=0  SKIP=0" in done.stdout and "--update-baseline" in done.stdout


def test_a_failure_is_in_every_output(cli, put_in_corpus, tmp_path):
    put_in_corpus("subset-grows")
    stale = tmp_path / "gate-results/new-findings/stale"
    stale.mkdir(parents=True)
    (stale / "finding.json").touch()
    (tmp_path / "summary.md").write_text("earlier\n")
    environment = os.environ | {"GITHUB_STEP_SUMMARY": "summary.md"}
    done = cli("gate", "--programs", 1, "--jobs", 1, "--inject", "subset-may-grow", "--json", env=environment)
    (found,) = json.loads(done.stdout)["findings"]
    assert done.returncode == 1 and found["state"] == "new"
    assert list(stale.parent.iterdir()) == [tmp_path / found["path"]]
    junit = ElementTree.parse(tmp_path / "gate-results/junit.xml")
    assert found["signature"] in junit.find(".//failure").get("message")
    assert "subset-grows.pto\tFAIL\tcorpus\tnew: " in (tmp_path / "gate-results/results.tsv").read_text()
    summary = (tmp_path / "summary.md").read_text()
    assert summary.startswith("earlier\n## ptofuzz: the gate failed") and found["signature"] in summary


def test_an_old_compiler_that_compiles_nothing_is_an_error(cli):
    done = cli("gate", "--ptoas", "true", "--baseline-ptoas", "false")
    assert done.returncode == 2 and "OLD: " in done.stderr and "--baseline-ptoas" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"baseline_ptoas": "old"}, "each need"),
        ({"baseline_ptoas": "old", "ptoas": "new", "update_baseline": True}, "none to update"),
        ({"baseline": "mistyped"}, "is no folder"),
        ({"output": "out", "crashes": "out/new-findings"}, "cannot be there"),
    ],
)
def test_options_that_do_not_go_together(tmp_path, arguments, message):
    defaults = {name: each.default for name, each in command.__signature__.parameters.items()}
    paths = {
        name: tmp_path / arguments[name] for name in arguments.keys() & {"baseline", "output", "crashes"}
    }
    with pytest.raises(UsageError, match=message):
        command(**defaults | arguments | paths)


def test_a_diagnostic_stays_text_and_a_long_list_is_cut():
    failing = [("fuzz/program-0001", "```\n# @everyone <b>\x1b[2J")] * 100
    result = Result(
        1, comparison=Comparison(tally(["FAIL"]), tally(["OK"]), failing, [], 100, 100, {"~<b>": 100})
    )
    before, inside, after = in_markdown(result).split("\n````")
    assert "@everyone" in inside and "@everyone" not in before + after
    words = in_words(result)
    assert "\x1b" not in words and "and 70 more" in words
    assert "NEW      OK=0  FAIL=1  SKIP=0\nOLD      OK=1  FAIL=0  SKIP=0" in words


def test_an_old_compiler_whose_output_does_not_build_is_an_error(cli, fake_ptoas):
    old = fake_ptoas('test "$1" = --version || echo "not C++" > "$3"')
    done = cli("gate", "--ptoas", "true", "--baseline-ptoas", old)
    assert done.returncode == 2 and "OLD: it fails on the simplest kernel" in done.stderr
