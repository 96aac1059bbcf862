"""Write a finding's inputs and expected outputs into the current folder, and set its launch.

The flow calls this before each run. Its generator guesses the sizes of buffers, passes 1 or 0 for a scalar
and launches one block, so the finding's own values are put into main.cpp and launch.cpp.
"""

from __future__ import annotations

import base64
import io
import json
import lzma
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

FILES = ""
"""An .npz file, packed with xz, in Base64. It has each file's length as NAME, and its data as NAME@OFFSET."""

_NOT_FINITE = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}


def write_files() -> None:
    with np.load(io.BytesIO(lzma.decompress(base64.b64decode(FILES)))) as packed:
        for key in sorted(packed.files):
            name, _, offset = key.partition("@")
            with Path(name).open("r+b" if offset else "wb") as file:
                if offset:
                    file.seek(int(offset))
                    file.write(packed[key].tobytes())
                else:
                    file.truncate(int(packed[key]))


def replaced(pattern: str, new: str, code: str, what: str) -> str:
    code, count = re.subn(pattern, new, code)
    if not count:
        sys.exit(f"the generated host code has no place for {what}: see README.md")
    return code


def with_launch(main: str, launcher: str, launch: dict[str, Any]) -> tuple[str, str]:
    for name, size in launch["sizes"].items():
        count = size // launch["element_sizes"][name]
        main = replaced(rf"(\belemCount_{name} = )[^;]+", rf"\g<1>{count}", main, f"the size of {name}")
    for name, value in launch["scalars"].items():
        if isinstance(value, str):
            # The host holds half and bf16 as integers, and the launch converts their value, not their bits.
            main, launcher = (
                re.sub(rf"\b(?:aclFloat16|uint16_t) {name}\b", f"float {name}", each)
                for each in (main, launcher)
            )
        if value in _NOT_FINITE and "<cmath>" not in main:
            main = "#include <cmath>\n" + main
        main = replaced(rf"(\w {name} = )[^;]+", rf"\g<1>{_NOT_FINITE.get(value, value)}", main, name)
    for name in launch["outputs"]:
        if f'WriteFile("./{name}.bin"' not in main:
            size = f"fileSize_{name}"
            copy = f"aclrtMemcpy({name}Host, {size}, {name}Device, {size}, ACL_MEMCPY_DEVICE_TO_HOST)"
            lines = f'    ACL_CHECK({copy});\n    WriteFile("./{name}.bin", {name}Host, {size});\n'
            main = replaced(r"(?m)^cleanup:", lines + "cleanup:", main, f"reading {name} back")
    # The generator takes the last pointer for an output if it sees no store.
    for name in launch["sizes"].keys() - launch["outputs"]:
        main = re.sub(rf'WriteFile\("\./{name}\.bin"[^;]*;', "", main)
    return main, replaced(r"<<<\d+", f"<<<{launch['blocks']}", launcher, "the number of blocks")


def set_launch() -> None:
    main, launcher = Path("main.cpp"), Path("launch.cpp")
    before = main.read_text("utf-8"), launcher.read_text("utf-8")
    after = with_launch(*before, json.loads(Path("ptofuzz.json").read_text("utf-8")))
    if after != before:
        main.write_text(after[0], "utf-8")
        launcher.write_text(after[1], "utf-8")
        if Path("build", "CMakeCache.txt").exists():  # The flow's remote runner builds before it calls this.
            subprocess.run(["cmake", "--build", "build"], check=True)


if __name__ == "__main__":
    write_files()
    if Path("main.cpp").exists():
        set_launch()
