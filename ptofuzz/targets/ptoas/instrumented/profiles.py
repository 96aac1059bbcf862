"""Where an instrumented program writes its counters, and all the files of one call as edges."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ptofuzz.targets.edges import Counts, Numbers, numbers
from ptofuzz.targets.ptoas.instrumented import gcda, profraw

_FORMATS = {".profraw": profraw, ".gcda": gcda}
_PLACE_BITS = 32
_PLUMBING = re.compile(rb"(?:^|[:;])_Z(?:N?K?S[tas]|NK?(?:4llvm|9__gnu_cxx))|(?:eq|ne|lt)ERKS\w?_$|7isEqual")
"""The mangled names of what is in `std` or `llvm`, and of the comparisons that their containers call."""


def redirection(folder: Path, *, is_read: bool) -> dict[str, str]:
    """Return the environment in which either runtime writes below a folder, which it makes if need be."""
    return {
        # With %m, each program and each shared library has a file of its own.
        "LLVM_PROFILE_FILE": f"{folder}/%m.profraw" if is_read else os.devnull,
        "GCOV_PREFIX": str(folder),
        "GCOV_PREFIX_STRIP": "0",
    }


def profiles_in(folder: Path) -> dict[int, Path]:
    """Return the files that a call has left, by a key that stays from call to call of one build."""
    return dict(sorted(_keyed(folder)))


def _keyed(folder: Path) -> Iterator[tuple[int, Path]]:
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if path.suffix in _FORMATS:
                name = os.fsencode(path).removeprefix(os.fsencode(folder))
                yield zlib.crc32(name + _FORMATS[path.suffix].stamp(path)), path


def read_edges(folder: Path) -> tuple[Numbers, Numbers]:
    """Return the edges that a call has taken, and how often."""
    edges, hits = [numbers()], [numbers()]
    for key, path in profiles_in(folder).items():
        with suppress(ValueError):  # A call that is killed may leave half a file.
            counters = _FORMATS[path.suffix].read(path)
            places = np.flatnonzero(counters != 0)
            edges.append(places.astype(np.uint64) + np.uint64(key << _PLACE_BITS))
            hits.append(counters[places])
    return np.concatenate(edges), np.concatenate(hits)


def plumbing_edges(folder: Path) -> Numbers:
    """Return the edges of containers, which follow addresses and sizes more than they follow a program."""
    edges = [numbers()]
    for key, path in profiles_in(folder).items():
        with suppress(OSError, ValueError, zlib.error):
            places = _FORMATS[path.suffix].places_of(path, built_as(path, folder), _PLUMBING)
            edges.append(places.astype(np.uint64) + np.uint64(key << _PLACE_BITS))
    return np.concatenate(edges)


def built_as(path: Path, folder: Path) -> Path:
    """Return where a `.gcda` file would be without the `redirection` to a folder."""
    return Path("/", path.relative_to(folder))


def write_counts(folder: Path, counts: Counts) -> None:
    """Make the files of one call hold the sums of many. Raises ValueError."""
    keys = counts.edges >> np.uint64(_PLACE_BITS)
    for key, path in profiles_in(folder).items():
        counters, is_here = np.zeros_like(_FORMATS[path.suffix].read(path)), keys == key
        counters[counts.edges[is_here] - np.uint64(key << _PLACE_BITS)] = counts.hits[is_here]
        _FORMATS[path.suffix].write(path, counters)
