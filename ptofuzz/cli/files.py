"""`ptofuzz check`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ptofuzz.checking.bare.options import CppOptions, refuse_clashes
from ptofuzz.checking.files import check_sources
from ptofuzz.checking.folders import check_files
from ptofuzz.checking.results import CheckResult
from ptofuzz.checking.totals import totals
from ptofuzz.checking.wording import in_words, is_error, row_of
from ptofuzz.cli import options
from ptofuzz.cli.file_bar import file_bar
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import old_harness
from ptofuzz.execute.sources import pto_files
from ptofuzz.pool.local import available_cores
from ptofuzz.publish.tables import write_junit, write_tsv
from ptofuzz.support.errors import NothingJudged, UsageError
from ptofuzz.support.ignoring import Ignores
from ptofuzz.support.text import printable
from ptofuzz.targets.target import Target


def _of_cpp(text: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="C++ alone")


@options.with_target
def check(
    target: Target,
    ignores: Ignores,
    paths: Annotated[
        list[Path], Argument(help=".pto files, folders of them, or C++ files.", metavar="PATH...")
    ],
    cpp: options.Cpp = None,
    function: Annotated[str | None, _of_cpp("Which entry. Default: all.", "NAME")] = None,
    define: Annotated[list[str] | None, _of_cpp("Define a macro.", "NAME=VALUE", "--define", "-D")] = None,
    include_dir: Annotated[
        list[Path] | None, _of_cpp("Look for headers there.", "DIR", "--include-dir", "-I")
    ] = None,
    arg: options.Args = None,
    inputs: options.Inputs = None,
    baseline_ptoas: options.BaselinePtoas = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    tsv: Annotated[Path | None, Option(metavar="FILE", help="Write a row for each file.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    arch: options.ArchOption = None,
) -> None:
    """Judge files, and a compiler on them. Stores no findings."""
    files, given = pto_files(paths), options.given_of(inputs, arg)
    if cpp and (len(paths) > 1 or paths != files):
        raise UsageError("--cpp is the C++ of one kernel: name one .pto file, and no folder")
    target = replace(target, cpp=cpp)
    of_cpp = CppOptions(function, tuple(define or ()), tuple(include_dir or ()))
    refuse_clashes(files, target, of_cpp, has_old=baseline_ptoas is not None)
    old = target.baseline(baseline_ptoas)
    chosen_arch = options.common_arch(arch, target, old)
    for table in filter(None, (tsv, junit)):
        options.refuse_overwriting(table, [*files, inputs, cpp])
        # A bad path shows before the work, and no old table outlives a check that is stopped.
        table.parent.mkdir(parents=True, exist_ok=True)
        table.write_bytes(b"")
    harness = Harness(target, old_harness(old) if old else None)
    if len(paths) == 1 and paths == files:
        results = check_sources(harness, files, chosen_arch, given, ignores=ignores, of_cpp=of_cpp)
        _print(results[0], as_json)
    else:
        results = []
        with file_bar(len(files)) as bar:
            for result in check_files(
                harness, files, chosen_arch, given, jobs or available_cores(), bar.show, ignores, of_cpp
            ):
                results.append(result)
                with bar.hidden():
                    _print(result, as_json)
        if not as_json:
            print(*map(printable, totals(results)), sep="\n")
    _write_tables(results, tsv, junit)
    if any(map(is_error, results)):
        raise Exit(options.ERROR)
    if not any(result.is_settled for result in results):
        raise NothingJudged("every file was skipped")
    raise Exit(options.FINDINGS if any(result.findings for result in results) else options.CLEAN)


def _print(result: CheckResult, as_json: bool) -> None:
    if is_error(result):
        print(printable(result.reason), file=sys.stderr)
    print(json.dumps(result.as_json()) if as_json else in_words(result), flush=True)


def _write_tables(results: Sequence[CheckResult], tsv: Path | None, junit: Path | None) -> None:
    rows = [row_of(result) for result in results]
    if tsv:
        write_tsv(tsv, rows)
    if junit:
        write_junit(junit, "ptofuzz check", rows)
