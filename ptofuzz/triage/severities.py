"""The order of every list of findings: wrong code first, and the missing checks folded into one group."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from oracles.kinds import KINDS, Severity
from ptofuzz.triage.record import Record

HEADINGS: dict[Severity, str] = {
    "wrong-code": "Wrong code",
    "crash": "Crashes and hangs",
    "no-build": "C++ that does not build",
    "refusal": "Valid programs refused",
    "lax": "Missing verifier checks",
}
"""The gravest first."""
FOLDED: Severity = "lax"
MOST_UNFOLDED = 3
SEE_FINDINGS = "`ptofuzz findings --severity lax` lists them"


def gravity(record: Record) -> tuple[int, bool, bool, int]:
    """Return a key for sorting. Within a severity, the simulator's bugs and the doubtful ones come last."""
    is_doubtful = record.suspicion or record.flaky
    severity, kind = list(HEADINGS).index(record.severity), list(KINDS).index(record.kind)
    return severity, record.blame == "simulator", is_doubtful, kind


class Listed(NamedTuple):
    """A finding as a terminal shows it."""

    severity: Severity
    state: str
    lines: Sequence[str]
    is_news: bool = False
    """Whether it goes before the others where only a few are shown."""


def under_headings(findings: Iterable[Listed], see_all: str | None) -> Iterator[str]:
    """Yield the lines of findings that are in order, as they come.

    Of the missing checks only a few are shown, and `see_all` says where the rest are. None shows them all.
    """
    for severity, group in groupby(findings, lambda each: each.severity):
        if severity == FOLDED and see_all is not None:
            yield from _folded([*group], see_all)
        else:
            yield f"== {HEADINGS[severity]}"
            yield from (line for each in group for line in each.lines)
        yield ""


def _folded(checks: list[Listed], see_all: str) -> Iterator[str]:
    states = Counter(each.state for each in checks)
    yield f"== {HEADINGS[FOLDED]}: {', '.join(f'{count} {state}' for state, count in states.items())}"
    shown = sorted(checks, key=lambda each: not each.is_news)[:MOST_UNFOLDED]
    yield from (line for each in shown for line in each.lines)
    if more := len(checks) - len(shown):
        yield f"and {more} more: {see_all}"
