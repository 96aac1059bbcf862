"""Reads what the C++ compiler, the linker or the loader says about a batch that failed."""

import re

from compiler.results import ToolError
from compiler.runner.source import UNIT_MARK

_MACHINE_TROUBLE = re.compile(
    r"^.*(No space left|Disk quota|Killed signal|out of memory|memory exhausted|Cannot allocate memory|"
    r"cannot execute|Resource temporarily unavailable|failed to map segment|Too many open files|"
    r"(?:Interrupt|Terminated|Hangup) signal|posix_spawn failed|Executable \S+ doesn't exist|"
    r"unable to execute command: (?:Killed|Interrupt|Terminated|Hangup)).*$",
    re.MULTILINE,
)
_TIME_LIMIT = "CPU time limit exceeded"
_ERROR = re.compile(r"(?:error: |(?=undefined (?:symbol|reference)))(.*)")
_ASSERTION = re.compile(r"^static assertion failed(?: due to requirement '.*')?: ")
_SCOPE = re.compile(rf"(N?\d+)?{UNIT_MARK.pattern}(_cube|_vector|_both)?(::)?")
_PLACE = re.compile(
    rf"^{UNIT_MARK.pattern}:(?P<line>\d+):.*(error|required from|requested here|expansion of)", re.M
)
_LONGEST_ERROR = 400
# A missing name is put in g++'s words, so that its finding is the same with either compiler.
_MISSING_IN_CLANG = (
    (
        re.compile(r"^(?:use of undeclared identifier|unknown type name|no template named) ('\w+')(;.*)?$"),
        r"\1 was not declared in this scope",
    ),
    (
        re.compile(r"^no (?:member|type|template) named ('\w+') in (?:namespace )?('[^']*').*"),
        r"\1 is not a member of \2",
    ),
)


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


def line_of_error(diagnostics: str) -> int | None:
    """Return the unit's line that has the first error, or that needs the template which has it."""
    place = _PLACE.search(diagnostics)
    # The call that launches a kernel counts as line 1.
    return int(place["line"]) if place and place["line"] != "1" else None


def first_error(diagnostics: str) -> str:
    if _TIME_LIMIT in diagnostics:
        return "the C++ compiler passed its time limit"
    error = _ERROR.search(diagnostics)
    if error is None:
        return "the kernel's library cannot be built or loaded"
    message = _ASSERTION.sub("", error[1])
    for wording, usual in _MISSING_IN_CLANG:
        message = wording.sub(usual, message)
    return _SCOPE.sub("", message)[:_LONGEST_ERROR]
