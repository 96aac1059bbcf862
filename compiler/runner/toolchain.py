"""The C++ compiler, and the part of the shim that it builds only once: the host and precompiled headers."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from compiler.results import ToolError
from ptoir.types import ARCHS, Arch

SHIM = Path(__file__).resolve().parent.parent / "shim"

_COMMON_FLAGS = (
    "-std=c++20",
    "-fwrapv",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fsigned-char",
    "-pipe",
)
# Symbols are bound at once, or every launch would bind them again.
_HOST_FLAGS = (*_COMMON_FLAGS, "-O2", "-ftree-vectorize", "-rdynamic", "-Wl,-z,now")
_KERNEL_FLAGS = (
    *_COMMON_FLAGS,
    *("-O0", "-w", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-rtti", "-fno-stack-protector"),
    *("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-keep-static-consts"),
    # Each of these spares the compiler some analysis, or collections of its own garbage.
    *("-fno-lifetime-dse", "-fstack-reuse=none", "--param=ggc-min-heapsize=400000"),
)
# The host supplies the runtime and the C library when it loads the batch.
_LINK_FLAGS = ("-shared", "-nostdlib", "-s", "-lgcc")
_ARCH_MACROS: dict[Arch, str] = {"a3": "-DPTO_NPU_ARCH_A2A3", "a5": "-DPTO_NPU_ARCH_A5"}

_ADVICE = "Install g++ 12 or later (on Debian or Ubuntu: apt install g++), or name one with --cxx."
_SETUP_SECONDS = 300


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
        return _compile((*self.command, *arguments), source, library.parent, seconds)


def find_toolchain(cxx: str) -> Toolchain:
    """Builds the cache entry unless it is there. Processes that start together wait for one of them."""
    command, identity = _identify(cxx)
    toolchain = Toolchain(command, _cache_root() / _key(identity))
    if not toolchain.host.exists():
        try:
            _fill_cache(toolchain)
        except OSError as error:
            raise ToolError(
                f"cannot build the shim in {toolchain.directory.parent}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a folder that you can write."
            ) from error
    return toolchain


def _kernel_flags(arch: Arch) -> tuple[str, ...]:
    return (*_KERNEL_FLAGS, _ARCH_MACROS[arch], "-I", str(SHIM))


@cache
def _identify(cxx: str) -> tuple[tuple[str, ...], str]:
    """The command with its full path, and the text that tells this compiler from others."""
    try:
        name, *options = [cxx] if shutil.which(cxx) else shlex.split(cxx)
        found = shutil.which(name)
    except ValueError:
        found = None
    if found is None:
        raise ToolError(f"the C++ compiler {cxx!r} was not found. {_ADVICE}")
    command = (str(Path(found).absolute()), *options)
    try:
        version = subprocess.run(
            (*command, "--version"), stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=60
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise ToolError(f"the C++ compiler {cxx!r} does not run. {_ADVICE}") from error
    return command, f"{command} {version.stdout!r} {os.uname().machine}"


def _cache_root() -> Path:
    given = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (given if given.is_absolute() else Path.home() / ".cache") / "ptofuzz" / "shim"


@cache
def _key(identity: str) -> str:
    digest = hashlib.sha256(ascii((identity, _HOST_FLAGS, _KERNEL_FLAGS)).encode())
    for path in sorted(SHIM.glob("*/*pp")):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:20]


def _fill_cache(toolchain: Toolchain) -> None:
    root = toolchain.directory.parent
    root.mkdir(parents=True, exist_ok=True)
    with (root / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if toolchain.host.exists():
            return
        with tempfile.TemporaryDirectory(prefix="building-", dir=root) as scratch:
            staged = Path(scratch) / "entry"
            staged.mkdir()
            _build_entry(toolchain.command, staged)
            shutil.rmtree(toolchain.directory, ignore_errors=True)
            staged.rename(toolchain.directory)


def _build_entry(command: Sequence[str], directory: Path) -> None:
    def build(arguments: Sequence[str], source: str = "") -> None:
        diagnostics = _compile((*command, *arguments), source, directory, _SETUP_SECONDS)
        if diagnostics is not None:
            lines = diagnostics.splitlines() or ["no message"]
            reason = next((line for line in lines if "error" in line), lines[0])
            raise ToolError(f"the C++ compiler {command[0]!r} cannot build the shim ({reason}). {_ADVICE}")

    # One translation unit builds in a fraction of the time of many, and lets small functions inline.
    whole = "".join(f'#include "runtime/{path.name}"\n' for path in sorted(SHIM.glob("runtime/*.cpp")))
    build((*_HOST_FLAGS, "-I", str(SHIM), "-x", "c++", "-", "-o", str(directory / "host"), "-ldl"), whole)
    if not (directory / "host").exists():
        raise ToolError(f"the C++ compiler {command[0]!r} wrote no output. {_ADVICE}")
    for arch in ARCHS:
        header = directory / f"{arch}.hpp"
        header.write_text('#include "pto/pto-inst.hpp"\n')
        build((*_kernel_flags(arch), "-x", "c++-header", str(header), "-o", f"{header}.gch"))


def _compile(command: Sequence[str], source: str, scratch: Path, seconds: int) -> str | None:
    # The shell sets the CPU limit, which spares Python a fork and holds even if Python is killed.
    limited = ("/bin/sh", "-c", f'ulimit -c 0; ulimit -S -t {seconds} 2>/dev/null; exec "$@"', "sh", *command)
    done = subprocess.run(
        limited,
        input=source.encode(errors="replace"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=scratch,
        env={**os.environ, "LC_ALL": "C", "TMPDIR": str(scratch)},
        check=False,
    )
    return done.stdout.decode(errors="replace") if done.returncode else None
