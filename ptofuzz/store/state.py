"""Reading and changing the state. Each change is a short transaction, so commands can work beside a run."""

import json
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, Self

from ptofuzz.execute.restrictions import Restriction
from ptofuzz.store import database
from ptofuzz.store.rows import Checkpoint, Issue, Standing
from ptofuzz.support.errors import UsageError
from ptofuzz.support.ignoring import Ignores
from ptofuzz.targets.edges import FileLines
from ptofuzz.targets.versions import is_older, may_descend
from ptofuzz.triage.record import Record

DEFAULT_FOLDER = Path(".ptofuzz")

# The SQL here is that of SQLite 3.22, which has no upsert and no iif.
_COPY = """
INSERT OR IGNORE INTO findings
SELECT :into, first_seen, last_seen, hits, is_new, is_ignored, fixed_at, fixed_with, returns, NULL,
    fails_with, is_intended
FROM findings WHERE signature = :old
"""
_COMBINE = """
UPDATE findings SET (first_seen, hits, is_new, is_ignored, returns) = (
    SELECT min(first_seen), sum(hits), min(is_new), max(is_ignored), max(returns)
    FROM findings WHERE signature IN (:old, :into)
) WHERE signature = :into
"""
_RUNS_IN_DETAIL = 30
_THIN_OUT = """
DELETE FROM checkpoints
WHERE run <= (SELECT max(run) FROM runs) - ?
    AND rowid NOT IN (SELECT max(rowid) FROM checkpoints GROUP BY run)
"""


