"""`ptofuzz report`, and its page in a browser."""

import re
import shutil

import pytest

from ptofuzz.publish.page.charts import HEIGHT, WIDTH, timeline_of
from ptofuzz.publish.page.coverage import DTYPES, coverage_of
from ptofuzz.publish.page.render import render_page
from ptofuzz.store import Checkpoint, Issue, State
from tests.labelled import CASES
from tests.made_findings import HOSTILE, MODEL, RACE, make_finding, make_hostile_finding

SEEN = {"pto.tadd f32 a3": 1500, "pto.tadd si16 a3": 2, "pto.tcvt f16/f32 a3": 1, "op scf.for": 3}
HEAT_MAP = {"argument": HOSTILE, "origin": 0, "pitch": 4, "rows": [0, 1], "columns": [0, 1, 2, 3]}
HEAT_MAP |= {"cell": [1, 1], "cells": ["o14x", "?oo."]}


def test_a_stored_divergence_gets_its_heat_map(cli, tmp_path):
    kernel = CASES["subset-column-stride"].path
    cli("reduce", kernel, "--inject", "subtile-loses-stride", "--time", "0.01", "--crashes", "crashes")
    done = cli("report", "-o", "out/page.html")
    assert (done.returncode, done.stdout) == (0, "out/page.html: 1 finding\n")
    html = (tmp_path / "out/page.html").read_text()
    assert '<path class="right" d="M0 0h16v1h-16z' in html and "%dst in rows of 16" in html
    assert not (tmp_path / ".ptofuzz").exists()


def test_with_nothing_at_all(tmp_path):
    assert "No findings" in render_page(tmp_path, State.read(tmp_path)).html
    assert "nowhere: no such folder" in render_page(tmp_path / "nowhere", State.read(tmp_path)).html


def test_the_findings_of_earlier_releases_are_all_shown(tmp_path):
    page = render_page(MODEL.parent, State.read(tmp_path))
    assert not page.damaged and page.findings == page.html.count('<details class="finding') > 40


def test_a_damaged_folder_is_named_and_the_rest_are_shown(tmp_path):
    bad = [{"kind": "new"}, {"neighbours": 3}, {"format": 99}, {"race": {"steps": 1}}]
    bad += [{"heat_map": HEAT_MAP | {"cells": ["z"]}}, {"heat_map": HEAT_MAP | {"rows": []}}]
    for number, fields in enumerate(bad):
        make_finding(tmp_path, f"bad{number}", **fields)
    (make_finding(tmp_path, "bad6") / "finding.json").unlink()
    (make_finding(tmp_path, "bad7") / "repro.pto").write_text("")
    (make_finding(tmp_path, "bad8") / "inputs.npz").write_text("not a zip")
    (make_finding(tmp_path, "good") / "inputs.npz").unlink()
    page = render_page(tmp_path, State.read(tmp_path))
    assert page.findings == 1 and re.findall(r"<li>[^<]*/bad(\d)/", page.html) == list("012345678")


def test_a_hole_is_a_pair_that_could_have_run_on_the_archs_that_did():
    def looks(seen):
        return dict(zip(DTYPES, coverage_of("builtin", seen).table["pto.tadd"], strict=True))

    on_a3 = looks(SEEN)
    assert [on_a3[name] for name in ("f32", "i16", "f16", "bf16")] == [
        (1500, "s4"),
        (2, "s1"),
        (0, "hole"),
        (0, "none"),
    ]
    assert looks(SEEN | {"pto.tsub f32 a5": 1})["bf16"].look == "hole"


def test_runs_follow_one_another_on_the_time_axis():
    history = [Checkpoint(1, "builtin", 100, 10, 50, 5, 1), Checkpoint(2, "builtin", 9000, 30, 70, 10, 0)]
    timeline = timeline_of(history)
    assert (timeline.programs, timeline.run_starts) == (120, [0, WIDTH / 4])
    assert timeline.charts[0].lines["builtin"][-2:] == [(WIDTH / 4, HEIGHT / 2), (WIDTH, 0)]


def test_each_core_has_lanes_of_its_own(tmp_path):
    steps = [("lane 0 of block 1", "MTE3"), ("lane 1 of block 0", "ALL"), ("the cube of block 1", "FIX")]
    steps += [("lane 0 of block 1", "MTE2"), ("the cube of block 1", "MTE2")]
    race = RACE | {"steps": [{"core": core, "pipe": pipe, "text": "x"} for core, pipe in steps]}
    make_finding(tmp_path / "crashes", "race", kind="race", mismatch=None, race=race)
    with State.open(tmp_path / "state") as state:
        table = render_page(tmp_path / "crashes", state).html.partition('<table class="lanes cores">')[2]
    cores, pipes, *rows = table.partition("</table>")[0].split("</tr>")[:-1]
    assert re.findall(r'colspan="(\d)">(.*?)</th>', cores) == [
        ("1", "lane 1 of block 0"),
        ("2", "the cube of block 1"),
        ("2", "lane 0 of block 1"),
    ]
    assert re.findall(r">(\w+)</th>", pipes) == ["S", "MTE2", "FIX", "MTE2", "MTE3"]
    cells = [re.findall(r'<td(?! class="apart").*?</td>', row) for row in rows]
    assert [next(at for at, cell in enumerate(row) if ">x<" in cell) for row in cells] == [4, 0, 2, 3, 1]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser(tmp_path):
    from playwright.sync_api import sync_playwright

    crashes, file = tmp_path / "crashes", tmp_path / "report.html"
    make_hostile_finding(crashes, "<b>hostile", heat_map=HEAT_MAP, signature=HOSTILE.replace("\ud800", ""))
    make_finding(crashes, "race", kind="race", blame="unknown", mismatch=None, race=RACE)
    make_finding(crashes, "fixed")
    (make_finding(crashes, "<img src=damaged>") / "finding.json").write_text("{")
    with State.open(tmp_path / "state") as state:
        state.mark_fixed("divergence [fixed]", "<img src=x>")
        state.set_issue("divergence [fixed]", Issue("a/b", 1, "javascript:document.title=1"))
        state.checkpoint(
            Checkpoint(state.begin_run("<img src=y>", 1), "<img src=y>", 100, 10, 50, 4, 2), SEEN
        )
        file.write_text(render_page(crashes, state).html, encoding="utf-8")

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        # Without the page's own policy, so that it is the escaping which is tested.
        page = browser.new_page(viewport={"width": 360, "height": 700}, bypass_csp=True, offline=True)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())

        assert (page.title(), requests) == ("ptofuzz report", [file.as_uri()])
        assert page.locator("script, img, a[href]:not([href^='#'])").count() == 0
        assert (
            "<script>document.title=1</script>"
            in page.locator(".state-known.kind-divergence pre").inner_text()
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator(".heat-map .outline").evaluate("path => path.getBBox().width") == 3
        assert page.locator(".matrix .hole").count() and page.locator(".chart circle").count() == 2

        race = page.locator(".kind-race")
        lanes = {each.inner_text(): each.bounding_box() for each in race.locator("th").all()}
        marks = [each.bounding_box()["x"] for each in race.locator("mark").all()]
        assert [pipe for x in marks for pipe, box in lanes.items() if 0 <= x - box["x"] < box["width"]] == [
            "V",
            "MTE3",
        ]

        page.click(".filters summary")
        page.check("#kind-divergence")
        assert page.locator(".finding:visible").count() == 2
        page.check("#state-fixed")
        assert page.locator(".finding:visible .signature").all_inner_texts() == ["divergence [fixed]"]

        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
