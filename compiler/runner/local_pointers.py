"""Gives casts between integers and on-chip pointers the meaning that they have on the NPU."""

import re

from ptoir.ir import Module
from ptoir.types import Pointer

_SPACES = {
    "ubuf": "Vec",
    "cbuf": "Mat",
    "ca": "Left",
    "cb": "Right",
    "cc": "Acc",
    "biasbuf": "Bias",
    "fbuf": "Scaling",
}
_TO_POINTER = re.compile(rf"reinterpret_cast<__({'|'.join(_SPACES)})__ (\w+) ?\*>\(")
_OLD_STYLE = re.compile(
    rf"\( ?__({'|'.join(_SPACES)})__ [\w :]+\* ?\)(\s*)(\w+|\((?:[^()]|\([^()]*\))*\))(?=\s*[-+;,)])(?!->)"
)
"""Such a cast in C's style, as people write it, of a name, a number or an expression in parentheses."""
_TO_INTEGER = re.compile(r"reinterpret_cast(<u?int64_t>\()")
_CASTS = ("pto.castptr", "pto.ptrtoint")


def with_local_addresses(cpp: str, module: Module) -> str:
    """Return the C++ with such casts as calls of the shim.

    On the NPU an on-chip pointer is an offset into its space. Here it is an address of the host's.
    """
    if "reinterpret_cast" not in cpp or not _casts_local_pointers(module):
        return cpp
    return with_local_casts(cpp)


def with_local_casts(cpp: str) -> str:
    """Return the same for C++ of which there is no IR to say whether it needs that."""
    cpp = _OLD_STYLE.sub(
        lambda cast: (
            cast[0].removesuffix(cast[3])
            + f"pto::shim::local_pointer<pto::TileType::{_SPACES[cast[1]]}, void>({cast[3]})"
        ),
        cpp,
    )
    cpp = _TO_POINTER.sub(
        lambda cast: f"pto::shim::local_pointer<pto::TileType::{_SPACES[cast[1]]}, {cast[2]}>(", cpp
    )
    return _TO_INTEGER.sub(r"pto::shim::integer_of\1", cpp)


def _casts_local_pointers(module: Module) -> bool:
    types = (value.type for op in module.walk() if op.name in _CASTS for value in (*op.operands, *op.results))
    return any(isinstance(type, Pointer) and type.space != "gm" for type in types)
