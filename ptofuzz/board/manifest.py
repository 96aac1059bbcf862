"""`ptofuzz.json`, in which an exported folder states its launch, since it has no `main.cpp` yet."""

import msgspec

from ptofuzz.board.folder import Folder
from ptofuzz.support.errors import NewerFormat, UsageError

MANIFEST = "ptofuzz.json"
FORMAT_VERSION = 1
OUR_READING = (
    "The hardware's sources leave this kernel's result open, so the expected outputs are ptofuzz's own "
    "reading. A device that differs tells against that reading as much as against the compiler."
)


class Manifest(msgspec.Struct):
    """Arguments go by `vN`."""

    format: int = FORMAT_VERSION
    finding: str = ""
    kernel: str = ""
    is_our_reading: bool = False
    """Whether the expected outputs follow ptofuzz's own choices, where the hardware's sources give none."""
    blocks: int | None = None
    sizes: dict[str, int] = {}
    """Of each pointer's file, in bytes."""
    element_sizes: dict[str, int] = {}
    outputs: list[str] = []
    scalars: dict[str, int | str] = {}
    """A float is text, since JSON has no NaN or infinity. A `?` in an argument's type goes by its name."""


def read_manifest(folder: Folder) -> Manifest:
    if not (file := folder.find(MANIFEST)):
        return Manifest()
    try:
        manifest = msgspec.json.decode(folder.text(MANIFEST), type=Manifest)
    except msgspec.DecodeError as error:
        raise UsageError(f"{file} is damaged: {error}") from None
    if manifest.format > FORMAT_VERSION:
        raise NewerFormat.of(file, manifest.format)
    return manifest
