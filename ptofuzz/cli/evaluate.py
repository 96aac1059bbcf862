"""`ptofuzz eval`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ptofuzz import api
from ptofuzz.checking.evaluating import evaluate_module
from ptofuzz.cli import options
from ptofuzz.programs.arrays import save_arrays
from ptofuzz.support.text import printable

_TILE_HELP = (
    "Also write this tile, after its last write. To choose another, add such as :write=2, :write=all, "
    ":line=40 or :block=3,lane=1."
)


def evaluate(
    file: Annotated[Path, Argument(help="A .pto file.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE.npz", help="Every argument, after the run.")
    ],
    inputs: options.Inputs = None,
    arg: options.Args = None,
    bounds: Annotated[
        bool, Option("--bounds", help="Also write each output's legal range, as NAME@low and NAME@high.")
    ] = False,
    tile: Annotated[list[str] | None, Option(metavar="NAME", help=_TILE_HELP)] = None,
    function: Annotated[str | None, Option(help="Which kernel, if the file has several.")] = None,
    arch: options.ArchOption = None,
) -> None:
    """Run a kernel on the reference alone. Inputs that are not given are made up, and named."""
    in_folder = inputs.iterdir() if inputs and inputs.is_dir() else ()
    sources = (each for each in in_folder if each.is_file() and each.suffix.lower() != ".npz")
    options.refuse_overwriting(output, [file, *sources])
    module, numbers = api.read_module(file, options.arch_of(arch)), options.inputs_of(None, arg)
    found = evaluate_module(module, inputs, function, numbers=numbers, bounds=bounds, tiles=tile or ())
    output.parent.mkdir(parents=True, exist_ok=True)
    save_arrays(output, found.arrays)
    masks = (
        f"{mask.sum()} elements are undefined; {name} marks them"
        for name, mask in found.arrays.items()
        if name.endswith("@undefined")
    )
    for sentence in (*found.doubts, *found.made_up.sentences(), *found.tiles, *masks):
        print(printable(f"note: {sentence}"), file=sys.stderr)
