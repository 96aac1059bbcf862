"""The stack of a compiler that crashes without printing one, as ptoas does, through a preloaded library."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from compiler.results import ToolError
from compiler.runner.cxx import SETUP_SECONDS, cached, identify, run_compiler
from ptofuzz.targets.ptoas.symbols import function_at

_LIBRARY = "stack_trap.so"
_DEMANGLING_SECONDS = 30


class Trap(NamedTuple):
    environment: dict[str, str]
    """What the compiler must be started with; empty if the library cannot be built."""
    written: Path

    def stack(self) -> list[str]:
        """Return the C++ functions on the stack, the innermost first; none if a tool or symbols lack."""
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            frames = (line.partition(" ") for line in self.written.read_text().splitlines())
            names = (function_at(Path(path), int(offset, 16)) for offset, _, path in frames)
            return _demangled(tuple(name for name in names if name.startswith("_Z")))
        return []


@contextmanager
def stack_trap(cxx: str) -> Iterator[Trap]:
    with tempfile.TemporaryDirectory(prefix="ptofuzz-") as folder:
        written, library = Path(folder, "stack"), _library(cxx)
        environment = {
            "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}".strip(),
            "PTOFUZZ_STACK": str(written),
            # A sanitizer otherwise refuses to start behind another library.
            "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        }
        yield Trap(environment if library else {}, written)


@cache
def _library(cxx: str) -> Path | None:
    source = Path(__file__).with_suffix(".cpp").read_text()

    def build(folder: Path) -> None:
        options = ("-x", "c++", "-", "-shared", "-fPIC", "-Wl,--as-needed", "-ldl", "-o", _LIBRARY)
        if error := run_compiler([*identify(cxx).command, *options], source, folder, SETUP_SECONDS):
            raise ToolError(error)

    with suppress(ToolError):
        key = hashlib.sha256(ascii((identify(cxx), source)).encode()).hexdigest()[:16]
        return cached("stack-trap", key, _LIBRARY, build) / _LIBRARY
    return None


@cache
def _demangled(names: tuple[str, ...]) -> list[str]:
    answer = subprocess.run(
        ["c++filt"],
        input="\n".join(names),
        capture_output=True,
        text=True,
        check=True,
        timeout=_DEMANGLING_SECONDS,
    )
    return answer.stdout.splitlines()
