"""Hold a device's outputs in the current folder to a finding's expected ones. Exits with 2 if they differ.

An element has to have the bits of golden_vN.bin, unless undefined_vN.bin marks it or bounds_vN.npz has bounds
for it.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

_CHUNK = 1 << 24


def numbers(bits: Any, bounds: Any) -> Any:
    if "numbers" in bounds:
        return bounds["numbers"][bits]
    if bounds["type"] == "bfloat16":
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return bits.view(str(bounds["type"]))


def wrong_elements(name: str, element_size: int) -> Any:
    got, golden = (np.memmap(f"{each}.bin", f"u{element_size}", "r") for each in (name, f"golden_{name}"))
    undefined, bounds = np.memmap(f"undefined_{name}.bin", np.uint8, "r"), np.load(f"bounds_{name}.npz")
    starts = range(0, got.size, _CHUNK)
    differing = np.concatenate(
        [
            start + np.flatnonzero(got[start : start + _CHUNK] != golden[start : start + _CHUNK])
            for start in starts
        ]
    )
    index, low, high = bounds["index"], bounds["low"], bounds["high"]
    values = numbers(np.array(got[index]), bounds)
    is_within = np.where(np.isnan(low), np.isnan(values), (low <= values) & (values <= high))
    return np.union1d(np.setdiff1d(differing[undefined[differing] == 0], index), index[~is_within])


def problem(name: str, size: int, element_size: int) -> str:
    file = Path(f"{name}.bin")
    found = file.stat().st_size if file.exists() else 0
    if found != size:
        return f"{file} has {found} bytes, and should have {size}"
    wrong = wrong_elements(name, element_size)
    return f"{file} has {wrong.size} wrong elements, the first at index {wrong[0]}" if wrong.size else ""


if __name__ == "__main__":
    launch = json.loads(Path("ptofuzz.json").read_text("utf-8"))
    problems = [
        problem(name, launch["sizes"][name], launch["element_sizes"][name]) for name in launch["outputs"]
    ]
    agreed = "the outputs are a legal result" if problems else "the kernel has no output to compare"
    print("\n".join(filter(None, problems)) or agreed)
    sys.exit(2 if any(problems) else 0)
