"""What is under test: a compiler with a runtime."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from compiler.builtin import BuiltinCompiler
from compiler.faults import FAULTS
from compiler.runner import SHIM_FAULTS
from compiler.runner.faults import check_shim_faults
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.builtin import Builtin
from ptofuzz.targets.compiler import BUILTIN, Compiler
from ptofuzz.targets.configuration import OPTIONS, unsuited, value_of
from ptofuzz.targets.given import Given
from ptofuzz.targets.ptoas.command import words_within
from ptofuzz.targets.ptoas.compiler import Ptoas
from ptoir.generations import Syntax
from ptoir.types import ARCHS, Arch

PLANTED_FAULTS = {name: fault.description for name, fault in FAULTS.items()} | SHIM_FAULTS


@dataclass(frozen=True)
class Target:
    ptoas: tuple[str, ...] = ()
    """The command; empty for the builtin compiler."""
    ptoas_flags: tuple[str, ...] = ()
    cxx: str = "g++"
    faults: tuple[str, ...] = ()
    compile_seconds: float = 10.0
    pto_isa: Path | None = None
    """A checkout whose CPU simulator runs the kernels; None for the shim."""
    cpp: Path | None = None
    """A file that stands for a compiler's output."""

    def __post_init__(self) -> None:
        for name in self.faults:
            if name not in PLANTED_FAULTS:
                raise UsageError(f"there is no planted fault '{name}'; `ptofuzz faults` lists them")
        try:
            BuiltinCompiler(self.compiler_faults)
            check_shim_faults(self.shim_faults)
        except ValueError as error:
            raise UsageError(str(error)) from None
        if self.cpp and (self.ptoas or self.ptoas_flags):
            raise UsageError("--cpp takes the place of a compiler: drop it, or --ptoas and --ptoas-flags")
        if (self.ptoas or self.cpp) and self.compiler_faults:
            other = "--cpp" if self.cpp else "--ptoas"
            raise UsageError(f"{self.compiler_faults[0]} is a fault of the builtin compiler: drop {other}")
        if self.pto_isa and self.shim_faults:
            raise UsageError(f"{self.shim_faults[0]} is a fault of the shim: drop --pto-isa")
        if self.ptoas_flags and not self.ptoas:
            raise UsageError("--ptoas-flags needs --ptoas")
        if not self.compile_seconds > 0:
            raise UsageError("--compile-timeout must be above 0")

    @property
    def compiler_faults(self) -> tuple[str, ...]:
        return tuple(name for name in self.faults if name in FAULTS)

    @property
    def shim_faults(self) -> tuple[str, ...]:
        return tuple(name for name in self.faults if name in SHIM_FAULTS)

    @property
    def runtime(self) -> Literal["shim", "simulator"]:
        return "simulator" if self.pto_isa else "shim"

    def compiler(self) -> Compiler:
        if self.cpp:
            return Given(self.cpp)
        if self.ptoas:
            return Ptoas(self.ptoas, self.ptoas_flags, self.compile_seconds)
        return Builtin(self.compiler_faults)

    def baseline(self, command: str | None) -> "Target | None":
        """Return OLD, which differs from this target only in the command of its compiler."""
        if command is None:
            return None
        if self.cpp:
            raise UsageError("--baseline-ptoas compares two compilers, and --cpp has none: drop one of them")
        if not ((ptoas := split_command("--baseline-ptoas", command)) and self.ptoas):
            raise UsageError("--baseline-ptoas OLD and --ptoas NEW each need the command of a compiler")
        return replace(self, ptoas=ptoas)

    def with_clean_compiler(self) -> "Target":
        return replace(self, ptoas=(), ptoas_flags=(), faults=self.shim_faults, cpp=None)

    def with_clean_runtime(self) -> "Target":
        return replace(self, pto_isa=None, faults=self.compiler_faults)

    def lack(self, version: str, runtime: str) -> str:
        """Say what this target lacks to replay a finding of that compiler and runtime; empty if nothing."""
        if version != BUILTIN and not self.ptoas:
            return f"found with {version}: pass --ptoas"
        return "found on the simulator: pass --pto-isa" * (runtime == "simulator" and not self.pto_isa)

    def suited_to(self, version: str, runtime: str) -> "Target":
        """Return the target for such a finding, so that one command replays those of several targets."""
        if runtime != "simulator":
            return replace(self, pto_isa=None)
        return replace(self, ptoas=(), ptoas_flags=()) if version == BUILTIN else self

    def is_witness_of(self, version: str, runtime: str) -> bool:
        """Whether a replay would use the kind of compiler and runtime with which a finding was made."""
        is_builtin = not self.suited_to(version, runtime).ptoas
        return not self.lack(version, runtime) and is_builtin == (version == BUILTIN)

    def kind(self, syntax: Syntax, archs: Sequence[Arch]) -> str:
        """Return words such as `builtin` or `ptoas april simulator a5`, which stay from build to build."""
        words = [
            "ptoas" if self.ptoas else "builtin",
            syntax.generation,
            "simulator" if self.pto_isa else None,
        ]
        return " ".join(filter(None, [*words, archs[0] if len(archs) == 1 else None]))

    def absolute(self) -> "Target":
        """Return the same target with paths that hold from any working folder."""
        program = [str(Path(each).absolute()) if "/" in each else each for each in self.ptoas[:1]]
        return replace(
            self, ptoas=(*program, *self.ptoas[1:]), pto_isa=self.pto_isa and self.pto_isa.absolute()
        )

    def choose_arch(self, given: Arch | None) -> Arch | None:
        """The reference must judge for the arch that the compiler's own flags ask for."""
        forced = value_of((*self.ptoas, *self.ptoas_flags), OPTIONS["a5"].word)
        if forced is None:
            return given
        arch: Arch = "a5" if forced == "a5" else "a3"
        if given not in (None, arch):
            raise UsageError(f"the arch is {given}, but the compiler's flags have --pto-arch={forced}")
        return arch

    def archs(self, given: Arch | None) -> tuple[Arch, ...]:
        """Return the archs to fuzz: the one that is asked for, or those that the compiler's flags suit."""
        only, words = self.choose_arch(given), (*self.ptoas, *self.ptoas_flags)
        if only and (word := unsuited(words, only)):
            raise UsageError(f"the arch is {only}, for which the compiler has no {word}")
        return (only,) if only else tuple(arch for arch in ARCHS if not unsuited(words, arch))

    def as_options(self) -> list[str]:
        """The command-line options that choose this target, also from inside a finding's folder."""
        target = self.absolute()
        options = [word for name in self.faults for word in ("--inject", name)]
        options += ["--ptoas", shlex.join(target.ptoas)] if self.ptoas else []
        options += [f"--ptoas-flags={shlex.join(self.ptoas_flags)}"] if self.ptoas_flags else []
        options += ["--cpp", str(self.cpp.absolute())] if self.cpp else []
        options += ["--pto-isa", str(target.pto_isa)] if self.pto_isa else []
        return options + (["--cxx", self.cxx] if self.cxx != Target.cxx else [])


def pinned_words(options: Sequence[str]) -> list[str]:
    """Return the words that the result of `Target.as_options` gives the compiler, planted faults aside."""
    within = words_within(shlex.split(dict(pairwise(options)).get("--ptoas", "")))
    given = [each.partition("=")[2] for each in options if each.startswith("--ptoas-flags=")]
    return sorted(shlex.split(re.sub(r"--inject[= ]\S+", "", " ".join([shlex.join(within), *given]))))


def split_command(option: str, text: str | None) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(text or ""))
    except ValueError as error:
        raise UsageError(f"cannot split {option} as a shell would: {error}") from None
    if option == "--ptoas" and text is not None and not words:
        raise UsageError("--ptoas is empty: give the path of a ptoas binary")
    return words
