"""Upstream's must-pass lit tests for the C++ back end: how many are read, and where we disagree."""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.kernels import cause
from ptofuzz.checking.folders import check_files
from ptofuzz.checking.results import CheckResult
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import pto_files
from ptofuzz.pool.local import available_cores
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.configuration import OPTIONS, SYNC, VPTO, named_in, value_of
from ptofuzz.targets.target import Target, split_command
from ptoir.parser import parse_file
from ptoir.query import places_own_flags
from ptoir.types import Arch

FOLDERS = ("test/lit/pto", "test/lit/tile_fusion")
_UNREAD, _UNSPECIFIED, _UNSYNCED, _DISAGREEMENTS = "Not read", "Unspecified", "Unordered", "Disagreements"
_HEADINGS = {
    "unparsable": _UNREAD,
    "unsupported": _UNREAD,
    "invalid": _DISAGREEMENTS,
    "unspecified": _UNSPECIFIED,
}
"""By verdict, worst first. A test with several settings counts with its worst."""
_NO_SYNC = f"{OPTIONS['insert-sync'].word}=false"
_DECLARED_TILE = re.compile(r"(an argument of the kernel|pto\.(alloc|declare)_tile): |, in !pto.*")
_ASKS_FOR_VPTO = re.compile(r'^[^/\n]*pto\.backend"?\s*=\s*"vpto"', re.MULTILINE)


class Setting(NamedTuple):
    """How a RUN line compiles its file."""

    arch: Arch | None
    """None leaves it to the file."""
    flags: tuple[str, ...]


def commands(text: str) -> Iterator[list[str]]:
    """Yield the words of each call of ptoas that must succeed on the file itself, with the C++ back end."""
    script = re.sub(r"\\\s*\n", " ", "\n".join(re.findall(r"//\s*RUN:(.*)", text)))
    for call, is_excused in re.findall(r"(?:^|&&)[\s({]*ptoas ([^|\n]*)(\|\|)?", script, re.MULTILINE):
        words = call.partition("&&")[0].split()
        backend = value_of(words, OPTIONS["vpto"].word)
        is_vpto = backend == "vpto" if backend else bool(_ASKS_FOR_VPTO.search(text))
        if "%s" in words and not (is_excused or is_vpto):
            yield words


def setting_of(words: list[str]) -> Setting:
    """Keep the options that change the C++, and drop those that only choose what is printed."""
    values = {
        option.word.partition("=")[0]: value_of(words, option.word)
        for name, option in OPTIONS.items()
        if name not in VPTO and option.axis != "arch"
    }
    flags = tuple(f"{option}={value}" for option, value in values.items() if value)
    if _NO_SYNC not in flags and not any(OPTIONS[name].axis == SYNC for name in named_in(words)):
        flags += (_NO_SYNC,)  # Or ptofuzz would insert sync.
    arch = value_of(words, OPTIONS["a5"].word)
    return Setting(None if arch is None else "a5" if arch == "a5" else "a3", flags)


def select(source: Path) -> dict[Path, list[Setting]]:
    """Return the must-pass tests of a checkout, each with its distinct settings."""
    files = pto_files(source / folder for folder in FOLDERS)
    settings = {file: map(setting_of, commands(file.read_text(errors="replace"))) for file in files}
    return {file: distinct for file, each in settings.items() if (distinct := [*dict.fromkeys(each)])}


def judge(
    tests: Mapping[Path, list[Setting]], ptoas: tuple[str, ...], jobs: int
) -> Iterator[tuple[Setting, CheckResult]]:
    """Judge each test once for each setting. The builtin compiler has no options but the arch."""
    files: dict[Setting, dict[Path, None]] = defaultdict(dict)
    for file, settings in tests.items():
        for setting in settings:
            files[setting if ptoas else setting._replace(flags=())][file] = None
    for setting, group in files.items():
        harness = Harness(Target(ptoas, setting.flags))
        for result in check_files(harness, [*group], setting.arch, {}, jobs):
            yield setting, result


def _is_unsynced(setting: Setting, result: CheckResult) -> bool:
    """Whether nobody orders the ops of a test: neither the compiler, nor flags of its own."""
    return _NO_SYNC in setting.flags and not places_own_flags(parse_file(Path(result.file), setting.arch))


def _place(setting: Setting, result: CheckResult) -> tuple[str, str]:
    """Return the heading and the cause under which a result is listed; empty if we agree with the test."""
    # That a compiler accepts an invalid test follows from the verdict, so the verdict is the cause.
    if result.findings and result.program != "invalid":
        if result.findings[0].signature.startswith("race: unordered") and _is_unsynced(setting, result):
            return _UNSYNCED, "the RUN line has no sync mode, and the test has no flags"
        return _DISAGREEMENTS, result.findings[0].signature
    if result.program == "valid":
        return "", ""
    reason = _DECLARED_TILE.sub("", cause(replace(result, findings=[])))
    return _HEADINGS[result.program], reason


def report(results: Iterable[tuple[Setting, CheckResult]]) -> Iterator[str]:
    """Yield the share of tests that are read, then the names of tests by heading and cause."""
    of_test: dict[str, list[CheckResult]] = defaultdict(list)
    listed: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for setting, result in results:
        of_test[result.file].append(result)
        heading, reason = _place(setting, result)
        listed[heading][reason].add(Path(result.file).stem)
    order = [*_HEADINGS, "valid"]
    worst = Counter[str](min((each.program for each in test), key=order.index) for test in of_test.values())
    read = len(of_test) - worst["unsupported"] - worst["unparsable"]
    run = sum(any(each.runs for each in test) for test in of_test.values())
    yield f"{read} of {len(of_test)} must-pass tests are read ({read / len(of_test):.1%}), and {run} are run"
    yield ", ".join(f"{worst[verdict]} {verdict}" for verdict in reversed(order))
    for heading in (_UNREAD, _UNSPECIFIED, _UNSYNCED, _DISAGREEMENTS):
        yield f"\n{heading}: {len(set().union(*listed[heading].values()))}"
        for reason, tests in sorted(listed[heading].items(), key=lambda item: (-len(item[1]), item[0])):
            yield f"{len(tests):4}  {reason}"
            yield from (f"        {test}" for test in sorted(tests))


def main(arguments: Sequence[str] | None = None) -> int:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("source", type=Path, metavar="PTOAS_SOURCE")
    flags.add_argument("--ptoas", metavar="COMMAND")
    flags.add_argument("--jobs", type=int, default=available_cores())
    options = flags.parse_args(arguments)
    try:
        ptoas, tests = split_command("--ptoas", options.ptoas), select(options.source)
    except UsageError as error:
        flags.error(str(error))
    if not tests:
        flags.error(f"{options.source} has no must-pass lit test")
    results = []
    for setting, result in judge(tests, ptoas, options.jobs):
        said = result.findings[0].summary if result.findings else result.reason
        print(result.status, result.file, setting.arch or "", *setting.flags, said, file=sys.stderr)
        results.append((setting, result))
    print(*report(results), sep="\n")
    return int(any(result.is_error for _, result in results))


if __name__ == "__main__":
    sys.exit(main())
