"""From profiles to source lines, by the tools of the compiler that built the ptoas."""

import mmap
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import msgspec

from ptofuzz.targets.edges import FileLines, NoLines
from ptofuzz.targets.ptoas.instrumented.profiles import built_as, profiles_in

_TOOL_SECONDS = 600
_OF_A_LIBRARY = re.compile(r"^/usr/(include|lib)|/include/(c\+\+|llvm|mlir|pybind11|nanobind)(-c)?/")
_MISMATCH = re.compile(r"version '|mismatch|Invalid|Unexpected")

_Line = tuple[str, int, int]
"""A file, a line of it that has code, and how often that ran."""


def lines_of(folder: Path, loaded: Iterable[Path]) -> list[FileLines]:
    """Return the lines by the profiles in a folder, of a call that has `loaded` these files."""
    profiles = profiles_in(folder).values()
    raw, arcs = ([path for path in profiles if path.suffix == kind] for kind in (".profraw", ".gcda"))
    is_reached: defaultdict[str, dict[int, bool]] = defaultdict(dict)
    for lines in (_by_llvm(folder, raw, loaded) if raw else (), _by_gcov(folder, arcs) if arcs else ()):
        for file, line, count in lines:
            is_reached[file][line] = count > 0 or is_reached[file].get(line, False)
    own = sorted(file for file in is_reached if not _OF_A_LIBRARY.search(file))
    root = os.path.commonpath([Path(file).parent for file in own] or [folder])
    return [_summed(os.path.relpath(file, root), is_reached[file]) for file in own]


def _summed(file: str, is_reached: dict[int, bool]) -> FileLines:
    runs = [list(run) for reached, run in groupby(sorted(is_reached), is_reached.get) if not reached]
    return FileLines(file, len(is_reached), sum(is_reached.values()), tuple((it[0], it[-1]) for it in runs))


def _by_llvm(folder: Path, profiles: Sequence[Path], loaded: Iterable[Path]) -> Iterator[_Line]:
    if not (objects := [f"-object={path}" for path in sorted(loaded) if _has_mapping(path)]):
        raise NoLines("The compiler has no map from its counters to lines: add -fcoverage-mapping.")

    def export(suffix: str) -> str:
        _run(folder, f"llvm-profdata{suffix}", "merge", "-sparse", "-o", "sum.profdata", *profiles)
        options = ("-format=lcov", "-skip-functions", "-skip-expansions", "-instr-profile=sum.profdata")
        return _run(folder, f"llvm-cov{suffix}", "export", *options, *objects)

    text = _by_any_version("llvm-profdata", export, "llvm-profdata and llvm-cov of the clang")
    return _listed(text, "SF", "DA", Path("/"))


def _has_mapping(path: Path) -> bool:
    with (
        suppress(OSError, ValueError),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return content[:4] == b"\x7fELF" and content.rfind(b"__llvm_covmap\0") >= 0
    return False


class _GcovLine(msgspec.Struct):
    line_number: int
    count: int


class _GcovFile(msgspec.Struct):
    file: str
    lines: list[_GcovLine]


class _GcovObject(msgspec.Struct):
    files: list[_GcovFile]
    current_working_directory: str = ""


def _by_gcov(folder: Path, profiles: Sequence[Path]) -> Iterator[_Line]:
    notes = {path: built_as(path, folder).with_suffix(".gcno") for path in profiles}
    if missing := [each for each in notes.values() if not each.is_file()]:
        raise NoLines(f"{missing[0]} is missing: keep the .gcno files where the compiler's build left them.")
    # One object file at a time, since gcov repeats every template of every header for each.
    for path, its_notes in notes.items():
        path.with_suffix(".gcno").symlink_to(its_notes)
        yield from _of_gcc(path) if _is_from_gcc(its_notes) else _of_clang(path, its_notes.parent)


def _is_from_gcc(notes: Path) -> bool:
    """Whether gcc wrote them. clang gives itself out as gcc 4.8 or 11.1."""
    with notes.open("rb") as file:
        return file.read(8)[:3:-1] not in (b"408*", b"B11*")


def _of_gcc(profile: Path) -> Iterator[_Line]:
    def export(suffix: str) -> str:
        return _run(profile.parent, f"gcov{suffix}", "--json-format", "--stdout", profile)

    found = msgspec.json.decode(_by_any_version("gcov", export, "gcov of the gcc"), type=_GcovObject)
    for source in found.files:
        file = os.path.normpath(Path(found.current_working_directory, source.file))
        yield from ((file, each.line_number, each.count) for each in source.lines)


def _of_clang(profile: Path, built_in: Path) -> Iterator[_Line]:
    def export(suffix: str) -> str:
        _run(profile.parent, f"llvm-cov{suffix}", "gcov", "--intermediate-format", profile.name)
        return profile.with_name(f"{profile.name}.gcov").read_text(errors="replace")

    return _listed(_by_any_version("llvm-cov", export, "llvm-cov of the clang"), "file", "lcount", built_in)


def _listed(text: str, file_key: str, line_key: str, base: Path) -> Iterator[_Line]:
    """Read a listing with rows such as `SF:name` for a file, and then `DA:line,count` for its lines."""
    file = ""
    for key, _, value in (row.partition(":") for row in text.splitlines()):
        if key == file_key:
            file = os.path.normpath(base / value)
        elif key == line_key:
            line, count = value.split(",")[:2]
            yield file, int(line), int(count)


def _by_any_version(tool: str, export: Callable[[str], str], wanted: str) -> str:
    """Try the tool, and then those such as `gcov-12`: each reads the profiles of its own release alone."""
    paths = (path for folder in os.get_exec_path() for path in Path(folder).glob(f"{tool}-[0-9]*"))
    complaints = []
    for suffix in ("", *sorted({path.name.removeprefix(tool) for path in paths}, reverse=True)):
        try:
            return export(suffix)
        except NoLines as complaint:
            complaints.append(complaint)
    raise NoLines(f"Put {wanted} that built the compiler on the PATH: {complaints[0]}")


def _run(folder: Path, tool: str, *words: str | Path) -> str:
    try:
        done = subprocess.run(
            [tool, *words],
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TOOL_SECONDS,
        )
    except OSError:
        raise NoLines(f"there is no {tool}.") from None
    except subprocess.TimeoutExpired:
        raise NoLines(f"{tool} gave no answer within {_TOOL_SECONDS} s.") from None
    if done.returncode or (tool.startswith("gcov") and _MISMATCH.search(done.stderr)):
        said = re.sub(r"/\S*/", "", done.stderr).strip().partition("\n")[0][:200]
        raise NoLines(f"{tool} says '{said}'.")
    return done.stdout
