"""The words of the issue that lists the verifier's missing checks, and of its comments."""

import html
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ptofuzz.publish.filing import texts
from ptofuzz.publish.filing.drafts import IssueDraft
from ptofuzz.publish.filing.markers import Marker
from ptofuzz.publish.filing.paths import without_paths
from ptofuzz.store import report
from ptofuzz.store.markdown import Markdown, one_line
from ptofuzz.triage.passes import component_of

_MARKDOWN, _KERNEL_LIMIT = Markdown(500), 4_000
"""With these limits, one check always fits a post."""
_LEADS = {
    "found": "More invalid programs are accepted:",
    "fixed": "These look fixed: ptofuzz ran their reproducers again, and they are refused.",
    "returned": "These have returned: ptofuzz saw them accepted again after they had been fixed.",
    "persists": "These are still accepted, although the issue was closed as completed. "
    "The build that ptofuzz tested may be older than the fix.",
}


class Entry(NamedTuple):
    """A missing check, and what a post says of it."""

    draft: IssueDraft
    marker: Marker


def as_many_as_fit(
    entries: Sequence[Entry], write: Callable[[Sequence[Entry]], str]
) -> tuple[Sequence[Entry], str]:
    """Return the first entries, as many as one post holds, and its text."""
    counts = range(1, len(entries) + 1)
    fitting = bisect_right(counts, texts.MAX_BODY, key=lambda count: len(write(entries[:count]).encode()))
    first = entries[: max(fitting, 1)]
    return first, write(first)


def group_title(entries: Sequence[Entry]) -> str:
    planted = texts.PLANTED * bool(report.planted_faults(entries[0].draft.record))
    return f"[Bug] {planted}Missing verifier checks: invalid programs are accepted"


def group_body(marker: Marker, entries: Sequence[Entry]) -> str:
    records = [each.draft.shown.record for each in entries]
    versions = ", ".join(dict.fromkeys(_MARKDOWN.span(record.compiler) for record in records))
    sections = {
        "Component": [component_of(records[0].pass_name, records[0].kind).label],
        "Description": [
            "Each program below breaks one rule of the ISA or of the dialect, and is compiled all the same. "
            "No valid program is affected. Comments tell of further checks, and of those that are fixed.",
            texts.CREDIT,
        ],
        "Reproduction (minimal)": [part for each in entries for part in _reproduction(each.draft)],
        "Expected behavior": ["Each is refused with a diagnostic."],
        "Actual behavior / error logs": ["Each is accepted."],
        "Git commit": [f"Not known. The compiler's version is {versions}."],
    }
    return texts.post([marker, *(each.marker for each in entries)], ["Severity: `lax`"], sections)


def group_comment(entries: Sequence[Entry]) -> str:
    parts = []
    for event, lead in _LEADS.items():
        drafts = [each.draft for each in entries if each.marker.event == event]
        if drafts and event == "found":
            parts += [lead, *(part for draft in drafts for part in _reproduction(draft))]
        elif drafts:
            parts += [lead, "\n".join(_item(draft, event) for draft in drafts)]
    return texts.post([each.marker for each in entries], parts, {})


def _item(draft: IssueDraft, event: str) -> str:
    version = without_paths(draft.standing.fixed_with) if event == "fixed" else ""
    return f"- {_MARKDOWN.span(draft.shown.record.title)}" + f", with {_MARKDOWN.span(version)}" * bool(
        version
    )


def _reproduction(draft: IssueDraft) -> list[str]:
    """Folded under its title, so that the issue reads as a list."""
    record = draft.shown.record
    return [
        f"<details><summary><code>{html.escape(one_line(record.title))}</code></summary>",
        _MARKDOWN.block(record.actual),
        *report.caveats_in(record, _MARKDOWN),
        *texts.kernel(draft.shown, _MARKDOWN, _KERNEL_LIMIT),
        *texts.commands(draft.shown, _MARKDOWN),
        f"Signature: {_MARKDOWN.span(record.signature)}",
        "</details>",
    ]
