"""Checking one C++ file: its arch, each of its entries, and what that comes to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from compiler.runner import Runner
from compiler.runner.standalone import Standalone, Unbuildable
from ptofuzz.board.reading import Given
from ptofuzz.checking.bare.archs import OnArch, count_to_two, on_likeliest_arch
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
from ptoir.types import Arch

NOT_COMPARED = "Values were not compared, since there is no IR to say what they should be."
_AUTO = "Races were not looked for: the file assigns no tile, so its compiler places the tiles and the flags."
_UNREACHED = "Not checked, since no entry calls or instantiates them: {}."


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
        return self._on(arch).result if arch else on_likeliest_arch(self.path, text, self._on)

    def _on(self, arch: Arch, counts_barriers: bool = False) -> OnArch:
        options = self.options
        try:
            with Standalone(self.runner, self.path, arch, options.defines, options.includes) as cpp:
                return self.of_built(cpp, arch, counts_barriers)
        except Unbuildable as error:
            place = f"{error.site.file}:{error.site.line}" if error.site else str(self.path)
            if error.lacking:
                names = ", ".join(error.lacking)
                reason = f"{place}: it uses names that it does not declare, and that the shim lacks: {names}"
                return OnArch(CheckResult(str(self.path), "unsupported", reason=reason))
            reason = f"{place}: the C++ does not build for {arch}: {error.error}"
            return OnArch(CheckResult(str(self.path), "unparsable", reason=reason))

    def of_built(self, cpp: Standalone, arch: Arch, counts_barriers: bool = False) -> OnArch:
        kernels = kernels_of(cpp, arch, self.options.function)
        if not kernels:
            reason = (
                "it has no __global__ or AICORE function to launch, or only templates without an instance"
            )
            return OnArch(CheckResult(str(self.path), "cpp", reason=reason))
        reporter, checked, searches = Reporter(self.path, cpp, self.ignores), [], []
        for kernel, (fixed, notes) in zip(
            kernels, given_to(kernels, self.inputs, strict=self.strict), strict=True
        ):
            if kernel.lack:
                checked.append(Checked(lack=kernel.lack))
                continue
            searches.append(Search(cpp, kernel, Choices(kernel, fixed), reporter.is_ignored))
            checked.append(check_entry(searches[-1], reporter))
            checked[-1].unchecked += [*notes, *[_AUTO] * cpp.is_auto]
        if cpp.unreached and self.options.function is None:
            checked[-1].unchecked.append(_UNREACHED.format(", ".join(cpp.unreached)))
        result = _summed(self.path, kernels, checked, reporter, is_auto=cpp.is_auto)
        places = (site for each in searches for site in each.lacking_barriers())
        return OnArch(result, count_to_two(places) if counts_barriers and result.status == "OK" else 0)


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
