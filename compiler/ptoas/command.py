"""One call of the compiler, and what its ending means."""

import hashlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from compiler.ptoas.flags import Flags
from compiler.results import Compilation, ToolError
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
        return [*self.flags.ours(module), *self._given]

    @cached_property
    def identity(self) -> str:
        """A hash of the command's words and of the files that they name; for a wrapper, also the version."""
        digest = hashlib.sha256(ascii((self.flags.given, self.version)).encode())
        for word in self.command:
            if os.path.isfile(path := shutil.which(word) or word):  # noqa: PTH113 (a word may be too long a path)
                with Path(path).open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    @cached_property
    def version(self) -> str:
        status, output = self._call(["--version"], self._time_limit)
        return output.strip().partition("\n")[0][:100] if status == 0 else "unknown"

    def compile(self, module: Module, text: str) -> Compilation:
        with tempfile.TemporaryDirectory(prefix="ptofuzz-") as folder:
            source, emitted = Path(folder, _INPUT), Path(folder, "output.cpp")
            source.write_text(text, encoding="utf-8")
            status, output = self._call(
                [str(source), "-o", str(emitted), *self.flags_for(module)], self._time_limit
            )
            if status == 0:
                cpp = emitted.read_text(encoding="utf-8", errors="replace") if emitted.exists() else ""
                return Compilation("accepted", cpp)
        is_sudden = status is not None and _ending(status) in _SUDDEN_ENDINGS
        diagnostic = _telling_lines(output, or_the_last=not is_sudden)
        if status is None:
            return Compilation("hung", diagnostic=f"no answer within {self._time_limit:g} s")
        misuse = _BAD_USAGE.search(output) if status > 0 else None
        said = misuse[0].replace("'", "").partition("Did you mean")[0] if misuse else ""
        if refused := [flag for flag in self.flags.ours(module) if flag in said]:
            self.flags.unknown.update(refused)
            return self.compile(module, text)
        if status in _CANNOT_EXECUTE or misuse:
            raise ToolError(
                f"'{shlex.join(self.command)}' did not start compiling. Check --ptoas and --ptoas-flags. "
                f"It said: {diagnostic}"
            )
        if status == 1 and "Traceback (most recent call last)" not in output:
            return Compilation("rejected", diagnostic=diagnostic)
        return Compilation("crashed", diagnostic=f"{_ending(status)}: {diagnostic}".removesuffix(": "))

    def _call(self, arguments: list[str], seconds: float) -> tuple[int | None, str]:
        """The exit status, None after the time limit, and all that it printed."""
        # A file and not a pipe, which a wrapper's surviving child could hold open.
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            try:
                process = subprocess.Popen(
                    [*self.command, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=0,
                )
            except OSError as error:
                raise ToolError(f"cannot run '{self.command[0]}': {error.strerror}. Check --ptoas.") from None
            # A timer, because `wait` with a timeout polls, and that costs a quick compiler half its speed.
            timer = threading.Timer(seconds, _kill_group, [process])
            started = time.monotonic()
            try:
                timer.start()
                process.wait()
            finally:
                timer.cancel()
                _kill_group(process)
                process.wait()
            status = process.returncode if time.monotonic() - started < seconds else None
            log.seek(0)
            return status, log.read(64 << 20)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _ending(status: int) -> str:
    number = -status if status < 0 else status - 128  # A shell reports a signal as 128 plus its number.
    return signal.Signals(number).name if number in set(signal.Signals) else f"exit status {status}"


def _telling_lines(output: str, *, or_the_last: bool) -> str:
    lines = [line.strip()[:1000] for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if _TELLING_LINE.search(line)]
    return _FOLDER.sub("", "\n".join(telling[:_DIAGNOSTIC_LINES] or (lines[-2:] if or_the_last else [])))
