"""Files of raw elements. They name no type and no shape, so their length is all that can be checked."""

import errno
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ptofuzz.board.statements import Statements
from ptofuzz.programs.arrays import MAX_ARRAY_BYTES
from ptofuzz.support.errors import UsageError
from ptoir.ir import Value
from ptoir.launch import Buffer, Segment
from ptoir.types import Scalar
from reference.interpreter.errors import BUFFER_LIMIT

_CHUNK = 1 << 20
_LIMIT = f"the limit of {MAX_ARRAY_BYTES >> 30} GiB for the files that are read from one folder"


def in_words(size: int, element: Scalar) -> str:
    return f"{size} bytes" + (f" ({size // element.size} {element})" if size % element.size == 0 else "")


def unlike(source: object, arg: Value, size: int, other: str, wanted: int, cause: str = "") -> UsageError:
    """Return the error for an argument of the wrong size. `other` says who wants another."""
    element = arg.pointer.element
    if not cause and wanted and size * element.size / wanted in (1, 2, 4, 8):
        cause = f"Was it saved with {size * element.size * 8 // wanted}-bit elements?"
    sizes = f"has {in_words(size, element)}, but {other} {in_words(wanted, element)}"
    return UsageError(f"{source}, for %{arg.name}, {sizes}" + f". {cause}" * bool(cause))


def broken(file: Path, arg: Value, size: int) -> UsageError:
    element = arg.pointer.element
    whole = (size // element.size + 1) * element.size
    return unlike(file, arg, size, "the next whole number of elements takes", whole)


def read_buffers(files: Mapping[Value, Path], said: Statements) -> dict[str, Buffer]:
    """Return each argument's bytes. Every length is checked before anything is read."""
    sizes = {arg: _checked_size(file, arg, said) for arg, file in files.items()}
    # A finding may touch a few elements at a huge offset. Its folder says so, and the rest is zeros.
    sparse = {arg for arg in files if said.is_exported and arg.name in said.sizes}
    if (
        sum(sizes[arg] for arg in files.keys() - sparse) > MAX_ARRAY_BYTES
        or sum(sizes.values()) > BUFFER_LIMIT
    ):
        largest = max(files, key=sizes.__getitem__)
        raise UsageError(f"{files[largest]}, for %{largest.name}, has {sizes[largest]} bytes: over {_LIMIT}")
    return {
        arg.name: _without_zeros(file, sizes[arg])
        if arg in sparse and sizes[arg] > _CHUNK
        else Buffer.dense(np.fromfile(file, np.uint8, sizes[arg]))
        for arg, file in files.items()
    }


def _checked_size(file: Path, arg: Value, said: Statements) -> int:
    size, stated = file.stat().st_size, said.sizes.get(arg.name)
    if stated and size != stated.value:
        raise unlike(file, arg, size, f"{stated.file.name} declares", int(stated.value))
    return size


def _without_zeros(path: Path, size: int) -> Buffer:
    segments = []
    with path.open("rb", buffering=0) as file:
        for start in _chunks_with_data(file):
            file.seek(start)
            if (data := np.frombuffer(file.read(_CHUNK), np.uint8)).any():
                segments.append(Segment(start, data))
            if len(segments) * _CHUNK > MAX_ARRAY_BYTES:
                raise UsageError(f"{path} has {size} bytes, and even without its zeros is over {_LIMIT}")
    return Buffer(size, tuple(segments))


def _chunks_with_data(file: BinaryIO) -> Iterator[int]:
    start = 0
    while True:
        try:
            start = file.seek(start, os.SEEK_DATA) // _CHUNK * _CHUNK
        except OSError as error:
            if error.errno == errno.ENXIO:  # Only a hole is left.
                return
            raise
        yield start
        start += _CHUNK
