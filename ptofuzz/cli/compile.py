"""`ptofuzz compile`: the builtin compiler behind the command line of ptoas.

On argparse and apart from the other commands: it exits with 1 for a bad flag, as ptoas does, and as the
target of `--ptoas` it is started once for each program.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn, get_args

from compiler.builtin import BuiltinCompiler
from compiler.faults import FAULTS
from ptoir.dialect import APRIL_FP_OPS
from ptoir.errors import ParseError, SourceError
from ptoir.generations import unreadable_part
from ptoir.ir import Module, Syntax
from ptoir.parser import decode, parse, read_text
from ptoir.types import ARCHS

_REFUSED, _ABORTED = 1, 134


class _Flags(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_REFUSED, f"ptofuzz compile: bad usage: {message}\n")


def _flags() -> _Flags:
    flags = _Flags(prog="ptofuzz compile", description="Lower PTO IR to C++.", allow_abbrev=False)
    flags.add_argument("file", nargs="?", default="-", help="the input; standard input by default")
    flags.add_argument("-o", dest="output", default="-", help="the output; standard output by default")
    flags.add_argument("--pto-arch", "--arch", choices=ARCHS, help="default: the module's attribute, else a3")
    flags.add_argument(
        "--pto-level", choices=("level1", "level2", "level3"), help="default: level3 with addr"
    )
    flags.add_argument("--enable-insert-sync", action="store_true", default=None)
    flags.add_argument("--disable-infer-layout", "--emit-addptr-trace", action="store_true", help="ignored")
    flags.add_argument("--inject", action="append", default=[], choices=FAULTS, metavar="FAULT")
    flags.add_argument("--generation", choices=get_args(Syntax), help="read and write as that ptoas does")
    flags.add_argument("--version", action="store_true")
    return flags


def compile_main(arguments: Sequence[str]) -> int:
    flags = _flags().parse_args(arguments)
    if flags.version:
        print(f"ptofuzz {version('ptofuzz')}")
        return 0
    try:
        compiler = BuiltinCompiler(flags.inject)
    except ValueError as error:
        _flags().error(str(error))
    try:
        return _compile(compiler, flags)
    except SourceError as error:
        print(f"{error.located(flags.file)}\nError: Failed to parse MLIR.", file=sys.stderr)
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
    return _REFUSED


def _refuse_other_generation(text: str, module: Module, generation: Syntax) -> None:
    words = set(re.findall(r"[\w.]+", re.sub(r"//.*", "", text))) if generation == "august" else set()
    if part := min(words.intersection(APRIL_FP_OPS.values()), default=unreadable_part(module, generation)):
        raise ParseError(f"error: custom op '{part}' is unknown")


def _compile(compiler: BuiltinCompiler, flags: argparse.Namespace) -> int:
    text = decode(sys.stdin.buffer.read()) if flags.file == "-" else read_text(Path(flags.file))
    module = parse(text, flags.pto_arch)
    if flags.generation:
        _refuse_other_generation(text, module, flags.generation)
    compilation = compiler.compile(
        module,
        surface=flags.generation or "april",
        level=int(flags.pto_level[-1]) if flags.pto_level else None,
        insert_sync=flags.enable_insert_sync,
        filename=flags.file,
    )
    if compilation.status != "accepted":
        print(compilation.diagnostic, file=sys.stderr)
        return _REFUSED if compilation.status == "rejected" else _ABORTED
    if flags.output == "-":
        sys.stdout.write(compilation.cpp)
    else:
        Path(flags.output).write_text(compilation.cpp, encoding="utf-8")
    return 0
