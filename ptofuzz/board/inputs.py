"""A launch's inputs, from a folder, an `.npz` file or arrays."""

import filecmp
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ptofuzz.board.folder import Folder
from ptofuzz.board.names import (
    BLOCK_NUMBER,
    GOLDEN,
    KEPT,
    by_argument,
    file_stems,
    listed_args,
    numbered_args,
    runtime_pointers,
)
from ptofuzz.board.raw_files import in_words, read_buffers, unlike
from ptofuzz.board.spans import check_length, view_spans
from ptofuzz.board.statements import Stated, Statements, read_statements
from ptofuzz.programs.arrays import Arrays, buffer_arrays, load_arrays
from ptofuzz.support.errors import UsageError
from ptofuzz.support.text import printable
from ptoir.ir import Function, Module, Value
from ptoir.launch import BLOCKS, FIRST_BLOCK, Buffer, launch_args, parameters
from ptoir.types import Pointer
from reference.numerics.formats import dtype_of

Source = Path | Mapping[str, Any]
"""A folder, an `.npz` file, or arrays. A key is an argument's name, or `vN`."""

COMMAND_LINE = "--arg"
_log = logging.getLogger(__name__)


class Given(NamedTuple):
    """A folder of inputs, which cannot be read until the kernel is known, and the numbers of `--arg`."""

    source: Path
    numbers: Mapping[str, Any]

    def arrays_for(self, module: Module) -> dict[str, Any]:
        if len(module.kernels) != 1:
            raise UsageError(
                f"{self.source} holds the inputs of one kernel, but the program has {len(module.kernels)}: "
                "name the arrays in an .npz file"
            )
        inputs = read_inputs(module, module.kernels[0], self.source, self.numbers)
        for note in inputs.notes:
            _log.warning("%s", printable(note))
        # A folder states its blocks even for a kernel that never asks, which `check` runs as one.
        asks = any(arg.name == BLOCKS for arg in parameters(module, inputs.kernel))
        if not asks and BLOCKS not in self.numbers:
            inputs.arrays.pop(BLOCKS, None)
        return inputs.arrays


@dataclass
class Inputs:
    module: Module
    kernel: Function
    source: Source | None
    arrays: dict[str, Any] = field(default_factory=dict)
    """By the arguments' names, as `from_arrays` takes them. What nobody gave is absent."""
    origins: dict[str, str] = field(default_factory=dict)
    """The file or option that gave each argument."""
    overwritten: frozenset[str] = frozenset()
    """The pointers whose files may hold the device's result, and no longer its input."""
    notes: tuple[str, ...] = ()
    said: Statements = field(default_factory=Statements)

    def missing(self, name: str, needed: int | None = None) -> UsageError:
        """Return the error for an argument that was not given. The kernel needs `needed` elements of it."""
        arg = next((each for each in launch_args(self.kernel) if each.name == name), None)
        if arg is None or not isinstance(arg.type, Pointer):
            label = f"%{name}" + "".join(f" ({each})" for each, its in self.numbered if its is arg)
            whole = f", or --arg {BLOCKS}=N for all the blocks of a launch" * (name == BLOCK_NUMBER)
            return UsageError(f"the scalar {label} has no value: give it with --arg {name}=NUMBER{whole}")
        return self.lacked_by(self.source, arg, needed and needed * arg.type.element.size)

    def too_short(self, name: str, needed: int) -> UsageError:
        """Return the error for a buffer with fewer than the `needed` elements that the kernel reaches."""
        arg = next(each for each in launch_args(self.kernel) if each.name == name)
        wanted = needed * arg.pointer.element.size
        stated = self.said.sizes.get(name)
        cause = f"{stated.file.name} allots no more, so the launch overruns its buffer" if stated else ""
        return unlike(self.origins[name], arg, self.size(arg) or 0, "the kernel needs", wanted, cause)

    def lacked_by(self, source: Source | None, arg: Value, size: int | None = None) -> UsageError:
        """Return the error for a source that has nothing for a pointer."""
        number = next(each for each, its in self.numbered if its is arg)
        stated = self.said.sizes.get(arg.name)
        size = int(stated.value) if stated else size or view_spans(self.module, self.kernel).get(arg.name)
        wanted = f"%{arg.name} needs {in_words(size, arg.pointer.element) if size else 'its elements'}"
        if isinstance(source, Path) and source.is_dir():
            return UsageError(f"{source / number}.bin is missing: {wanted}, and has 0 bytes")
        return UsageError(
            f"{label_of(source)} has no array '{arg.name}' or '{number}': {wanted}, and has 0 bytes"
        )

    def size(self, arg: Value) -> int | None:
        """Return the bytes that a pointer was given, for each rank."""
        if (count := self.arrays.get(f"{arg.name}@size")) is not None:
            return int(np.asarray(count).item()) * arg.pointer.element.size
        return np.asarray(self.arrays[arg.name]).nbytes if arg.name in self.arrays else None

    @property
    def numbered(self) -> list[tuple[str, Value]]:
        return [*numbered_args(self.kernel).items()]


