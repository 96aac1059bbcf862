"""Options that several commands share, and the reading of their values."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ptofuzz.board.reading import Given
from ptofuzz.execute.sources import is_cpp
from ptofuzz.programs.arrays import load_arrays
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target, split_command
from ptoir.types import Arch

CLEAN, FINDINGS, ERROR = 0, 1, 2


class ArchName(StrEnum):
    a3 = "a3"
    a5 = "a5"


def _of_target(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Target")


ArchOption = Annotated[
    ArchName | None, _of_target("Default: the module's, else the RUN line's, else a3.", "a3|a5")
]
Ptoas = Annotated[str | None, _of_target("The compiler to test. Default: the builtin one.", "COMMAND")]
PtoasFlags = Annotated[str | None, _of_target("More flags for that compiler.", "FLAGS")]
Cpp = Annotated[Path | None, _of_target("C++ to judge in place of a compiler's.", "FILE")]
PtoIsa = Annotated[Path | None, _of_target("Run kernels on the CPU simulator of this checkout.", "DIR")]
Cxx = Annotated[str, _of_target("The C++ compiler that builds the kernels.", "COMMAND")]
Inject = Annotated[list[str] | None, _of_target("Plant a fault; `ptofuzz faults` lists them.", "FAULT")]
CompileTimeout = Annotated[float, _of_target("A ptoas that takes longer hangs.", "SECONDS")]
Vary = Annotated[bool, Option(help="Also try the compiler's other sync modes, planners and fusion.")]
BaselinePtoas = Annotated[
    str | None, Option(metavar="COMMAND", help="OLD: fail only on what --ptoas broke since this one.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes. Default: all cores.")]
Args = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Fix a scalar argument.")]
Inputs = Annotated[
    Path | None,
    Option(metavar="PATH", help="An .npz file of the arguments, or a folder of v1.bin, v2.bin..."),
]


def _target_of(
    ptoas: Ptoas = None,
    ptoas_flags: PtoasFlags = None,
    pto_isa: PtoIsa = None,
    cxx: Cxx = Target.cxx,
    inject: Inject = None,
    compile_timeout: CompileTimeout = Target.compile_seconds,
) -> Target:
    command, flags = split_command("--ptoas", ptoas), split_command("--ptoas-flags", ptoas_flags)
    return Target(command, flags, cxx, tuple(inject or ()), compile_timeout, pto_isa)


def with_target(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the target options in place of its parameter `target`."""
    of_target = inspect.signature(_target_of).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "target"]

    @functools.wraps(command)
    def with_options(**values: Any) -> None:
        command(target=_target_of(**{name: values.pop(name) for name in of_target}), **values)

    parameters = [*own, *of_target.values()]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def arch_of(name: ArchName | None) -> Arch | None:
    return name.value if name else None


def common_arch(name: ArchName | None, target: Target, old: Target | None) -> Arch | None:
    """Return the arch that is asked for here, or by the flags of either compiler."""
    return (old or target).choose_arch(target.choose_arch(arch_of(name)))


def inputs_of(path: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    inputs: dict[str, Any] = load_arrays(path) if path else {}
    for assignment in assignments or ():
        name, _, text = assignment.partition("=")
        inputs[name.strip().removeprefix("%")] = _number(text.strip().lower(), assignment)
    return inputs


def given_of(path: Path | None, assignments: list[str] | None) -> dict[str, Any] | Given:
    """As `inputs_of`, but the path may also be a board's folder."""
    return (
        Given(path, inputs_of(None, assignments)) if path and path.is_dir() else inputs_of(path, assignments)
    )


def refuse_overwriting(output: Path, sources: Sequence[Path | None]) -> None:
    """In `--tsv *.pto` the shell makes a kernel the output."""
    if output.is_file() and (
        output.suffix == ".pto" or is_cpp(output) or any(map(output.samefile, filter(None, sources)))
    ):
        raise UsageError(f"{output} is a kernel or an input, and is not overwritten; name another output")


def _number(text: str, assignment: str) -> int | float:
    if text in ("true", "false"):
        return int(text == "true")
    try:
        return (
            int(text, 16 if "0x" in text else 10) if re.fullmatch(r"[-+]?(0x\w+|\d+)", text) else float(text)
        )
    except ValueError:
        raise UsageError(f"--arg takes NAME=NUMBER, not '{assignment}'") from None


def seconds_of(text: str) -> float:
    """`90`, `90s`, `5m`, `8h` or `1h30m`."""
    part = r"(\d+(?:\.\d+)?)([dhms]|$)"
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}
    seconds = sum(float(number) * units[unit] for number, unit in re.findall(part, text))
    if not re.fullmatch(f"({part})+", text) or not seconds:
        raise UsageError(f"--time takes a duration above zero, such as 90, 5m or 1h30m, not '{text}'")
    return seconds
