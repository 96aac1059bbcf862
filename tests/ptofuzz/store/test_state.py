import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import ptofuzz
from ptofuzz.store import Checkpoint, Issue, State
from ptofuzz.store.database import FILE
from ptofuzz.support.errors import UsageError

BUG = "crash: it's gone [pto.tabs]"


def test_a_findings_life(tmp_path):
    issue = Issue("Owner/Name", 7, "https://example.invalid/7")
    with State.open(tmp_path) as state:
        steps = [
            (lambda: state.saw(BUG, is_new=True), "new"),
            (lambda: state.begin_run("builtin", 1), "known"),
            (lambda: state.set_issue(BUG, issue), "filed"),
            (lambda: state.mark_fixed(BUG, "ptoas 0.28"), "fixed"),
            (lambda: state.saw(BUG, 2), "regression"),
            (lambda: state.set_ignored(BUG, True), "ignored"),
            (lambda: state.set_ignored(BUG, False), "regression"),
        ]
        for step, status in steps:
            step()
            with State.read(tmp_path) as copy:
                assert copy.standing(BUG).status == status
        standing = state.standing(BUG)
    assert (standing.hits, standing.returns, standing.issues) == (3, 1, {"owner/name": issue})


def test_no_state_reads_as_empty_and_is_not_made(tmp_path):
    with State.read(tmp_path / "none") as state:
        assert (state.standing(BUG).status, state.coverage(), state.history()) == ("known", {}, [])
    assert not (tmp_path / "none").exists()


def test_coverage_is_kept_for_each_kind_of_target(tmp_path):
    with State.open(tmp_path) as state:
        points = [Checkpoint(state.begin_run(kind, 1 << 70), kind, 5.0, 1.0, 9, 1, 0) for kind in "ab"]
        for point in points:
            state.checkpoint(point, {"op": point.run})
        assert (state.coverage(), state.history()) == ({"a": {"op": 1}, "b": {"op": 2}}, points)


def set_newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize("opener", [State.open, State.read])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (set_newer, "format 99, from a newer ptofuzz"),
        (lambda path: path.write_text("not a database\n" * 20), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096), "is damaged"),
    ],
)
def test_a_newer_or_damaged_state_is_refused_and_left_alone(tmp_path, opener, spoil, message):
    with State.open(tmp_path):
        pass
    spoil(tmp_path / FILE)
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(UsageError, match=message):
        opener(tmp_path)
    assert (tmp_path / FILE).read_bytes() == before


def test_merged_findings_add_up_once(tmp_path):
    with State.open(tmp_path) as state:
        state.set_ignored("a", True)
        state.adopt({"a": 5.0, "b": 3.0})
        state.saw("a", 2)
        state.saw("b", 4)
        for old, into in [("a", "b"), ("a", "b"), ("b", "c"), ("b", "c")]:
            state.merge(old, into)
        merged = state.standing("c")
        assert (merged.first_seen, merged.hits, merged.is_ignored) == (3.0, 6, True)
        assert state.standing("a").hits == state.standing("b").hits == 0


def test_no_sql_is_newer_than_sqlite_3_22():
    newer = re.compile(
        r"\b(iif\(|unixepoch\(|ON CONFLICT ?\(|DO (UPDATE|NOTHING)|RETURNING|OVER ?\(|FILTER ?\(|TRUE|FALSE"
        r"|NULLS (FIRST|LAST)|STRICT|(RIGHT|FULL)( OUTER)? JOIN|(DROP|RENAME) COLUMN|VACUUM INTO"
        r"|MATERIALIZED|GENERATED ALWAYS|DISTINCT FROM|sqlite_schema)"
    )
    sources = [path.read_text() for path in Path(ptofuzz.__file__).parent.rglob("*.py")]
    with_sql = [text for text in sources if "import sqlite3" in text]
    assert with_sql and not [found[0] for text in with_sql for found in newer.finditer(text)]


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("PRAGMA query_only = 1", "readonly database. Make the file"),
        ("PRAGMA max_page_count = 1", "full. Free some space"),
        ("DROP TABLE findings", "no such table: findings. Its tables were edited, or SQLite"),
    ],
)
def test_only_corruption_is_called_damage(tmp_path, statement, said):
    with State.open(tmp_path) as state:
        state._connection.execute(statement)
        with pytest.raises(UsageError, match=said):
            state.saw(BUG * 1000)


@pytest.mark.parametrize("opener", [State.open, State.read])
def test_a_locked_state_says_so(tmp_path, monkeypatch, opener):
    monkeypatch.setattr("ptofuzz.store.database._BUSY_SECONDS", 0)
    with State.open(tmp_path) as holder:
        holder._connection.execute("BEGIN EXCLUSIVE")
        with pytest.raises(UsageError, match="Another program holds it"):
            opener(tmp_path)
