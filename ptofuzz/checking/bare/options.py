"""What a user may say of C++ without IR, and which other options do not go with it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ptofuzz.execute.sources import is_cpp
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target


class CppOptions(NamedTuple):
    function: str | None = None
    defines: tuple[str, ...] = ()
    includes: tuple[Path, ...] = ()


NO_OPTIONS = CppOptions()


def refuse_clashes(
    sources: Sequence[Path | str], target: Target, options: CppOptions, *, has_old: bool
) -> None:
    """An option that would have no effect must not look as if it had."""
    alone = [each for each in sources if isinstance(each, Path) and is_cpp(each)]
    if not alone:
        if options != NO_OPTIONS:
            raise UsageError("--function, --define and --include-dir are for C++ that is checked alone")
        return
    clashes = {
        "--cpp": target.cpp,
        "--baseline-ptoas": has_old,
        "--pto-isa": target.pto_isa,
        "--ptoas": target.ptoas and len(alone) == len(sources),
        "--inject": target.compiler_faults and len(alone) == len(sources),
    }
    if option := next((name for name, is_given in clashes.items() if is_given), None):
        raise UsageError(
            f"{alone[0]} is C++, which runs on the shim as it is: drop {option}, or name its .pto"
        )
    for define in options.defines:
        if not re.match(r"[A-Za-z_]\w*($|[=(])", define):
            raise UsageError(f"--define takes NAME or NAME=VALUE, not '{define}'")
    for folder in options.includes:
        if not folder.is_dir():
            raise UsageError(f"--include-dir {folder}: no such folder")
