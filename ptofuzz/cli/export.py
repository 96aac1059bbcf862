"""`ptofuzz export`, and `ptofuzz judge`, which its run-time tests call."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from oracles.kinds import KINDS
from ptofuzz.cli import options
from ptofuzz.publish.export.board_case import board_case, require_empty, write_case
from ptofuzz.publish.export.judging import judge_test
from ptofuzz.publish.export.lit_test import lit_test
from ptofuzz.store.folders import OWN_FILES, RECORD
from ptofuzz.store.naming import NAME_HELP, find_finding
from ptofuzz.store.reading import Stored
from ptofuzz.support.disk import replace_file
from ptofuzz.support.errors import NothingJudged, UsageError
from ptofuzz.support.text import printable
from ptofuzz.targets.compiler import Compiler
from ptofuzz.targets.target import Target, split_command
from ptoir.errors import SourceError


def export(
    finding: Annotated[str, Argument(help=NAME_HELP)],
    output: Annotated[
        Path | None,
        Option("-o", "--output", help="The lit test. Default: standard output, or none with --board."),
    ] = None,
    board: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write a case for ptoas's npu_validation flow into a new folder."),
    ] = None,
    crashes: Annotated[Path, Option(help="Where the findings are.")] = Path("crashes"),
    ptoas: Annotated[
        str | None, Option(metavar="COMMAND", help="Spell it for this build. Default: as it was found.")
    ] = None,
) -> None:
    """Write a finding as a lit test that fails while its bug is there, or as a case for a board."""
    stored = find_finding(finding, crashes)
    path = output and output.resolve()
    if path and path.name in OWN_FILES and (path.parent / RECORD).exists():
        raise UsageError(f"{output} belongs to a finding: give the test another name")
    if path and path.is_dir():
        raise UsageError(f"{output} is a folder: name the test's file")
    command = split_command("--ptoas", ptoas)
    compiler = Target(command).compiler() if command else None
    text = lit_test(stored, compiler) if output or not board else ""
    if board:
        _export_case(stored, compiler, board, path)
    if output is None or path is None:
        sys.stdout.write(text)
    elif output.exists() and not output.is_file():
        output.write_text(text, encoding="utf-8")  # A device or a pipe is not to be replaced.
    else:
        replace_file(path, text.encode())


def _export_case(stored: Stored, compiler: Compiler | None, folder: Path, test: Path | None) -> None:
    require_empty(folder)
    case = board_case(stored, compiler)
    if test and test in (folder.resolve(), *(folder.resolve() / name for name in case.files)):
        raise UsageError(f"{test} is part of the board's case: give the test another name")
    write_case(folder, case)
    for note in case.notes:
        print(printable(f"note: {note}"), file=sys.stderr)
    print(printable(f"{folder / 'README.md'} says how to run it"), file=sys.stderr)


def judge(
    call: Annotated[list[str], Argument(metavar="-- PTOAS [FLAG...] FILE", help="How to compile the test.")],
    kind: Annotated[str, Option(help="The kind of finding that has to be ruled out.")] = "divergence",
    inputs: Annotated[
        Path | None, Option(metavar="FILE.npz", help="The arguments. Default: those that the test holds.")
    ] = None,
    pto_isa: options.PtoIsa = None,
    cxx: options.Cxx = Target.cxx,
    inject: options.Inject = None,
    compile_timeout: options.CompileTimeout = Target.compile_seconds,
) -> None:
    """Run a lit test's kernel. Exits with 0 only if it was judged and nothing is wrong."""
    if kind not in KINDS:
        raise UsageError(f"--kind takes one of {', '.join(KINDS)}, not '{kind}'")
    if len(call) < 2:
        raise UsageError("give a compiler and a file, as in `ptofuzz judge -- ptoas --pto-arch=a3 test.pto`")
    ptoas, *flags, file = call
    target = Target((ptoas,), tuple(flags), cxx, tuple(inject or ()), compile_timeout, pto_isa)
    try:
        answer, detail, _ = judge_test(target, Path(file), kind, inputs)
    except SourceError as error:
        raise UsageError(error.located(file)) from None
    if answer == "skipped":
        raise NothingJudged(detail)
    print(printable(detail) or "passes")
    raise Exit(options.CLEAN if answer == "passes" else options.FINDINGS)
