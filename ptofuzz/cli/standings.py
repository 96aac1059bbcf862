"""`ptofuzz findings` and `ptofuzz ignore`."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from oracles.kinds import Kind, Severity
from ptofuzz.cli import options
from ptofuzz.cli.ignore_tables import advice_on
from ptofuzz.store import DEFAULT_FOLDER, Standing, State
from ptofuzz.store.markdown import one_line
from ptofuzz.store.naming import NAME_HELP, named_among
from ptofuzz.store.reading import Stored, stored_findings
from ptofuzz.store.rows import NEWS, Status
from ptofuzz.store.selection import Selection
from ptofuzz.support.ignoring import Ignores
from ptofuzz.support.text import printable
from ptofuzz.triage.severities import SEE_FINDINGS, Listed, gravity, under_headings

Crashes = Annotated[Path, Option(help="Where the findings are.")]
StateFolder = Annotated[Path, Option(help="The state of `run`.")]

if TYPE_CHECKING:
    SeverityName = str
    KindName = str
    StatusName = str
else:
    SeverityName, KindName, StatusName = (
        StrEnum("Choice", {name: name for name in get_args(names)}) for names in (Severity, Kind, Status)
    )


def _filter(name: str, what: str) -> Any:
    return Option(
        name, metavar=name[2:].upper(), help=what, rich_help_panel="Filters, each of which may be repeated"
    )


def _one_of(names: Any) -> str:
    return f"One of {', '.join(get_args(names))}."


def findings(
    ignores: Ignores,
    crashes: Crashes = Path("crashes"),
    state: StateFolder = DEFAULT_FOLDER,
    severity: Annotated[list[SeverityName] | None, _filter("--severity", _one_of(Severity))] = None,
    kind: Annotated[list[KindName] | None, _filter("--kind", _one_of(Kind))] = None,
    status: Annotated[list[StatusName] | None, _filter("--status", _one_of(Status))] = None,
    passes: Annotated[list[str] | None, _filter("--pass", "Only where the pass's name has this.")] = None,
    op: Annotated[list[str] | None, _filter("--op", "Only about this op, such as tci.")] = None,
    text: Annotated[
        list[str] | None, _filter("--text", "Only with this in its title, signature, diagnostic or name.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the stored findings, the gravest first, each with its state. Runs nothing."""
    selection = Selection(severity or (), kind or (), status or (), passes or (), op or (), text or ())
    stored = sorted(stored_findings(crashes), key=lambda each: gravity(each.record))
    with State.read(state, ignores) as memory:
        rows = [row for each in stored if selection.has(*(row := (each, memory.standing_of(each.record))))]
    if as_json:
        lines = [_as_json(*row) for row in rows]
    else:
        see_all = SEE_FINDINGS if selection.is_everything else None
        counts = Counter(standing.status for _, standing in rows)
        nothing = f"None of the {len(stored)} findings fits." if stored else f"No findings in {crashes}."
        lines = [*under_headings((_listed(*row) for row in rows), see_all)]
        lines.append(", ".join(f"{count} {name}" for name, count in counts.items()) or nothing)
    for line in lines:
        print(printable(line))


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


def _listed(stored: Stored, standing: Standing) -> Listed:
    record = stored.record
    facts = [standing.signature, *[f"in {record.pass_name}"] * bool(record.pass_name)]
    facts += [f"seen {standing.hits}x, last at {_moment(standing.last_seen)}"] * bool(standing.hits)
    facts += [f"ignored: {standing.ignore_reason}"] * bool(standing.ignore_reason)
    facts += [issue.url for issue in standing.issues.values()]
    lines = [f"{standing.status:10} {record.title}", f"{'':10} {stored.folder}"]
    lines.append(f"{'':10} {one_line('; '.join(facts))}")
    return Listed(record.severity, standing.status, lines, standing.status in NEWS)


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
