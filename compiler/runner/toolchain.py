"""The part of the shim that is built only once: the host and precompiled headers."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from compiler.results import ToolError
from compiler.runner.cxx import ADVICE, SETUP_SECONDS, Cxx, cached, error_line, identify, run_compiler
from compiler.runner.flags import HOST_FLAGS, LINK_FLAGS, header_flags, kernel_flags
from ptoir.types import ARCHS, Arch

SHIM = Path(__file__).resolve().parent.parent / "shim"

_ARCH_MACROS: dict[Arch, str] = {"a3": "-DPTO_NPU_ARCH_A2A3", "a5": "-DPTO_NPU_ARCH_A5"}


@dataclass(frozen=True, slots=True)
class Toolchain:
    cxx: Cxx
    directory: Path
    """Its entry in the cache."""
    options: tuple[str, ...] = ()
    """Further ones for the kernels."""

    @property
    def host(self) -> Path:
        return self.directory / "host"

    def build_library(self, source: str, arch: Arch, library: Path, seconds: int) -> str | None:
        """Compiles and links one file. Returns None if that works, or else the diagnostics."""
        header = ("-include", str(self.directory / f"{arch}.hpp"))
        arguments = (*shim_flags(self.cxx, arch), *header, "-x", "c++", "-", "-o", str(library), *LINK_FLAGS)
        return run_compiler((*self.cxx.command, *self.options, *arguments), source, library.parent, seconds)


def find_toolchain(cxx: str) -> Toolchain:
    found = identify(cxx)
    return Toolchain(found, cached("shim", _key(found), "host", partial(_build_entry, found)))


def shim_flags(cxx: Cxx, arch: Arch) -> tuple[str, ...]:
    return (*kernel_flags(cxx), _ARCH_MACROS[arch], "-I", str(SHIM), "-I", str(SHIM / "include"))


@cache
def _key(cxx: Cxx) -> str:
    digest = hashlib.sha256(ascii((cxx, HOST_FLAGS, kernel_flags(cxx), header_flags(cxx))).encode())
    for path in sorted([*SHIM.glob("pto/*pp"), *SHIM.glob("runtime/*pp")]):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:20]


def _build_entry(cxx: Cxx, directory: Path) -> None:
    command = cxx.command

    def build(arguments: Sequence[str], source: str = "") -> None:
        diagnostics = run_compiler((*command, *arguments), source, directory, SETUP_SECONDS)
        if diagnostics is not None:
            reason = error_line(diagnostics)
            raise ToolError(f"the C++ compiler {command[0]!r} cannot build the shim ({reason}). {ADVICE}")

    # One translation unit builds in a fraction of the time of many, and lets small functions inline.
    whole = "".join(f'#include "runtime/{path.name}"\n' for path in sorted(SHIM.glob("runtime/*.cpp")))
    build((*HOST_FLAGS, "-I", str(SHIM), "-x", "c++", "-", "-o", str(directory / "host"), "-ldl"), whole)
    if not (directory / "host").exists():
        raise ToolError(f"the C++ compiler {command[0]!r} wrote no output. {ADVICE}")
    for arch in ARCHS:
        header = directory / f"{arch}.hpp"
        header.write_text('#include "pto/pto-inst.hpp"\n')
        build(
            (
                *shim_flags(cxx, arch),
                *header_flags(cxx),
                "-x",
                "c++-header",
                str(header),
                "-o",
                f"{header}.gch",
            )
        )
