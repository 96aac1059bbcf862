"""One call of the compiler, and what its ending means."""

import hashlib
import re
import shlex
import shutil
import signal
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from compiler.results import Compilation, ToolError
from ptofuzz.targets.ptoas.flags import Flags, flags_within
from ptofuzz.targets.ptoas.installation import Installation
from ptofuzz.targets.ptoas.process import Ending, run_limited
from ptoir.ir import Module

_INPUT = "input.pto"
_DIAGNOSTIC_LINES = 6
# ptoas prints kilobytes of IR even when all is well.
_TELLING_LINE = re.compile(r"\berror\b|Assertion|UNREACHABLE|terminate called|\wError\b", re.IGNORECASE)
_BAD_USAGE = re.compile(
    r"(Unknown command line argument|for the --?\S+ option:|No such option|: bad usage: |invalid --pto-).*"
)
# A finding is shared with others, to whom the folders of this machine mean nothing.
_FOLDER = re.compile(r"""(?<![^\s"'(])/([^\s/"':]+/)+""")
_CANNOT_EXECUTE = (126, 127)
_COMPILER_ERROR = re.compile(r"\berror: ")
_TRACEBACK = "Traceback (most recent call last)"
_MOST_PATIENCE, _LEAST_PATIENCE, _LINES_FOR_A_LIMIT, _BRIEF_SECONDS = 10, 3, 100, 30.0
# A program does not see these coming, so its last lines are about something else.
_SUDDEN_ENDINGS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL")


class Ptoas:
    def __init__(self, command: Sequence[str], flags: Sequence[str] = (), time_limit: float = 10.0) -> None:
        if not command or shutil.which(command[0]) is None:
            raise ToolError(
                f"cannot run the compiler '{shlex.join(command)}': no such executable. Pass --ptoas the path "
                "of your ptoas binary, or leave the option out to test the builtin compiler."
            )
        self.command = tuple(command)
        self.flags = Flags((*command, *flags))
        self._given = tuple(flags)
        self._time_limit = time_limit

    def flags_for(self, module: Module) -> list[str]:
        """Every flag that the compiler gets, those within its command too."""
        return [*flags_within(self.command), *self._added_flags(module)]

    def _added_flags(self, module: Module) -> list[str]:
        return [*self.flags.ours(module), *self._given]

    @cached_property
    def installation(self) -> Installation:
        return Installation(self.command, self._time_limit)

    @cached_property
    def identity(self) -> str:
        """A hash of the command's words, its version and the files that it runs."""
        return hashlib.sha256(
            ascii((self.flags.given, self.version, self.installation.digest)).encode()
        ).hexdigest()

    @cached_property
    def version(self) -> str:
        status, log = self._ask_version()
        return log.strip().partition("\n")[0][:100] if status == 0 else "unknown"

    def compile(self, module: Module, text: str, *, is_patient: bool = True) -> Compilation:
        """Unless `is_patient`, a `hung` compiler may only be slow."""
        installation = self.installation
        with tempfile.TemporaryDirectory(prefix="ptofuzz-") as folder:
            source, emitted = Path(folder, _INPUT), Path(folder, "output.cpp")
            source.write_text(text, encoding="utf-8")
            command = [*self.command, str(source), "-o", str(emitted), *self._added_flags(module)]
            ending = run_limited(command, self._longest(text) if is_patient else self._time_limit, emitted)
            if installation.has_changed():
                raise ToolError(
                    f"the compiler '{shlex.join(self.command)}' was rebuilt or replaced while it was being "
                    "tested. Start again, or test a copy."
                )
            if ending.status == 0:
                cpp = emitted.read_text(encoding="utf-8", errors="replace") if emitted.exists() else ""
                return Compilation("accepted", cpp)
        status, log = ending
        if status is None:
            return Compilation("hung", diagnostic=log)
        diagnostic = _telling_lines(log, or_the_last=_ending(status) not in _SUDDEN_ENDINGS)
        misuse = _BAD_USAGE.search(log) if status > 0 else None
        said = misuse[0].replace("'", "").partition("Did you mean")[0] if misuse else ""
        if refused := [flag for flag in self.flags.ours(module) if flag in said]:
            self.flags.unknown.update(refused)
            return self.compile(module, text, is_patient=is_patient)
        if status in _CANNOT_EXECUTE or misuse or self._cannot_start(status, log):
            raise ToolError(
                f"'{shlex.join(self.command)}' did not start compiling. Check --ptoas and --ptoas-flags. "
                f"It said: {diagnostic or f'nothing, and ended with {_ending(status)}'}"
            )
        if status == 1 and _TRACEBACK not in log:
            return Compilation("rejected", diagnostic=diagnostic)
        return Compilation("crashed", diagnostic=f"{_ending(status)}: {diagnostic}".removesuffix(": "))

    def _longest(self, text: str) -> float:
        """The time after which a call hangs: many times what it should take, and more for a long file."""
        patience = max(
            _LEAST_PATIENCE + text.count("\n") // _LINES_FOR_A_LIMIT, _BRIEF_SECONDS / self._time_limit
        )
        return self._time_limit * min(patience, _MOST_PATIENCE)

    def _cannot_start(self, status: int, log: str) -> bool:
        """Whether it fails in the same way with no input at all, and not as a compiler refuses or dies."""
        is_death = _ending(status).startswith("SIG") and _ending(status) != "SIGILL"
        if is_death or _INPUT in log or (_COMPILER_ERROR.search(log) and _TRACEBACK not in log):
            return False
        return self._ask_version() == (status, log)

    def _ask_version(self) -> Ending:
        return run_limited([*self.command, "--version"], self._time_limit)


def _ending(status: int) -> str:
    number = -status if status < 0 else status - 128  # A shell reports a signal as 128 plus its number.
    return signal.Signals(number).name if number in set(signal.Signals) else f"exit status {status}"


def _telling_lines(output: str, *, or_the_last: bool) -> str:
    lines = [line.strip()[:1000] for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if _TELLING_LINE.search(line)]
    return _FOLDER.sub("", "\n".join(telling[:_DIAGNOSTIC_LINES] or (lines[-2:] if or_the_last else [])))
