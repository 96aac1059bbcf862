"""A kernel's arguments as named NumPy arrays, and those in `.npz` files.

A pointer is a flat array and a scalar has no axes. A buffer with large gaps is `name@size`, its length in
elements, and one `name@offset` for each stretch that is not a gap. Where several ranks run, `name` is
rank 0's array and `name@rank1` the next one's.
"""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import MAGIC_PREFIX, read_array
from numpy.typing import NDArray

from ptofuzz.support.errors import UsageError
from ptoir.ir import Function, Module
from ptoir.launch import (
    BLOCKS,
    MOST,
    RANK_STRIDE,
    RANKS,
    Argument,
    Buffer,
    Bytes,
    Launch,
    Segment,
    launch_args,
    parameters,
)
from ptoir.types import I64, Pointer, Scalar
from reference.interpreter.errors import BUFFER_LIMIT
from reference.numerics.formats import dtype_of

Arrays = dict[str, NDArray[Any]]

MAX_ARRAY_BYTES = 1 << 30
"""Of one file, unpacked."""
_MAX_GAP_BYTES = 64 << 20
TILE = "tile:"
"""Begins the key of an intermediate tile."""
_RANK = re.compile(r"rank([1-9]\d{0,8})")
_MARK = re.compile(r"@(undefined|low|high)$")
_OTHER_FORMATS = {
    MAGIC_PREFIX: "it is one unnamed array, as numpy.save writes",
    b"\x80": "it is a pickle, which is never loaded",
}
_HOW_TO_SAVE = "Save arrays of numbers with numpy.savez(FILE, NAME=array, ...)"


def to_arrays(module: Module, launch: Launch) -> Arrays:
    arrays: Arrays = {}
    for arg, given in zip(launch_args(module.function(launch.kernel)), launch.args, strict=True):
        if isinstance(given, Buffer):
            arrays |= buffer_arrays(arg.name, given, arg.pointer.element, launch.ranks)
        else:
            arrays[arg.name] = np.array(given)
    return arrays | {name: np.array(number) for name, number in launch.block.items()}


