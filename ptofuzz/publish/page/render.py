"""From the findings and the state to the page."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined, UndefinedError
from markupsafe import Markup

from oracles.finding import Blame
from oracles.kinds import KINDS
from ptofuzz.execute.restrictions import listed
from ptofuzz.publish.page import charts, coverage, drawings, source
from ptofuzz.store import State, Status, report
from ptofuzz.store.markdown import printable
from ptofuzz.store.reading import Loaded, read_findings
from ptofuzz.store.rows import NEWS
from ptofuzz.triage.record import Record
from ptofuzz.triage.severities import FOLDED, HEADINGS
from ptofuzz.triage.whereabouts import quotations

_STATUSES: tuple[Status, ...] = ("regression", "new", "known", "filed", "ignored", "fixed")
"""What needs attention first."""
_MOST_OPEN = 3

_TEMPLATES = Environment(
    loader=PackageLoader("ptofuzz.publish.page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["date"] = lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
_TEMPLATES.filters["duration"] = lambda seconds: str(timedelta(seconds=round(seconds)))
_TEMPLATES.filters["brief"] = lambda count: next(
    (f"{count // unit}{letter}" for unit, letter in ((10**6, "M"), (10**3, "k")) if count >= unit), count
)
_TEMPLATES.globals |= {"KINDS": KINDS, "report": report, "charts": charts, "DTYPES": coverage.DTYPES}
_TEMPLATES.globals |= {"HEADINGS": HEADINGS, "FOLDED": FOLDED, "NEWS": NEWS}


class Entry(NamedTuple):
    record: Record
    status: Status
    html: Markup


class Page(NamedTuple):
    html: str
    findings: int
    damaged: list[str]


def render_page(crashes: Path, state: State) -> Page:
    entries: list[Entry] = []
    damaged = [f"{crashes}: no such folder"]  # A cache or an artifact drops one that is empty.
    if crashes.exists():
        entries, damaged = read_findings(crashes, lambda stored: _entry(stored, state))
    entries.sort(key=lambda entry: _STATUSES.index(entry.status))
    tallies: dict[str, tuple[Iterable[str], Counter[str]]] = {
        "severity": (HEADINGS, Counter[str](entry.record.severity for entry in entries)),
        "kind": (KINDS, Counter[str](entry.record.kind for entry in entries)),
        "blame": (get_args(Blame), Counter[str](entry.record.blame for entry in entries)),
        "state": (_STATUSES, Counter[str](entry.status for entry in entries)),
    }
    html = _TEMPLATES.get_template("page.html").render(
        entries=entries,
        sections={
            severity: its_entries
            for severity in HEADINGS
            if (its_entries := [entry for entry in entries if entry.record.severity == severity])
        },
        damaged=damaged,
        is_open=len(entries) <= _MOST_OPEN,
        tallies={
            by: {name: counts[name] for name in order if counts[name]}
            for by, (order, counts) in tallies.items()
        },
        coverages=[coverage.coverage_of(target, seen) for target, seen in sorted(state.coverage().items())],
        restrictions={compiler: listed(met) for compiler, met in state.restrictions().items()},
        source=source.source_of(*state.lines()),
        timeline=charts.timeline_of(state.history()),
        now=datetime.now(UTC).timestamp(),
    )
    return Page(printable(html), len(entries), damaged)


def _entry(stored: Loaded, state: State) -> Entry:
    """Rendered by itself, so that a damaged one takes no other with it."""
    record, standing = stored.record, state.standing_of(stored.record)
    try:
        html = _TEMPLATES.get_template("finding.html").render(
            stored=stored,
            record=record,
            standing=standing,
            quotations=quotations(record),
            grid=record.heat_map and drawings.grid_of(record.heat_map),
            lanes=record.race and drawings.lanes_of(record.race),
        )
    except (UndefinedError, ZeroDivisionError) as error:
        raise ValueError(error) from None
    return Entry(record, standing.status, Markup(html))
