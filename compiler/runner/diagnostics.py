"""Reads what the C++ compiler, the linker or the loader says about a batch that failed."""

import re

from compiler.results import ToolError
from compiler.runner.source import UNIT_MARK

_MACHINE_TROUBLE = re.compile(
    r"^.*(No space left|Disk quota|Killed signal|out of memory|memory exhausted|Cannot allocate memory|"
    r"cannot execute|Resource temporarily unavailable|failed to map segment|Too many open files|"
    r"(?:Interrupt|Terminated|Hangup) signal).*$",
    re.MULTILINE,
)
_TIME_LIMIT = "CPU time limit exceeded"
_ERROR = re.compile(r"(?:error: |(?=undefined (?:symbol|reference)))(.*)")
_ASSERTION = re.compile(r"^static assertion failed(?: due to requirement '.*')?: ")
_SCOPE = re.compile(rf"(N?\d+)?{UNIT_MARK.pattern}(::)?")
_LONGEST_ERROR = 400


def raise_if_machine_trouble(diagnostics: str) -> None:
    """A full disk or a lack of memory must not pass for a fault in the C++."""
    if trouble := _MACHINE_TROUBLE.search(diagnostics):
        raise ToolError(
            f"kernels cannot be built here: {trouble[0].strip()}. "
            "Check the free memory, and that TMPDIR has room and allows executables."
        )


def suspects(diagnostics: str) -> set[int]:
    """The positions of the units that the diagnostics name."""
    return {int(index) for index in UNIT_MARK.findall(diagnostics)}


def errors_by_unit(diagnostics: str) -> dict[int, str]:
    """An error is put down to the last unit named before it. Alone, that unit might give another first."""
    errors: dict[int, str] = {}
    position = None
    for line in diagnostics.splitlines():
        if mark := UNIT_MARK.search(line):
            position = int(mark[1])
        if position is not None and ": error: " in line:
            errors.setdefault(position, first_error(line))
    return errors


def first_error(diagnostics: str) -> str:
    if _TIME_LIMIT in diagnostics:
        return "the C++ compiler passed its time limit"
    error = _ERROR.search(diagnostics)
    if error is None:
        return "the kernel's library cannot be built or loaded"
    return _SCOPE.sub("", _ASSERTION.sub("", error[1]))[:_LONGEST_ERROR]
