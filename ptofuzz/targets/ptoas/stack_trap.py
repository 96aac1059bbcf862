"""The stack of a compiler that crashes without printing one, as ptoas does, through a preloaded library."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ptofuzz.targets.ptoas.preloading import preloading
from ptofuzz.targets.ptoas.symbols import function_at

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
        written, environment = Path(folder, "stack"), preloading("stack_trap", cxx)
        yield Trap(environment and environment | {"PTOFUZZ_STACK": str(written)}, written)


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
