"""The counters of a raw profile, which clang's `-fprofile-instr-generate` makes a program write."""

from pathlib import Path

import numpy as np

from ptofuzz.targets.edges import Numbers

_MAGIC = 0xFF6C70726F667281
_LAYOUTS = {7: (11, 48), 8: (11, 48), 9: (14, 64), 10: (16, 64)}
"""By version, from LLVM 13 on: the words of the header, and the bytes of a function's record."""
_SINGLE_BYTES = 1 << 60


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


def _section(path: Path) -> tuple[int, int]:
    magic, flagged, build_ids, functions, padding, count = np.fromfile(path, np.uint64, 6).tolist()
    version = flagged & 0xFFFFFFFF
    if magic != _MAGIC or version not in _LAYOUTS or flagged & _SINGLE_BYTES:
        raise ValueError(
            f"only raw profiles of versions 7 to 10 with 64-bit counters are read, not {version}"
        )
    words, record = _LAYOUTS[version]
    start = 8 * words + build_ids + functions * record + padding
    if start + 8 * count > path.stat().st_size:
        raise ValueError("the raw profile is cut off")
    return start, count
