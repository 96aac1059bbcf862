"""Which arch a C++ file is checked for, if the user names none."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from compiler.runner.standalone import guess_arch
from ptofuzz.checking.results import CheckResult
from ptoir.types import Arch

_VECTOR_BARRIER = re.compile(r"pipe_barrier\s*\(\s*PIPE_V\s*\)")
_SYNCED_BY_PTOAS = re.compile(r"^\s+ptoas_auto_sync_tail\(", re.MULTILINE)


class OnArch(NamedTuple):
    result: CheckResult
    barriers: int = 0
    """How many vector barriers a pass on a5 would need on a3, up to two. They are counted on request."""


Check = Callable[[Arch, bool], OnArch]
"""Checks the file for an arch, and counts its barriers or not."""


def on_likeliest_arch(path: Path, text: str, check: Check) -> CheckResult:
    """a3 is the default. Only a3 needs vector barriers, and ptoas leaves none out for it."""
    if named := guess_arch(path, text):
        return _taken(check(named, False).result, named, ", by its path or text")
    has_barriers = _VECTOR_BARRIER.search(text) is not None
    if _SYNCED_BY_PTOAS.search(text) and not has_barriers:
        return _without_barriers(check)
    result = check("a3", False).result
    if result.program != "cpp" or (not has_barriers and (_traps(result) or _lacks_barrier(result))):
        on_a5 = check("a5", False).result
        if on_a5.program == "cpp" and result.program != "cpp":
            return _taken(on_a5, "a5", ", since it does not build for a3")
        if on_a5.status == "OK":
            return _only_on_a3(result)
    return _taken(result, "a3", "")


def _without_barriers(check: Check) -> CheckResult:
    """ptoas's C++ for a5 may be that for a3 less its barriers. Only the need of several speaks for a5.

    Otherwise a sound file for a5 looks like one for a3 that has lost its only barrier, or is past its memory.
    """
    result, barriers = check("a5", True)
    if result.program != "cpp" or _traps(result) or (result.status == "OK" and barriers <= 1):
        on_a3 = check("a3", False).result
        if on_a3.program == "cpp" and result.program != "cpp":
            return _taken(on_a3, "a3", ", since it does not build for a5")
        if on_a3.status == "OK" and _traps(result):
            return _taken(on_a3, "a3", ", since it traps on a5")
        is_past_memory = any("out of bounds" in each.summary for each in on_a3.findings)
        if result.status == "OK" and (_lacks_barrier(on_a3) or is_past_memory):
            return _undecided(result, on_a3)
    why = ", since ptoas gave it no vector barrier" + ", and on a3 it would race" * (barriers > 1)
    return _taken(result, "a5", why)


def count_to_two(sites: Iterator[int]) -> int:
    """Return how many different ones there are, and draw no more than that takes."""
    first = next(sites, None)
    return 0 if first is None else 1 + any(each != first for each in sites)


def _traps(result: CheckResult) -> bool:
    return any(each.kind == "fault" for each in result.findings)


def _lacks_barrier(result: CheckResult) -> bool:
    return any(_VECTOR_BARRIER.search(each.summary) for each in result.findings)


def _undecided(on_a5: CheckResult, on_a3: CheckResult) -> CheckResult:
    """A pass could be wrong and a finding false, so only the user can settle it."""
    reason = (
        f"give --arch, which the file does not tell: it passes on a5, but on a3 {on_a3.findings[0].summary}"
    )
    return CheckResult(on_a5.file, on_a5.program, reason=reason, runs=on_a5.runs)


def _only_on_a3(result: CheckResult) -> CheckResult:
    """Each finding says that it rests on a guess, since a table shows nothing else."""
    findings = [
        replace(each, summary=f"on a3, though not with --arch a5: {each.summary}") for each in result.findings
    ]
    return _taken(replace(result, findings=findings), "a3", ", though it passes on a5")


def _taken(result: CheckResult, arch: Arch, why: str) -> CheckResult:
    sentence = f"It was taken to be for {arch}{why}; --arch overrides that."
    return replace(result, unchecked=[*result.unchecked, sentence]) if result.runs else result
