"""What `check` says of one file."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from oracles.finding import Blame
from oracles.kinds import Kind, Severity
from ptofuzz.support.rows import Status
from ptofuzz.triage.record import Record
from ptofuzz.triage.site import Site
from ptofuzz.triage.whereabouts import where_lines
from reference.results import Verdict

NOTHING_RUN = "Nothing was run"
LOW_SHARE = 0.5
"""Below this, a wrong compiler is likelier to pass than not."""
MEANS_LITTLE = "this pass means little"

Change = Literal["broken", "fixed", "fails-too", "passes", "same-cpp", "not-compared"]
"""What has become of a file between OLD and NEW."""


@dataclass(frozen=True)
class ReportedFinding:
    kind: Kind
    blame: Blame
    signature: str
    summary: str
    severity: Severity
    flags: list[str]
    ruling: str
    """The ruling of ours that it rests on, with the reason; empty if none."""
    title: str = ""
    cause: str | None = None
    pass_name: str | None = None
    line: int | None = None
    site: Site | None = None
    frames: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    """The pass, the site and the frames in lines for people."""
    excuse: str = ""
    """Why it does not fail its file."""
    ignore_reason: str | None = None

    @classmethod
    def of(cls, record: Record) -> Self:
        about = record.signature, record.summary, record.severity, record.flags, record.ruling, record.title
        place = record.cause, record.pass_name, record.line, record.site, record.frames
        return cls(record.kind, record.blame, *about, *place, where_lines(record))


# Every key of the JSON is an attribute too, and this one is a keyword.
setattr(ReportedFinding, "pass", property(lambda found: found.pass_name))


@dataclass(frozen=True)
class CheckResult:
    file: str
    program: Verdict | Literal["unchecked", "cpp"]
    """The reference is not asked if OLD gives the same C++, which is `unchecked`, or of `cpp` without IR."""
    findings: list[ReportedFinding] = field(default_factory=list)
    """Those that fail the file."""
    reason: str = ""
    """Why the program is not valid, or why the compiler was not judged on it."""
    judged: bool = False
    """Whether the compiler was."""
    runs: int = 0
    compared_share: float | None = None
    """Of the elements that the runs write; None if they write none."""
    executed_share: float | None = None
    """Of the program's ops or calls, those that some run reached; None without a run."""
    warning: str = ""
    """Why a pass means little."""
    is_error: bool = False
    """Whether something other than its text kept it from being judged: unfit inputs, or a failure of ours."""
    unchecked: list[str] = field(default_factory=list)
    """Sentences on what was left out; empty if every launch was fully checked."""
    restrictions: list[dict[str, Any]] = field(default_factory=list)
    """The refusals that the compiler intends. What it asks for was written out, if the file was run."""
    excused: list[ReportedFinding] = field(default_factory=list)
    """The failures that are ignored, or are not NEW's doing."""
    change: Change | None = None
    """None without OLD."""
    notes: list[str] = field(default_factory=list)
    """Sentences on how OLD differs."""

    def __post_init__(self) -> None:
        if self.status == "SKIP" and not self.unchecked:
            self.unchecked.append(f"{NOTHING_RUN}: {self.reason}")

    @property
    def status(self) -> Status:
        if self.findings:
            return "FAIL"
        return "OK" if self.judged and self.program != "unspecified" and not self.excused else "SKIP"

    @property
    def is_ignored(self) -> bool:
        return not self.findings and any(each.ignore_reason for each in self.excused)

    @property
    def is_settled(self) -> bool:
        """Whether it answers what was asked of the file, which some skips do."""
        return self.status != "SKIP" or self.is_ignored or self.change in ("same-cpp", "fails-too")

    def as_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=_with_public_keys) | {"status": self.status}


def _with_public_keys(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {"pass" if key == "pass_name" else key: value for key, value in fields if key != "where"}
