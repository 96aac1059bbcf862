"""The counters of a `.gcda` file, which `--coverage` makes a program write for each of its object files."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ptofuzz.targets.edges import Numbers

_MAGIC, _FUNCTION, _ARCS = 0x67636461, 0x01000000, 0x01A10000
_FUNCTION_WORDS = 3
_NOTED_FUNCTION = re.compile(rb"\0\0\0\x01.{4}(.{4}).{12}(_Z[^\0]+)", re.DOTALL)
"""In a `.gcno` file: the tag, a length, the number, two checksums, a length, and a C++ name."""

_Words = NDArray[np.int32]
_Places = NDArray[np.intp]


def stamp(path: Path) -> bytes:
    """Return what tells this compilation of an object file from another."""
    with path.open("rb") as file:
        return file.read(12)


def read(path: Path) -> Numbers:
    """Return the counters of every function in turn. Raises ValueError."""
    words = np.fromfile(path, np.int32)
    tags, sizes = _records(words)
    is_written = np.repeat(words[tags + 1] > 0, sizes)
    firsts = np.cumsum(sizes) - sizes
    places = (np.repeat(tags + 2 - 2 * firsts, sizes) + 2 * np.arange(sizes.sum()))[is_written]
    if places.size and places[-1] + 1 >= words.size:
        raise ValueError("the .gcda file is cut off")
    counters = np.zeros(is_written.size, np.uint64)
    counters[is_written] = np.column_stack((words[places], words[places + 1])).view(np.uint64).ravel()
    return counters


def write(path: Path, counters: Numbers) -> None:
    """Put these counters in place of the file's own."""
    words = np.fromfile(path, np.int32)
    tags, sizes = _records(words)
    parts, done, first = [], 0, 0
    for tag, size in zip(tags.tolist(), sizes.tolist(), strict=True):
        length = words[tag + 1 : tag + 2]
        parts += [words[done : tag + 1], abs(length), counters[first : first + size].view(np.int32)]
        done, first = tag + 2 + (2 * size if length[0] > 0 else 0), first + size
    np.concatenate([*parts, words[done:]]).tofile(path)


def places_of(path: Path, built_as: Path, names: re.Pattern[bytes]) -> _Places:
    """Return where the counters of the functions with such names are among all.

    The names are in the `.gcno` file beside `built_as`. Raises OSError without it, and ValueError.
    """
    noted = _NOTED_FUNCTION.findall(built_as.with_suffix(".gcno").read_bytes())
    named = np.frombuffer(b"".join(number for number, name in noted if names.search(name)), np.int32)
    words = np.fromfile(path, np.int32)
    tags, sizes = _records(words)
    return np.flatnonzero(np.repeat(np.isin(words[tags - _FUNCTION_WORDS], named), sizes))


def _records(words: _Words) -> tuple[_Places, _Places]:
    """Return where each function's record of counters begins, and how many it stands for.

    They are found by their tags, since a walk from record to record would take a second for a large compiler.
    """
    if not words.size or words[0] != _MAGIC:
        raise ValueError("it is no .gcda file of this machine's byte order")
    before = 2 + _FUNCTION_WORDS
    tags = np.flatnonzero(words[before:-1] == _ARCS) + before
    tags = tags[words[tags - before] == _FUNCTION]
    # Lengths are in bytes from gcc 12 on, and else in words. One is negative if its counters are all zero.
    word = np.maximum(words[tags - before + 1] // _FUNCTION_WORDS, 1)
    return tags, (abs(words[tags + 1]) // (2 * word)).astype(np.intp)
