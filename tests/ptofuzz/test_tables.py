import csv
from xml.etree import ElementTree

from ptofuzz.tables import Row, write_junit, write_tsv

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
