"""Checking one C++ file: its arch, each of its entries, and what that comes to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from compiler.runner import Runner
from compiler.runner.standalone import Standalone, Unbuildable, guess_arch
from ptofuzz.board.reading import Given
from ptofuzz.checking.bare.choices import Choices
from ptofuzz.checking.bare.entries import Checked, check_entry
from ptofuzz.checking.bare.kernels import Kernel, given_to, kernels_of
from ptofuzz.checking.bare.options import CppOptions
from ptofuzz.checking.bare.reports import Reporter
from ptofuzz.checking.bare.search import Search
from ptofuzz.checking.results import LOW_SHARE, MEANS_LITTLE, CheckResult, ReportedFinding
from ptofuzz.checking.sifting import MAY_HIDE
from ptofuzz.support.errors import UsageError
from ptofuzz.support.ignoring import Ignores
from ptofuzz.targets.given import read_cpp
from ptoir.types import ARCHS, Arch

NOT_COMPARED = "Values were not compared, since there is no IR to say what they should be."
_AUTO = "Races were not looked for: the file assigns no tile, so its compiler places the tiles and the flags."
_VECTOR_BARRIER = re.compile(r"pipe_barrier\s*\(\s*PIPE_V\s*\)")
_SYNCED_BY_PTOAS = re.compile(r"^\s+ptoas_auto_sync_tail\(", re.MULTILINE)


@dataclass(frozen=True)
class CppCheck:
    runner: Runner
    path: Path
    inputs: Given | Mapping[str, Any]
    options: CppOptions
    ignores: Ignores = ()
    strict: bool = True

    def result(self, arch: Arch | None) -> CheckResult:
        try:
            text = read_cpp(self.path)
        except UsageError as error:
            return CheckResult(str(self.path), "unparsable", reason=str(error))
        if arch:
            return self._on(arch)
        if guessed := guess_arch(self.path, text):
            return _with(self._on(guessed), _taken(guessed, ", by its path or text"))
        return self._on_either_arch(text)

    def _on_either_arch(self, text: str) -> CheckResult:
        """a3 is the default. Only a3 needs vector barriers, and ptoas leaves none out for it."""
        has_barriers = _VECTOR_BARRIER.search(text) is not None
        is_like_a5 = _SYNCED_BY_PTOAS.search(text) is not None and not has_barriers
        arch, other = ARCHS[::-1] if is_like_a5 else ARCHS
        result, why = self._on(arch), ", since ptoas gave it no vector barrier" * is_like_a5
        is_built = result.program == "cpp"
        may_be_of_arch = any(
            each.kind == "fault" or _VECTOR_BARRIER.search(each.summary) for each in result.findings
        )
        if not is_built or (may_be_of_arch and not has_barriers):
            second = self._on(other)
            if second.program == "cpp" and not is_built:
                return _with(second, _taken(other, f", since it does not build for {arch}"))
            if second.status == "OK" and is_like_a5:
                return _with(second, _taken(other, f", since it traps on {arch}"))
            why += f", though it passes on {other}" * (second.status == "OK")
        return _with(result, _taken(arch, why))

    def _on(self, arch: Arch) -> CheckResult:
        options = self.options
        try:
            with Standalone(self.runner, self.path, arch, options.defines, options.includes) as cpp:
                return self.of_built(cpp, arch)
        except Unbuildable as error:
            place = f"{error.site.file}:{error.site.line}" if error.site else str(self.path)
            if error.lacking:
                reason = f"{place}: it uses what the shim lacks: {', '.join(error.lacking)}"
                return CheckResult(str(self.path), "unsupported", reason=reason)
            reason = f"{place}: the C++ does not build for {arch}: {error.error}"
            return CheckResult(str(self.path), "unparsable", reason=reason)

    def of_built(self, cpp: Standalone, arch: Arch) -> CheckResult:
        kernels = kernels_of(cpp, arch, self.options.function)
        if not kernels:
            reason = (
                "it has no __global__ or AICORE function to launch, or only templates without an instance"
            )
            return CheckResult(str(self.path), "cpp", reason=reason)
        reporter, checked = Reporter(self.path, cpp, self.ignores), []
        for kernel, (fixed, notes) in zip(
            kernels, given_to(kernels, self.inputs, strict=self.strict), strict=True
        ):
            if kernel.lack:
                checked.append(Checked(lack=kernel.lack))
                continue
            search = Search(cpp, kernel, Choices(kernel, fixed), reporter.is_ignored)
            checked.append(check_entry(search, reporter))
            checked[-1].unchecked += [*notes, *[_AUTO] * cpp.is_auto]
        return _summed(self.path, kernels, checked, reporter, is_auto=cpp.is_auto)


def _summed(
    path: Path, kernels: Sequence[Kernel], checked: Sequence[Checked], reporter: Reporter, *, is_auto: bool
) -> CheckResult:
    def said(texts: Iterator[str]) -> list[str]:
        named = zip(kernels, texts, strict=True)
        return [f"{kernel.name}: " * (len(kernels) > 1) + text for kernel, text in named if text]

    found: dict[object, ReportedFinding] = {}
    for kernel, entry in zip(kernels, checked, strict=True):
        prefix = f"in {kernel.name}: " * (len(kernels) > 1)
        for each in entry.findings:
            found.setdefault(each.cause, replace(each, summary=prefix + each.summary))
    findings, excused = (
        [each for each in found.values() if bool(each.excuse) == want] for want in (False, True)
    )
    doubts = said(each.doubt for each in checked)
    lacks = said("" if each.findings or each.doubt else each.lack for each in checked)
    calls = frozenset[int]().union(*(kernel.calls for kernel in kernels))
    missed = calls.difference(*(each.covered for each in checked))
    share = 1 - len(missed) / len(calls) if calls else 0.0
    unchecked = [NOT_COMPARED, *(sentence for each in checked for sentence in each.unchecked)]
    if missed and not findings:
        unchecked.append(
            f"{len(missed)} of its {len(calls)} calls were not checked, at {reporter.places([*missed])}."
        )
    is_judged = bool(found) or not (doubts or len(lacks) == len(kernels))
    reasons = [] if is_judged else (doubts + lacks)[:1]
    unchecked += [f"Not checked: {each}." for each in doubts + lacks if each not in reasons]
    weaknesses = {
        "too few of its calls ran": share < LOW_SHARE,
        f"{len(lacks)} of its {len(kernels)} entries could not be checked": bool(lacks),
        "races were not looked for": is_auto,
    }
    weak = ", and ".join(words for words, holds in weaknesses.items() if holds)
    return CheckResult(
        str(path),
        "cpp",
        findings,
        reason="".join(reasons),
        judged=is_judged,
        runs=sum(each.runs for each in checked),
        executed_share=share,
        warning=f"{MEANS_LITTLE}: {weak}" * bool(weak and is_judged and not found),
        unchecked=[*dict.fromkeys(unchecked), *[MAY_HIDE] * bool(excused and not findings)],
        excused=excused,
    )


def _taken(arch: Arch, why: str) -> str:
    return f"It was taken to be for {arch}{why}; --arch overrides that."


def _with(result: CheckResult, sentence: str) -> CheckResult:
    return replace(result, unchecked=[*result.unchecked, sentence]) if result.runs else result
