"""Users' files as cases."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ptofuzz.board.names import by_argument
from ptofuzz.board.reading import Given
from ptofuzz.execute.run_lines import run_line_words
from ptofuzz.execute.trial import Case
from ptofuzz.programs.arrays import from_arrays, of_arguments
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.compiler import Compiler
from ptofuzz.targets.configuration import named_in, varied_options
from ptoir.launch import Argument, parameters
from ptoir.parser import parse, read_text
from ptoir.parser.modules import arch_named_in
from ptoir.types import Arch

_REPEATS_OF_A_FILE = 2
_CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".cce", ".asc", ".hpp", ".h")


def is_cpp(path: Path) -> bool:
    return path.suffix.lower() in _CPP_SUFFIXES


def pto_files(paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        found = sorted(each for each in path.rglob("*.pto") if each.is_file()) if path.is_dir() else [path]
        if not found:
            raise UsageError(f"{path}: no .pto file in this folder")
        files += found
    return files


def looks_damaged(text: str) -> bool:
    """Guess at a glance whether a text is cut short, is in a merge conflict, or is no program."""
    is_unbalanced = any(text.count(opener) != text.count(closer) for opener, closer in ("()", "[]", "{}"))
    return is_unbalanced or "func.func" not in text or "\n=======" in text


def arch_of_file(text: str) -> Arch:
    """Return the arch of a file's module, else that of its RUN line, else a3."""
    return arch_named_in(text, "a5" if "a5" in named_in(run_line_words(text)) else "a3")


def read_case(
    source: Path | str, arch: Arch | None, inputs: Mapping[str, Any] | Given, *, strict: bool = True
) -> Case:
    """Read a file or a text. Unless `strict`, inputs that the program has no argument for are left out."""
    text = read_text(source) if isinstance(source, Path) else source
    module = parse(text, arch or arch_of_file(text))
    fixed: dict[str, Argument] = {}
    if isinstance(inputs, Given):
        inputs = inputs.arrays_for(module)
    elif strict and len(module.kernels) == 1:
        inputs = by_argument(module, module.kernels[0], inputs)
    unused = inputs = of_arguments(inputs)
    for kernel in module.kernels:
        names = {arg.name for arg in parameters(module, kernel)}
        its_own = {key: array for key, array in inputs.items() if key.partition("@")[0] in names}
        fixed |= from_arrays(module, kernel, its_own)
        unused = {key: array for key, array in unused.items() if key not in its_own}
    if strict and unused:
        taken = dict.fromkeys(arg.name for kernel in module.kernels for arg in parameters(module, kernel))
        known = ", ".join(taken) or "none"
        raise UsageError(f"there is no argument '{next(iter(unused))}'; the arguments are {known}")
    return Case(
        module, fixed=fixed, text=text, options=named_in(run_line_words(text)).intersection(varied_options())
    )


def with_repeats(case: Case, compiler: Compiler) -> Case:
    """Return a user's case so that a compiler whose output may vary gets it more than once."""
    return case if compiler.is_deterministic else replace(case, repeats=_REPEATS_OF_A_FILE)
