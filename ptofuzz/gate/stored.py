"""The findings that the gate starts from."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from ptofuzz.campaign.retest import doubt_of_fix
from ptofuzz.execute.harness import Harness
from ptofuzz.gate.attempts import FINDINGS, Program
from ptofuzz.gate.baseline import Baseline
from ptofuzz.store import State
from ptofuzz.store.reading import Stored, read_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.support.ignoring import Ignores
from ptofuzz.support.rows import Row
from ptofuzz.targets.versions import is_older, maker_of
from ptofuzz.triage.record import Record
from ptoir.types import Arch

Standing = Literal["new", "regression", "known", "ignored"]


@dataclass(eq=False)
class Bug:
    record: Record
    path: Path
    standing: Standing
    """What it is, if it fails."""
    hits: int = 0
    was_fixed_in_state: bool = False
    can_be_fixed: bool = True
    """Whether a pass on this target would prove a fix."""
    ignore_reason: str | None = None

    @classmethod
    def found(cls, record: Record, path: Path, ignores: Ignores) -> Self:
        """Return a bug that no stored finding stands for."""
        reason = record.ignored_by(ignores)
        return cls(record, path, "ignored" if reason else "new", ignore_reason=reason)

    @property
    def heading(self) -> str:
        reason = f" ({self.ignore_reason})" if self.ignore_reason else ""
        return f"{self.standing}{reason}"

    @property
    def fails_the_gate(self) -> bool:
        return self.standing in ("new", "regression")

    @property
    def comes_and_goes(self) -> bool:
        return self.record.flaky or self.record.kind == "nondeterminism"


@dataclass(frozen=True)
class Findings:
    bugs: dict[str, Bug]
    """By the name of the folder, as are the programs."""
    programs: list[Program]
    skipped: list[Row]


def load_findings(
    crashes: Path,
    state: State,
    harness: Harness,
    archs: Container[Arch],
    baseline: Baseline | None,
    *,
    accepts: bool,
) -> Findings:
    """Read the stored findings. Where the baseline names a finding, it beats the state.

    With `accepts`, none is a regression.
    """
    fixed, accepted = (baseline.fixed, baseline.accepted) if baseline else (frozenset[str](),) * 2
    maker, runtime = maker_of(harness.compiler.version), harness.target.runtime
    findings = Findings({}, [], [])

    def take(stored: Stored) -> None:
        record, name = stored.record, stored.folder.name
        is_other_runtime = record.runtime != runtime and "simulator" in (record.runtime, record.blame)
        if maker_of(record.compiler) != maker or is_other_runtime or record.arch not in archs:
            reason = f"found with {record.compiler} on the {record.runtime}, for {record.arch}"
            findings.skipped.append(Row(FINDINGS, name, "SKIP", reason))
            return
        findings.programs.append(Program(FINDINGS, name, stored.claim().best_case))
        status = (standing := state.standing_of(record)).status
        predates_it = is_older(harness.compiler.version, standing.fixed_with)
        has_the_fix = status in ("fixed", "regression") and not predates_it
        bug = Bug(record, stored.folder, "known", was_fixed_in_state=has_the_fix)
        bug.can_be_fixed = doubt_of_fix(harness, record, standing) is None
        was_fixed = not fixed.isdisjoint(record.names) or (
            bug.was_fixed_in_state and accepted.isdisjoint(record.names)
        )
        if status == "ignored":
            bug.standing, bug.ignore_reason = "ignored", standing.ignore_reason
        elif was_fixed and not accepts:
            bug.standing = "regression"
        findings.bugs[name] = bug

    if crashes.exists() and (damaged := read_findings(crashes, take)[1]):
        raise UsageError("the gate cannot tell what is known:\n" + "\n".join(damaged))
    return findings
