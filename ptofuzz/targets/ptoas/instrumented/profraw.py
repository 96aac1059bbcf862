"""The counters of a raw profile, which clang's `-fprofile-instr-generate` makes a program write."""

import hashlib
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ptofuzz.targets.edges import Numbers

_MAGIC = 0xFF6C70726F667281
_HEADER_WORDS, _RECORD_WORDS = {8: 11, 9: 14, 10: 16}, {8: 6, 9: 8, 10: 8}
"""By version, from LLVM 14 on. There is a record for each function."""
_SINGLE_BYTES = 1 << 60
_TWO_LENGTHS = re.compile(rb"\0*" + 2 * rb"([\x80-\xff]*[\0-\x7f])")


def stamp(path: Path) -> bytes:
    """Return nothing, since the runtime has put a signature of the build into the file's name."""
    return b""


def read(path: Path) -> Numbers:
    """Return every counter, without reading the rest of the file. Raises ValueError."""
    start, count = _section(path)
    return np.fromfile(path, np.uint64, count, offset=start)


def write(path: Path, counters: Numbers) -> None:
    """Put these counters in place of the file's own."""
    with path.open("rb+") as file:
        file.seek(_section(path)[0])
        file.write(counters.tobytes())


def places_of(path: Path, built_as: Path, names: re.Pattern[bytes]) -> NDArray[np.intp]:
    """Return where the counters of the functions with such names are among all. Raises ValueError."""
    (start, count), content = _section(path), path.read_bytes()
    header: list[int] = np.frombuffer(content, np.int64, 11).tolist()
    version, build_ids, functions = header[1] & 0xFFFFFFFF, header[2], header[3]
    *gaps, names_size, delta = header[6 : 9 if version == 8 else 11]
    words, first_name = _RECORD_WORDS[version], start + 8 * count + sum(gaps)
    records = np.frombuffer(content, np.int64, functions * words, 8 * _HEADER_WORDS[version] + build_ids)
    # A record has the hash of its name, and the distance from itself to its counters.
    hashes, firsts = records[::words], (records[2::words] - delta) // 8 + words * np.arange(functions)
    listed = _names(content[first_name : first_name + names_size])
    digests = (hashlib.md5(it, usedforsecurity=False).digest()[:8] for it in listed if names.search(it))
    order = np.argsort(firsts)
    is_named = np.isin(hashes[order], np.frombuffer(b"".join(digests), np.int64))
    return np.flatnonzero(np.repeat(is_named, np.diff(firsts[order], append=count)))


def _names(section: bytes) -> Iterator[bytes]:
    """Each object file has a block: two LEB128 lengths, and then its names, which may be compressed."""
    at = 0
    while lengths := _TWO_LENGTHS.match(section, at):
        plain, packed = (sum((it & 0x7F) << 7 * n for n, it in enumerate(each)) for each in lengths.groups())
        at = lengths.end() + (packed or plain)
        block = section[lengths.end() : at]
        yield from (zlib.decompress(block) if packed else block).split(b"\x01")


def _section(path: Path) -> tuple[int, int]:
    magic, flagged, build_ids, functions, padding, count = np.fromfile(path, np.uint64, 6).tolist()
    version = flagged & 0xFFFFFFFF
    if magic != _MAGIC or version not in _HEADER_WORDS or flagged & _SINGLE_BYTES:
        raise ValueError(
            f"its raw profile has version {version}, and only 8 to 10 with 64-bit counters are read"
        )
    start = 8 * (_HEADER_WORDS[version] + functions * _RECORD_WORDS[version]) + build_ids + padding
    if start + 8 * count > path.stat().st_size:
        raise ValueError("the raw profile is cut off")
    return start, count
