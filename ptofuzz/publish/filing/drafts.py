"""A finding that is ready to be filed, and what became of it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from oracles.kinds import RUN_TIME_KINDS, Severity
from ptofuzz.publish.filing.markers import Marker
from ptofuzz.publish.filing.paths import publishable
from ptofuzz.publish.filing.texts import issue_body, issue_title
from ptofuzz.publish.filing.tracker import Post
from ptofuzz.store import Standing, State
from ptofuzz.store.reading import Loaded
from ptofuzz.triage.record import Record
from ptoir.errors import SourceError
from ptoir.parser import parse
from reference.rules import INVALIDATING, RULES, check

Verb = Literal["create", "comment", "join", "exists", "skip", "postpone", "failed"]
"""A finding joins an issue or a comment that another finding's action writes."""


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
    shown: Loaded
    """The finding without this machine's paths."""
    is_withdrawn: bool
    """Whether the rules have changed since it was stored, so that it shows no bug any more."""

    @classmethod
    def of(cls, stored: Loaded, state: State) -> Self:
        record, standing = stored.record, state.standing_of(stored.record)
        shown = publishable(stored)
        body = issue_body(shown, Marker.of(standing, "found"))
        title = issue_title(shown.record)
        return cls(str(stored.folder), record, standing, title, body, shown, _is_withdrawn(stored))

    def action(self, action: Verb, reason: str = "", issue: Post | None = None) -> "Action":
        where = (issue.number, issue.url) if issue else ()
        return Action(
            action, self.record.signature, self.record.severity, self.path, self.title, reason, *where
        )

    def objection(self, policy: FilingPolicy) -> str:
        """Return why it is not to be filed; empty if it is."""
        record = self.record
        is_without_ptoas = (record.compiler, record.runtime) == ("builtin", "simulator")
        is_simulators = record.blame == "simulator" or (record.blame == "unknown" and is_without_ptoas)
        wanted = policy.only_simulator
        objections = {
            f"ignored: {self.standing.ignore_reason}": bool(self.standing.ignore_reason),
            "ignored": self.standing.is_ignored,
            "a restriction that the compiler intends": self.standing.is_intended,
            "today's rules judge its program otherwise": self.is_withdrawn,
            "fixed before it was filed": self.standing.fixed_at is not None,
            "flaky; --include-flaky files it": record.flaky and not policy.with_flaky,
            "never run again; --include-flaky files it": not record.reruns and not policy.with_flaky,
            "the simulator's; --only-simulator files it on another tracker": is_simulators and not wanted,
            "not the simulator's": wanted and not is_simulators,
            "a suspicion; --include-suspicions files it": record.suspicion and not policy.with_suspicions,
        }
        return next((reason for reason, applies in objections.items() if applies), "")


@dataclass(frozen=True)
class Action:
    action: Verb
    signature: str
    severity: Severity
    path: str
    title: str
    reason: str = ""
    number: int | None = None
    url: str = ""
    body: str = ""


def _is_withdrawn(stored: Loaded) -> bool:
    record = stored.record
    if record.kind == "verifier-escape":
        return record.key in RULES and RULES[record.key].grade not in INVALIDATING
    with suppress(SourceError):
        is_invalid = any(each.grade in INVALIDATING for each in check(parse(stored.repro, record.arch)))
        return is_invalid and (record.kind in RUN_TIME_KINDS or record.kind == "false-rejection")
    return False
