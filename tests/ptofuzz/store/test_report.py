"""A finding's report.md."""

import re

from markdown_it import MarkdownIt

from ptofuzz.store.folders import record_commit
from ptofuzz.store.reading import read_record
from ptofuzz.store.report import render_report
from tests.made_findings import HOSTILE, make_finding, make_hostile_finding

SPOT = {"op": "pto.tsub", "ir_line": 9, "ir": "pto.tsub ins(%a, %b)", "line": 31, "cpp": "TSUB(v1, v3, v2);"}


def test_it_leads_with_the_place_and_gains_the_commit_unless_it_is_edited(tmp_path):
    where = {"site": {"manner": "computes", "spots": [SPOT]}, "signature": "divergence []", "pass": "codegen"}
    folder = make_finding(tmp_path, "a", **where)
    report = folder / "report.md"
    report.write_text(render_report(read_record(folder), (folder / "repro.pto").read_text(), has_inputs=True))
    record_commit(folder, read_record(folder), "f04cde8")
    in_order = "# tsub gives a wrong result\n.*wrong-code.*codegen.*f04cde8.*ins.*TSUB.*--inputs.*export"
    assert re.match(in_order, report.read_text(), re.S)
    report.write_text(edited := report.read_text() + "A note.\n")
    record_commit(folder, read_record(folder), "1234567")
    assert report.read_text() == edited and read_record(folder).commit == "1234567"


def test_any_text_stays_in_code(tmp_path):
    text = render_report(read_record(make_hostile_finding(tmp_path, "a")), HOSTILE, has_inputs=False)
    prose = re.sub(r"<code.*?</code>", "", MarkdownIt().enable("table").render(text), flags=re.S)
    assert not re.search("octocat|<img|<script|<a |`", prose)
