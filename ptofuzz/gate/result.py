"""What a gate found, and a row for each program. A row is FAIL only if it fails the gate."""

from dataclasses import dataclass, field, replace

from ptofuzz.execute.omissions import Omissions
from ptofuzz.gate.attempts import Attempt, Tried
from ptofuzz.gate.rulings import Ruling
from ptofuzz.gate.stored import Bug
from ptofuzz.support.rows import Row, Status


@dataclass
class Result:
    seed: int
    programs: int = 0
    """Those that were fuzzed, to which `digest` belongs."""
    digest: str = ""
    rows: list[Row] = field(default_factory=list)
    bugs: list[Bug] = field(default_factory=list)
    """Those that failed in this run."""
    flaky: list[str] = field(default_factory=list)
    covered: int | None = None
    lost: list[str] = field(default_factory=list)
    comparison: "Comparison | None" = None
    notes: list[str] = field(default_factory=list)
    omissions: Omissions = field(default_factory=Omissions)
    is_stopped: bool = False

    @property
    def has_failed(self) -> bool:
        return any(row.status == "FAIL" for row in self.rows)

    @property
    def has_passed(self) -> bool:
        return not (self.has_failed or self.is_stopped or self.omissions.is_everything)


@dataclass(frozen=True)
class Comparison:
    new: dict[Status, int]
    old: dict[Status, int]
    newly_failing: list[tuple[str, str]]
    """Programs, each with what is wrong."""
    newly_fixed: list[tuple[str, str]]
    compared: int
    differed: int
    """Of the programs that both got, replayed or fuzzed, those for which the C++ or the verdict differs."""
    differences: dict[str, int]
    """What differs, with the number of programs, the most frequent first."""
    varied: int = 0
    """Those that differed in one call and not in the next."""


def row_of(tried: Tried, ruling: Ruling | None, *, holds_doubt: bool) -> Row:
    """With `holds_doubt`, a program fails that OLD's output lets us check fully, and NEW's does not."""
    status, info = _verdict(tried, ruling)
    if holds_doubt and tried.is_newly_doubtful:
        status, info = "FAIL", f"OLD is checked fully on it, but NEW is not: {info}"
    row = Row(tried.stage, tried.name, status, info)
    return replace(row, more={"new": tried.new.status, "old": tried.old.status}) if tried.old else row


def _verdict(tried: Tried, ruling: Ruling | None) -> tuple[Status, str]:
    detail = tried.new.detail
    if isinstance(ruling, Bug):
        info = f"{ruling.heading}: {ruling.record.signature}\n{detail}\n{ruling.path}"
        return "FAIL" if ruling.fails_the_gate else "SKIP", info
    if ruling:
        return "SKIP" if ruling == "flaky" else "FAIL", f"{ruling}: {detail}"
    if tried.is_dropped:
        return "FAIL", f"OLD passes it, but {detail}"
    if tried.is_newly_restricted and not tried.new.failure:
        return (
            "FAIL",
            f"OLD takes it as written, but NEW refuses it: {min(tried.new.omissions.restrictions).message}",
        )
    if tried.old and tried.new.failure:
        return "SKIP", f"{_excuse(tried.old)}: {detail}"
    if tried.new.status == "OK" and not tried.new.was_judged:
        return "SKIP", "nothing was run"
    restricted = [f"restriction: {each.message}" for each in tried.new.omissions.restrictions]
    return tried.new.status, "\n".join([detail, *tried.new.omissions.sentences, *restricted]).strip()


def _excuse(old: Attempt) -> str:
    return "OLD fails too" if old.failure else f"OLD cannot try it ({old.detail})"
