"""What becomes of each finding: an issue, a comment, or nothing. A dry run takes the same way."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

from ptofuzz.filing.api import Refused
from ptofuzz.filing.markers import Marker, identity, markers_in, news
from ptofuzz.filing.texts import comment_body, issue_body, issue_title
from ptofuzz.filing.tracker import Post, Tracker
from ptofuzz.findings.reading import Stored
from ptofuzz.findings.record import Record
from ptofuzz.state import Issue, Standing, State


@dataclass(frozen=True)
class Policy:
    repository: str
    """As the state knows it."""
    submits: bool
    max_issues: int
    with_flaky: bool
    with_suspicions: bool


@dataclass(frozen=True)
class Draft:
    path: str
    record: Record
    standing: Standing
    title: str
    body: str

    @classmethod
    def of(cls, stored: Stored, state: State) -> Self:
        record, standing = stored.record, state.standing(stored.record.signature)
        body = issue_body(stored, Marker.of(standing, "found"))
        return cls(str(stored.folder), record, standing, issue_title(record), body)


@dataclass(frozen=True)
class Action:
    action: Literal["create", "comment", "exists", "skip", "postpone", "failed"]
    signature: str
    path: str
    title: str
    reason: str = ""
    number: int | None = None
    url: str = ""
    body: str = ""


class Filer:
    def __init__(
        self, policy: Policy, state: State, tracker: Tracker | None, drafts: Iterable[Draft]
    ) -> None:
        """Without a tracker, only the state tells what is filed."""
        self._policy, self._state, self._tracker = policy, state, tracker
        self._writer = tracker if policy.submits else None
        self._issues = tracker.issues() if tracker else []
        self._handled: dict[str, str] = {}
        """The folder that has stood for each identity."""
        self._created = 0
        self._taken = {each.record.signature for each in drafts if each.record.reduced}
        """An unreduced program's signature may later come to name another bug, which then owns it."""

    def handle(self, draft: Draft) -> Action:
        record = draft.record
        skip = Action("skip", record.signature, draft.path, draft.title)
        identities = {identity(each) for each in {record.signature} | ({*record.formerly} - self._taken)}
        if twin := next((self._handled[each] for each in identities if each in self._handled), None):
            return replace(skip, reason=f"the same finding as {twin}")
        try:
            action = self._decide(draft, identities, skip)
        except Refused as error:
            action = replace(skip, action="failed", reason=str(error))
        if action.action != "skip":
            self._handled |= dict.fromkeys(identities, draft.path)
        return action

    def _decide(self, draft: Draft, identities: set[str], skip: Action) -> Action:
        recorded = draft.standing.issues.get(self._policy.repository)
        if issue := self._issue_of(identities, recorded):
            exists = replace(skip, action="exists", number=issue.number, url=issue.url)
            return self._follow_up(draft.standing, identities, issue, exists)
        if recorded:
            return replace(skip, reason=f"its issue #{recorded.number} has been deleted or moved")
        if reason := self._objection(draft):
            return replace(skip, reason=reason)
        if self._created >= self._policy.max_issues:
            return replace(skip, action="postpone", reason=f"--max-issues is {self._policy.max_issues}")
        action = replace(skip, action="create", body=draft.body)
        if self._writer:
            issue = self._writer.create(draft.title, draft.body)
            self._remember(draft.standing, issue, Marker.of(draft.standing, "found"))
            action = replace(action, number=issue.number, url=issue.url)
        self._created += 1
        return action

    def _issue_of(self, identities: set[str], recorded: Issue | None) -> Post | None:
        if recorded and not self._tracker:
            return Post(recorded.number, recorded.url, markers_in(recorded.last_comment))
        for issue in self._issues:
            is_marked = any(each.identity in identities and each.event == "found" for each in issue.markers)
            if is_marked or (recorded and (issue.number, issue.url) == (recorded.number, recorded.url)):
                return issue
        return None

    def _follow_up(self, standing: Standing, identities: set[str], issue: Post, action: Action) -> Action:
        may_have_news = bool(standing.last_seen or standing.fixed_at) and not standing.is_ignored
        comments = self._tracker.comments(issue.number) if self._tracker and may_have_news else []
        told = [each for post in (issue, *comments) for each in post.markers if each.identity in identities]
        last = told[-1] if told else Marker(identity(standing.signature))
        if may_have_news and (marker := news(standing, last)):
            action = replace(
                action, action="comment", reason=marker.event, body=comment_body(marker, standing)
            )
            if self._writer:
                self._writer.comment(issue.number, action.body)
            last = marker
        self._remember(standing, issue, last)
        return action

    def _remember(self, standing: Standing, issue: Post, last: Marker) -> None:
        self._state.set_issue(
            standing.signature, Issue(self._policy.repository, issue.number, issue.url, str(last))
        )

    def _objection(self, draft: Draft) -> str:
        record, policy = draft.record, self._policy
        objections = {
            "ignored": draft.standing.is_ignored,
            "fixed before it was filed": draft.standing.fixed_at is not None,
            "flaky; --include-flaky files it": record.flaky and not policy.with_flaky,
            "never run again; --include-flaky files it": not record.reruns and not policy.with_flaky,
            "a suspicion; --include-suspicions files it": record.suspicion and not policy.with_suspicions,
        }
        return next((reason for reason, applies in objections.items() if applies), "")
