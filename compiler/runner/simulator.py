"""pto-isa's CPU simulator as a runtime. Its kernels are loaded by the shim's host."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from compiler.results import Execution, ToolError
from compiler.runner.cxx import SETUP_SECONDS, Cxx, cached, error_line, identify, run_compiler
from compiler.runner.diagnostics import raise_if_machine_trouble
from compiler.runner.flags import EXACT_FLAGS, family_flags
from compiler.runner.unit import Unit
from ptoir.types import Arch

_PRELUDE = Path(__file__).with_suffix(".hpp")
_PRECOMPILED = f"{_PRELUDE.name}.gch"
_LANDMARKS = ("pto/pto-inst.hpp", "pto/cpu")

_FLAGS = (
    *("-std=c++23", *EXACT_FLAGS, "-D__CPU_SIM"),
    *("-O0", "-w", "-fPIC", "-fvisibility=hidden", "-fno-stack-protector", "-fno-asynchronous-unwind-tables"),
)
_ARCHS: dict[Arch, str] = {"a3": "A2A3", "a5": "A5"}

_ADVICE = "It needs C++23's std::bfloat16_t: name g++ 14 or later with --cxx."
_BF16_IS_F16 = "ptofuzz: bf16 is f16"
_MICRO_OP = re.compile(r"\b(CASTPTR|MTE_L0C_GM)[<(]")
# It lacks some of these, passes SYNCALL without a wait, and in TWAIT spins for a thread that does not exist.
_MEETING = re.compile(r"\b(SYNCALL|TWAIT|TTEST|__builtin_cce_\w+)[<(]")
_RING_HOOK = b"injected_pipe_shared_state_hook"
_ASSERTS = re.compile(r"the simulator asserts .*?(?= -- |$)")


@dataclass(frozen=True, slots=True)
class Simulator:
    command: tuple[str, ...]
    """The C++ compiler, with the flags that the precompiled header was built with."""
    directory: Path
    """Its entry in the cache."""
    has_rings: bool
    """Whether it lets a host keep the state of its rings, without which they cannot run here."""

    def lacking(self, unit: Unit) -> str:
        """Return why the simulator need not be tried on this unit, if it need not."""
        if call := _MICRO_OP.search(unit.cpp):
            return f"the simulator has no micro-ops ({call[1]})"
        if call := _MEETING.search(unit.cpp):
            return f"on the simulator, cores meet only at rings ({call[1].removeprefix('__builtin_cce_')})"
        return "" if self.has_rings or "TPipe<" not in unit.cpp else "this simulator's rings need threads"

    def build_library(self, source: str, arch: Arch, library: Path, seconds: int) -> str | None:
        """Compiles and links one file. Returns None if that works, or else the diagnostics."""
        set_up = f"static const bool ptofuzz_is_set_up = ptofuzz_set_up(pto::NPUArch::{_ARCHS[arch]});\n"
        header = ("-include", str(self.directory / _PRELUDE.name))
        arguments = (*header, "-x", "c++", "-", "-o", str(library), "-shared", "-s")
        return run_compiler((*self.command, *arguments), set_up + source, library.parent, seconds)


def find_simulator(cxx: str, checkout: Path) -> Simulator:
    include = checkout.resolve() / "include"
    for landmark in _LANDMARKS:
        if not (include / landmark).exists():
            raise ToolError(f"--pto-isa: {checkout} is no checkout of pto-isa: it has no include/{landmark}")
    found = identify(cxx)
    key, has_rings = _survey(found, include)
    options = (*_FLAGS, *["-DPTOFUZZ_RINGS"] * has_rings, *family_flags(found))
    command = (*found.command, *options, "-I", str(include))
    build = partial(_precompile, cxx, command)
    return Simulator(command, cached("simulator", key, _PRECOMPILED, build), has_rings)


def refusal(execution: Execution) -> str:
    """What the simulator said, if it would not build the unit or stopped at an assertion of its own.

    A tile op's zero divisor is target-defined, so the simulator may die of it.
    """
    if execution.build_error:
        return f"the simulator cannot build it: {execution.build_error}"
    if any(run.diagnostic.startswith("SIGFPE") for run in execution.runs):
        return "the simulator dies of an integer division that has no defined result"
    return next((said[0] for run in execution.runs if (said := _ASSERTS.search(run.diagnostic))), "")


def settle_refusal(on_simulator: Execution, on_shim: Execution) -> Execution:
    """The shim holds the NPU's rules. What only the simulator refuses, it merely does not implement."""
    if on_shim.build_error or any(run.status == "trapped" for run in on_shim.runs):
        return on_shim
    return Execution(unsupported=refusal(on_simulator))


@cache
def _survey(cxx: Cxx, include: Path) -> tuple[str, bool]:
    """Return the key of the cache's entry, and whether the checkout has the hook for rings."""
    has_rings = False
    digest = hashlib.sha256(ascii((cxx, _FLAGS, family_flags(cxx), include)).encode() + _PRELUDE.read_bytes())
    try:
        for path in sorted(filter(Path.is_file, include.rglob("*"))):
            text = path.read_bytes()
            digest.update(bytes(path) + text)
            has_rings = has_rings or _RING_HOOK in text
    except OSError as error:
        raise ToolError(f"--pto-isa: cannot read {error.filename}: {error.strerror}") from error
    return digest.hexdigest()[:20], has_rings


def _precompile(cxx: str, command: tuple[str, ...], directory: Path) -> None:
    header = directory / _PRELUDE.name
    header.write_bytes(_PRELUDE.read_bytes())
    arguments = ("-x", "c++-header", str(header), "-o", str(directory / _PRECOMPILED))
    diagnostics = run_compiler((*command, *arguments), "", directory, SETUP_SECONDS)
    if diagnostics is None:
        return
    raise_if_machine_trouble(diagnostics)
    if f"failed: {_BF16_IS_F16}" in diagnostics or _BF16_IS_F16 in error_line(diagnostics):
        raise ToolError(f"with {cxx}, the simulator's bf16 silently becomes f16. {_ADVICE}")
    raise ToolError(f"{cxx} cannot build the simulator ({error_line(diagnostics)}). {_ADVICE}")
