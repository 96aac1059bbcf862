"""What has been filed and said so far, by the tracker's markers and by the state."""

from collections.abc import Iterable

from ptofuzz.publish.filing.api import Locked
from ptofuzz.publish.filing.drafts import FilingPolicy
from ptofuzz.publish.filing.markers import GROUPS, Marker, identity, markers_in, news
from ptofuzz.publish.filing.tracker import Post, Tracker
from ptofuzz.store import Issue, Standing, State


class Ledger:
    def __init__(
        self, policy: FilingPolicy, state: State, tracker: Tracker | None, standings: Iterable[Standing]
    ) -> None:
        """Without a tracker, only the state tells what is filed."""
        self._policy, self._state, self._tracker = policy, state, tracker
        self._writer = tracker if policy.submits else None
        self._issues = {issue.number: issue for issue in tracker.issues()} if tracker else {}
        self._comments: dict[int, list[Post]] = {}
        self._created = 0
        for standing in (*standings, *map(state.standing, GROUPS)):
            if tracker and (issue := self._recorded_issue(standing)):
                tracker.recognize(issue)
        self.groups = {name: self._issues_of_group(name) for name in GROUPS}
        """The issues that list several findings, oldest first."""

    @property
    def may_create(self) -> bool:
        return self._created < self._policy.max_issues

    def recorded(self, standing: Standing) -> Issue | None:
        return standing.issues.get(self._policy.repository)

    def is_group(self, issue: Post) -> bool:
        return any(issue.number == each.number for issues in self.groups.values() for each in issues)

    def issue_of(self, standing: Standing, identities: set[str]) -> Post | None:
        """Return the recorded issue, else the oldest with a trusted marker, a dismissed one last."""
        marked = (
            issue
            for issue in self._issues.values()
            if any(each.event == "found" for each in self._told(issue, identities, self.is_group(issue)))
        )
        return self._recorded_issue(standing) or min(marked, key=lambda each: each.is_dismissed, default=None)

    def news_for(self, standing: Standing, identities: set[str], issue: Post) -> Marker | None:
        """Return what the issue has yet to be told of a finding. The state learns what it has been told."""
        is_followed = not (standing.is_ignored or issue.is_dismissed)
        may_have_news = is_followed and bool(standing.last_seen or standing.fixed_at)
        told = self._told(issue, identities, may_have_news)
        # The state knows of a comment that has been deleted since, or that an earlier account wrote.
        recorded = self.recorded(standing)
        remembered = markers_in(recorded.last_comment) if recorded and recorded.number == issue.number else []
        last = max([*told[-1:], *remembered, Marker(identity(standing.signature))], key=lambda each: each.at)
        self.remember(standing.signature, issue, last)
        return news(standing, last, issue.completed_at) if may_have_news else None

    def create(self, title: str, body: str, labels: list[str]) -> Post | None:
        """Return the new issue; None in a dry run."""
        issue = self._writer.create(title, body, labels) if self._writer else None
        self._created += 1
        return issue

    def comment(self, issue: Post, body: str) -> bool:
        """Return whether the issue takes the comment. A lock is respected also by a token that it spares."""
        try:
            if self._writer and not issue.is_locked:
                self._writer.comment(issue.number, body)
        except Locked:
            return False
        return not issue.is_locked

    def remember(self, signature: str, issue: Post | None, last: Marker) -> None:
        if issue:
            self._state.set_issue(
                signature, Issue(self._policy.repository, issue.number, issue.url, str(last))
            )

    def _recorded_issue(self, standing: Standing) -> Post | None:
        """Return the issue that the state names, unless it has been deleted or moved."""
        if not (recorded := self.recorded(standing)):
            return None
        if not self._tracker:
            return Post(recorded.number, recorded.url, [])
        issue = self._issues.get(recorded.number)
        return issue if issue and issue.url == recorded.url else None

    def _issues_of_group(self, name: str) -> list[Post]:
        marked = [issue for issue in self._issues.values() if self._told(issue, {identity(name)}, False)]
        recorded = self._recorded_issue(self._state.standing(name))
        if recorded and recorded not in marked:
            marked.append(recorded)
        return sorted(marked, key=lambda issue: issue.number)

    def _told(self, issue: Post, identities: set[str], with_comments: bool) -> list[Marker]:
        """Return the markers of a finding that count, oldest first."""
        if not (tracker := self._tracker):
            return []
        if with_comments and issue.number not in self._comments:
            self._comments[issue.number] = tracker.comments(issue.number)
        posts = filter(tracker.trusts, [issue, *(self._comments[issue.number] if with_comments else ())])
        return [each for post in posts for each in post.markers if each.identity in identities]
