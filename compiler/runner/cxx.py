"""Calling the C++ compiler, and keeping what it need build only once."""

import fcntl
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from compiler.cache import cache_folder
from compiler.results import ToolError

ADVICE = (
    "Install g++ 12 or later (on Debian or Ubuntu: apt install g++), or name a g++ or clang++ with --cxx."
)
SETUP_SECONDS = 300
_MOST_DIAGNOSTIC_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class Cxx:
    """A C++ compiler that was found to run."""

    command: tuple[str, ...]
    """The program's full path, then the options that the user gave it."""
    version: str
    machine: str
    """The target that it builds for, such as `aarch64-linux-gnu`."""

    @property
    def is_clang(self) -> bool:
        return "clang version" in self.version


@cache
def identify(cxx: str) -> Cxx:
    try:
        name, *options = [cxx] if shutil.which(cxx) else shlex.split(cxx)
        found = shutil.which(name)
    except ValueError:
        found = None
    if found is None:
        raise ToolError(f"the C++ compiler {cxx!r} was not found. {ADVICE}")
    command = (str(Path(found).absolute()), *options)

    def ask(option: str) -> str:
        answer = subprocess.run(
            (*command, option), stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=60
        )
        return answer.stdout.decode(errors="replace").strip()

    try:
        return Cxx(command, ask("--version"), ask("-dumpmachine"))
    except (OSError, subprocess.SubprocessError) as error:
        raise ToolError(f"the C++ compiler {cxx!r} does not run. {ADVICE}") from error


def run_compiler(command: Sequence[str], source: str, folder: Path, seconds: int) -> str | None:
    # The shell sets the CPU limit, which spares Python a fork and holds even if Python is killed.
    limited = ("/bin/sh", "-c", f'ulimit -c 0; ulimit -S -t {seconds} 2>/dev/null; exec "$@"', "sh", *command)
    with tempfile.TemporaryFile(dir=folder) as text:
        text.write(source.encode(errors="replace"))
        text.seek(0)
        environment = {**os.environ, "LC_ALL": "C", "TMPDIR": str(folder)}
        status, said = run_and_listen(
            limited, stdin=text, stdout=subprocess.DEVNULL, cwd=folder, env=environment
        )
    return said if status else None


def run_and_listen(command: Sequence[str], **options: Any) -> tuple[int, str]:
    """The exit status and standard error of a command. One that says too much meets a closed pipe."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as process:
        assert process.stderr is not None
        try:
            said = process.stderr.read(_MOST_DIAGNOSTIC_BYTES)
            process.stderr.close()
            return process.wait(), said.decode(errors="replace")
        finally:
            process.kill()


def error_line(diagnostics: str) -> str:
    lines = diagnostics.splitlines() or ["no message"]
    return next((line for line in lines if "error" in line), lines[0])


def cached(runtime: str, key: str, last_file: str, build: Callable[[Path], None]) -> Path:
    """A folder that `build` has filled. Processes that start together wait for one of them."""
    entry = cache_folder(runtime) / key
    if not (entry / last_file).exists():
        try:
            _fill(entry, last_file, build)
        except OSError as error:
            raise ToolError(
                f"cannot build the {runtime} in {entry.parent}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a folder that you can write."
            ) from error
    return entry


def _fill(entry: Path, last_file: str, build: Callable[[Path], None]) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with (entry.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (entry / last_file).exists():
            return
        for left_by_a_kill in entry.parent.glob("building-*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix="building-", dir=entry.parent) as folder:
            staged = Path(folder) / "entry"
            staged.mkdir()
            build(staged)
            shutil.rmtree(entry, ignore_errors=True)
            staged.rename(entry)
