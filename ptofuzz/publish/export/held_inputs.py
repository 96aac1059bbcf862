"""A launch's arguments as comments in a test: an `.npz` file, packed with xz, in Base64."""

import base64
import lzma
import re
import tempfile
from pathlib import Path

from ptofuzz.programs.arrays import MAX_ARRAY_BYTES, Arrays, load_arrays, save_arrays
from ptofuzz.support.errors import UsageError

_MARK = "// INPUTS: "
_WIDTH = 100


def as_comments(arrays: Arrays) -> str:
    if not arrays:
        return ""
    with tempfile.TemporaryDirectory(prefix="ptofuzz-") as folder:
        save_arrays(path := Path(folder, "inputs.npz"), arrays)
        # The long runs of a sparse buffer outlast the archive's own compression, and not a second one.
        text = base64.b64encode(lzma.compress(path.read_bytes())).decode()
    lines = (f"{_MARK}{text[start : start + _WIDTH]}\n" for start in range(0, len(text), _WIDTH))
    return "\n// The arguments on which it failed: an .npz file, packed with xz, in Base64.\n" + "".join(
        lines
    )


def from_comments(text: str) -> Arrays:
    """Return the arrays that a test holds, if any. Raises UsageError if they are damaged."""
    if not (lines := re.findall(f"^{_MARK}(.*)", text, re.MULTILINE)):
        return {}
    unpacker = lzma.LZMADecompressor()
    try:
        content = unpacker.decompress(base64.b64decode("".join(lines)), MAX_ARRAY_BYTES)
    except (ValueError, lzma.LZMAError) as error:
        raise UsageError(f"the INPUTS lines are damaged: {error}") from None
    if not unpacker.eof:
        raise UsageError("the INPUTS lines are cut short, or hold too much")
    with tempfile.TemporaryDirectory(prefix="ptofuzz-") as folder:
        (path := Path(folder, "inputs.npz")).write_bytes(content)
        return load_arrays(path)