def buffer_arrays(name: str, buffer: Buffer, element: Scalar, ranks: int = 1) -> Arrays:
    dtype = dtype_of(element)
    size, filled = _size_for_each(buffer, ranks), sum(data.size for _, data in buffer.segments)
    if size is not None and size * ranks - filled <= _MAX_GAP_BYTES:
        parts = (buffer.read(rank * RANK_STRIDE, size) for rank in range(ranks))
        return {rank_key(name, rank): data.view(dtype) for rank, data in enumerate(parts)}
    stretches = {f"{name}@{start // dtype.itemsize}": data.view(dtype) for start, data in buffer.segments}
    return {f"{name}@size": np.array(buffer.size // dtype.itemsize), **stretches}


def rank_key(name: str, rank: int) -> str:
    return f"{name}@rank{rank}" if rank else name


def _size_for_each(buffer: Buffer, ranks: int) -> int | None:
    """Return the bytes of each rank's array, or None if arrays of one length cannot stand for the buffer."""
    size = buffer.size - (ranks - 1) * RANK_STRIDE
    beyond = (data[max(size - start % RANK_STRIDE, 0) :] for start, data in buffer.segments)
    fits = ranks == 1 or (0 <= size <= RANK_STRIDE and not any(data.any() for data in beyond))
    return size if fits else None


def of_arguments(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Return arrays under names without `%`, leaving out any tiles that `eval` has written among them."""
    return {key.removeprefix("%"): given for key, given in arrays.items() if not key.startswith(TILE)}


def without_mark(key: str) -> str:
    """Return the key of the array that a mask or a bound belongs to, and any other key as it is."""
    return _MARK.sub("", key)


def from_arrays(module: Module, kernel: Function, arrays: Mapping[str, Any]) -> dict[str, Argument]:
    """The arguments that the arrays give; those left out are absent."""
    types = {arg.name: arg.type for arg in parameters(module, kernel)}
    found: dict[str, Argument] = {}
    names = ", ".join(types)
    types.setdefault(BLOCKS, I64)  # A launch has blocks even if its kernel never asks.
    arrays = of_arguments(arrays)
    ranks = _ranks(arrays) if RANKS in types else 1
    for key, given in arrays.items():
        name, _, part = key.partition("@")
        declared = types.get(name)
        if not isinstance(declared, Scalar | Pointer):
            raise UsageError(f"@{kernel.name} has no argument '{name}'; it has {names or 'none'}")
        if part:
            _check_part(name, part, declared, arrays, ranks)
        if isinstance(declared, Scalar):
            found[name] = _number(name, given, declared)
        elif not part and isinstance(given, int | float):
            raise UsageError(f"{name} is a pointer, so it takes an array and not {given}")
        elif not part:
            found[name] = _by_rank(name, arrays, declared.element, ranks)
        elif part == "size":
            found[name] = _sparse(name, arrays, declared.element)
    return found


def _ranks(arrays: Mapping[str, Any]) -> int:
    ranks = _number(RANKS, arrays.get(RANKS, 1), I64)
    if ranks not in range(1, MOST[RANKS] + 1):
        raise UsageError(f"{RANKS} must be from 1 to {MOST[RANKS]}, not {ranks}")
    return int(ranks)


def _by_rank(name: str, arrays: Mapping[str, Any], element: Scalar, ranks: int) -> Buffer:
    """A rank without an array of its own gets a copy of rank 0's."""
    keys = (key if (key := rank_key(name, rank)) in arrays else name for rank in range(ranks))
    parts = [_bytes(key, np.asarray(arrays[key]), element) for key in keys]
    if len({each.size for each in parts}) > 1:
        raise UsageError(f"the arrays of {name} differ in length from rank to rank")
    if ranks > 1 and parts[0].size > RANK_STRIDE:
        raise UsageError(f"{name} is over the limit of {RANK_STRIDE >> 20} MiB for each rank")
    segments = tuple(Segment(rank * RANK_STRIDE, data) for rank, data in enumerate(parts))
    return Buffer(segments[-1].offset + parts[-1].size, segments)


def _check_part(
    name: str, part: str, declared: Scalar | Pointer, arrays: Mapping[str, Any], ranks: int
) -> None:
    """Data that would be dropped without a word is a slip. `eval` writes masks and bounds."""
    marked = without_mark(f"@{part}")[1:]
    of_rank = _RANK.fullmatch(marked)
    if isinstance(declared, Scalar) or not (part == "size" or not marked or marked.isdecimal() or of_rank):
        raise UsageError(f"'{name}@{part}' is no part of %{name}")
    if of_rank and (int(of_rank[1]) >= ranks or name not in arrays):
        raise UsageError(f"{name}@{part} needs {name} for rank 0, and {RANKS} above {of_rank[1]}")
    if part.isdecimal() and f"{name}@size" not in arrays:
        raise UsageError(f"the stretch {name}@{part} needs {name}@size")
    if part == "size" and name in arrays:
        raise UsageError(f"{name} is given both whole and in stretches")


def _number(name: str, given: Any, declared: Scalar) -> int | float:
    if isinstance(given, int) and given.bit_length() > 64:
        raise UsageError(f"%{name} is {declared}, which takes no integer of over 64 bits")
    array, wanted = np.asarray(given), dtype_of(declared)
    if array.dtype == f"V{wanted.itemsize}":
        array = array.view(wanted)
    number = array.item() if array.size == 1 and array.dtype.kind in "biufV" else None
    if not isinstance(number, int | float):
        raise UsageError(f"{name} is a scalar, but its array has shape {array.shape} of {array.dtype}")
    return int(number) if isinstance(number, bool) else number


def _sparse(name: str, arrays: Mapping[str, Any], element: Scalar) -> Buffer:
    parts = {key.partition("@")[2]: array for key, array in arrays.items() if key.startswith(f"{name}@")}
    stretches = sorted(filter(str.isdecimal, parts), key=int)
    segments = tuple(Segment(int(at) * element.size, _bytes(name, parts[at], element)) for at in stretches)
    count = np.asarray(parts["size"])
    if (
        count.size != 1
        or count.dtype.kind not in "iu"
        or not 0 <= count.item() * element.size <= BUFFER_LIMIT
    ):
        raise UsageError(f"{name}@size must be one whole number, for at most {BUFFER_LIMIT >> 30} GiB")
    size = count.item() * element.size
    starts = [*(start for start, _ in segments), size]
    if any(start + data.size > end for (start, data), end in zip(segments, starts[1:], strict=True)):
        raise UsageError(f"the stretches of {name} overlap, or pass {name}@size")
    return Buffer(size, segments)


def _bytes(name: str, array: NDArray[Any], element: Scalar) -> Bytes:
    wanted, given = dtype_of(element), array.dtype.newbyteorder("=")
    # NumPy saves bf16 and the like as raw bytes, and a signless integer may come with either sign.
    may_be_bits = wanted.kind not in "iuf" or element.kind == "signless" or element.bits == 8
    if given != wanted and not (may_be_bits and given.kind in "iuV" and given.itemsize == wanted.itemsize):
        raise UsageError(
            f"{name} points to {element}, but its array holds {array.dtype}: its {array.size} elements take "
            f"{array.nbytes} bytes, and not {array.size * element.size}"
            if given.itemsize != element.size
            else f"{name} points to {element}, but its array holds {array.dtype}, though both take "
            f"{array.nbytes} bytes"
        )
    return np.ascontiguousarray(array, given).reshape(-1).view(np.uint8)


def load_arrays(path: Path) -> Arrays:
    with path.open("rb") as file:
        head = file.read(8)
        if not head.startswith(b"PK"):
            known = (cause for magic, cause in _OTHER_FORMATS.items() if head.startswith(magic))
            cause = next(known, "it is no ZIP archive") if head else "it is empty"
            raise UsageError(f"{path} is not an .npz file: {cause}. {_HOW_TO_SAVE}")
        try:
            with zipfile.ZipFile(file) as archive:
                return _members(archive)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
        except Exception as error:  # zipfile and NumPy have a dozen kinds between them for bad bytes.
            raise UsageError(f"{path} is damaged or cut short: {error}") from None


def _members(archive: zipfile.ZipFile) -> Arrays:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_ARRAY_BYTES:
        raise UsageError(f"its arrays are over the limit of {MAX_ARRAY_BYTES >> 30} GiB")
    arrays = {}
    for member in members:
        name = member.filename.removesuffix(".npy")
        with archive.open(member) as file:
            if not file.peek(len(MAGIC_PREFIX)).startswith(MAGIC_PREFIX):  # type: ignore[attr-defined]
                what = "a pickle, as torch.save writes" if name.endswith(".pkl") else "not a NumPy array"
                raise UsageError(f"its member {name!r} is {what}. {_HOW_TO_SAVE}")
            try:
                arrays[name] = read_array(file, allow_pickle=False)
            except ValueError as error:
                if "Object arrays" not in str(error):
                    raise
                raise UsageError(
                    f"{name!r} holds pickled Python objects, which are never loaded. {_HOW_TO_SAVE}"
                ) from None
    return arrays


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Not by numpy.savez, which takes an argument named `file` for its own."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                # NumPy would name some types of ml_dtypes in a way that it cannot read back.
                is_foreign = array.dtype.kind == "V" or array.dtype.isbuiltin == 2
                np.save(member, array.view(f"V{array.itemsize}") if is_foreign else array)
