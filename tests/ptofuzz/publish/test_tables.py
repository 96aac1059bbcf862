import csv
from xml.etree import ElementTree

import pytest

from ptofuzz.publish.tables import write_junit, write_tsv
from ptofuzz.support.rows import Row
from ptofuzz.support.text import printable
from tests.made_findings import make_finding

NASTY = '"open\x1b[31m <a> & ]]> \x00\udcff\ufffe\ttab\r\nnext\u2028line é'
ROWS = [
    Row("corpus", "a.pto", "OK"),
    Row("corpus", NASTY, "FAIL", NASTY, {"old": "OK"}),
    Row("fuzz", "b", "SKIP", "known\nmore"),
]


def test_junit_is_well_formed_whatever_a_diagnostic_holds(tmp_path):
    write_junit(tmp_path / "new" / "junit.xml", "title", ROWS)
    root = ElementTree.parse(tmp_path / "new" / "junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert [(suite.get("name"), suite.get("tests")) for suite in root] == [("corpus", "2"), ("fuzz", "1")]
    assert "\\x1b[31m <a> & ]]> \\x00" in root.find(".//failure").text
    assert root.find(".//skipped").get("message") == "known"


def test_tsv_has_one_line_for_each_row(tmp_path):
    write_tsv(tmp_path / "results.tsv", ROWS)
    lines = (tmp_path / "results.tsv").read_text(encoding="utf-8").splitlines()
    table = list(csv.reader(lines, delimiter="\t"))
    assert table == [line.split("\t") for line in lines]
    assert table[:2] == [["testcase", "status", "stage", "info", "old"], ["a.pto", "OK", "corpus", "-", "-"]]
    assert [len(row) for row in table] == [5] * 4
    assert table[2][3].endswith("tab next line é")


@pytest.mark.parametrize("text", ["=1+1.pto", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r\n =1", "\uff1d1"])
def test_no_cell_is_a_formula(tmp_path, text):
    write_tsv(tmp_path / "results.tsv", [Row(text, text, "OK", text, {"old": text})])
    row = (tmp_path / "results.tsv").read_text(encoding="utf-8").splitlines()[1].split("\t")
    shown = f"'{text.strip()}"
    assert row == [shown, "OK", shown, shown, shown]


def test_no_text_overwrites_or_reverses_a_line():
    assert printable("FAIL\rOK \u202eotp.a\r\n") == "FAIL\\rOK \\u202eotp.a\r\n"


@pytest.mark.parametrize(
    "command", [["findings"], ["ignore", "good"], ["replay"], ["check", "missing\x1b[2J.pto"]], ids=str
)
def test_no_command_passes_a_terminals_codes_on(cli, tmp_path, command):
    make_finding(tmp_path / "crashes", "good\x1b[2J", signature="a\x1b[2J", compiler="ptoas\x1b[2J")
    (make_finding(tmp_path / "crashes", "damaged\x1b[2J") / "finding.json").write_text("{")
    done = cli(*command)
    assert "\x1b" not in done.stdout + done.stderr and "\\x1b[2J" in done.stdout + done.stderr
