"""One repository's issues and comments. A write in doubt is looked for before it is repeated."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from requests.utils import parse_header_links

from ptofuzz.publish.filing.api import Api, Denied, Headers, NoAnswer
from ptofuzz.publish.filing.markers import Marker, markers_in
from ptofuzz.support.errors import UsageError

_READ_PAUSES = (1, 2, 4)
_WRITES = 3
_LOOK_PAUSES = (1, 11)
"""GitHub gives a request up after 10 s, so a write that is not there after these will never be."""
_NOT_GITHUB = "the server does not answer as GitHub's API does: check --api-url"
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_ACTIONS = "github-actions[bot]"
"""The account of the repository's own workflows. GitHub gives it no association with the repository."""


class Post(NamedTuple):
    """An issue, or a comment, whose number is its id."""

    number: int
    url: str
    markers: list[Marker]
    """Anyone can write one: see `Tracker.trusts`."""
    author: str = ""
    is_by_insider: bool = False
    """Whether its author is an owner, a member or a collaborator."""
    is_locked: bool = False
    is_dismissed: bool = False
    """Whether it is closed as not planned, or as a duplicate."""
    completed_at: float | None = None
    """When it was closed as completed, if it is."""


class Tracker:
    def __init__(self, api: Api, repository: str) -> None:
        self._api = api
        _, about = self._get(f"/repos/{repository}")
        if not isinstance(about, dict) or "data" in about:  # PyGithub's wrapping of what is not JSON.
            raise UsageError(_NOT_GITHUB)
        # A repository that was renamed forwards reads, but not writes.
        self._issues = f"/repos/{about.get('full_name', repository)}/issues"
        self._login = self._own_login()
        self._accounts = {self._login, _ACTIONS} - {""}

    def trusts(self, post: Post) -> bool:
        """Whether the markers in a post count: its author is this token's account, or an insider."""
        return post.is_by_insider or post.author in self._accounts

    def recognize(self, issue: Post) -> None:
        """Learn the account of an app's token, which GitHub does not tell, from an issue that it filed."""
        if self._may_be_ours(issue):
            self._accounts.add(issue.author)

    def issues(self) -> list[Post]:
        """Open and closed, oldest first. They are listed, since GitHub's search lags behind."""
        entries = self._pages(f"{self._issues}?state=all&sort=created&direction=asc&per_page=100")
        posts = (_post(each, "number") for each in entries if not each.get("pull_request"))
        return sorted(posts, key=lambda post: post.number)

    def comments(self, number: int) -> list[Post]:
        """Oldest first."""
        return [_post(each, "id") for each in self._pages(f"{self._issues}/{number}/comments?per_page=100")]

    def create(self, title: str, body: str, labels: list[str]) -> Post:
        hidden = self._api.without_token
        payload = {"title": hidden(title), "body": hidden(body), "labels": labels}
        return self._write(self._issues, payload, "number", self.issues)

    def comment(self, number: int, body: str) -> Post:
        payload = {"body": self._api.without_token(body)}
        return self._write(f"{self._issues}/{number}/comments", payload, "id", lambda: self.comments(number))

    def _own_login(self) -> str:
        """Return the token's account. It is empty for that of a workflow or an app, which is no user."""
        try:
            _, user = self._get("/user")
        except Denied:
            return ""
        return str(user.get("login", "")) if isinstance(user, dict) else ""

    def _may_be_ours(self, post: Post) -> bool:
        """No person can take a name with brackets, and an app writes only where an owner installed it."""
        return not self._login and post.author.endswith("[bot]")

    def _write(self, url: str, payload: dict[str, Any], key: str, listed: Callable[[], list[Post]]) -> Post:
        for _ in range(_WRITES):
            try:
                return _post(self._api.request("POST", url, payload)[1], key)
            except NoAnswer as error:
                doubt = error
            markers = markers_in(payload["body"])
            for pause in _LOOK_PAUSES:
                time.sleep(pause)
                ours = (each for each in listed() if self.trusts(each) or self._may_be_ours(each))
                if post := next((each for each in ours if each.markers == markers), None):
                    return post
        raise doubt

    def _pages(self, url: str) -> Iterator[dict[str, Any]]:
        while url:
            headers, page = self._get(url)
            if not isinstance(page, list):
                raise UsageError(_NOT_GITHUB)
            yield from page
            links = parse_header_links(headers.get("link", ""))
            url = next((link["url"] for link in links if link.get("rel") == "next"), "")

    def _get(self, url: str) -> tuple[Headers, Any]:
        for pause in _READ_PAUSES:
            try:
                return self._api.request("GET", url)
            except NoAnswer:
                time.sleep(pause)
        return self._api.request("GET", url)


def _post(entry: Any, key: str) -> Post:
    if not isinstance(entry, dict) or key not in entry:
        raise NoAnswer(_NOT_GITHUB)
    is_closed = entry.get("state") == "closed"
    # Issues that were closed before GitHub had reasons have none, and it shows them as completed.
    is_completed = is_closed and entry.get("state_reason") in (None, "completed")
    return Post(
        entry[key],
        entry.get("html_url", ""),
        markers_in(entry.get("body")),
        author=(entry.get("user") or {}).get("login", ""),
        is_by_insider=entry.get("author_association") in _INSIDERS,
        is_locked=bool(entry.get("locked")),
        is_dismissed=is_closed and not is_completed,
        completed_at=_seconds(entry.get("closed_at")) if is_completed else None,
    )


def _seconds(moment: str | None) -> float:
    try:
        return datetime.fromisoformat(moment).timestamp() if moment else 0.0
    except (TypeError, ValueError):
        raise UsageError(_NOT_GITHUB) from None
