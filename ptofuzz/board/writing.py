"""One run of the reference as the files of a case, with the scripts by which the flow takes it."""

import base64
import io
import lzma
from collections.abc import Collection
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ptofuzz.board import scripts
from ptofuzz.board.manifest import MANIFEST, Manifest
from ptofuzz.board.names import GOLDEN, KEPT, OUTPUT_LIST, numbered_args, runtime_pointers
from ptoir.ir import Module
from ptoir.launch import Buffer, Segment, launch_args
from reference.numerics.formats import decode, dtype_of
from reference.results import Expectation, ExpectedBuffer, Knowledge

Files = dict[str, Buffer]
"""By name. A buffer's gaps become holes in its file."""


def case_files(
    module: Module, run: Expectation, outputs: Collection[str], case: str, manifest: Manifest
) -> Files:
    """Return the data of a run whose `outputs` are read back, and the two scripts for a case of this name.

    The launch is added to the manifest.
    """
    kernel = module.function(run.launch.kernel)
    numbers = {arg: number for number, arg in numbered_args(kernel).items()}
    manifest.kernel, manifest.blocks = kernel.name, run.launch.blocks
    files: Files = {}
    for index, (arg, given) in enumerate(zip(launch_args(kernel), run.launch.args, strict=True)):
        name = numbers.get(arg, arg.name)
        if not isinstance(given, Buffer):
            manifest.scalars[name] = repr(float(given)) if arg.scalar.is_float else int(given)
        elif arg.name not in runtime_pointers(module, kernel):
            files[f"{name}.bin"] = given
            manifest.sizes[name], manifest.element_sizes[name] = given.size, arg.pointer.element.size
            if arg.name in outputs:
                manifest.outputs.append(name)
                files |= _output_files(name, given, run.buffers[index])
    files[OUTPUT_LIST] = text_file("".join(f"{name}\n" for name in manifest.outputs))
    files[MANIFEST] = text_file(msgspec.json.format(msgspec.json.encode(manifest)).decode() + "\n")
    # The flow deletes the goldens before a run, and copies nothing but scripts into the case's folder.
    golden = _script("golden.py").replace('FILES = ""', f'FILES = """\n{_packed(files)}\n"""')
    return files | {
        f"{case}_golden.py": text_file(golden),
        f"{case}_compare.py": text_file(_script("compare.py")),
    }


def text_file(text: str) -> Buffer:
    return Buffer.dense(np.frombuffer(text.encode(), np.uint8))


def write_file(path: Path, content: Buffer) -> None:
    with path.open("xb") as file:
        for offset, data in content.segments:
            file.seek(offset)
            file.write(data.tobytes())
        file.truncate(content.size)


def _output_files(name: str, before: Buffer, expected: ExpectedBuffer) -> Files:
    size = expected.element.size
    written = tuple(Segment(each.offset, each.data) for each in expected.ranges)
    undefined = tuple(
        Segment(each.offset // size, (each.knowledge == Knowledge.UNDEFINED).view(np.uint8))
        for each in expected.ranges
    )
    return {
        f"{KEPT}{name}.bin": before,
        f"{GOLDEN}{name}.bin": before.overwritten(Buffer(before.size, written)),
        f"undefined_{name}.bin": Buffer(before.size // size, undefined),
        f"bounds_{name}.npz": Buffer.dense(np.frombuffer(_npz(_bounds(expected)), np.uint8)),
    }


def _bounds(expected: ExpectedBuffer) -> dict[str, Any]:
    element = expected.element
    index, low, high = [np.zeros(0, np.int64)], [np.zeros(0)], [np.zeros(0)]
    for each in expected.ranges:
        if each.low is not None and each.high is not None:
            places = np.flatnonzero(each.knowledge == Knowledge.BOUNDED)
            index.append(each.offset // element.size + places)
            low.append(each.low[places])
            high.append(each.high[places])
    arrays = {"index": np.concatenate(index), "low": np.concatenate(low), "high": np.concatenate(high)}
    if element.is_float and element.size == 1:  # NumPy alone cannot read these.
        return arrays | {"numbers": decode(np.arange(256, dtype=np.uint8).view(dtype_of(element)), element)}
    return arrays | {"type": np.array(dtype_of(element).name)}


def _packed(files: Files) -> str:
    arrays: dict[str, Any] = {name: np.array(content.size) for name, content in files.items()}
    for name, content in files.items():
        arrays |= {f"{name}@{offset}": data for offset, data in content.segments}
    return base64.encodebytes(lzma.compress(_npz(arrays), preset=1)).decode().rstrip()


def _npz(arrays: dict[str, Any]) -> bytes:
    np.savez(content := io.BytesIO(), **arrays)
    return content.getvalue()


def _script(name: str) -> str:
    return resources.files(scripts).joinpath(name).read_text("utf-8")
