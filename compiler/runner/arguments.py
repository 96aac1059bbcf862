"""The C++ by which a launch calls a kernel: one expression for each of its parameters."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from compiler.windows import padded
from ptoir.ir import Function
from ptoir.launch import Given, extents
from ptoir.types import Pointer, Tile, Vector, View

_SIGNATURE = re.compile(r"void (\w+)\(([\w\s*,]*)\)")
_POINTER = re.compile(r"__gm__ (u?int\d+_t|float|half|bfloat16_t)\* \w+")
_INTEGER = re.compile(r"u?int\d+_t \w+")


def call_arguments(
    cpp: str, symbol: str, kernel: Function | None, sources: Sequence[int | Literal["lane"] | None]
) -> Iterator[str]:
    """Yield the arguments of a call. A source is an argument of the `kernel`, the lane, or None for a zero.

    Without a `kernel`, its arguments are pointers and numbers.
    """
    lists = [text for name, text in _SIGNATURE.findall(cpp) if name == symbol]
    parameters = lists[0].split(",") if len(lists) == 1 else []
    if len(parameters) != len(sources):
        parameters = [""] * len(sources)
    for parameter, source in zip(parameters, sources, strict=True):
        if isinstance(source, int):
            yield (kernel and _built(kernel, source)) or _plain(parameter.strip(), source)
        else:
            yield "get_subblockid()" if source else "{}"


def _plain(parameter: str, position: int) -> str:
    """An Argument converts itself to any parameter, but g++ is quicker if it is told how for the usual."""
    if pointer := _POINTER.fullmatch(parameter):
        return f"({pointer[1]}*)pto_arg[{position}].pointer"
    return f"pto_arg[{position}]{'.integer' if _INTEGER.fullmatch(parameter) else ''}"


def _built(kernel: Function, position: int) -> str | None:
    """Return the argument for a parameter that is neither a given number nor a pointer to global memory."""
    argument = f"pto_arg[{position}]"
    if position == kernel.block_arg:
        return "get_block_idx()"
    match kernel.args[position].type:
        case Tile(loc=loc):
            valid = ", ".join(_sizes(kernel, position))
            return f"pto::shim::TileArgument{{pto::TileType::{loc.title()}, {argument}.pointer, {valid}}}"
        case View():
            shape = ", ".join(padded(_sizes(kernel, position), "1"))
            return f"pto::shim::WindowArgument{{{argument}.pointer, {{{shape}}}}}"
        case Pointer(space=space) if space != "gm":
            pointer = f"pto::shim::tile_pointer(pto::TileType::{space.title()}, {argument}.integer)"
            return f"pto::shim::Argument{{{pointer}}}"
        case Vector():
            return "{}"
    return None


def _sizes(kernel: Function, position: int) -> list[str]:
    return [
        f"pto_arg[{size.position}].integer" if isinstance(size, Given) else str(size)
        for size in extents(kernel, position)
    ]
