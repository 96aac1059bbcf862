"""Judging files that a user brings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from oracles.finding import Blame
from oracles.kinds import KINDS, Kind, Severity
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.restrictions import listed
from ptofuzz.execute.sources import read_case, with_repeats
from ptofuzz.execute.trial import NOT_RUNNABLE, Case, Trial
from ptofuzz.support.rows import Status
from ptofuzz.triage.blame import with_blame
from ptofuzz.triage.rulings import ruling_behind
from ptofuzz.triage.signature import sign
from ptoir.errors import SourceError, Unsupported
from ptoir.types import Arch
from reference.results import Verdict
from reference.tally import executed_share, tally

LOW_SHARE = 0.5
"""Below this, a wrong compiler is likelier to pass than not."""
MEANS_LITTLE = "this pass means little"
RESPELLED = "the compiler refuses the file's own spelling, and was given the program in its syntax"
_NOTHING_RUN = "Nothing was run"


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


@dataclass(frozen=True)
class CheckResult:
    file: str
    program: Verdict
    findings: list[ReportedFinding] = field(default_factory=list)
    reason: str = ""
    """Why the program is not valid, or why the compiler was not judged on it."""
    judged: bool = False
    """Whether the compiler was."""
    runs: int = 0
    compared_share: float | None = None
    """Of the elements that the runs write; None if they write none."""
    executed_share: float | None = None
    """Of the program's ops, those that some run reached; None without a run."""
    warning: str = ""
    """Why a pass means little."""
    is_error: bool = False
    """Whether something other than its text kept it from being judged: unfit inputs, or a failure of ours."""
    unchecked: list[str] = field(default_factory=list)
    """Sentences on what was left out; empty if every launch was fully checked."""
    restrictions: list[dict[str, Any]] = field(default_factory=list)
    """The refusals that the compiler intends. What it asks for was written out, if the file was run."""

    def __post_init__(self) -> None:
        if self.status == "SKIP" and not self.unchecked:
            self.unchecked.append(f"{_NOTHING_RUN}: {self.reason}")

    @property
    def status(self) -> Status:
        if self.findings:
            return "FAIL"
        return "OK" if self.judged and self.program != "unspecified" else "SKIP"


def check_sources(
    harness: Harness,
    sources: Iterable[Path | str],
    arch: Arch | None,
    inputs: Mapping[str, Any],
    *,
    strict: bool = True,
) -> list[CheckResult]:
    """Each source is judged before the next is drawn, so an iterator may stop at a deadline."""
    arch = harness.target.choose_arch(arch)
    results: list[CheckResult | str] = []

    def cases() -> Iterator[Case]:
        for source in sources:
            name = str(source) if isinstance(source, Path) else "<text>"
            try:
                case = read_case(source, arch, inputs, strict=strict)
            except SourceError as error:
                verdict: Verdict = "unsupported" if isinstance(error, Unsupported) else "unparsable"
                results.append(CheckResult(name, verdict, reason=error.located(name)))
            else:
                results.append(name)
                yield with_repeats(case, harness.compiler)

    trials = iter(harness.run(cases()))
    return [
        _result(harness, each, with_blame(harness, next(trials))) if isinstance(each, str) else each
        for each in results
    ]


def _result(harness: Harness, name: str, trial: Trial) -> CheckResult:
    findings = []
    if found := trial.finding:
        signature, flags = str(sign(found, trial.case.module)), harness.compiler.command_line(trial.case.job)
        about = found.summary, KINDS[found.kind].severity, flags, ruling_behind(found, trial.case.module)
        findings.append(ReportedFinding(found.kind, found.blame, signature, *about))
    has_no_kernel = trial.judgement.verdict == "valid" and not (trial.case.module.kernels or found)
    skipped = trial.skipped or "it has no public function with a body to run" * has_no_kernel
    result = CheckResult(
        name,
        trial.judgement.verdict,
        findings,
        reason=skipped or trial.judgement.reason,
        judged=not skipped,
        runs=len(trial.execution.runs) if trial.execution else 0,
        unchecked=[*dict.fromkeys(sentence for launch in trial.unchecked for sentence in launch)],
        restrictions=listed(Counter(trial.restrictions)),
    )
    if trial.is_rightly_accepted and not (trial.is_runnable or found):
        return replace(
            result, unchecked=[f"{_NOTHING_RUN}: {NOT_RUNNABLE}"], warning=f"{MEANS_LITTLE}: it was not run"
        )
    if not trial.was_run:
        return result
    written, compared = tally(trial.judgement.expectations)
    share = compared / written if written else None
    executed = executed_share(trial.case.module, trial.judgement.expectations)
    doubt = f"it was not fully checked: {' '.join(result.unchecked)}" * bool(result.unchecked)
    edited = "the compiler refuses it as written, and it was run as the compiler asks" * bool(
        trial.restrictions
    )
    warning = (
        "" if findings else _warning(share, executed) or doubt or edited or RESPELLED * trial.was_respelled
    )
    return replace(result, compared_share=share, executed_share=executed, warning=warning)


def _warning(compared: float | None, executed: float) -> str:
    lacks = ["too few of its ops ran"] if executed < LOW_SHARE else []
    if compared is None:
        lacks.append("it wrote no output")
    elif compared < LOW_SHARE:
        lacks.append("too few of its outputs are defined closely enough to compare")
    return f"{MEANS_LITTLE}: {', and '.join(lacks)}" if lacks else ""
