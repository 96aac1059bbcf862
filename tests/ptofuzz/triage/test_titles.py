"""A finding's title, and the lines on where it lies."""

import re

import pytest
from msgspec import convert, structs

from oracles.finding import NEVER_ENDS, Race, Step
from oracles.kinds import KINDS
from ptofuzz.store.reading import read_record, stored_findings
from ptofuzz.triage.site import Site, Spot
from ptofuzz.triage.whereabouts import where_lines
from tests.made_findings import HOSTILE, MODEL

TCI = "TCI on V writes bytes 0..31 of vec, and TSTORE on MTE3 reads them with nothing to order the two"
ASSERTION = 'SIGABRT: ptoas: A.h:4: T f() [T = int]: Assertion `i < n && "Invalid index!"\' failed.'


def made(kind="divergence", traits="", **fields):
    blank = {"key": "", "actual": "", "site": None, "pass_name": None, "compiler": "ptoas 0.60"}
    return structs.replace(read_record(MODEL), kind=kind, signature=f"{kind} [{traits}]", **blank | fields)


def site(manner, *ops, facts=()):
    return Site(manner, tuple(map(Spot, ops)), facts)


def race_with(*between):
    steps = [Step("V", "TCI vec+0"), *(Step(*each) for each in between), Step("MTE3", "TSTORE %dst+0")]
    fields = {"key": "unordered: TCI on V", "actual": TCI, "race": Race(steps, (0, len(steps) - 1), "", "")}
    return made("race", "TCI on V", **fields)


FLAG = "S", "set_flag(PIPE_S, PIPE_MTE3, EVENT_ID0)"
TITLES = {
    "tci runs on V but is synchronized as a scalar op on a3": race_with(FLAG),
    "nothing orders tci (V) before tstore (MTE3) on a3": race_with(("S", "TSETVAL vec+64"), FLAG),
    "nothing orders tci (V) before tstore (MTE3) across a back edge": made(
        "race", "V to MTE3, scf.for", actual=TCI, site=site("races", "", "", facts=("across a back edge",))
    ),
    "V waits for ever for a flag from MTE2 under graph-sync": made(
        "race",
        "graph-sync, cause 6aff5d2b8dc1",
        actual="deadlock: V stands at wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0) for ever",
    ),
    "tsub on integers gives a wrong result with scf.for on a5": made(
        traits="pto.tsub, scf.for, a5, integer", arch="a5", site=site("computes", "pto.tsub")
    ),
    "tsub gives a wrong result": made(
        traits="pto.tadd, pto.tsub, tail", reduced=False, site=site("computes", "pto.tsub")
    ),
    "a kernel gives a wrong f32 result in %dst": made(traits="pto.tadd, tail", reduced=False),
    "in the simulator, tsel with a trait of tomorrow gives a wrong f32 result": made(
        traits="simulator, pto.tsel, trait of tomorrow", blame="simulator"
    ),
    "tload overwrites a tile that tstore still reads": made(
        site=site("overwritten", "pto.tstore", "pto.tload")
    ),
    "tneg does not run where it should": made(site=site("sequence", "pto.tneg", facts=("missing",))),
    "a value carried by scf.for is wrong": made(
        site=site("scalar", "scf.for", facts=("carried by scf.for",))
    ),
    "a nested expression gives tload a wrong number: tload then traps": made(
        "fault", actual="TLOAD: out of bounds", site=site("scalar", "pto.tload", facts=("nested expression",))
    ),
    "trem traps: tmp is too small": made("fault", "elementwise op", actual="TREM: tmp is too small -- 2x8"),
    "a kernel with scf.while never ends": made("fault", "scf.while", actual=NEVER_ENDS),
    'ptoas crashes on a kernel with scf.if: assertion "Invalid index!" fails': made(
        "crash", "scf.if", actual=ASSERTION
    ),
    "pto-plan-memory crashes on a kernel: SIGSEGV in build": made(
        "crash", actual="SIGSEGV", pass_name="pto-plan-memory", frames=["mlir::pto::Liveness::build"]
    ),
    "valid tmatmul with a run-time valid shape is refused: expects 'tile_buf'": made(
        "false-rejection",
        "cube op, run-time tail",
        actual="refused: loc(\"a\"(\"x\":7:5)): error: 'pto.tmatmul' op expects '!pto.tile_buf<vec>'\nError",
    ),
    "invalid tci is accepted: dst must be one row": made(
        "verifier-escape",
        key="r",
        actual="it breaks r: pto.tci: dst must be one row: dst is !pto.tile_buf<vec>",
    ),
}


@pytest.mark.parametrize("title", TITLES)
def test_a_title_says_what_was_measured(title):
    assert TITLES[title].title == title


def test_stored_findings_have_short_titles_without_placeholders_and_seldom_the_same():
    titles = [each.record.title for each in stored_findings(MODEL.parent)]
    assert not [
        each for each in titles if len(each) > 100 or re.search(r"<[a-z]+>|'T'|#N|\[\w+\.|loc\(", each)
    ]
    assert len({*titles}) > 0.95 * len(titles)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("text", ["", HOSTILE, "x" * 500], ids=range(3))
def test_any_record_gets_one_printable_line(kind, text):
    fields = dict.fromkeys(("key", "actual", "pass_name"), text) | {"frames": [text]}
    for where in (None, Site("scalar", ()), Site("overwritten", (Spot(text, cpp=text),), (text,))):
        record = made(kind, text, site=where, **fields)
        assert 0 < len(record.title) <= 100 and all(
            map(str.isprintable, [record.title, *where_lines(record)])
        )


def test_both_lines_of_a_race_are_quoted():
    spots = [{"op": "pto.tci", "ir_line": 4, "ir": "pto.tci", "line": 20, "cpp": "TCI(a);"}, {"cpp": "f();"}]
    record = made("race", site=convert({"manner": "races", "spots": spots}, Site), commit="f04cde8")
    assert [" ".join(line.split()) for line in where_lines(record)] == [
        *("Commit: f04cde8", "The earlier op:", "IR line 4: pto.tci", "C++ line 20: TCI(a);"),
        *("The later op:", "C++: f();"),
    ]
