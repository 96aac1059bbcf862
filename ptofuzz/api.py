"""The functions behind `import ptofuzz`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ptofuzz.checking.bare.options import CppOptions, refuse_clashes
from ptofuzz.checking.evaluating import evaluate_module
from ptofuzz.checking.evaluation.made_up import MadeUpInputsWarning
from ptofuzz.checking.files import check_sources
from ptofuzz.checking.results import CheckResult
from ptofuzz.comparing.results import Comparison
from ptofuzz.comparing.verdict import Request, compare_launch
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import old_harness
from ptofuzz.execute.sources import read_case
from ptofuzz.programs.arrays import Arrays
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target, split_command
from ptoir.errors import SourceError
from ptoir.ir import Module
from ptoir.types import ARCHS, Arch

Source = str | os.PathLike[str]
"""A path, or a program's text: a string that holds `func.func` or a line break."""


def _source(source: Source, arch: Arch | None) -> Path | str:
    if arch not in (None, *ARCHS):
        raise UsageError(f"arch must be a3 or a5, not {arch!r}")
    is_text = isinstance(source, str) and ("\n" in source or "func.func" in source)
    return str(source).removeprefix("\ufeff") if is_text else Path(source)


def check(
    source: Source,
    *,
    arch: Arch | None = None,
    args: Mapping[str, Any] | None = None,
    ptoas: str | None = None,
    ptoas_flags: str | None = None,
    cxx: str = Target.cxx,
    inject: str | Sequence[str] = (),
    baseline_ptoas: str | None = None,
    cpp: str | os.PathLike[str] | None = None,
    function: str | None = None,
    defines: str | Sequence[str] = (),
    include_dirs: Sequence[str | os.PathLike[str]] = (),
) -> CheckResult:
    """Judge one program, and a compiler on it, as `ptofuzz check` does. `args` holds numbers and arrays.

    `source` may also be the path of a C++ file, to which the last three options apply.
    """
    faults = _several(inject)
    target = Target(split_command("--ptoas", ptoas), split_command("--ptoas-flags", ptoas_flags), cxx, faults)
    target = replace(target, cpp=None if cpp is None else Path(cpp))
    given, old = _source(source, arch), target.baseline(baseline_ptoas)
    of_cpp = CppOptions(function, _several(defines), tuple(map(Path, include_dirs)))
    refuse_clashes([given], target, of_cpp, has_old=old is not None)
    harness = Harness(target, old_harness(old) if old else None)
    return check_sources(harness, [given], (old or target).choose_arch(arch), args or {}, of_cpp=of_cpp)[0]


def compare(
    source: Source,
    inputs: Source | Mapping[str, Any],
    outputs: Source | Mapping[str, Any],
    *,
    args: Mapping[str, Any] | None = None,
    skip: str | Sequence[str] = (),
    function: str | None = None,
    arch: Arch | None = None,
    ptoas: str | None = None,
    ptoas_flags: str | None = None,
    cpp: str | os.PathLike[str] | None = None,
    cxx: str = Target.cxx,
    inject: str | Sequence[str] = (),
) -> Comparison:
    """Hold a device's outputs to the reference, as `ptofuzz compare` does.

    `inputs` and `outputs` are each an `.npz` file, a folder of raw files, or arrays by name.
    Raises ValueError if they do not suit the kernel, or lack something that matters.
    """
    commands = split_command("--ptoas", ptoas), split_command("--ptoas-flags", ptoas_flags)
    target = Target(*commands, cxx, _several(inject), cpp=None if cpp is None else Path(cpp))
    given = _data(inputs)
    request = Request(
        _source(source, arch), given, _data(outputs), args or {}, _several(skip), function, arch
    )
    return compare_launch(request, target)


def _several(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _data(given: Source | Mapping[str, Any]) -> Path | Mapping[str, Any]:
    return given if isinstance(given, Mapping) else Path(given)


def read_module(source: Source, arch: Arch | None) -> Module:
    given = _source(source, arch)
    try:
        return read_case(given, arch, {}).module
    except SourceError as error:
        raise UsageError(error.located(str(given) if isinstance(given, Path) else "<text>")) from None


def evaluate(
    source: Source,
    inputs: Source | Mapping[str, Any] | None = None,
    *,
    arch: Arch | None = None,
    function: str | None = None,
    args: Mapping[str, Any] | None = None,
    bounds: bool = False,
    tiles: str | Sequence[str] = (),
) -> Arrays:
    """Every argument after one run on the reference, by name, as `ptofuzz eval` writes them.

    `inputs` are arrays by name, an `.npz` file or a folder of raw files. Those that are left out are made
    up, with a MadeUpInputsWarning. Raises ValueError unless the program is valid on those inputs.
    """
    module, given = read_module(source, arch), None if inputs is None else _data(inputs)
    found = evaluate_module(module, given, function, numbers=args, bounds=bounds, tiles=_several(tiles))
    for doubt in found.doubts:
        warnings.warn(doubt, stacklevel=2)
    if names := found.made_up.names:
        warnings.warn(MadeUpInputsWarning("; ".join(found.made_up.sentences()), names), stacklevel=2)
    return found.arrays
