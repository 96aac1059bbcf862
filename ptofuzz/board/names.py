"""How the flow names a kernel's arguments: `vN` is the Nth, and scalars count."""

import re
from collections.abc import Mapping
from typing import Any

from ptofuzz.programs.arrays import of_arguments
from ptofuzz.support.errors import UsageError
from ptoir.ir import Function, Module, Value
from ptoir.launch import launch_args, parameters

OUTPUT_LIST, MAIN, LAUNCHER = "outputs.txt", "main.cpp", "launch.cpp"
GOLDEN = "golden_"
KEPT = "input_"
"""Before the name of a copy of an input, which outlasts the device's writing over it."""

BLOCK_NUMBER, BLOCK_COUNT = "__pypto_spmd_block_idx", "__pypto_spmd_block_num"
"""The arguments in which PyPTO's runtime tells a block of itself."""

NUMBERED = re.compile(r"v\d+", re.IGNORECASE)


def numbered_args(kernel: Function) -> dict[str, Value]:
    return {f"v{place}": arg for place, arg in enumerate(launch_args(kernel)[: len(kernel.args)], 1)}


def file_stems(number: str, arg: Value) -> tuple[str, ...]:
    """Return the names that an argument's file may have. Hand-written cases use the argument's own."""
    return (number,) if NUMBERED.fullmatch(arg.name) else (number, arg.name)


def runtime_pointers(module: Module, kernel: Function) -> set[str]:
    """Return the names of the arguments that the device's runtime supplies, and no file."""
    bases = {op["src"] for op in module.walk() if op.name == "pto.set_ffts"}
    return {arg.name for arg in kernel.args if arg in bases}


def by_argument(module: Module, kernel: Function, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return arrays or numbers under their arguments' names, where keys may also be `vN`.

    If the kernel has an argument with the name of each such key, they are taken as names.
    """
    given = of_arguments(given)
    numbers = {name for key in given if NUMBERED.fullmatch(name := key.partition("@")[0])}
    if numbers <= {arg.name for arg in parameters(module, kernel)}:
        return given
    names = {number: arg.name for number, arg in numbered_args(kernel).items()}
    keys: dict[str, str] = {}
    for key in given:
        name, at, part = key.partition("@")
        if name in numbers and name.lower() not in names:
            raise UsageError(f"there is no argument '{name}': @{kernel.name} has {listed_args(kernel)}")
        renamed = names[name.lower()] + at + part if name in numbers else key
        if keys.setdefault(renamed, key) != key:
            raise UsageError(f"'{keys[renamed]}' and '{key}' both stand for %{renamed}")
    return {renamed: given[key] for renamed, key in keys.items()}


def listed_args(kernel: Function) -> str:
    return ", ".join(f"{number} (%{arg.name})" for number, arg in numbered_args(kernel).items()) or "none"
