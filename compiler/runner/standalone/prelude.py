"""The precompiled header for C++ that has no IR. It is built when the first such file of an arch is."""

import hashlib
import re
from functools import cache, partial
from pathlib import Path

from compiler.results import ToolError
from compiler.runner.cxx import ADVICE, SETUP_SECONDS, Cxx, cached, error_line, run_compiler
from compiler.runner.flags import header_flags
from compiler.runner.toolchain import SHIM, Toolchain, shim_flags
from ptoir.types import Arch

_WORDS = "words"
_BOUNDS_CHECK = ("-fsanitize=bounds", "-fsanitize-undefined-trap-on-error")
"""A made-up index into a local array would otherwise overwrite the host's own stack."""


@cache
def find_prelude(cxx: Cxx, arch: Arch, shim: Path) -> tuple[Toolchain, frozenset[str]]:
    """Return what builds such a file, and every word of the header. `shim` is the shim's cache entry."""
    digest = hashlib.sha256(f"{shim.name} {arch}".encode())
    for path in sorted(SHIM.glob("handwritten/*.hpp")):
        digest.update(path.name.encode() + path.read_bytes())
    entry = cached("handwritten", digest.hexdigest()[:20], _WORDS, partial(_precompile, cxx, arch))
    return Toolchain(cxx, entry, _BOUNDS_CHECK), frozenset((entry / _WORDS).read_text().split())


def _precompile(cxx: Cxx, arch: Arch, directory: Path) -> None:
    header, words = directory / f"{arch}.hpp", directory / _WORDS
    header.write_text('#include "handwritten/prelude.hpp"\n')
    for options in (
        (*header_flags(cxx), "-x", "c++-header", str(header), "-o", f"{header}.gch"),
        ("-E", "-P", "-x", "c++", str(header), "-o", str(words)),
    ):
        diagnostics = run_compiler(
            (*cxx.command, *shim_flags(cxx, arch), *options), "", directory, SETUP_SECONDS
        )
        if diagnostics is not None:
            reason = error_line(diagnostics)
            raise ToolError(f"the C++ compiler {cxx.command[0]!r} cannot build the shim ({reason}). {ADVICE}")
    # Macros paste the names of some ops together, so only the preprocessed text has them all.
    code = re.sub(r'"[^"\n]*"|enum class Op\b[^}]*', "", words.read_text())
    words.write_text(" ".join(sorted(set(re.findall(r"\w+", code)))))