def read_inputs(
    module: Module,
    kernel: Function,
    source: Source | None,
    numbers: Mapping[str, Any] | None = None,
    outputs: Source | None = None,
) -> Inputs:
    """`numbers` count for more than the source. `outputs` is where the device's results lie, if anywhere.

    What the source does not state of the launch is taken from the host's code there.
    """
    inputs, fixed = Inputs(module, kernel, source), by_argument(module, kernel, numbers or {})
    holds_outputs, of_run = is_same(source, outputs), Statements()
    if isinstance(outputs, Path) and outputs.is_dir() and not holds_outputs:
        of_run = read_statements(module, kernel, Folder(outputs))
    inputs.said.of_runtime = of_run.of_runtime
    if isinstance(source, Path) and source.is_dir():
        _add_folder(inputs, Folder(source), of_run, holds_outputs)
    elif source is not None:
        inputs.arrays = by_argument(module, kernel, split_goldens(kernel, source)[0])
        inputs.origins = {key.partition("@")[0]: label_of(source) for key in inputs.arrays}
    unstated = {name: each for name, each in of_run.numbers.items() if name not in inputs.arrays}
    _add_numbers(inputs, unstated | inputs.said.numbers, fixed)
    inputs.arrays |= fixed
    inputs.origins |= dict.fromkeys(fixed, COMMAND_LINE)
    for arg in launch_args(kernel):
        is_of_runtime = arg.name in runtime_pointers(module, kernel) | inputs.said.of_runtime
        if is_of_runtime and isinstance(arg.type, Pointer) and arg.name not in inputs.origins:
            inputs.arrays[arg.name] = np.zeros(1, dtype_of(arg.type.element))
            inputs.origins[arg.name] = "the device's runtime"
    return inputs


def label_of(source: Source | None) -> str:
    return str(source) if isinstance(source, Path) else "the dictionary"


def is_same(one: Source | None, other: Source | None) -> bool:
    return isinstance(one, Path) and isinstance(other, Path) and other.exists() and one.samefile(other)


def split_goldens(kernel: Function, source: Source) -> tuple[Arrays, Arrays]:
    """Return the arrays of an `.npz` file or a mapping: the others, and those named `golden_NAME`."""
    arrays = load_arrays(source) if isinstance(source, Path) else source
    names = {arg.name for arg in kernel.args}
    golden = {key for key in arrays if key.lower().startswith(GOLDEN) and key.partition("@")[0] not in names}
    others = {key: array for key, array in arrays.items() if key not in golden}
    return others, {key[len(GOLDEN) :]: arrays[key] for key in sorted(golden)}


def pointer_files(kernel: Function, folder: Folder, prefix: str = "") -> dict[Value, Path]:
    found = {
        arg: folder.find(*(f"{prefix}{stem}.bin" for stem in file_stems(number, arg)))
        for number, arg in numbered_args(kernel).items()
        if isinstance(arg.type, Pointer)
    }
    return {arg: file for arg, file in found.items() if file}


