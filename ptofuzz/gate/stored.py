"""The findings that the gate starts from."""

from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ptofuzz.campaign.retest import doubt_of_fix
from ptofuzz.checking.files import read_case
from ptofuzz.execute.harness import CONFIRMING_REPEATS, Harness
from ptofuzz.gate.attempts import Program
from ptofuzz.gate.baseline import Baseline
from ptofuzz.publish.tables import Row
from ptofuzz.store import State
from ptofuzz.store.folders import REPRO
from ptofuzz.store.reading import Stored, read_findings
from ptofuzz.support.errors import UsageError
from ptofuzz.triage.record import Record
from ptofuzz.triage.signature import Signature
from ptoir.types import Arch

STAGE = "findings"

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

    @property
    def names(self) -> set[str]:
        return {self.record.signature, *self.record.formerly}

    @property
    def signature(self) -> Signature:
        return Signature.parse(self.record.kind, self.record.signature)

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


def maker_of(version: str) -> str:
    """Releases of one compiler share their findings, and `ptofuzz compile` is the builtin one."""
    return "builtin" if version.partition(" ")[0] in ("builtin", "ptofuzz") else "ptoas"


def maker_and_runtime(harness: Harness) -> tuple[str, str]:
    maker = maker_of(harness.ptoas.version) if harness.ptoas else "builtin"
    return maker, "simulator" if harness.target.pto_isa else "shim"


def load_findings(
    crashes: Path,
    state: State,
    harness: Harness,
    archs: Container[Arch],
    baseline: Baseline | None,
    *,
    accepts: bool,
) -> Findings:
    """Where the baseline names a finding, it beats the state. With `accepts`, none is a regression."""
    fixed, accepted = (baseline.fixed, baseline.accepted) if baseline else ((), ())
    maker, runtime = maker_and_runtime(harness)
    findings = Findings({}, [], [])

    def take(stored: Stored) -> None:
        record, name = stored.record, stored.folder.name
        is_other_runtime = record.runtime != runtime and "simulator" in (record.runtime, record.blame)
        if maker_of(record.compiler) != maker or is_other_runtime or record.arch not in archs:
            reason = f"found with {record.compiler} on the {record.runtime}, for {record.arch}"
            findings.skipped.append(Row(STAGE, name, "SKIP", reason))
            return
        case = read_case(stored.folder / REPRO, record.arch, stored.inputs)
        repeats = CONFIRMING_REPEATS if record.kind == "nondeterminism" else 0
        findings.programs.append(Program(STAGE, name, replace(case, repeats=repeats)))
        status = state.standing(record.signature).status
        bug = Bug(record, stored.folder, "known", was_fixed_in_state=status in ("fixed", "regression"))
        bug.can_be_fixed = doubt_of_fix(harness, record, state.standing(record.signature)) is None
        was_fixed = not bug.names.isdisjoint(fixed) or (
            bug.was_fixed_in_state and bug.names.isdisjoint(accepted)
        )
        if status == "ignored":
            bug.standing = "ignored"
        elif was_fixed and not accepts:
            bug.standing = "regression"
        findings.bugs[name] = bug

    if crashes.exists() and (damaged := read_findings(crashes, take)[1]):
        raise UsageError("the gate cannot tell what is known:\n" + "\n".join(damaged))
    return findings
