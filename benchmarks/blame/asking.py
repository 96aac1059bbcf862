"""A case as the files that a user would have, and what `ptofuzz compare` says of them."""

import io
import json
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.blame.cases import BoardCase
from ptofuzz.cli.app import run_app
from ptofuzz.programs.arrays import save_arrays, to_arrays
from ptoir.launch import Buffer


def write_files(case: BoardCase, folder: Path, *, prefers_raw: bool) -> list[str]:
    """Return the arguments of `compare`. Raw files have no place for a scalar, so that needs an .npz."""
    module, before = case.kernel.module, case.kernel.expectation.launch
    after = replace(before, args=tuple(case.outputs.buffers.get(n, arg) for n, arg in enumerate(before.args)))
    is_raw = prefers_raw and all(isinstance(each, Buffer) for each in before.inputs)
    folder.mkdir(parents=True)
    (folder / "kernel.pto").write_text(case.kernel.text)
    (folder / "kernel.cpp").write_text(case.kernel.cpp.edited(case.changes))
    (folder / "sound.cpp").write_text(case.kernel.cpp.edited({}))
    words = [str(folder / "kernel.pto"), "--cpp", str(folder / "kernel.cpp")]
    for name, launch in (("inputs", before), ("outputs", after)):
        arrays, path = to_arrays(module, launch), folder / (name if is_raw else f"{name}.npz")
        if is_raw:
            path.mkdir()
            for number, array in enumerate(arrays.values(), 1):
                array.tofile(path / f"v{number}.bin")
        else:
            save_arrays(path, {key: each for key, each in arrays.items() if each.ndim or launch is before})
        words += [f"--{name}", str(path)]
    return words


def ask(words: list[str]) -> dict[str, Any]:
    """Return the JSON of `compare`, or else an `error`. It runs in this process, to save time."""
    out, err = io.StringIO(), io.StringIO()
    try:
        with (
            patch.object(sys, "argv", ["ptofuzz", "compare", *words, "--json"]),
            redirect_stdout(out),
            redirect_stderr(err),
            suppress(SystemExit),
        ):
            run_app()
        return dict(json.loads(out.getvalue()))
    except Exception:  # A crash is a miss like any other.
        return {"error": err.getvalue().strip() or traceback.format_exc()}
