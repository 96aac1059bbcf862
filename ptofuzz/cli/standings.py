"""`ptofuzz findings` and `ptofuzz ignore`."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ptofuzz.cli import options
from ptofuzz.cli.ignore_tables import advice_on
from ptofuzz.store import DEFAULT_FOLDER, Standing, State
from ptofuzz.store.naming import NAME_HELP, named_among
from ptofuzz.store.reading import Stored, stored_findings
from ptofuzz.support.ignoring import Ignores
from ptofuzz.support.text import printable

Crashes = Annotated[Path, Option(help="Where the findings are.")]
StateFolder = Annotated[Path, Option(help="The state of `run`.")]


def findings(
    ignores: Ignores,
    crashes: Crashes = Path("crashes"),
    state: StateFolder = DEFAULT_FOLDER,
    as_json: options.Json = False,
) -> None:
    """List the stored findings, each with its state. Runs nothing."""
    with State.read(state, ignores) as memory:
        rows = [(each, memory.standing_of(each.record)) for each in stored_findings(crashes)]
    for stored, standing in rows:
        print(_as_json(stored, standing) if as_json else printable(_in_words(stored, standing)))
    if not as_json:
        counts = Counter(standing.status for _, standing in rows)
        print(
            ", ".join(f"{count} {status}" for status, count in counts.items()) or f"No findings in {crashes}."
        )


def ignore(
    ignores: Ignores,
    names: Annotated[list[str], Argument(metavar="FINDING...", help=NAME_HELP)],
    undo: Annotated[bool, Option("--undo", help="Stop ignoring them.")] = False,
    crashes: Crashes = Path("crashes"),
    state: StateFolder = DEFAULT_FOLDER,
) -> None:
    """Mark findings as ignored: they fail no run and are not filed."""
    stored = stored_findings(crashes)
    chosen = [named_among(name, stored, crashes) for name in names]
    with State.open(state, ignores) as memory:
        for each in chosen:
            memory.set_ignored(each.record.signature, not undo)
            standing = memory.standing_of(each.record)
            print(printable(f"{standing.status:10} {each.folder}"))
            print(printable(advice_on(each.record, standing, is_undone=undo)), end="", file=sys.stderr)


def _as_json(stored: Stored, standing: Standing) -> str:
    return json.dumps(
        {
            **stored.record.as_json(),
            "path": str(stored.folder),
            "state": standing.status,
            "ignore_reason": standing.ignore_reason,
            "hits": standing.hits,
            "first_seen": _moment(standing.first_seen),
            "last_seen": _moment(standing.last_seen),
            "fixed_at": _moment(standing.fixed_at),
            "issues": [asdict(issue) for issue in standing.issues.values()],
        }
    )


def _in_words(stored: Stored, standing: Standing) -> str:
    facts = [f"seen {standing.hits}x, last at {_moment(standing.last_seen)}"] * bool(standing.hits)
    facts += [f"ignored: {standing.ignore_reason}"] * bool(standing.ignore_reason)
    facts += [issue.url for issue in standing.issues.values()]
    return f"{standing.status:10} {stored.folder}\n{'':10} {'; '.join([standing.signature, *facts])}"


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
