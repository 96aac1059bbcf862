"""`ptofuzz compare`."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ptofuzz.cli import options
from ptofuzz.comparing.verdict import Request, compare_launch
from ptofuzz.comparing.wording import in_words
from ptofuzz.support.text import printable
from ptofuzz.targets.target import Target

_EXITS = {True: options.CLEAN, False: options.FINDINGS, None: options.ERROR}


@options.with_target
def compare(
    target: Target,
    kernel: Annotated[Path, Argument(help="A .pto file.")],
    inputs: Annotated[
        Path, Option(metavar="PATH", help="What the device got: an .npz, or a folder of vN.bin files.")
    ],
    outputs: Annotated[Path, Option(metavar="PATH", help="What it left, in either form.")],
    arg: options.Args = None,
    skip: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave an argument unjudged, such as a workspace.")
    ] = None,
    function: Annotated[str | None, Option(help="Which kernel, if the file has several.")] = None,
    as_json: options.Json = False,
    arch: options.ArchOption = None,
    cpp: options.Cpp = None,
) -> None:
    """Hold a device's outputs to the reference. With --ptoas or --cpp, say whose fault a wrong one is."""
    request = Request(
        kernel, inputs, outputs, options.inputs_of(None, arg), skip or (), function, options.arch_of(arch)
    )
    found = compare_launch(request, replace(target, cpp=cpp))
    print(json.dumps(found.as_json()) if as_json else in_words(found))
    if found.legal is None:
        print(printable(f"ptofuzz: nothing was judged: {found.reason}"), file=sys.stderr)
    raise Exit(_EXITS[found.legal])
