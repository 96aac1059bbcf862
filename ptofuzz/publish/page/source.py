"""The source files of an instrumented compiler, with the lines that no run has reached."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ptofuzz.targets.edges import FileLines


class File(NamedTuple):
    name: str
    lines: int
    reached: int
    never_reached: str
    """Such as `12-15, 20`."""


class Source(NamedTuple):
    compiler: str
    lines: int
    reached: int
    folders: dict[str, list[File]]
    """In each, the file with the most lines left comes first."""


def source_of(compiler: str, files: Sequence[FileLines]) -> Source | None:
    folders: defaultdict[str, list[File]] = defaultdict(list)
    for each in sorted(files, key=lambda each: each.reached - each.lines):
        folder, _, name = each.file.rpartition("/")
        stretches = (f"{first}-{last}" if last > first else str(first) for first, last in each.never_reached)
        folders[folder].append(File(name, each.lines, each.reached, ", ".join(stretches)))
    totals = sum(each.lines for each in files), sum(each.reached for each in files)
    return Source(compiler, *totals, dict(sorted(folders.items()))) if files else None
