"""`ptofuzz eval`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ptofuzz import api
from ptofuzz.cli import options
from ptofuzz.programs.arrays import save_arrays


def evaluate(
    file: Annotated[Path, Argument(help="A .pto file.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE.npz", help="Every argument, after the run.")
    ],
    inputs: options.Inputs = None,
    arg: options.Args = None,
    function: Annotated[str | None, Option(help="Which kernel, if the file has several.")] = None,
    arch: options.ArchOption = None,
) -> None:
    """Run a kernel on the reference alone. Inputs that are not given are chosen."""
    options.refuse_overwriting(output, [file])
    arrays = api.evaluate(file, options.inputs_of(inputs, arg), arch=options.arch_of(arch), function=function)
    output.parent.mkdir(parents=True, exist_ok=True)
    save_arrays(output, arrays)
    for name in arrays:
        if name.endswith("@undefined"):
            print(f"note: {arrays[name].sum()} elements are undefined; {name} marks them", file=sys.stderr)
