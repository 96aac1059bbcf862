"""`ptofuzz check` and `ptofuzz eval`."""

import json
import math
import statistics
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ptofuzz import api
from ptofuzz.checking.files import MEANS_LITTLE, RESPELLED, CheckResult, check_sources
from ptofuzz.checking.folders import check_files
from ptofuzz.cli import options
from ptofuzz.cli.file_bar import file_bar
from ptofuzz.execute import restrictions
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import pto_files
from ptofuzz.pool.local import available_cores
from ptofuzz.programs.arrays import save_arrays
from ptofuzz.publish.tables import write_junit, write_tsv
from ptofuzz.support.errors import NothingJudged, UsageError
from ptofuzz.support.rows import STATUSES, Row
from ptofuzz.support.text import printable
from ptofuzz.targets.target import Target


@options.with_target
def check(
    target: Target,
    paths: Annotated[list[Path], Argument(help=".pto files, or folders of them.", metavar="PATH...")],
    arg: options.Args = None,
    inputs: options.Inputs = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    tsv: Annotated[Path | None, Option(metavar="FILE", help="Write a row for each file.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    arch: options.ArchOption = None,
) -> None:
    """Judge files, and a compiler on them. Stores no findings."""
    files, given = pto_files(paths), options.inputs_of(inputs, arg)
    harness, chosen_arch = Harness(target), target.choose_arch(options.arch_of(arch))
    for table in filter(None, (tsv, junit)):
        _refuse_overwriting(table, [*files, inputs])
        # A bad path shows before the work, and no old table outlives a check that is stopped.
        table.parent.mkdir(parents=True, exist_ok=True)
        table.write_bytes(b"")
    if len(paths) == 1 and paths == files:
        results = check_sources(harness, files, chosen_arch, given)
        _print(results[0], as_json)
    else:
        results = []
        with file_bar(len(files)) as bar:
            for result in check_files(
                harness, files, chosen_arch, given, jobs or available_cores(), bar.show
            ):
                results.append(result)
                with bar.hidden():
                    _print(result, as_json)
        if not as_json:
            print(*_totals(results), sep="\n")
    _write_tables(results, tsv, junit)
    if any(map(_is_error, results)):
        raise Exit(options.ERROR)
    if all(result.status == "SKIP" for result in results):
        raise NothingJudged("every file was skipped")
    raise Exit(options.FINDINGS if any(result.findings for result in results) else options.CLEAN)


def _refuse_overwriting(output: Path, sources: Sequence[Path | None]) -> None:
    """In `--tsv *.pto` the shell makes a kernel the output."""
    if output.is_file() and (output.suffix == ".pto" or any(map(output.samefile, filter(None, sources)))):
        raise UsageError(f"{output} is a kernel or an input, and is not overwritten; name another output")


def _is_error(result: CheckResult) -> bool:
    return result.is_error or result.program == "unparsable"


def _print(result: CheckResult, as_json: bool) -> None:
    if _is_error(result):
        print(printable(result.reason), file=sys.stderr)
    print(
        json.dumps(asdict(result) | {"status": result.status}) if as_json else _in_words(result), flush=True
    )


def _in_words(result: CheckResult) -> str:
    parts: list[str] = [result.program, *["refused as written"] * bool(result.restrictions)]
    if result.executed_share is not None:
        parts.append(f"{result.runs} run{'s' * (result.runs != 1)}")
        if result.compared_share is not None:
            parts.append(f"{_percent(result.compared_share)} of outputs compared")
        parts.append(f"{_percent(result.executed_share)} of ops executed")
    line = f"{result.status:4} {result.file}: {', '.join(parts)}".replace("\n", "\\n")
    return printable("\n     ".join([line, *([] if _is_error(result) else _details(result))]))


def _details(result: CheckResult) -> list[str]:
    findings = [f"{found.kind} (blame: {found.blame}): {found.summary}" for found in result.findings]
    warning = f"warning: {result.warning}" * result.warning.startswith((MEANS_LITTLE, RESPELLED))
    unchecked = [f"unchecked: {sentence}" for sentence in result.unchecked if result.status != "SKIP"]
    rulings = [found.ruling for found in result.findings]
    restricted = [f"restriction: {words}" for words in restrictions.in_words(result.restrictions)]
    return [each for each in (*findings, *rulings, result.reason, *restricted, warning, *unchecked) if each]


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(round(100 * share, 9))}%"


def _totals(results: Sequence[CheckResult]) -> Iterator[str]:
    compared = [each.compared_share for each in results if each.compared_share is not None]
    executed = [each.executed_share for each in results if each.executed_share is not None]
    if compared:
        yield (
            f"median: {_percent(statistics.median(compared))} of outputs compared, "
            f"{_percent(statistics.median(executed))} of ops executed"
        )
    if unchecked := sum(each.status == "OK" and bool(each.unchecked) for each in results):
        yield f"warning: {unchecked} of the passes had launches that were not fully checked"
    if weak := sum(each.warning.startswith(MEANS_LITTLE) for each in results):
        yield f"warning: too little was compared or executed in {weak} of the passes; try --inputs or --arg"
    if restricted := sum(bool(each.restrictions) for each in results):
        yield f"warning: the compiler means to refuse {restricted} of the files as they are written"
    counts = Counter(each.status for each in results)
    yield ", ".join(f"{counts[status]} {status}" for status in STATUSES)


def _write_tables(results: Sequence[CheckResult], tsv: Path | None, junit: Path | None) -> None:
    rows = [_row(result) for result in results]
    if tsv:
        write_tsv(tsv, rows)
    if junit:
        write_junit(junit, "ptofuzz check", rows)


def _row(result: CheckResult) -> Row:
    shares = {"compared_share": result.compared_share, "executed_share": result.executed_share}
    more = {name: "" if share is None else f"{share:.4f}" for name, share in shares.items()}
    info = "\n".join(_details(result))
    return Row("check", result.file, result.status, info, {"program": result.program, **more})


def evaluate(
    file: Annotated[Path, Argument(help="A .pto file.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE.npz", help="Every argument, after the run.")
    ],
    inputs: options.Inputs = None,
    arg: options.Args = None,
    function: Annotated[str | None, Option(help="Which kernel, if the file has several.")] = None,
    arch: options.ArchOption = None,
) -> None:
    """Run a kernel on the reference alone. Inputs that are not given are chosen."""
    _refuse_overwriting(output, [file])
    arrays = api.evaluate(file, options.inputs_of(inputs, arg), arch=options.arch_of(arch), function=function)
    output.parent.mkdir(parents=True, exist_ok=True)
    save_arrays(output, arrays)
    for name in arrays:
        if name.endswith("@undefined"):
            print(f"note: {arrays[name].sum()} elements are undefined; {name} marks them", file=sys.stderr)
