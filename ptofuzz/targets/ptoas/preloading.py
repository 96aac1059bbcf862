"""Small libraries of ours that the dynamic loader puts into a compiler's process."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from compiler.results import ToolError
from compiler.runner.cxx import SETUP_SECONDS, cached, identify, run_compiler

_OPTIONS = ("-x", "c++", "-", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-Wl,--as-needed", "-ldl")


def preloading(name: str, cxx: str) -> dict[str, str]:
    """Return the environment that loads `name`.cpp of this folder; empty if it cannot be built."""
    if (library := _library(name, cxx)) is None:
        return {}
    return {
        "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}".strip(),
        # A sanitizer otherwise refuses to start behind another library.
        "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
    }


@cache
def _library(name: str, cxx: str) -> Path | None:
    source, library = Path(__file__).with_name(f"{name}.cpp").read_text(), f"{name}.so"

    def build(folder: Path) -> None:
        command = [*identify(cxx).command, *_OPTIONS, "-o", library]
        if error := run_compiler(command, source, folder, SETUP_SECONDS):
            raise ToolError(error)

    with suppress(ToolError):
        key = hashlib.sha256(ascii((identify(cxx), source)).encode()).hexdigest()[:16]
        return cached(name.replace("_", "-"), key, library, build) / library
    return None
