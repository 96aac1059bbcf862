"""What becomes of each finding: an issue, a comment, or nothing. A dry run takes the same way."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Self

from oracles.kinds import RUN_TIME_KINDS
from ptofuzz.publish.filing.api import Locked, Refused
from ptofuzz.publish.filing.markers import Marker, identity, markers_in, news
from ptofuzz.publish.filing.paths import publishable
from ptofuzz.publish.filing.texts import comment_body, issue_body, issue_title
from ptofuzz.publish.filing.tracker import Post, Tracker
from ptofuzz.store import Issue, Standing, State
from ptofuzz.store.reading import Loaded
from ptofuzz.triage.record import Record
from ptoir.errors import SourceError
from ptoir.parser import parse
from reference.rules import INVALIDATING, RULES, check


@dataclass(frozen=True)
class FilingPolicy:
    repository: str
    """As the state knows it."""
    submits: bool
    max_issues: int
    with_flaky: bool
    with_suspicions: bool
    only_simulator: bool
    """Whether the repository is the simulator's, and not the compiler's."""


@dataclass(frozen=True)
class IssueDraft:
    path: str
    record: Record
    standing: Standing
    title: str
    body: str
    is_withdrawn: bool
    """Whether the rules have changed since it was stored, so that it shows no bug any more."""

    @classmethod
    def of(cls, stored: Loaded, state: State) -> Self:
        record, standing = stored.record, state.standing_of(stored.record)
        shown = publishable(stored)
        body = issue_body(shown, Marker.of(standing, "found"))
        return cls(
            str(stored.folder), record, standing, issue_title(shown.record), body, _is_withdrawn(stored)
        )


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
        self, policy: FilingPolicy, state: State, tracker: Tracker | None, drafts: Sequence[IssueDraft]
    ) -> None:
        """Without a tracker, only the state tells what is filed."""
        self._policy, self._state, self._tracker = policy, state, tracker
        self._writer = tracker if policy.submits else None
        self._issues = {issue.number: issue for issue in tracker.issues()} if tracker else {}
        for draft in drafts:
            if tracker and (issue := self._listed(draft.standing.issues.get(policy.repository))):
                tracker.recognize(issue)
        self._handled: dict[str, str] = {}
        """The folder that has stood for each identity."""
        self._created = 0
        self._taken = {each.record.signature for each in drafts if each.record.reduced}
        """An unreduced program's signature may later come to name another bug, which then owns it."""

    def handle(self, draft: IssueDraft) -> Action:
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

    def _decide(self, draft: IssueDraft, identities: set[str], skip: Action) -> Action:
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

    def _listed(self, recorded: Issue | None) -> Post | None:
        """Return the issue that the state names, unless it has been deleted or moved."""
        issue = self._issues.get(recorded.number) if recorded else None
        return issue if issue and recorded and issue.url == recorded.url else None

    def _issue_of(self, identities: set[str], recorded: Issue | None) -> Post | None:
        """Return the recorded issue, else the oldest with a trusted marker, a dismissed one last."""
        if recorded and not self._tracker:
            return Post(recorded.number, recorded.url, [])
        marked = (
            issue
            for issue in self._issues.values()
            if any(each.event == "found" for each in self._believed(issue, identities))
        )
        return self._listed(recorded) or min(marked, key=lambda issue: issue.is_dismissed, default=None)

    def _believed(self, post: Post, identities: set[str]) -> list[Marker]:
        is_trusted = self._tracker is not None and self._tracker.trusts(post)
        return [each for each in post.markers if is_trusted and each.identity in identities]

    def _follow_up(self, standing: Standing, identities: set[str], issue: Post, action: Action) -> Action:
        if issue.is_dismissed:
            action = replace(action, reason="closed as not planned, or as a duplicate")
        is_followed = not (standing.is_ignored or issue.is_dismissed)
        may_have_news = is_followed and bool(standing.last_seen or standing.fixed_at)
        comments = self._tracker.comments(issue.number) if self._tracker and may_have_news else []
        told = [each for post in (issue, *comments) for each in self._believed(post, identities)]
        # The state knows of a comment that has been deleted since, or that an earlier account wrote.
        recorded = standing.issues.get(self._policy.repository)
        remembered = markers_in(recorded.last_comment) if recorded and recorded.number == issue.number else []
        last = max([*told[-1:], *remembered, Marker(identity(standing.signature))], key=lambda each: each.at)
        if may_have_news and (marker := news(standing, last, issue.completed_at)):
            body = comment_body(marker, standing)
            if self._comment(issue, body):
                action, last = replace(action, action="comment", reason=marker.event, body=body), marker
            else:
                action = replace(action, reason=f"locked, so it gets no comment ({marker.event})")
        self._remember(standing, issue, last)
        return action

    def _comment(self, issue: Post, body: str) -> bool:
        """Return whether the issue takes the comment. A lock is respected also by a token that it spares."""
        try:
            if self._writer and not issue.is_locked:
                self._writer.comment(issue.number, body)
        except Locked:
            return False
        return not issue.is_locked

    def _remember(self, standing: Standing, issue: Post, last: Marker) -> None:
        self._state.set_issue(
            standing.signature, Issue(self._policy.repository, issue.number, issue.url, str(last))
        )

    def _objection(self, draft: IssueDraft) -> str:
        record, policy = draft.record, self._policy
        is_without_ptoas = (record.compiler, record.runtime) == ("builtin", "simulator")
        is_simulators = record.blame == "simulator" or (record.blame == "unknown" and is_without_ptoas)
        wanted = policy.only_simulator
        objections = {
            f"ignored: {draft.standing.ignore_reason}": bool(draft.standing.ignore_reason),
            "ignored": draft.standing.is_ignored,
            "a restriction that the compiler intends": draft.standing.is_intended,
            "today's rules judge its program otherwise": draft.is_withdrawn,
            "fixed before it was filed": draft.standing.fixed_at is not None,
            "flaky; --include-flaky files it": record.flaky and not policy.with_flaky,
            "never run again; --include-flaky files it": not record.reruns and not policy.with_flaky,
            "the simulator's; --only-simulator files it on another tracker": is_simulators and not wanted,
            "not the simulator's": wanted and not is_simulators,
            "a suspicion; --include-suspicions files it": record.suspicion and not policy.with_suspicions,
        }
        return next((reason for reason, applies in objections.items() if applies), "")


def _is_withdrawn(stored: Loaded) -> bool:
    record = stored.record
    if record.kind == "verifier-escape":
        return record.key in RULES and RULES[record.key].grade not in INVALIDATING
    with suppress(SourceError):
        is_invalid = any(each.grade in INVALIDATING for each in check(parse(stored.repro, record.arch)))
        return is_invalid and (record.kind in RUN_TIME_KINDS or record.kind == "false-rejection")
    return False
