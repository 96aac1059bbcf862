"""One call of the compiler, and what its ending means."""

import hashlib
import re
import shlex
import shutil
import signal
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from compiler.results import Compilation, ToolError
from ptofuzz.targets.edges import Recording
from ptofuzz.targets.ptoas.fork_server import ForkServers
from ptofuzz.targets.ptoas.installation import Installation, is_code
from ptofuzz.targets.ptoas.instrumented.profiles import profiles_in, read_edges, redirection
from ptofuzz.targets.ptoas.process import Ending, run_limited

_INPUT, _OUTPUT = "input.pto", "output.cpp"
_DIAGNOSTIC_LINES = 6
# ptoas prints kilobytes of IR even when all is well.
_TELLING_LINE = re.compile(r"\berror\b|Assertion|UNREACHABLE|terminate called|\wError\b", re.IGNORECASE)
_BAD_USAGE = re.compile(
    r"(Unknown command line argument|for the --?\S+ option:|No such option|: bad usage: |invalid --pto-).*"
)
# A finding is shared with others, to whom the folders of this machine mean nothing.
_FOLDER = re.compile(r"""(?<![^\s"'(])/([^\s/"':]+/)+""")
_CANNOT_EXECUTE = (126, 127)
_REFUSAL = re.compile("^error: ", re.MULTILINE)
_START_UP_ERROR = re.compile(
    r"^(ImportError|ModuleNotFoundError|Fatal Python error: (?!Segm|Abort|Bus|Float|Illeg))"
    r"|registered more than once|symbol lookup error",
    re.MULTILINE,
)
_KEPT_LOG = 1 << 16
_TRACEBACK = "Traceback (most recent call last)"
_MOST_PATIENCE, _LEAST_PATIENCE, _LINES_FOR_A_LIMIT, _BRIEF_SECONDS = 10, 3, 100, 30.0
# A program does not see these coming, so its last lines are about something else.
_SUDDEN_ENDINGS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL")


class UnknownWords(Exception):
    """The compiler does not know these option words of ours."""


class Watch(NamedTuple):
    """How a call is made that looks inside the compiler. Its whole log is kept."""

    environment: Mapping[str, str] = {}
    share: float | None = None
    """The part of the time limit that it gets; None for as long as any other call."""


