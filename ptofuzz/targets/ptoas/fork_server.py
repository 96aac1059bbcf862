"""Calls that skip a compiler's start: one process waits at its input, and is forked for each.

Only an acceptance or a refusal is taken from a copy. Whatever else happens is left to an ordinary call.
"""

import os
import resource
import socket
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ptofuzz.targets.ptoas.instrumented.profiles import redirection
from ptofuzz.targets.ptoas.preloading import preloading
from ptofuzz.targets.ptoas.process import MOST_OUTPUT_BYTES, kill_group

_NUMBER = struct.Struct("i")
_MOST_SERVERS = 4
_CALLS_OF_A_SERVER = 64
"""Copies share what was chance at the start, such as addresses, so a server does not live long."""
_PATIENCE_SECONDS = 3.0


class Answer(NamedTuple):
    status: int
    log: str
    cpp: str


Line = Callable[[Path], list[str]]
"""The whole command, for a folder with the input."""


class _Server:
    """Raises OSError if the compiler cannot be served, or is silent for too long."""

    def __init__(self, line: Line, names: tuple[str, str], text: str, cxx: str) -> None:
        self.calls = 0
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ptofuzz-")))
            self._source, self._emitted = (folder / name for name in names)
            self._source.write_text(text, encoding="utf-8")
            self._log = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            self._socket, theirs = map(stack.enter_context, socket.socketpair())
            self._socket.settimeout(_PATIENCE_SECONDS)
            setting = {"PTOFUZZ_SERVE": f"{os.getpid()} {theirs.fileno()} {self._source}"}
            setting |= redirection(folder, is_read=False)
            process = subprocess.Popen(
                line(folder),
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env=os.environ | preloading("fork_server", cxx) | setting,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
            stack.callback(process.wait)
            stack.callback(kill_group, process)
            theirs.close()
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (MOST_OUTPUT_BYTES,) * 2)
            self._hear()
            self.close = stack.pop_all().close

    def ask(self, text: str) -> Answer:
        self.calls += 1
        self._source.write_text(text, encoding="utf-8")
        self._emitted.unlink(missing_ok=True)
        self._log.seek(0)
        self._log.truncate()
        self._socket.sendall(b".")
        status = os.waitstatus_to_exitcode(self._hear())
        self._log.seek(0)
        has_cpp = status == 0 and self._emitted.exists()
        cpp = self._emitted.read_text(encoding="utf-8", errors="replace") if has_cpp else ""
        return Answer(status, self._log.read().decode(errors="replace"), cpp)

    def _hear(self) -> int:
        if not (said := self._socket.recv(_NUMBER.size)):
            raise ConnectionResetError
        return int(_NUMBER.unpack(said)[0])


class ForkServers:
    """One for each list of option words that comes a second time, for as long as `kept` lasts."""

    def __init__(self, names: tuple[str, str]) -> None:
        """`names` are those of the input and the output."""
        self.can_serve = True
        self.proven: set[str] = set()
        """The outcomes for which copies have been seen to answer as an ordinary call does."""
        self._names, self._cxx = names, ""
        self._asked: set[tuple[str, ...]] = set()
        self._servers: dict[tuple[str, ...], _Server] = {}

    @contextmanager
    def kept(self, cxx: str) -> Iterator[None]:
        outer, self._cxx = self._cxx, cxx
        try:
            yield
        finally:
            self._cxx = outer
            if not outer:
                self._asked.clear()
                self._close(0)

    def ask(self, words: Sequence[str], line: Line, text: str) -> Answer | None:
        """Return a copy's answer; None if an ordinary call is due."""
        key = tuple(words)
        if not (self._cxx and self.can_serve):
            return None
        if key not in self._asked:
            self._asked.add(key)
            return None
        if (server := self._servers.pop(key, None) or self._started(line, text)) is None:
            return None
        with ExitStack() as ending, suppress(OSError):
            ending.callback(server.close)
            answer = server.ask(text)
            if server.calls < _CALLS_OF_A_SERVER:
                self._servers[key] = server
                ending.pop_all()
            return answer
        return None

    def _started(self, line: Line, text: str) -> _Server | None:
        self._close(_MOST_SERVERS - 1)
        try:
            return _Server(line, self._names, text, self._cxx)
        except OSError as error:
            self.can_serve = bool(self.proven) and isinstance(error, TimeoutError)  # The machine may be busy.
            return None

    def _close(self, kept: int) -> None:
        """End the servers that have been idle the longest."""
        while len(self._servers) > kept:
            self._servers.pop(next(iter(self._servers))).close()
