"""The SQLite file: its tables, its version, and what its errors mean."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ptofuzz.support.errors import NewerFormat, UsageError

FILE = "state.sqlite"
IN_MEMORY = Path(":memory:")
FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"PTOF")
_BUSY_SECONDS = 60.0
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another program holds it: wait for that to end, or pass another --state.",
    sqlite3.SQLITE_READONLY: "Make the file and its folder writable, or pass another --state.",
    sqlite3.SQLITE_CANTOPEN: "Check that it is a file, in a folder that you may read and write.",
    sqlite3.SQLITE_FULL: "Free some space on its disk. What it held is kept.",
    sqlite3.SQLITE_IOERR: "Check its disk, and your quota there.",
    sqlite3.SQLITE_ERROR: f"Its tables were edited, or SQLite {sqlite3.sqlite_version} is older than 3.22.",
}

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
COMMIT;
"""
_MIGRATIONS = {
    1: ["ALTER TABLE findings ADD COLUMN fails_with TEXT NOT NULL DEFAULT ''"],
    2: [
        "ALTER TABLE findings ADD COLUMN is_intended INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE restrictions (compiler TEXT, message TEXT, reason TEXT, programs INTEGER, "
        "PRIMARY KEY (compiler, message, reason))",
        "CREATE TABLE lines (compiler TEXT, file TEXT, lines INTEGER, reached INTEGER, never_reached TEXT)",
        "CREATE TABLE lessons (target TEXT PRIMARY KEY, lessons BLOB)",
    ],
}
"""What takes each format to the next. A new file has the tables of format 1, and no number yet."""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if (code := getattr(error, "sqlite_errorcode", 0) & 0xFF) in _DAMAGE:
            raise _damaged(path, str(error)) from None
        raise UsageError(f"{path}: {error}. {_ADVICE.get(code, '')}".rstrip()) from None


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
            with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as stored:
                # A read takes the lock within the time limit, where a backup would wait for ever.
                stored.execute("BEGIN")
                stored.execute("SELECT count(*) FROM sqlite_master").fetchall()
                stored.backup(copy)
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
        raise UsageError(f"{path} is another program's database. Pass another --state.")
    elif (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise _damaged(path, verdict.splitlines()[-1])
    if version < FORMAT_VERSION:
        _migrate(database)
    return database


def _migrate(database: sqlite3.Connection) -> None:
    with database:
        # The version is read again under the lock, since another command may have been quicker.
        database.execute("BEGIN IMMEDIATE")
        for version in range(database.execute("PRAGMA user_version").fetchone()[0] or 1, FORMAT_VERSION):
            for statement in _MIGRATIONS[version]:
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {version + 1}")


def _damaged(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"{path} is damaged ({cause}). Restore it, or move it away: the findings themselves are not in it."
    )
