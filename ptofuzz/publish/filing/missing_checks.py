"""The missing checks of the verifier share one issue, which a comment in each run brings up to date.

Comments, and not edits, so that people are notified and what they wrote in the issue stays.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ptofuzz.publish.filing.api import Refused
from ptofuzz.publish.filing.drafts import Action, IssueDraft, Verb
from ptofuzz.publish.filing.group_texts import Entry, as_many_as_fit, group_body, group_comment, group_title
from ptofuzz.publish.filing.ledger import Ledger
from ptofuzz.publish.filing.markers import Marker, identity
from ptofuzz.publish.filing.tracker import Post


class MissingChecks:
    def __init__(self, name: str, ledger: Ledger) -> None:
        self._name, self._ledger = name, ledger
        self._new: list[Entry] = []
        self._news: dict[int, tuple[Post, list[Entry]]] = {}

    def add(self, draft: IssueDraft) -> None:
        """Take a check that no issue lists yet."""
        self._new.append(Entry(draft, Marker.of(draft.standing, "found")))

    def tell(self, draft: IssueDraft, issue: Post, marker: Marker) -> None:
        """Take news of a check that this issue lists."""
        self._news.setdefault(issue.number, (issue, []))[1].append(Entry(draft, marker))

    def publish(self) -> Iterator[Action]:
        """A completed issue gets no further check, since nobody would see it there."""
        unfinished = [each for each in self._ledger.groups[self._name] if each.completed_at is None]
        home = min(unfinished, key=lambda issue: issue.is_dismissed, default=None)
        if home and home.is_dismissed:
            reason = "the issue of missing checks is closed as not planned, or as a duplicate"
            yield from _all(self._new, "skip", reason, home)
        elif home:
            self._news.setdefault(home.number, (home, []))[1].extend(self._new)
        elif self._new:
            yield from self._create(self._new)
        for issue, entries in self._news.values():
            yield from self._comment(issue, entries)

    def _create(self, entries: list[Entry]) -> Iterator[Action]:
        if not self._ledger.may_create:
            yield from _all(entries, "postpone", "--max-issues is reached")
            return
        marker = Marker(identity(self._name))
        first, body = as_many_as_fit(entries, lambda some: group_body(marker, some))
        try:
            issue = self._ledger.create(group_title(first), body, ["bug"])
        except Refused as error:
            yield from _all(entries, "failed", str(error))
            return
        self._ledger.remember(self._name, issue, marker)
        yield from self._written("create", issue, first, body)
        yield from self._comment(issue, entries[len(first) :])

    def _comment(self, issue: Post | None, entries: list[Entry]) -> Iterator[Action]:
        """`issue` is None if a dry run has only pretended to create it."""
        while entries:
            told, body = as_many_as_fit(entries, group_comment)
            entries = entries[len(told) :]
            try:
                is_taken = issue is None or self._ledger.comment(issue, body)
            except Refused as error:
                yield from _all(told, "failed", str(error), issue)
                continue
            if is_taken:
                yield from self._written("comment", issue, told, body)
                continue
            for draft, marker in told:
                verb: Verb = "skip" if marker.event == "found" else "exists"
                yield draft.action(verb, f"locked, so it gets no comment ({marker.event})", issue)

    def _written(self, verb: Verb, issue: Post | None, entries: Sequence[Entry], body: str) -> list[Action]:
        """The first entry's action stands for the post."""
        for draft, marker in entries:
            self._ledger.remember(draft.standing.signature, issue, marker)
        first, *others = (draft.action("join", marker.event, issue) for draft, marker in entries)
        events = Counter(each.marker.event for each in entries)
        reason = ", ".join(f"{count} {event}" for event, count in events.items())
        return [replace(first, action=verb, title=group_title(entries), reason=reason, body=body), *others]


def _all(entries: Sequence[Entry], verb: Verb, reason: str, issue: Post | None = None) -> list[Action]:
    return [each.draft.action(verb, reason, issue) for each in entries]
