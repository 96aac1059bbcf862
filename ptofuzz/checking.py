"""Judging files that a user brings."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oracles.finding import Blame, Kind
from ptofuzz.arrays import from_arrays
from ptofuzz.blame import with_blame
from ptofuzz.errors import UsageError
from ptofuzz.harness import Case, Harness, Trial
from ptofuzz.signature import sign
from ptoir.errors import SourceError, Unsupported
from ptoir.launch import Argument
from ptoir.parser import parse, read_text
from ptoir.types import Arch
from reference.results import Verdict
from reference.tally import tally


@dataclass(frozen=True)
class ReportedFinding:
    kind: Kind
    blame: Blame
    signature: str
    summary: str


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


def pto_files(paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        found = sorted(each for each in path.rglob("*.pto") if each.is_file()) if path.is_dir() else [path]
        if not found:
            raise UsageError(f"{path}: no .pto file in this folder")
        files += found
    return files


def check_input_names(files: Sequence[Path], inputs: Iterable[str]) -> None:
    """Each file takes the inputs that it has, but one that no file mentions is a slip."""
    for name in {key.partition("@")[0] for key in inputs}:
        if not any(re.search(re.escape(f"%{name}".encode()) + rb"\s*:", file.read_bytes()) for file in files):
            raise UsageError(f"there is no argument '{name}' in any of these files")


def read_case(
    source: Path | str, arch: Arch | None, inputs: Mapping[str, Any], *, strict: bool = True
) -> Case:
    """From a file or a text. Unless `strict`, inputs that the program has no argument for are left out."""
    text = read_text(source) if isinstance(source, Path) else source
    module = parse(text, arch)
    fixed: dict[str, Argument] = {}
    unused = inputs = {key.removeprefix("%"): given for key, given in inputs.items()}
    for kernel in module.kernels:
        names = {arg.name for arg in kernel.args}
        its_own = {key: array for key, array in inputs.items() if key.partition("@")[0] in names}
        fixed |= from_arrays(kernel, its_own)
        unused = {key: array for key, array in unused.items() if key not in its_own}
    if strict and unused:
        known = ", ".join(arg.name for kernel in module.kernels for arg in kernel.args) or "none"
        raise UsageError(f"there is no argument '{next(iter(unused))}'; the arguments are {known}")
    return Case(module, fixed=fixed, text=text)


def check_sources(
    harness: Harness,
    sources: Sequence[Path | str],
    arch: Arch | None,
    inputs: Mapping[str, Any],
    *,
    strict: bool = True,
) -> list[CheckResult]:
    arch = harness.target.choose_arch(arch)
    names = [str(source) if isinstance(source, Path) else "<text>" for source in sources]
    results: dict[int, CheckResult] = {}
    cases: dict[int, Case] = {}
    for index, (name, source) in enumerate(zip(names, sources, strict=True)):
        try:
            cases[index] = read_case(source, arch, inputs, strict=strict)
        except SourceError as error:
            verdict: Verdict = "unsupported" if isinstance(error, Unsupported) else "unparsable"
            results[index] = CheckResult(name, verdict, reason=error.located(name))
    for index, trial in zip(cases, harness.run(cases.values()), strict=True):
        results[index] = _result(names[index], with_blame(harness.target, trial))
    return [results[index] for index in range(len(sources))]


def _result(name: str, trial: Trial) -> CheckResult:
    findings = []
    if found := trial.finding:
        findings.append(
            ReportedFinding(found.kind, found.blame, str(sign(found, trial.case.module)), found.summary)
        )
    written, compared = tally(trial.judgement.expectations)
    return CheckResult(
        name,
        trial.judgement.verdict,
        findings,
        reason=trial.skipped or trial.judgement.reason,
        judged=not trial.skipped,
        runs=len(trial.execution.runs) if trial.execution else 0,
        compared_share=compared / written if written and trial.was_compared else None,
    )
