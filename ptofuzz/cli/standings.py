"""`ptofuzz findings` and `ptofuzz ignore`."""

import json
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ptofuzz.cli import options
from ptofuzz.store import DEFAULT_FOLDER, Standing, State
from ptofuzz.store.reading import Stored, stored_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.support.text import printable

Crashes = Annotated[Path, Option(help="Where the findings are.")]
StateFolder = Annotated[Path, Option(help="The state of `run`.")]


def findings(
    crashes: Crashes = Path("crashes"), state: StateFolder = DEFAULT_FOLDER, as_json: options.Json = False
) -> None:
    """List the stored findings, each with its state. Runs nothing."""
    with State.read(state) as memory:
        rows = [(each, memory.standing(each.record.signature)) for each in stored_findings(crashes)]
    for stored, standing in rows:
        print(_as_json(stored, standing) if as_json else printable(_in_words(stored, standing)))
    if not as_json:
        counts = Counter(standing.status for _, standing in rows)
        print(
            ", ".join(f"{count} {status}" for status, count in counts.items()) or f"No findings in {crashes}."
        )


def ignore(
    names: Annotated[
        list[str],
        Argument(metavar="FINDING...", help="Its folder, id or signature, or part of its folder's name."),
    ],
    undo: Annotated[bool, Option("--undo", help="Stop ignoring them.")] = False,
    crashes: Crashes = Path("crashes"),
    state: StateFolder = DEFAULT_FOLDER,
) -> None:
    """Mark findings as ignored: they fail no run and are not filed."""
    stored = stored_findings(crashes)
    chosen = [_named(name, stored, crashes) for name in names]
    with State.open(state) as memory:
        for each in chosen:
            memory.set_ignored(each.record.signature, not undo)
            print(printable(f"{memory.standing(each.record.signature).status:10} {each.folder}"))


def _named(name: str, stored: list[Stored], crashes: Path) -> Stored:
    exact = [
        each
        for each in stored
        if name in (each.record.id, each.record.signature) or Path(name).name == each.folder.name
    ]
    matches = exact or [each for each in stored if name and name in each.folder.name]
    if not matches:
        raise UsageError(f"there is no finding '{name}' in {crashes}; `ptofuzz findings` lists them")
    if len(matches) > 1:
        raise UsageError(f"'{name}' fits several findings: {', '.join(each.folder.name for each in matches)}")
    return matches[0]


def _as_json(stored: Stored, standing: Standing) -> str:
    return json.dumps(
        {
            **stored.record.as_json(),
            "path": str(stored.folder),
            "state": standing.status,
            "hits": standing.hits,
            "first_seen": _moment(standing.first_seen),
            "last_seen": _moment(standing.last_seen),
            "fixed_at": _moment(standing.fixed_at),
            "issues": [asdict(issue) for issue in standing.issues.values()],
        }
    )


def _in_words(stored: Stored, standing: Standing) -> str:
    facts = [f"seen {standing.hits}x, last at {_moment(standing.last_seen)}"] * bool(standing.hits)
    facts += [issue.url for issue in standing.issues.values()]
    return f"{standing.status:10} {stored.folder}\n{'':10} {'; '.join([standing.signature, *facts])}"


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
