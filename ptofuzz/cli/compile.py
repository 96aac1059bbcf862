"""`ptofuzz compile`: the builtin compiler behind the command line of ptoas.

On argparse and apart from the other commands: it exits with 1 for a bad option, as ptoas does, and as the
target of `--ptoas` it is started once for each program.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from compiler.builtin import BuiltinCompiler
from compiler.faults import FAULTS
from ptoir.dialect import APRIL_FP_OPS
from ptoir.errors import ParseError, SourceError
from ptoir.generations import (
    APRIL,
    Form,
    Syntax,
    policy_form,
    syntax_named,
    unreadable_part,
)
from ptoir.ir import Module
from ptoir.parser import decode, parse, read_text
from ptoir.types import ARCHS

_REFUSED, _ABORTED = 1, 134
_SPELLINGS: dict[Form, str] = {
    "fp-ops": "|".join(rf"{re.escape(name)}\b" for name in APRIL_FP_OPS.values()),
    "fp-operand": r"\sfp\s+%",
    "load-store": r"pto\.(load|store)\s",
    "mask-axis": r',\s*"(row|col)"\s*\)',
    "move-modes": r"#pto\.tinsert_mode\b",
    "trailing-tci-attrs": r"pto\.tci\b.*\)\s*\{",
}
"""The forms that show only in the text, since the parser gives one op for either spelling."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_REFUSED, f"ptofuzz compile: bad usage: {message}\n")


def _syntax(name: str) -> Syntax:
    try:
        return syntax_named(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parser() -> _Parser:
    parser = _Parser(prog="ptofuzz compile", description="Lower PTO IR to C++.", allow_abbrev=False)
    parser.add_argument("file", nargs="?", default="-", help="the input; standard input by default")
    parser.add_argument("-o", dest="output", default="-", help="the output; standard output by default")
    parser.add_argument(
        "--pto-arch", "--arch", choices=ARCHS, help="default: the module's attribute, else a3"
    )
    parser.add_argument(
        "--pto-level", choices=("level1", "level2", "level3"), help="default: level3 with addr"
    )
    parser.add_argument("--enable-insert-sync", action="store_true", default=None)
    parser.add_argument("--disable-infer-layout", "--emit-addptr-trace", action="store_true", help="ignored")
    parser.add_argument("--inject", action="append", default=[], choices=FAULTS, metavar="FAULT")
    parser.add_argument("--generation", type=_syntax, help="act as april, august or a release such as 0.60")
    parser.add_argument("--version", action="store_true")
    return parser


def compile_main(arguments: Sequence[str]) -> int:
    given = _parser().parse_args(arguments)
    if given.version:
        print(f"ptofuzz {version('ptofuzz')}")
        return 0
    try:
        compiler = BuiltinCompiler(given.inject)
    except ValueError as error:
        _parser().error(str(error))
    try:
        return _compile(compiler, given)
    except SourceError as error:
        print(f"{error.located(given.file)}\nError: Failed to parse MLIR.", file=sys.stderr)
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
    return _REFUSED


def _refuse_other_forms(text: str, module: Module, syntax: Syntax) -> None:
    code = re.sub(r"//.*", "", text)
    spelled = (form for form, pattern in _SPELLINGS.items() if re.search(pattern, code))
    used = (*spelled, *filter(None, map(policy_form, module.walk())))
    if part := unreadable_part(module, syntax):
        raise ParseError(f"error: custom op '{part}' is unknown")
    if missing := [form for form in used if not syntax.has(form)]:
        raise ParseError(f"error: expected a form other than {missing[0]}")


def _compile(compiler: BuiltinCompiler, given: argparse.Namespace) -> int:
    text = decode(sys.stdin.buffer.read()) if given.file == "-" else read_text(Path(given.file))
    module = parse(text, given.pto_arch)
    if given.generation:
        _refuse_other_forms(text, module, given.generation)
    compilation = compiler.compile(
        module,
        surface=(given.generation or APRIL).generation or "april",
        level=int(given.pto_level[-1]) if given.pto_level else None,
        insert_sync=given.enable_insert_sync,
        filename=given.file,
    )
    if compilation.status != "accepted":
        print(compilation.diagnostic, file=sys.stderr)
        return _REFUSED if compilation.status == "rejected" else _ABORTED
    if given.output == "-":
        sys.stdout.write(compilation.cpp)
    else:
        Path(given.output).write_text(compilation.cpp, encoding="utf-8")
    return 0
