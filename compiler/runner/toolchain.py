"""The part of the shim that is built only once: the host and precompiled headers."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from compiler.results import ToolError
from compiler.runner.cxx import ADVICE, EXACT_FLAGS, SETUP_SECONDS, cached, error_line, identify, run_compiler
from ptoir.types import ARCHS, Arch

SHIM = Path(__file__).resolve().parent.parent / "shim"

_COMMON_FLAGS = ("-std=c++20", *EXACT_FLAGS)
_HOST_FLAGS = (*_COMMON_FLAGS, "-O2", "-ftree-vectorize", "-rdynamic")
_KERNEL_FLAGS = (
    *_COMMON_FLAGS,
    *("-O0", "-w", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-rtti", "-fno-stack-protector"),
    *("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-keep-static-consts"),
    # Each of these spares the compiler some analysis, or collections of its own garbage.
    *("-fno-lifetime-dse", "-fstack-reuse=none", "--param=ggc-min-heapsize=400000"),
    *("-ftrack-macro-expansion=0", "-fno-weak", "-fomit-frame-pointer"),
    *("-fno-ira-share-spill-slots", "-fno-ira-share-save-slots"),
)
# The host supplies the runtime and the C library when it loads the batch.
_LINK_FLAGS = ("-shared", "-nostdlib", "-s", "-lgcc")
_ARCH_MACROS: dict[Arch, str] = {"a3": "-DPTO_NPU_ARCH_A2A3", "a5": "-DPTO_NPU_ARCH_A5"}


@dataclass(frozen=True, slots=True)
class Toolchain:
    command: tuple[str, ...]
    directory: Path
    """Its entry in the cache."""

    @property
    def host(self) -> Path:
        return self.directory / "host"

    def build_library(self, source: str, arch: Arch, library: Path, seconds: int) -> str | None:
        """Compiles and links one file. Returns None if that works, or else the diagnostics."""
        header = ("-include", str(self.directory / f"{arch}.hpp"))
        arguments = (*_kernel_flags(arch), *header, "-x", "c++", "-", "-o", str(library), *_LINK_FLAGS)
        return run_compiler((*self.command, *arguments), source, library.parent, seconds)


def find_toolchain(cxx: str) -> Toolchain:
    command, identity = identify(cxx)
    return Toolchain(command, cached("shim", _key(identity), "host", partial(_build_entry, command)))


def _kernel_flags(arch: Arch) -> tuple[str, ...]:
    return (*_KERNEL_FLAGS, _ARCH_MACROS[arch], "-I", str(SHIM))


@cache
def _key(identity: str) -> str:
    digest = hashlib.sha256(ascii((identity, _HOST_FLAGS, _KERNEL_FLAGS)).encode())
    for path in sorted(SHIM.glob("*/*pp")):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:20]


def _build_entry(command: Sequence[str], directory: Path) -> None:
    def build(arguments: Sequence[str], source: str = "") -> None:
        diagnostics = run_compiler((*command, *arguments), source, directory, SETUP_SECONDS)
        if diagnostics is not None:
            reason = error_line(diagnostics)
            raise ToolError(f"the C++ compiler {command[0]!r} cannot build the shim ({reason}). {ADVICE}")

    # One translation unit builds in a fraction of the time of many, and lets small functions inline.
    whole = "".join(f'#include "runtime/{path.name}"\n' for path in sorted(SHIM.glob("runtime/*.cpp")))
    build((*_HOST_FLAGS, "-I", str(SHIM), "-x", "c++", "-", "-o", str(directory / "host"), "-ldl"), whole)
    if not (directory / "host").exists():
        raise ToolError(f"the C++ compiler {command[0]!r} wrote no output. {ADVICE}")
    for arch in ARCHS:
        header = directory / f"{arch}.hpp"
        header.write_text('#include "pto/pto-inst.hpp"\n')
        build((*_kernel_flags(arch), "-x", "c++-header", str(header), "-o", f"{header}.gch"))
