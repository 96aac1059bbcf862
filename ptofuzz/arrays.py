"""A kernel's arguments as named NumPy arrays, and those in `.npz` files.

A pointer is a flat array and a scalar has no axes. A buffer with large gaps is `name@size`, its length in
elements, and one `name@offset` for each stretch that is not a gap.
"""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptofuzz.errors import UsageError
from ptoir.ir import Function
from ptoir.launch import Argument, Buffer, Bytes, Segment
from ptoir.types import Pointer, Scalar
from reference.numerics.formats import dtype_of

Arrays = dict[str, NDArray[Any]]

_MAX_GAP_BYTES = 64 << 20


def to_arrays(kernel: Function, args: tuple[Argument, ...]) -> Arrays:
    arrays: Arrays = {}
    for arg, given in zip(kernel.args, args, strict=True):
        if not isinstance(given, Buffer):
            arrays[arg.name] = np.array(given)
            continue
        dtype = dtype_of(arg.pointer.element)
        if given.size - sum(data.size for _, data in given.segments) <= _MAX_GAP_BYTES:
            arrays[arg.name] = given.read(0, given.size).view(dtype)
        else:
            arrays[f"{arg.name}@size"] = np.array(given.size // dtype.itemsize)
            arrays |= {
                f"{arg.name}@{start // dtype.itemsize}": data.view(dtype) for start, data in given.segments
            }
    return arrays


def from_arrays(kernel: Function, arrays: Mapping[str, Any]) -> dict[str, Argument]:
    """The arguments that the arrays give; those left out are absent."""
    types = {arg.name: arg.type for arg in kernel.args}
    found: dict[str, Argument] = {}
    for key, given in arrays.items():
        name, _, part = key.removeprefix("%").partition("@")
        declared, array = types.get(name), np.asarray(given)
        if isinstance(declared, Scalar):
            if array.size != 1 or array.dtype.kind not in "biufV":
                raise UsageError(
                    f"{name} is a scalar, but its array has shape {array.shape} of {array.dtype}"
                )
            number = (array.view(dtype_of(declared)) if array.dtype == "V2" else array).item()
            found[name] = int(number) if isinstance(number, bool) else number
        elif not isinstance(declared, Pointer):
            raise UsageError(f"@{kernel.name} has no argument '{name}'; it has {', '.join(types) or 'none'}")
        elif not part:
            found[name] = Buffer.dense(_bytes(name, array, declared.element))
        elif part == "size":
            found[name] = _sparse(name, arrays, declared.element)
    return found


def _sparse(name: str, arrays: Mapping[str, Any], element: Scalar) -> Buffer:
    parts = {key.partition("@")[2]: array for key, array in arrays.items() if key.startswith(f"{name}@")}
    offsets = sorted(int(part) for part in parts if part.isdecimal())
    segments = (Segment(at * element.size, _bytes(name, parts[str(at)], element)) for at in offsets)
    return Buffer(int(parts["size"]) * element.size, tuple(segments))


def _bytes(name: str, array: NDArray[Any], element: Scalar) -> Bytes:
    wanted, given = dtype_of(element), array.dtype.newbyteorder("=")
    # NumPy saves bf16 and the like as raw bytes, and a signless integer may come with either sign.
    may_be_bits = wanted.kind not in "iuf" or element.kind == "signless" or element.bits == 8
    if given != wanted and not (may_be_bits and given.kind in "iuV" and given.itemsize == wanted.itemsize):
        raise UsageError(f"{name} points to {element}, but its array holds {array.dtype}")
    return np.ascontiguousarray(array, given).reshape(-1).view(np.uint8)


def load_arrays(path: Path) -> Arrays:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                return dict(archive)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise UsageError(
                f"{path} is not an .npz file of plain arrays, as numpy.savez writes: {error}"
            ) from None


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Not by numpy.savez, which takes an argument named `file` for its own."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array.view(f"V{array.itemsize}") if array.dtype.kind == "V" else array)