class Command:
    def __init__(self, command: Sequence[str], flags: Sequence[str] = (), time_limit: float = 10.0) -> None:
        if not command or shutil.which(command[0]) is None:
            raise ToolError(
                f"cannot run the compiler '{shlex.join(command)}': no such executable. Pass --ptoas the path "
                "of your ptoas binary, or leave the option out to test the builtin compiler."
            )
        self.command, self._flags, self._time_limit = tuple(command), tuple(flags), time_limit
        self.given = (*command, *flags)
        """The user's words, each of which replaces our option on the same axis."""
        self.profiles: frozenset[int] = frozenset()
        """The keys of the files of counters that the first call to write any has written."""
        self.recording: Recording | None = None
        self.servers = ForkServers((_INPUT, _OUTPUT))

    def all_words(self, ours: Sequence[str]) -> list[str]:
        """Return the option words that the compiler gets, those within its command too."""
        return [*words_within(self.command), *ours, *self._flags]

    @cached_property
    def installation(self) -> Installation:
        return Installation(self.command, self._time_limit)

    @cached_property
    def identity(self) -> str:
        """A hash of the command's words, its version and the files that it runs."""
        return hashlib.sha256(
            ascii((self.given, self.version, self.installation.digest)).encode()
        ).hexdigest()

    @cached_property
    def version(self) -> str:
        status, log, _ = run_limited([*self.command, "--version"], self._time_limit, hears_errors=False)
        lines = log.strip().splitlines() if status == 0 else []
        # A wrapper may greet first.
        return next((line for line in lines if "pto" in line.lower()), lines[0] if lines else "unknown")[:100]

    def compile(
        self, text: str, ours: Sequence[str] = (), *, is_patient: bool = True, watch: Watch | None = None
    ) -> Compilation:
        """Make one call with our option words. Raises UnknownWords if it does not know some of them."""
        installation = self.installation
        with tempfile.TemporaryDirectory(prefix="ptofuzz-") as folder:
            source, emitted = Path(folder, _INPUT), Path(folder, _OUTPUT)
            source.write_text(text, encoding="utf-8")
            command = self._line(ours, Path(folder))
            seconds = self._longest(text) if is_patient else self._time_limit
            seconds = self._time_limit * watch.share if watch and watch.share else seconds
            counters, recording = Path(folder, "counters"), self._recording_for(text, ours)
            environment = redirection(counters, is_read=bool(recording or not self.profiles))
            environment |= {"PYTHONHASHSEED": "0"} if recording else {}
            environment |= watch.environment if watch else {}
            ending = run_limited(command, seconds, emitted, environment, is_steady=bool(recording))
            if installation.has_changed():
                raise ToolError(
                    f"the compiler '{shlex.join(self.command)}' was rebuilt or replaced while it was being "
                    "tested. Start again, or test a copy."
                )
            self.profiles = self.profiles or frozenset(profiles_in(counters))
            edges = recording.add_call(*read_edges(counters)) if recording else frozenset()
            if ending.status == 0:
                cpp = emitted.read_text(encoding="utf-8", errors="replace") if emitted.exists() else ""
                return Compilation("accepted", cpp, log=ending.log if watch else "", edges=edges)
        return replace(self._failure(ending, ours, watch), edges=edges)

    def compile_quickly(self, text: str, ours: Sequence[str], *, is_patient: bool) -> Compilation:
        """As `compile`, but in a copy of a process that has started already, where there can be one."""
        servers = self.servers
        # A copy would count the start of its server again, and so a build with counters has none.
        forked = None if self.profiles or self.installation.has_changed() else self._forked(text, ours)
        if forked and forked.status in servers.proven:
            return forked
        fresh = self.compile(text, ours, is_patient=is_patient)
        if forked and forked.status != fresh.status:
            servers.can_serve = False
        elif forked and fresh.status != "crashed":
            # The second copy shows whether the first has used something up.
            servers.can_serve = forked == fresh == self._forked(text, ours)
            servers.proven.add(fresh.status)
        return fresh

    def _forked(self, text: str, ours: Sequence[str]) -> Compilation | None:
        if (answer := self.servers.ask(ours, partial(self._line, ours), text)) is None:
            return None
        status, log, cpp = answer
        if status == 0:
            return Compilation("accepted", cpp)
        is_refusal = status == 1 and _TRACEBACK not in log
        return self._failure(Ending(status, log), ours, None) if is_refusal else Compilation("crashed")

    def _line(self, ours: Sequence[str], folder: Path) -> list[str]:
        return [*self.command, str(folder / _INPUT), "-o", str(folder / _OUTPUT), *ours, *self._flags]

    def _recording_for(self, text: str, ours: Sequence[str]) -> Recording | None:
        """A repeated call looks for nondeterminism, which the steady start of a recorded one would hide."""
        if (
            self.recording is None
            or not self.profiles
            or (call := hash((text, *ours))) in self.recording.made
        ):
            return None
        self.recording.made.add(call)
        return self.recording

    def _failure(self, ending: Ending, ours: Sequence[str], watch: Watch | None) -> Compilation:
        status, log, unfinished = ending
        if status is None:
            return Compilation("hung", diagnostic=log, log=unfinished if watch else "")
        kept = log if watch else log[-_KEPT_LOG:]
        diagnostic = _telling_lines(log, or_the_last=_ending(status) not in _SUDDEN_ENDINGS)
        misuse = _BAD_USAGE.search(log) if status > 0 else None
        complaints = _BAD_USAGE.finditer(log) if misuse else ()
        said = " ".join(each[0].replace("'", "").partition("Did you mean")[0] for each in complaints)
        if refused := [word for word in ours if _is_named(word, said)]:
            raise UnknownWords(*refused)
        if status in _CANNOT_EXECUTE or misuse or self._cannot_start(status, log):
            raise ToolError(
                f"'{shlex.join(self.command)}' did not start compiling. Check --ptoas and --ptoas-flags. "
                f"It said: {diagnostic or f'nothing, and ended with {_ending(status)}'}"
            )
        if status == 1 and _TRACEBACK not in log:
            return Compilation("rejected", diagnostic=diagnostic, log=kept)
        return Compilation(
            "crashed", diagnostic=f"{_ending(status)}: {diagnostic}".removesuffix(": "), log=kept
        )

    def _longest(self, text: str) -> float:
        """The time after which a call hangs: many times what it should take, and more for a long file."""
        patience = max(
            _LEAST_PATIENCE + text.count("\n") // _LINES_FOR_A_LIMIT, _BRIEF_SECONDS / self._time_limit
        )
        return self._time_limit * min(patience, _MOST_PATIENCE)

    def _cannot_start(self, status: int, log: str) -> bool:
        """Whether it fails before it reads an input, and not as a compiler refuses or dies."""
        if _START_UP_ERROR.search(log):
            return True
        is_death = _ending(status).startswith("SIG") and _ending(status) != "SIGILL"
        if is_death or _INPUT in log or (status == 1 and _REFUSAL.search(log)):
            return False
        bare, said, _ = run_limited([*self.command, "--version"], self._time_limit)
        return bare == status and _gist(said) == _gist(log)


def _is_named(word: str, complaint: str) -> bool:
    """Whether a complaint is about this word. Some parsers quote an option without its value."""
    return word in complaint or bool(re.search(rf"{re.escape(word.partition('=')[0])}(?![\w=-])", complaint))


def words_within(command: Sequence[str]) -> list[str]:
    """Return the words of a command that are meant for the compiler, and not for a wrapper in front of it."""

    def is_program(before: str, word: str) -> bool:
        is_a_value = before.startswith("-") and not (Path(word).name == "ptoas" or is_code(Path(word)))
        return not (word.startswith("-") or is_a_value)

    programs = [place for place, pair in enumerate(pairwise(command), 1) if is_program(*pair)]
    return list(command[max(programs, default=0) + 1 :])


def _gist(log: str) -> str:
    """Return what a log says without what changes from call to call, such as temporary names."""
    return " ".join(word for word in log.split() if not re.search(r"[/\d]", word))


def _ending(status: int) -> str:
    number = -status if status < 0 else status - 128  # A shell reports a signal as 128 plus its number.
    return signal.Signals(number).name if number in set(signal.Signals) else f"exit status {status}"


def _telling_lines(output: str, *, or_the_last: bool) -> str:
    lines = [line.strip()[:1000] for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if _TELLING_LINE.search(line)]
    return _FOLDER.sub("", "\n".join(telling[:_DIAGNOSTIC_LINES] or (lines[-2:] if or_the_last else [])))
