"""What an issue says, as a Markdown parser reads it."""

import re
import shlex
import subprocess

import pytest
from markdown_it import MarkdownIt

from ptofuzz.publish.filing.markers import Marker, identity, markers_in
from ptofuzz.publish.filing.texts import MAX_BODY, MAX_TITLE, issue_body, issue_title
from ptofuzz.store.markdown import Markdown
from ptofuzz.store.reading import read_findings
from tests.made_findings import HOSTILE, MODEL, RACE, make_finding, make_hostile_finding

MARKER = Marker(identity("any"))
HEADINGS = [
    *(
        "Component",
        "Description",
        "Reproduction (minimal)",
        "Expected behavior",
        "Actual behavior / error logs",
    ),
    *("Git commit", "Target Ascend arch (if relevant)", "PTOAS build level (if relevant)"),
]

PASS_HEADINGS = ["Pass / pipeline name", "Command line", "Before IR (input)"]
PASS_HEADINGS += ["Expected behavior / expected IR (after)", "Actual IR or error", *HEADINGS[-3:]]
PASS_HEADINGS += ["Additional context"]


def issues_of(crashes):
    issues, damaged = read_findings(
        crashes, lambda each: (issue_title(each.record), issue_body(each, MARKER))
    )
    assert issues and not damaged
    return issues


def outside_code(body):
    html = MarkdownIt().enable("table").render(body)
    return re.sub(r"<code.*?</code>", "", html, flags=re.S)


def test_every_stored_finding_fills_the_template():
    for title, body in issues_of(MODEL.parent):
        headings = {"[Bug": HEADINGS, "[Pass Bug": PASS_HEADINGS}[title.partition("]")[0]]
        assert re.findall("<h3>(.*)</h3>", outside_code(body)) == headings
        assert ("\n\nlevel3\n" if "--pto-level=level3" in body else "\n\nlevel2\n") in body


def test_an_issue_leads_with_where_the_bug_lies(file, hub, crashes):
    spot = {
        "op": "pto.tsub",
        "ir_line": 9,
        "ir": "pto.tsub ins(%a, %b)",
        "line": 31,
        "cpp": "TSUB(v1, v3, v2);",
    }
    where = {
        "site": {"manner": "computes", "spots": [spot]},
        "commit": "f04cde8",
        "signature": "divergence []",
    }
    make_finding(crashes, "a", **where, **{"pass": "pto-plan-memory"})
    make_finding(crashes, "b", kind="crash", frames=["verifyTile"], **{"pass": "verifier"})
    file("--submit")
    wrong, crash = hub.issues
    assert (wrong["title"], wrong["labels"]) == ("[Pass Bug] tsub gives a wrong result", ["bug", "ir-pass"])
    lead = wrong["body"].partition("###")[0]
    assert re.search(r"wrong-code.*pto-plan-memory.*f04cde8.*line 9: +pto.tsub.*line 31: +TSUB", lead, re.S)
    assert crash["labels"] == ["bug"] and "verifyTile" in crash["body"].partition("###")[0]
    assert "### Component\n\nVerifier" in crash["body"] and "guess" not in crash["body"]


@pytest.mark.parametrize(
    "text", [HOSTILE, HOSTILE * 1500, "`" * 70_000, "\U0001d11e" * 70_000, "|" * 70_000], ids=range(5)
)
@pytest.mark.parametrize("has_pass", [False, True])
def test_any_text_stays_in_code_and_within_the_limits(tmp_path, text, has_pass):
    make_hostile_finding(tmp_path, "@octocat", text, **{"pass": text if has_pass else None})
    ((title, body),) = issues_of(tmp_path)
    assert len(title) <= MAX_TITLE and not re.search("[@#<`\n\r\x1b]", title)
    assert len(body.encode()) <= MAX_BODY and markers_in(body) == [MARKER] and "\x1b" not in body
    prose = outside_code(body)
    assert re.findall("<h3>(.*)</h3>", prose) == (PASS_HEADINGS if has_pass else HEADINGS)
    assert not re.search("octocat|<img|<script|<a |`|\U0001d11e", prose)


def test_a_long_diagnostic_is_cut_and_not_the_kernel(tmp_path):
    kernel = "// A line of a long kernel.\n" * 1500
    make_finding(tmp_path, "a", kernel, actual="error\n" * 50_000)
    ((_, body),) = issues_of(tmp_path)
    assert kernel in body and "error\n" * 100 in body and body.count("[cut here]") == 1


def test_a_race_shows_its_steps(tmp_path):
    make_finding(tmp_path, "a", kind="race", mismatch=None, race=RACE)
    ((_, body),) = issues_of(tmp_path)
    assert re.findall(r"^>> (\w+) +(\w+)", body, re.M) == [("V", "TABS"), ("MTE3", "TSTORE")]
    assert RACE["missing"] in body and RACE["where"] in body


def test_fences_and_cells():
    assert Markdown().phrase("set_validshape (V) is refused: 'x'") == "set_validshape (V) is refused: 'x'"
    for text in ("a _b_", "see www.a.org", "a *b*", "a [b](c)", "a <b>", "a @b", "1. a", "a :smile:"):
        assert Markdown().phrase(text) == f"`{text}`"
    assert Markdown().block("a\n```\n# b") == "````text\na\n```\n# b\n````"
    assert Markdown().table(["h"], [["`a` | b\nc"]]).endswith("| `` `a` \\| b c `` |")


def test_the_issue_alone_reproduces_the_finding(cli, tmp_path):
    kernel = tmp_path / "kernel.pto"
    text = (
        (MODEL / "repro.pto").read_text().replace("%dst: !pto.ptr<f32>", "%dst: !pto.ptr<f32>, %row: index")
    )
    kernel.write_text(text.replace("%dst_view, offsets = [%c0", "%dst_view, offsets = [%row"))
    cli("reduce", kernel, "--inject", "subtile-loses-stride", "--time", "0.01", "--crashes", "crashes")
    ((_, body),) = issues_of(tmp_path / "crashes")
    repro, command, script = (
        each.content for each in MarkdownIt().parse(body) if each.info in ("mlir", "sh")
    )
    (tmp_path / "repro.pto").write_text(repro)
    subprocess.run(["sh", "-c", script], cwd=tmp_path, check=True)
    (stored,) = tmp_path.glob("crashes/*/inputs.npz")
    assert "--arg" in command and (tmp_path / "inputs.npz").read_bytes() == stored.read_bytes()
    done = cli(*shlex.split(command)[1:])
    assert done.returncode == 1 and "divergence" in done.stdout
