"""The hidden line by which an issue or a comment is known again, whatever became of the local state."""

import hashlib
import re
from typing import NamedTuple, Self

from markdown_it import MarkdownIt

from ptofuzz.store import Standing
from ptofuzz.store.report import planted_faults
from ptofuzz.triage.record import Record
from ptofuzz.triage.severities import FOLDED

_MARKER = re.compile(
    r"<!-- ptofuzz:([0-9a-f]{24}) (found|fixed|returned|persists) returns=(\d{1,9}) at=(\d{1,18}) -->"
)
GROUPS = ("missing checks", "planted missing checks")
"""These take the place of a signature for an issue that lists several findings, each with its own marker."""


def group_of(record: Record) -> str:
    """Return the group that a finding is filed in; empty if it gets an issue of its own."""
    return GROUPS[bool(planted_faults(record))] if record.severity == FOLDED else ""


def identity(signature: str) -> str:
    return hashlib.sha256(signature.encode(errors="replace")).hexdigest()[:24]


class Marker(NamedTuple):
    identity: str
    event: str = "found"
    """`found` where it is first told of; `fixed`, `returned` or `persists` in a comment."""
    returns: int = 0
    at: int = 0
    """When it was seen, in milliseconds, so that a state from an old backup cannot contradict it."""

    @classmethod
    def of(cls, standing: Standing, event: str) -> Self:
        seen = standing.fixed_at if event == "fixed" else standing.last_seen
        return cls(identity(standing.signature), event, standing.returns, int((seen or 0) * 1000))

    def __str__(self) -> str:
        return f"<!-- ptofuzz:{self.identity} {self.event} returns={self.returns} at={self.at} -->"


def markers_in(body: str | None) -> list[Marker]:
    """Only those that stand by themselves: one in code, in a quotation or within other HTML is just text."""
    if not body or not _MARKER.search(body):
        return []
    blocks = (
        each.content for each in MarkdownIt().parse(body) if (each.type, each.level) == ("html_block", 0)
    )
    found = (_MARKER.fullmatch(block.strip()) for block in blocks)
    return [Marker(each[1], each[2], int(each[3]), int(each[4])) for each in found if each]


def news(standing: Standing, last: Marker, completed_at: float | None) -> Marker | None:
    """What the state knows that an issue, whose latest marker is `last`, has not been told."""
    was_fixed = last.event == "fixed"
    if standing.fixed_at is not None:
        marker, is_news = Marker.of(standing, "fixed"), not was_fixed
    else:
        # It may also have been fixed and have come back between two filings.
        marker, is_news = Marker.of(standing, "returned"), was_fixed or standing.returns > last.returns
        # Without a hit, the time is only that of the finding's folder, which a checkout renews.
        if not is_news and completed_at is not None and standing.hits:
            is_told = last.event in ("returned", "persists") and last.at > 1000 * completed_at
            marker = Marker.of(standing, "persists")
            return marker if marker.at > 1000 * completed_at and not is_told else None
    return marker if is_news and marker.at > last.at else None
