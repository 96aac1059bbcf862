"""Where the C++ of ptoas 0.60 (*august*) differs from that of 0.27 (*april*)."""

from collections.abc import Callable
from typing import NamedTuple

from ptoir.generations import Generation
from ptoir.ir import Function


class Surface(NamedTuple):
    head: str
    linkage: Callable[[Function, bool], str]
    """Of a function, given whether the module calls it."""
    scope: str = ""
    """Before the enums that August added."""
    construction: str = "({arguments})"
    """Of a tile with a run-time valid shape."""
    address: str = "{}"
    is_explicit: bool = False
    """Whether a call with a payload, or a TFILLPAD in place, spells out its template arguments."""


def _april_linkage(function: Function, is_called: bool) -> str:
    if function.is_declaration:
        return ""
    if function.is_private:
        return "static "
    return "" if function.result_types or is_called else "__global__ "


def _august_linkage(function: Function, _is_called: bool) -> str:
    if function.is_declaration:
        return 'extern "C" '
    if function.is_entry:
        return 'extern "C" __global__ '
    return "static " if function.is_private else ""


_HEAD = '#include "pto/pto-inst.hpp"\nusing namespace pto;'
# Nothing calls it, but 0.60 starts each file with a template that needs these names.
_FLUSH = """

template <class T> static AICORE void ptoas_flush(T* at) { dcci(at, cache_line_t::SINGLE_CACHE_LINE); }"""

SURFACES: dict[Generation, Surface] = {
    "april": Surface(_HEAD, _april_linkage),
    "august": Surface(
        _HEAD + _FLUSH,
        _august_linkage,
        scope="pto::",
        construction=" = {type}({arguments})",
        address="(uint64_t) {}",
        is_explicit=True,
    ),
}
