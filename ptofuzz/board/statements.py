"""What a folder's own files state of one kernel's launch: sizes, scalars, blocks and outputs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ptofuzz.board.folder import Folder
from ptofuzz.board.host_code import BITS_SIZES, FLOAT_SIZES, HostCode, read_host_code
from ptofuzz.board.manifest import MANIFEST, OUR_READING, read_manifest
from ptofuzz.board.names import (
    LAUNCHER,
    MAIN,
    NUMBERED,
    OUTPUT_LIST,
    file_stems,
    listed_args,
    numbered_args,
)
from ptofuzz.support.errors import UsageError
from ptoir.ir import Function, Module, Value
from ptoir.launch import BLOCKS, launch_args
from ptoir.pairs import pair_of
from ptoir.types import F16, F32, F64, Pointer


class Stated(NamedTuple):
    value: int | float
    file: Path


@dataclass
class Statements:
    """Arguments go by their names in the kernel."""

    sizes: dict[str, Stated] = field(default_factory=dict)
    """In bytes."""
    numbers: dict[str, Stated] = field(default_factory=dict)
    """The scalars, and the number of blocks."""
    outputs: frozenset[str] | None = None
    """Those whose files the run writes, or None if the folder does not say."""
    of_runtime: set[str] = field(default_factory=set)
    """The pointers that the host gets from the device's runtime."""
    is_exported: bool = False
    is_our_reading: bool = False
    notes: list[str] = field(default_factory=list)


def read_statements(module: Module, kernel: Function, folder: Folder) -> Statements:
    """The host's code is what ran, so it counts for more than the manifest of an exported folder."""
    said, main = Statements(), read_host_code(folder.text(MAIN))
    _add_manifest(said, kernel, folder)
    if file := folder.find(MAIN):
        _add_main(said, kernel, main, file, _launched_words(module, kernel, main, file, said.notes))
    if file := folder.find(LAUNCHER):
        _add_blocks(said, read_host_code(folder.text(LAUNCHER)), file)
    listed = dict.fromkeys(folder.text(OUTPUT_LIST).split(), OUTPUT_LIST)
    if listed := dict.fromkeys(main.written_files, MAIN) | listed:
        said.outputs = frozenset(_output(kernel, name, folder.path / file) for name, file in listed.items())
    return said


def _add_manifest(said: Statements, kernel: Function, folder: Folder) -> None:
    manifest, file = read_manifest(folder), folder.path / MANIFEST
    names = {arg.name: arg.name for arg in launch_args(kernel)}
    names |= {number: arg.name for number, arg in numbered_args(kernel).items()}
    said.is_exported, said.is_our_reading = bool(manifest.finding), manifest.is_our_reading
    said.notes += [OUR_READING] * manifest.is_our_reading
    try:
        said.outputs = frozenset(names[key] for key in manifest.outputs) if said.is_exported else None
        said.sizes = {names[key]: Stated(size, file) for key, size in manifest.sizes.items()}
        for key, value in manifest.scalars.items():
            said.numbers[names[key]] = Stated(float(value) if isinstance(value, str) else value, file)
    except KeyError as error:
        raise UsageError(f"{file} has {error}, but @{kernel.name} has {listed_args(kernel)}") from None
    except ValueError as error:
        raise UsageError(f"{file} is damaged: {error}") from None
    if manifest.blocks is not None:
        said.numbers[BLOCKS] = Stated(manifest.blocks, file)


def _launched_words(
    module: Module, kernel: Function, main: HostCode, file: Path, notes: list[str]
) -> list[str]:
    """Return what the host passes for each argument."""
    match main.launches:
        case []:
            return [*numbered_args(kernel)]
        case [words]:
            pair = pair_of(module, kernel)
            if pair and pair.vector_args[-1:] == ("lane",) and len(words) == len(kernel.args) + 1:
                notes.append(
                    f"{file} passes {words.pop()} to both lanes, but each is taken to get its number."
                )
            if len(words) != len(kernel.args):
                raise UsageError(
                    f"{file} launches a kernel with {len(words)} arguments, but @{kernel.name} has "
                    f"{len(kernel.args)}: is it the folder of another kernel?"
                )
            return words
    raise UsageError(
        f"{file} has {len(main.launches)} launches, so its files are not those of @{kernel.name} alone: "
        "put that launch's in a folder of their own, as v1.bin, v2.bin and so on"
    )


def _add_main(said: Statements, kernel: Function, main: HostCode, file: Path, words: list[str]) -> None:
    for (number, arg), word in zip(numbered_args(kernel).items(), words, strict=True):
        stem, value = word.removesuffix("Device"), main.number(word)
        is_pointer = isinstance(arg.type, Pointer)
        if NUMBERED.fullmatch(stem) and stem != number and is_pointer:
            raise UsageError(f"{file} passes {stem} as %{arg.name}, whose file has to be {number}.bin")
        if (value is not None) if is_pointer else word.endswith("Device"):
            raise UsageError(
                f"{file} passes a {'number' if is_pointer else 'buffer'} as {number}, but %{arg.name} is "
                f"{arg.type}: is it the folder of another kernel?"
            )
        if is_pointer:
            _add_pointer(said, arg, main, file, stem)
        elif value is not None:
            said.numbers[arg.name] = Stated(value, file)
        elif main.launches:
            said.numbers.pop(arg.name, None)


def _add_pointer(said: Statements, arg: Value, main: HostCode, file: Path, stem: str) -> None:
    element, count, host_type = arg.pointer.element, main.element_count(stem), main.element_type(stem)
    if f"{stem}FftsAddr" in main.code:
        said.of_runtime.add(arg.name)
    if count is None or (size := (FLOAT_SIZES | BITS_SIZES).get(host_type or "")) is None:
        return
    if size != element.size or (host_type in FLOAT_SIZES) != (element in (F16, F32, F64)):
        raise UsageError(
            f"{file} has {count} {host_type} for {stem}, in {count * size} bytes, but %{arg.name} points to "
            f"{element}, of which {count} take {count * element.size} bytes"
        )
    said.sizes[arg.name] = Stated(count * size, file)


def _add_blocks(said: Statements, launcher: HostCode, file: Path) -> None:
    match [*launcher.block_counts]:
        case [int(count)]:
            said.numbers[BLOCKS] = Stated(count, file)
        case [_, *_]:
            said.numbers.pop(BLOCKS, None)
            said.notes.append(f"{file} does not give the number of blocks as one plain number.")


def _output(kernel: Function, name: str, file: Path) -> str:
    for number, arg in numbered_args(kernel).items():
        stems = map(str.lower, file_stems(number, arg))
        if isinstance(arg.type, Pointer) and name.lower().removesuffix(".bin") in stems:
            return arg.name
    raise UsageError(
        f"{file} has the output {name[:80]!r}, which is no pointer among the arguments of "
        f"@{kernel.name}: {listed_args(kernel)}"
    )
