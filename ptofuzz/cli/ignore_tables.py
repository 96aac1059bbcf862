"""Reading and writing the `[[ignore]]` tables of `ptofuzz.toml`."""

import json
from typing import Any

from ptofuzz.store import Standing
from ptofuzz.support.errors import UsageError
from ptofuzz.support.ignoring import Ignore, Ignores, pattern_for
from ptofuzz.triage.record import Record

_KEYS = {"match": "a glob over signatures and causes", "reason": "why the bug is ignored"}


def take_ignores(values: dict[str, Any]) -> Ignores:
    """Remove the tables from a file's values. `[ignore]`, the defaults of that command, stays."""
    tables = values.get("ignore", [])
    if isinstance(tables, dict):
        if tables.keys() & _KEYS.keys():
            raise UsageError("a table with 'match' and 'reason' is headed [[ignore]], with two brackets")
        return ()
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise UsageError("'ignore' takes [[ignore]] tables, each with a 'match' and a 'reason'")
    values.pop("ignore", None)
    return tuple(_ignore(f"[[ignore]] number {number}", each) for number, each in enumerate(tables, 1))


def _ignore(place: str, table: dict[str, Any]) -> Ignore:
    if unknown := table.keys() - _KEYS.keys():
        raise UsageError(
            f"{place} has the key '{min(unknown)}', but takes only 'match' and 'reason'; "
            "options for every command go above the first table"
        )
    for key, meaning in _KEYS.items():
        if key not in table:
            raise UsageError(f"{place} has no '{key}': {meaning}")
        if not (isinstance(table[key], str) and table[key].strip()):
            raise UsageError(f"{place}: '{key}' takes a string that is not empty, not {table[key]!r}")
    return Ignore(table["match"], " ".join(table["reason"].split()))


def advice_on(record: Record, standing: Standing, *, is_undone: bool) -> str:
    """Return the lines by which `ptofuzz ignore` says what the file does, or could do, about a finding."""
    if reason := standing.ignore_reason:
        return f"An [[ignore]] table {'still' if is_undone else 'already'} ignores it: {reason}\n"
    if is_undone:
        return ""
    match = json.dumps(pattern_for(record.signature), ensure_ascii=False)
    advice = "That holds for this state alone. For everyone, put this in ptofuzz.toml, with a reason:"
    wider = f'# `check` needs match = "{record.cause}", which covers any bug that begins at that place.\n'
    return f'{advice}\n[[ignore]]\nmatch = {match}\nreason = ""\n{wider * bool(record.cause)}'
