"""The order of the lists of findings, the fold of missing checks, and the filters."""

import json
import re
import sys
from pathlib import Path

import pytest

from ptofuzz.cli.app import run_app
from ptofuzz.gate.result import Result
from ptofuzz.gate.stored import Bug
from ptofuzz.gate.summary import in_markdown, in_words
from ptofuzz.publish.page.render import render_page
from ptofuzz.store import DEFAULT_FOLDER, State
from ptofuzz.store.reading import stored_findings
from tests.made_findings import make_finding

GRAVEST_FIRST = ["z", "y", "x", "w", "v", *"abcde"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    crashes = Path("crashes")
    for name in "abcde":
        make_finding(crashes, name, kind="verifier-escape", key="r", actual=f"breaks r: pto.tci: rule {name}")
    make_finding(crashes, "v", kind="false-rejection", actual="'pto.tcvt' op is Unwanted")
    make_finding(crashes, "w", kind="bad-cpp")
    make_finding(crashes, "x", kind="crash", **{"pass": "pto-plan-memory"})
    make_finding(crashes, "y", blame="simulator")
    make_finding(crashes, "z", kind="race", signature="race [pto.tci]")
    with State.open(DEFAULT_FOLDER) as state:
        state.saw("divergence [e]", is_new=True)

    def printed(*arguments):
        monkeypatch.setattr(sys, "argv", ["ptofuzz", *arguments])
        with pytest.raises(SystemExit):
            run_app()
        return capsys.readouterr().out

    return printed


def folders(text):
    return re.findall(r"crashes/(\w)\b", text)


@pytest.mark.parametrize("command", ["findings", "replay"])
def test_wrong_code_comes_first_and_only_json_has_every_missing_check(run, command):
    text, entries = run(command), [*map(json.loads, run(command, "--json").splitlines())]
    assert [Path(each["path"]).name for each in entries] == GRAVEST_FIRST
    assert folders(text)[:5] == GRAVEST_FIRST[:5] and len(folders(text)) == 8
    assert entries[0]["title"] in text and "and 2 more" in text


def test_a_new_missing_check_is_not_folded_away(run):
    text = run("findings")
    assert "Missing verifier checks: 4 known, 1 new" in text and folders(text)[5] == "e"


@pytest.mark.parametrize(
    ("filters", "names"),
    {
        "--severity lax": "abcde",
        "--severity crash --severity wrong-code": "zyx",
        "--kind race": "z",
        "--status new": "e",
        "--pass plan": "x",
        "--op pto.tci --severity wrong-code": "z",
        "--op tcvt": "v",
        "--op tc": "",
        "--text unwanted": "v",
    }.items(),
)
def test_filters(run, filters, names):
    text = run("findings", *filters.split())
    assert folders(text) == [*names] and ("None of the 10 findings fits." in text) == (not names)


def test_the_page_and_the_gate_keep_that_order(run):
    html = render_page(Path("crashes"), State.read(DEFAULT_FOLDER)).html
    assert folders(html) == [*"zyxwv", *"eabcd"] and '<details class="severity of-lax">' in html
    result = Result(
        1, bugs=[Bug(each.record, each.folder, "new") for each in stored_findings(Path("crashes"))]
    )
    assert folders(in_words(result)) == GRAVEST_FIRST[:8]
    assert [*map(folders, in_markdown(result).split("<details"))] == [GRAVEST_FIRST[:5], GRAVEST_FIRST[5:]]
