"""What a device left in a kernel's buffers, and what a golden script expects there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ptofuzz.board.folder import Folder
from ptofuzz.board.inputs import Inputs, Source, is_same, label_of, pointer_files, split_goldens
from ptofuzz.board.names import GOLDEN, by_argument
from ptofuzz.board.raw_files import broken, read_buffers, unlike
from ptofuzz.board.statements import Statements, read_statements
from ptofuzz.programs.arrays import from_arrays, rank_key
from ptofuzz.support.errors import UsageError
from ptoir.ir import Function, Module, Value
from ptoir.launch import RANK_STRIDE, RANKS, Buffer, launch_args


@dataclass
class Outputs:
    inputs: Inputs
    source: Source | None
    buffers: dict[str, Buffer] = field(default_factory=dict)
    """By the arguments' names. Only those that the source has."""
    origins: dict[str, str] = field(default_factory=dict)
    not_copied: frozenset[str] = frozenset()
    """The pointers that the folder's host code does not read back from the device."""
    notes: tuple[str, ...] = ()

    def missing(self, name: str) -> UsageError:
        """Return the error for an output that the source lacks."""
        arg = next(each for each in launch_args(self.inputs.kernel) if each.name == name)
        return self.inputs.lacked_by(self.source, arg, self.inputs.size(arg))


def read_outputs(module: Module, kernel: Function, source: Source, inputs: Inputs) -> Outputs:
    if not (isinstance(source, Path) and source.is_dir()):
        return _from_arrays(inputs, source, split_goldens(kernel, source)[0])
    folder = Folder(source)
    said, files = _statements(inputs, folder), pointer_files(kernel, folder)
    unlisted = [
        arg for _, arg in inputs.numbered if said.outputs is not None and arg.name not in said.outputs
    ]
    # One that differs from its input was written back by someone, whatever the list says.
    not_copied = frozenset(arg.name for arg in unlisted if not _differs(inputs, arg, files.get(arg), said))
    outputs = _from_files(inputs, folder, said, {a: f for a, f in files.items() if a.name not in not_copied})
    outputs.not_copied = not_copied
    if not is_same(source, inputs.source):
        outputs.notes = tuple(_other_launch(inputs, said))
    return outputs


def read_goldens(module: Module, kernel: Function, sources: Sequence[Source], inputs: Inputs) -> Outputs:
    """Return those of the first source that has any."""
    for source in sources:
        if isinstance(source, Path) and source.is_dir():
            folder = Folder(source)
            files = pointer_files(kernel, folder, GOLDEN)
            goldens = _from_files(inputs, folder, _statements(inputs, folder), files)
            if "CUSTOM_GOLDEN=0" in folder.text("validation_meta.env").split():
                goldens.notes = (
                    f"{source} has no golden script, so its goldens are an earlier run's outputs.",
                )
        else:
            goldens = _from_arrays(inputs, source, split_goldens(kernel, source)[1])
        if goldens.buffers:
            return goldens
    return Outputs(inputs, None)


def _statements(inputs: Inputs, folder: Folder) -> Statements:
    """A folder of bare outputs is held to the sizes that the inputs' folder declares."""
    said = read_statements(inputs.module, inputs.kernel, folder)
    said.sizes = inputs.said.sizes | said.sizes
    said.is_exported |= inputs.said.is_exported
    if said.outputs is None:
        said.outputs = inputs.said.outputs
    return said


def _from_files(inputs: Inputs, folder: Folder, said: Statements, files: Mapping[Value, Path]) -> Outputs:
    if files and _ranks(inputs) > 1:
        raise UsageError(f"{folder.path} holds one rank's files: give those of several ranks in an .npz file")
    for arg, file in files.items():
        _check_like_input(inputs, arg, file, size := file.stat().st_size)
        if arg.name not in said.sizes and (size % arg.pointer.element.size or not size):
            raise broken(file, arg, size)
    origins = {arg.name: str(file) for arg, file in files.items()}
    return Outputs(inputs, folder.path, read_buffers(files, said), origins)


def _from_arrays(inputs: Inputs, source: Source, arrays: Mapping[str, Any]) -> Outputs:
    module, kernel, ranks, label = inputs.module, inputs.kernel, _ranks(inputs), label_of(source)
    try:
        arrays = by_argument(module, kernel, arrays)
        found = from_arrays(module, kernel, {**arrays, RANKS: ranks} if ranks > 1 else arrays)
    except UsageError as error:
        raise UsageError(f"{label}: {error}") from None
    buffers = {name: each for name, each in found.items() if isinstance(each, Buffer)}
    for arg in launch_args(kernel):
        if arg.name in arrays and arg.name in buffers:
            _check_like_input(inputs, arg, label, buffers[arg.name].size - (ranks - 1) * RANK_STRIDE)
            # An input may stand for every rank, but one rank's result says nothing of another's.
            if lacking := {rank_key(arg.name, rank) for rank in range(ranks)} - arrays.keys():
                raise UsageError(f"{label} has no array '{min(lacking)}', though {ranks} ranks run")
        elif arg.name in buffers and ranks == 1:
            _check_like_input(inputs, arg, label, buffers[arg.name].size)
    return Outputs(inputs, source, buffers, dict.fromkeys(buffers, label))


def _ranks(inputs: Inputs) -> int:
    ranks = from_arrays(
        inputs.module, inputs.kernel, {RANKS: inputs.arrays[RANKS]} if RANKS in inputs.arrays else {}
    )
    return int(count) if isinstance(count := ranks.get(RANKS), int | float) else 1


def _check_like_input(inputs: Inputs, arg: Value, source: object, size: int) -> None:
    if (wanted := inputs.size(arg)) is not None and size != wanted:
        raise unlike(source, arg, size, f"its input, in {inputs.origins[arg.name]}, has", wanted)


def _differs(inputs: Inputs, arg: Value, file: Path | None, said: Statements) -> bool:
    if file is None or inputs.origins.get(arg.name, str(file)) == str(file):
        return False
    if file.stat().st_size != inputs.size(arg):
        return True
    before = from_arrays(inputs.module, inputs.kernel, inputs.arrays)[arg.name]
    return not (isinstance(before, Buffer) and before.has_bytes_of(read_buffers({arg: file}, said)[arg.name]))


def _other_launch(inputs: Inputs, said: Statements) -> list[str]:
    return [
        f"{stated.file} has {stated.value} for {name}, but {inputs.arrays[name]} is taken, "
        f"from {inputs.origins[name]}."
        for name, stated in said.numbers.items()
        if name in inputs.arrays and str(stated.value) != str(inputs.arrays[name])
    ]
