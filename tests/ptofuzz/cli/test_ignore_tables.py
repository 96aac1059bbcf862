import json
import shutil
import tomllib
from pathlib import Path

import pytest
from msgspec import structs
from typer.testing import CliRunner

import ptofuzz
from ptofuzz.cli.app import app
from ptofuzz.store.reading import stored_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.support.ignoring import Ignore, pattern_for
from tests.labelled import CASES

REASON = "Meant <b>so</b>"
ESCAPES = f'[[ignore]]\nmatch = "verifier-escape: subtile-bounds *"\nreason = "{REASON}"\n'
LAX = "--inject", "subset-may-grow"
GROWS = str(CASES["subset-grows"].path)


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parents[2] / "released/crashes", "crashes")

    def run(config, *arguments):
        Path("ptofuzz.toml").write_text(config)
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("match", "name", "matches"),
    [
        ("divergence [scf.for]", "divergence [scf.for]", True),
        ("divergence [scf.for]", "divergence f", False),
        ("divergence [scf.for]", "divergence [scf.for, pto.tsub]", False),
        ("divergence [scf.for*", "divergence [scf.for, pto.tsub]", True),
        (" divergence\u00a0[scf.for]", "divergence [scf.for]", True),
        ("divergence [*]", "divergence [pto.tsub]", True),
        ("divergence [[]scf.for[]]", "divergence [scf.for]", True),
        ("race: * []", "race: unordered []", True),
        (r"bad-cpp: '\*' [a[]]", r"bad-cpp: '\*' [a[]]", True),
        (pattern_for("bad-cpp: T* <?x?> []"), "bad-cpp: T* <?x?> []", True),
        (pattern_for("bad-cpp: T* <?x?> []"), "bad-cpp: Tile <4x4> []", False),
    ],
)
def test_brackets_stand_for_themselves(match, name, matches):
    assert Ignore(match, REASON).matches(name) == matches


def test_a_table_may_name_a_former_signature_or_the_cause(invoke):
    record = structs.replace(stored_findings(Path("crashes"))[0].record, formerly=["race []"], cause="c0de")
    reasons = [record.ignored_by((Ignore(match, REASON),)) for match in ("race []", "c0de", "c0d")]
    assert reasons == [REASON, REASON, None]


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        (ESCAPES + '[[ignore]]\nmatch = "race*"', "number 2 has no 'reason'"),
        ('[[ignore]]\nreason = "x"', "has no 'match'"),
        ('[[ignore]]\nmatch = ["a"]\nreason = "x"', "'match' takes a string"),
        ('[[ignore]]\nmatch = "a"\nreason = " "', "'reason' takes a string that is not empty"),
        (ESCAPES + "jobs = 1", "has the key 'jobs'"),
        ('[ignore]\nmatch = "a"\nreason = "x"', "with two brackets"),
        ('ignore = ["a"]', "each with a 'match' and a 'reason'"),
        ('[ignore]\nstate = "s"\n' + ESCAPES, "cannot have both"),
    ],
)
def test_a_bad_table_is_explained(invoke, config, complaint):
    with pytest.raises(UsageError, match=complaint):
        invoke(config, "faults")


def test_those_who_show_findings_give_the_reason(invoke):
    listed = [json.loads(line) for line in invoke(ESCAPES, "findings", "--json").stdout.splitlines()]
    assert {(each["kind"], each["state"], each["ignore_reason"]) for each in listed} == {
        ("divergence", "known", None),
        ("verifier-escape", "ignored", REASON),
    }
    assert REASON in invoke(ESCAPES, "findings").stdout
    invoke(ESCAPES, "report")
    assert "Meant &lt;b&gt;so&lt;/b&gt;" in Path("report.html").read_text()


def test_an_ignored_finding_is_not_filed(invoke, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    actions = json.loads(invoke(ESCAPES, "file", "--repo", "a/b", "--json").stdout)["actions"]
    assert [(each["action"], each["reason"]) for each in actions] == [
        ("create", ""),
        ("skip", f"ignored: {REASON}"),
    ]


def test_an_ignored_failure_fails_neither_check_nor_replay(invoke):
    (escape,) = map(str, Path("crashes").glob("verifier-*"))
    for arguments in (("check", GROWS, *LAX), ("replay", escape, *LAX)):
        ignored = invoke(ESCAPES, *arguments)
        assert (ignored.exit_code, invoke("", *arguments).exit_code) == (0, 1)
        assert f"ignored: {REASON}" in ignored.stdout


def test_the_command_gives_a_table_and_says_when_one_overrules_it(invoke):
    table = invoke('[ignore]\nstate = "own"', "ignore", "escape").stderr.partition("\n")[2]
    assert Path("own").is_dir() and tomllib.loads(table)["ignore"][0]["match"].startswith("verifier-escape")
    undone = invoke(table.replace('""', '"ours"'), "ignore", "escape", "--undo", "--state=own")
    assert undone.stdout.startswith("ignored") and "still ignores it: ours" in undone.stderr
    assert invoke("", "ignore", "escape", "--undo", "--state=own").stdout.startswith("known")


def test_python_has_each_key_of_a_finding(invoke):
    (printed,) = json.loads(invoke("", "check", GROWS, *LAX, "--json").stdout)["findings"]
    (found,) = ptofuzz.check(GROWS, inject=LAX[1]).findings
    assert {"cause", "severity", "flags", "pass", "line", "title", "site", "frames"} <= printed.keys()
    assert all(getattr(found, key) == printed[key] for key in printed.keys() - {"site"})
