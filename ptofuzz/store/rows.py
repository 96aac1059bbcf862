"""What the state says of a finding and of a run. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["new", "known", "filed", "ignored", "fixed", "regression"]
NEWS: tuple[Status, ...] = ("regression", "new")
"""The states that somebody has yet to look at."""


@dataclass(frozen=True)
class Issue:
    repository: str
    number: int
    url: str
    last_comment: str = ""
    """What the last comment that ptofuzz made there was about; empty if it has made none."""


@dataclass(frozen=True)
class Standing:
    """The defaults are those of a finding of which the state has no row."""

    signature: str
    first_seen: float | None = None
    last_seen: float | None = None
    hits: int = 0
    is_new: bool = False
    """Whether the latest run found it first."""
    is_ignored: bool = False
    fixed_at: float | None = None
    """None while it fails."""
    fixed_with: str = ""
    """The version of the compiler on which it last came to pass."""
    returns: int = 0
    """How often it has failed again after it was fixed."""
    fails_with: str = ""
    """The latest version of the compiler on which it has failed."""
    issues: dict[str, Issue] = field(default_factory=dict)
    """By repository, in lower case."""
    is_intended: bool = False
    """Whether a replay has shown the refusal to be a restriction, which counts as being ignored."""
    ignore_reason: str | None = None
    """That of the `[[ignore]]` table that matches it."""

    @property
    def status(self) -> Status:
        if self.is_ignored or self.is_intended:
            return "ignored"
        if self.fixed_at is not None:
            return "fixed"
        if self.returns:
            return "regression"
        return "filed" if self.issues else "new" if self.is_new else "known"


@dataclass(frozen=True)
class Checkpoint:
    run: int
    target: str
    """The kind of target, as in `State.coverage`."""
    time: float
    seconds: float
    """Into its run."""
    programs: int
    """Judged in its run so far."""
    features: int
    """Seen on this kind of target, in all runs so far."""
    findings: int
    """Stored, and neither fixed nor ignored."""
