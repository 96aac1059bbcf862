"""What is under test: a compiler with a runtime."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from compiler.builtin import BuiltinCompiler
from compiler.faults import FAULTS
from compiler.runner import SHIM_FAULTS
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.ptoas import flag_value
from ptoir.types import Arch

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

    def __post_init__(self) -> None:
        for name in self.faults:
            if name not in PLANTED_FAULTS:
                raise UsageError(f"there is no planted fault '{name}'; `ptofuzz faults` lists them")
        try:
            BuiltinCompiler(self.compiler_faults)
        except ValueError as error:
            raise UsageError(str(error)) from None
        if self.ptoas and self.compiler_faults:
            raise UsageError(f"{self.compiler_faults[0]} is a fault of the builtin compiler: drop --ptoas")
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

    def choose_arch(self, given: Arch | None) -> Arch | None:
        """The reference must judge for the arch that the compiler's own flags ask for."""
        forced = flag_value((*self.ptoas, *self.ptoas_flags), "pto-arch")
        if forced is None:
            return given
        arch: Arch = "a5" if forced == "a5" else "a3"
        if given not in (None, arch):
            raise UsageError(f"the arch is {given}, but the compiler's flags have --pto-arch={forced}")
        return arch

    def as_options(self) -> list[str]:
        """The command-line options that choose this target, also from inside a finding's folder."""
        options = [word for name in self.faults for word in ("--inject", name)]
        if self.ptoas:
            program, *words = self.ptoas
            options += [
                "--ptoas",
                shlex.join([str(Path(program).absolute()) if "/" in program else program, *words]),
            ]
        if self.ptoas_flags:
            options.append(f"--ptoas-flags={shlex.join(self.ptoas_flags)}")
        if self.pto_isa:
            options += ["--pto-isa", str(self.pto_isa.absolute())]
        return options + (["--cxx", self.cxx] if self.cxx != Target.cxx else [])


def split_command(option: str, text: str | None) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(text or ""))
    except ValueError as error:
        raise UsageError(f"cannot split {option} as a shell would: {error}") from None
    if option == "--ptoas" and text is not None and not words:
        raise UsageError("--ptoas is empty: give the path of a ptoas binary")
    return words