def _add_folder(inputs: Inputs, folder: Folder, of_run: Statements, holds_outputs: bool) -> None:
    said = inputs.said = read_statements(inputs.module, inputs.kernel, folder)
    said.sizes, said.of_runtime = of_run.sizes | said.sizes, of_run.of_runtime | said.of_runtime
    kept = pointer_files(inputs.kernel, folder, KEPT)
    files = pointer_files(inputs.kernel, folder) | kept
    _check_numbering(inputs, folder, files)
    buffers, spans = read_buffers(files, said), view_spans(inputs.module, inputs.kernel)
    for arg, file in files.items():
        if arg.name not in said.sizes:
            said.notes += check_length(file, arg, buffers[arg.name], spans.get(arg.name))
        inputs.arrays |= buffer_arrays(arg.name, buffers[arg.name], arg.pointer.element)
        inputs.origins[arg.name] = str(file)
    _add_scalar_files(inputs, folder)
    exposed = [arg for arg in files if arg not in kept and (said.outputs is None or arg.name in said.outputs)]
    goldens = pointer_files(inputs.kernel, folder, GOLDEN)
    inputs.overwritten = frozenset(
        arg.name
        for arg in exposed
        if holds_outputs or _looks_written(folder, said, files[arg], buffers[arg.name], goldens.get(arg))
    )
    inputs.notes = tuple(said.notes)


def _looks_written(folder: Folder, said: Statements, file: Path, buffer: Buffer, golden: Path | None) -> bool:
    """Tell whether a board has run in a folder that is given for its inputs alone. Zeros are no result."""
    was_built = said.outputs is not None and folder.has("build")
    is_suspect = was_built or (golden is not None and filecmp.cmp(file, golden, shallow=False))
    return is_suspect and any(data.any() for _, data in buffer.segments)


def _check_numbering(inputs: Inputs, folder: Folder, files: Mapping[Value, Path]) -> None:
    """Files that count from 0, or that skip the scalars, would be taken for other arguments."""
    supplied = runtime_pointers(inputs.module, inputs.kernel) | inputs.said.of_runtime
    pointers = [
        arg for _, arg in inputs.numbered if isinstance(arg.type, Pointer) and arg.name not in supplied
    ]
    if not (lacking := [arg for arg in pointers if arg not in files]):
        return
    scalars = {number: arg for number, arg in inputs.numbered if not isinstance(arg.type, Pointer)}
    for number in ("v0", *scalars):
        file = folder.find(f"{number}.bin")
        if file and (number == "v0" or file.stat().st_size != scalars[number].scalar.size):
            raise UsageError(
                f"{inputs.lacked_by(folder.path, lacking[0])}. {file.name} is no pointer's file, since vN "
                f"counts from 1 and counts scalars too: {listed_args(inputs.kernel)}"
            )
    if not files and not inputs.said.outputs:
        raise inputs.lacked_by(folder.path, lacking[0])


def _add_scalar_files(inputs: Inputs, folder: Folder) -> None:
    """The flow has no such files, but a script that dumps every argument has."""
    for number, arg in inputs.numbered:
        file = None if isinstance(arg.type, Pointer) else folder.find(f"{number}.bin")
        if file and file.stat().st_size == arg.scalar.size:
            inputs.arrays[arg.name] = np.fromfile(file, dtype_of(arg.scalar)).reshape(())
            inputs.origins[arg.name] = str(file)


def _add_numbers(inputs: Inputs, numbers: Mapping[str, Stated], fixed: Mapping[str, Any]) -> None:
    names = {arg.name for arg in parameters(inputs.module, inputs.kernel)}
    values = {name: stated.value for name, stated in numbers.items()}
    origins = {name: str(stated.file) for name, stated in numbers.items()}
    if BLOCKS in numbers:
        blocks = fixed.get(BLOCKS, values[BLOCKS])
        if BLOCKS not in names and blocks == 1:
            del values[BLOCKS]
        # A board starts at block 0, so nothing is left for anyone to choose.
        first = FIRST_BLOCK | {"get_block_num": blocks}
        queries = {name: value for name, value in first.items() if name in names - inputs.arrays.keys()}
        values |= queries
        origins |= dict.fromkeys(queries, origins[BLOCKS])
    inputs.arrays |= values
    inputs.origins |= {name: origins[name] for name in values}
