"""The SQLite file: its tables, its version, and what its errors mean."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ptofuzz.errors import NewerFormat, UsageError

FILE = "state.sqlite"
IN_MEMORY = Path(":memory:")
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"PTOF")
_BUSY_SECONDS = 60.0
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS findings (
    signature TEXT PRIMARY KEY, first_seen REAL, last_seen REAL,
    hits INTEGER NOT NULL DEFAULT 0, is_new INTEGER NOT NULL DEFAULT 0, is_ignored INTEGER NOT NULL DEFAULT 0,
    fixed_at REAL, fixed_with TEXT NOT NULL DEFAULT '', returns INTEGER NOT NULL DEFAULT 0, replayed_at REAL
);
CREATE TABLE IF NOT EXISTS issues (
    signature TEXT, repository TEXT COLLATE NOCASE, number INTEGER, url TEXT, last_comment TEXT,
    PRIMARY KEY (signature, repository)
);
CREATE TABLE IF NOT EXISTS coverage (
    target TEXT, feature TEXT, programs INTEGER, PRIMARY KEY (target, feature)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS runs (run INTEGER PRIMARY KEY, target TEXT, started REAL, seed TEXT);
CREATE TABLE IF NOT EXISTS checkpoints (
    run INTEGER, time REAL, seconds REAL, programs INTEGER, features INTEGER, findings INTEGER
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
            raise _damaged(path, str(error)) from None
        raise UsageError(f"{path}: {error}") from None


def connect(path: Path) -> sqlite3.Connection:
    """Makes the file if it is missing. The default journal keeps it one file, also on a network drive."""
    with explained(path):
        return _checked(sqlite3.connect(path, timeout=_BUSY_SECONDS), path)


def snapshot(path: Path) -> sqlite3.Connection:
    """A copy in memory, which holds no lock. It is empty if there is no file."""
    copy = sqlite3.connect(IN_MEMORY)
    with explained(path):
        if path.exists():
            # Not read-only: SQLite must be free to undo the half-made transaction of a killed run.
            stored = sqlite3.connect(path, timeout=_BUSY_SECONDS)
            stored.backup(copy)
            stored.close()
        return _checked(copy, path)


def _checked(database: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    owner, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (owner or version or tables):
        database.executescript(_SCHEMA)
    elif version > FORMAT_VERSION:
        raise NewerFormat.of(path, version)
    elif owner != _APPLICATION_ID:
        raise _damaged(path, "it is another program's database")
    elif (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise _damaged(path, verdict.splitlines()[-1])
    return database


def _damaged(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"{path} is damaged ({cause}). Restore it, or move it away: the findings themselves are not in it."
    )
