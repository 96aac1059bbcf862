"""`ptofuzz check` and `ptofuzz eval`."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ptofuzz import api
from ptofuzz.arrays import save_arrays
from ptofuzz.checking import CheckResult, check_input_names, check_sources, pto_files
from ptofuzz.cli import options
from ptofuzz.harness import Harness
from ptofuzz.target import Target
from ptofuzz.workers import Workers, available_cores
from ptoir.types import Arch

_FILES_PER_BUILD = 8


@options.with_target
def check(
    target: Target,
    paths: Annotated[list[Path], Argument(help=".pto files, or folders of them.", metavar="PATH...")],
    arg: options.Args = None,
    inputs: options.Inputs = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    arch: options.ArchOption = None,
) -> None:
    """Judge files, and a compiler on them. Writes nothing."""
    files, given = pto_files(paths), options.inputs_of(inputs, arg)
    harness = Harness(target)
    counts: Counter[str] = Counter()
    for result in _check_all(harness, files, options.arch_of(arch), given, jobs or available_cores()):
        counts.update([_status(result), result.program])
        if result.program == "unparsable":
            print(result.reason, file=sys.stderr)
        print(json.dumps(asdict(result)) if as_json else _in_words(result), flush=True)
    if len(files) > 1 and not as_json:
        print(", ".join(f"{counts[status]} {status}" for status in ("OK", "FAIL", "SKIP")))
    raise Exit(
        options.ERROR if counts["unparsable"] else options.FINDINGS if counts["FAIL"] else options.CLEAN
    )


def _check_all(
    harness: Harness, files: list[Path], arch: Arch | None, inputs: dict[str, Any], jobs: int
) -> Iterator[CheckResult]:
    if len(files) == 1:
        yield from check_sources(harness, files, arch, inputs)
        return
    check_input_names(files, inputs)
    size = min(_FILES_PER_BUILD, -(-len(files) // jobs))
    groups = [files[start : start + size] for start in range(0, len(files), size)]
    with Workers(harness, min(jobs, len(groups))) as workers:
        for future in [workers.submit(check_sources, group, arch, inputs, strict=False) for group in groups]:
            yield from future.result()


def _status(result: CheckResult) -> str:
    return (
        "FAIL" if result.findings else "OK" if result.judged and result.program != "unspecified" else "SKIP"
    )


def _in_words(result: CheckResult) -> str:
    line = f"{_status(result):4} {result.file}: {result.program}"
    if result.compared_share is not None:
        line += (
            f", {result.runs} run{'s' * (result.runs != 1)}, {result.compared_share:.0%} of outputs compared"
        )
    details = [result.reason] if result.reason and result.program != "unparsable" else []
    details += [f"{found.kind} (blame: {found.blame}): {found.summary}" for found in result.findings]
    return "\n     ".join([line, *details])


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
    arrays = api.evaluate(file, options.inputs_of(inputs, arg), arch=options.arch_of(arch), function=function)
    save_arrays(output, arrays)
    for name in arrays:
        if name.endswith("@undefined"):
            print(f"note: {arrays[name].sum()} elements are undefined; {name} marks them", file=sys.stderr)