class State:
    def __init__(self, connection: sqlite3.Connection, path: Path, ignores: Ignores = ()) -> None:
        self._connection, self._path, self._ignores = connection, path, ignores

    @classmethod
    def open(cls, folder: Path, ignores: Ignores = ()) -> Self:
        """To change it. It is made if there is none."""
        path = _file_in(folder)
        folder.mkdir(parents=True, exist_ok=True)
        return cls(database.connect(path), path, ignores)

    @classmethod
    def read(cls, folder: Path, ignores: Ignores = ()) -> Self:
        """A copy as of now, empty if there is no state. Changes to it are not kept."""
        path = _file_in(folder)
        return cls(database.snapshot(path), path, ignores)

    @classmethod
    def empty(cls, ignores: Ignores = ()) -> Self:
        """In memory alone."""
        return cls(database.connect(database.IN_MEMORY), database.IN_MEMORY, ignores)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def standing_of(self, record: Record) -> Standing:
        """Return a finding's row with the `[[ignore]]` tables applied, which are never written here."""
        row, reason = self.standing(record.signature), record.ignored_by(self._ignores)
        return replace(row, is_ignored=True, ignore_reason=reason) if reason else row

    def standing(self, signature: str) -> Standing:
        rows = self._select(
            "repository, number, url, last_comment FROM issues WHERE signature = ?", signature
        )
        issues = {row[0].lower(): Issue(*row) for row in rows}
        for first, last, hits, is_new, is_ignored, *fix in self._select(
            "first_seen, last_seen, hits, is_new, is_ignored, fixed_at, fixed_with, returns, fails_with, "
            "is_intended "
            "FROM findings WHERE signature = ?",
            signature,
        ):
            fixed_at, fixed_with, returns, fails_with, is_intended = fix
            flags = bool(is_new), bool(is_ignored)
            return Standing(
                signature,
                first,
                last,
                hits,
                *flags,
                fixed_at,
                fixed_with,
                returns,
                fails_with,
                issues,
                bool(is_intended),
            )
        return Standing(signature, issues=issues)

    def saw(self, signature: str, hits: int = 1, *, is_new: bool = False, compiler: str = "") -> None:
        """Count a failure. A fixed finding becomes a regression, unless `compiler` predates the fix."""
        before = self.standing(signature)
        assignments = [
            "is_new = is_new OR (:is_new AND first_seen IS NULL), first_seen = coalesce(first_seen, :now)",
            "last_seen = :now, hits = hits + :hits, is_intended = 0",
        ]
        if not is_older(compiler, before.fixed_with):
            assignments.append("returns = returns + (fixed_at NOT NULL), fixed_at = NULL")
        if compiler and may_descend(compiler, before.fails_with or compiler):
            assignments.append("fails_with = :compiler")
        self._update(signature, ", ".join(assignments), hits=hits, is_new=is_new, compiler=compiler)

    def mark_fixed(self, signature: str, compiler: str) -> None:
        self._update(
            signature,
            "fixed_with = CASE WHEN fixed_at IS NULL THEN :compiler ELSE fixed_with END, "
            "fixed_at = coalesce(fixed_at, :now)",
            compiler=compiler,
        )

    def mark_intended(self, signature: str) -> None:
        self._update(signature, "is_intended = 1")

    def set_ignored(self, signature: str, is_ignored: bool) -> None:
        self._update(signature, "is_ignored = :is_ignored", is_ignored=is_ignored)

    def set_issue(self, signature: str, issue: Issue) -> None:
        with self._transaction() as sql:
            sql.execute("REPLACE INTO issues VALUES (?, ?, ?, ?, ?)", (signature, *astuple(issue)))

    def adopt(self, found_at: Mapping[str, float]) -> None:
        """Gives a row to each of these signatures that has none."""
        with self._transaction() as sql:
            for statement in (
                "INSERT OR IGNORE INTO findings (signature, first_seen, last_seen) VALUES (?1, ?2, ?2)",
                "UPDATE findings SET first_seen = ?2 WHERE signature = ?1 AND first_seen IS NULL",
            ):
                sql.executemany(statement, found_at.items())

    def merge(self, old: str, into: str) -> None:
        """They have turned out to be one bug. Doing it twice changes nothing."""
        if old == into:
            return
        with self._transaction() as sql:
            names = {"old": old, "into": into}
            if not sql.execute(_COPY, names).rowcount:
                sql.execute(_COMBINE, names)
            sql.execute("UPDATE OR IGNORE issues SET signature = :into WHERE signature = :old", names)
            for table in ("findings", "issues"):
                sql.execute(f"DELETE FROM {table} WHERE signature = ?", (old,))

    def replay_times(self) -> dict[str, float]:
        """When a run last began to replay each finding."""
        return dict(self._select("signature, replayed_at FROM findings WHERE replayed_at NOT NULL"))

    def note_replays(self, times: Mapping[str, float]) -> None:
        with self._transaction() as sql:
            sql.executemany("UPDATE findings SET replayed_at = ?2 WHERE signature = ?1", times.items())

    def coverage(self) -> dict[str, Counter[str]]:
        """For each kind of target, how many programs have shown each feature."""
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for target, feature, programs in self._select("target, feature, programs FROM coverage"):
            seen[target][feature] = programs
        return dict(seen)

    def restrictions(self) -> dict[str, Counter[Restriction]]:
        """For each version of a compiler, how many programs have met each of its restrictions."""
        met: defaultdict[str, Counter[Restriction]] = defaultdict(Counter)
        for compiler, message, reason, programs in self._select("* FROM restrictions ORDER BY compiler"):
            met[compiler][Restriction(message, reason)] = programs
        return dict(met)

    def add_restrictions(self, compiler: str, met: Mapping[Restriction, int]) -> None:
        rows = [(compiler, *restriction, programs) for restriction, programs in met.items()]
        with self._transaction() as sql:
            sql.executemany("INSERT OR IGNORE INTO restrictions VALUES (?1, ?2, ?3, 0 * ?4)", rows)
            sql.executemany(
                "UPDATE restrictions SET programs = programs + ?4 "
                "WHERE (compiler, message, reason) = (?1, ?2, ?3)",
                rows,
            )

    def lines(self) -> tuple[str, list[FileLines]]:
        """The instrumented compiler that was run last, and how much of each of its files has been reached."""
        rows = self._select("* FROM lines ORDER BY file")
        files = [FileLines._make((*row[1:-1], tuple(map(tuple, json.loads(row[-1]))))) for row in rows]
        return rows[0][0] if rows else "", files

    def set_lines(self, compiler: str, files: Iterable[FileLines]) -> None:
        rows = [(compiler, *each[:-1], json.dumps(each.never_reached)) for each in files]
        with self._transaction() as sql:
            sql.execute("DELETE FROM lines")
            sql.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", rows)

    def lessons(self, target: str) -> bytes:
        """What runs on that kind of target have learnt from their reductions; empty if nothing."""
        return b"".join(row[0] for row in self._select("lessons FROM lessons WHERE target = ?", target))

    def set_lessons(self, target: str, lessons: bytes) -> None:
        with self._transaction() as sql:
            sql.execute("REPLACE INTO lessons VALUES (?, ?)", (target, lessons))

    def history(self) -> list[Checkpoint]:
        """Oldest first."""
        rows = self._select(
            "run, target, time, seconds, programs, features, findings "
            "FROM checkpoints JOIN runs USING (run) ORDER BY checkpoints.rowid"
        )
        return [Checkpoint(*row) for row in rows]

    def begin_run(self, target: str, seed: int) -> int:
        """Its number, from 1. What earlier runs found is no longer new, and old runs keep one checkpoint."""
        with self._transaction() as sql:
            sql.execute("UPDATE findings SET is_new = 0")
            sql.execute(_THIN_OUT, (_RUNS_IN_DETAIL,))
            added = sql.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", (target, time.time(), str(seed)))
            return added.lastrowid or 0

    def checkpoint(self, point: Checkpoint, seen: Mapping[str, int]) -> None:
        run, target, *figures = astuple(point)
        with self._transaction() as sql:
            sql.executemany("REPLACE INTO coverage VALUES (?, ?, ?)", ((target, *it) for it in seen.items()))
            sql.execute("INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)", (run, *figures))

    def _update(self, signature: str, assignments: str, **values: object) -> None:
        with self._transaction() as sql:
            sql.execute("INSERT OR IGNORE INTO findings (signature) VALUES (?)", (signature,))
            sql.execute(
                f"UPDATE findings SET {assignments} WHERE signature = :signature",
                values | {"signature": signature, "now": time.time()},
            )

    def _select(self, query: str, *values: object) -> list[Any]:
        with database.explained(self._path):
            return self._connection.execute(f"SELECT {query}", values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with database.explained(self._path), self._connection:
            yield self._connection


def _file_in(folder: Path) -> Path:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"--state takes a folder, and {folder} is a file")
    return folder / database.FILE
