"""Checking many files on workers, so that no file can stop the others."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from compiler.results import ToolError
from ptofuzz.board.reading import Given
from ptofuzz.checking.bare.options import NO_OPTIONS, CppOptions
from ptofuzz.checking.files import check_sources
from ptofuzz.checking.results import CheckResult
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import is_cpp
from ptofuzz.pool.local import WorkerLost, Workers
from ptofuzz.programs.arrays import of_arguments
from ptofuzz.support.errors import UsageError
from ptofuzz.support.ignoring import Ignores
from ptofuzz.support.stopwatch import cpu_seconds
from ptoir.errors import SourceError
from ptoir.launch import DEFAULTS
from ptoir.parser import read_text
from ptoir.types import Arch
from reference.inputs import InputError

_INPUT = re.compile(r"%([\w$.-]+)\s*:|pto\.(get_(?:sub)?block_\w+)")
_TOO_WIDE = "cannot map a buffer"
"""The one complaint of a tool that is about a file: it spans more than `ulimit -v` allows."""
_FILES_PER_BUILD = 16
_SECONDS_PER_BUILD = 1.0
"""By then a call of g++ is cheap beside the rest, and more files would only hold more memory."""


def check_files(
    harness: Harness,
    files: Sequence[Path],
    arch: Arch | None,
    inputs: Mapping[str, Any] | Given,
    jobs: int,
    on_progress: Callable[[int], None] = lambda done: None,
    ignores: Ignores = (),
    of_cpp: CppOptions = NO_OPTIONS,
) -> Iterator[CheckResult]:
    """In the order of the files. Each takes those of the inputs that it has arguments for."""
    _require_names(files, inputs)
    for tested in filter(None, (harness, harness.old)):
        tested.compiler.build  # noqa: B018 (Noted before the fork, so that all workers test one build.)
    waiting, suspects = deque(range(len(files))), deque[int]()
    running: dict[Future[list[CheckResult]], list[int]] = {}
    results: dict[int, CheckResult] = {}
    given = 0
    with Workers(harness, min(jobs, len(files))) as workers:
        while given < len(files):
            while (waiting or suspects) and len(running) < workers.slots:
                size = min(_FILES_PER_BUILD, -(-len(waiting) // workers.slots))
                group = [suspects.popleft()] if suspects else [waiting.popleft() for _ in range(size)]
                some = [files[each] for each in group]
                running[workers.submit(_check_some, some, arch, inputs, ignores, of_cpp)] = group
            for future in wait(running, 1, FIRST_COMPLETED).done:
                group = running.pop(future)
                if (error := future.exception()) is None:
                    results.update(zip(group, future.result(), strict=False))
                    waiting.extendleft(each for each in reversed(group) if each not in results)
                elif isinstance(error, ToolError) and _TOO_WIDE not in str(error):
                    raise error
                elif len(group) > 1:
                    suspects += group
                else:
                    results[group[0]] = _failure(files[group[0]], error)
            on_progress(len(results))
            while given in results:
                yield results[given]
                given += 1


def _check_some(
    harness: Harness,
    files: Sequence[Path],
    arch: Arch | None,
    inputs: Mapping[str, Any] | Given,
    ignores: Ignores,
    of_cpp: CppOptions,
) -> list[CheckResult]:
    """The results of the first few."""
    deadline = cpu_seconds() + _SECONDS_PER_BUILD
    some = (file for number, file in enumerate(files) if not number or cpu_seconds() < deadline)
    return check_sources(harness, some, arch, inputs, strict=False, ignores=ignores, of_cpp=of_cpp)


def _failure(file: Path, error: BaseException) -> CheckResult:
    if isinstance(error, OSError) and error.filename == str(file):
        return CheckResult(str(file), "unparsable", reason=f"{file}: {error.strerror}")
    if isinstance(error, UsageError | InputError | ToolError):
        return CheckResult(str(file), "unspecified", reason=f"{file}: {error}", is_error=True)
    if isinstance(error, MemoryError | WorkerLost):
        cause = "its worker was killed or ran out of memory"
    else:
        cause = f"an error in ptofuzz itself: {error!r}"
    return CheckResult(str(file), "unsupported", reason=f"{file}: {cause}", is_error=True)


def _require_names(files: Sequence[Path], inputs: Mapping[str, Any] | Given) -> None:
    """An input that no file mentions is a slip."""
    keys = () if isinstance(inputs, Given) else of_arguments(inputs)
    missing = {key.partition("@")[0] for key in keys}
    for file in files:
        if missing:
            with suppress(OSError, SourceError):
                text = read_text(file, errors="replace")
                named = [re.findall(r"\w+", text), DEFAULTS] if is_cpp(file) else _INPUT.findall(text)
                missing.difference_update(*named)
    if missing:
        raise UsageError(f"there is no argument '{min(missing)}' in any of these files")
