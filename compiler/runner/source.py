"""Joins complete C++ files into one, so that a single compiler call builds them all."""

import re
from collections.abc import Sequence

from compiler.runner.arguments import call_arguments
from compiler.runner.entries import Entry, Kind, block_of, entries_of, function_named
from compiler.runner.guards import INERT, has_guards, macros_for, with_checked_guards
from compiler.runner.local_pointers import with_local_addresses
from compiler.runner.unit import Unit
from compiler.runner.vector_mask import must_reset_mask
from compiler.symbols import cpp_symbol

_UNIT = "ptofuzz_unit_"
UNIT_MARK = re.compile(rf"{_UNIT}(\d+)")
"""How a unit's position shows in diagnostics: in its file name, and in its namespace."""

_INERT = re.compile(INERT, re.DOTALL)
_KNOWN_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](pto/pto-inst\.hpp|cstdint|cstddef)[">]', re.M)
_DIRECTIVE = re.compile(r"#[ \t]*(\w*)")
# What could outlast its file or mean something else inside a namespace.
_REACHES_OUT = ("/*", '"', "'", "\\", "_Pragma", "asm", "constructor", _UNIT, " ::", "(::")
_BRACES = re.compile(r"[{}]")
_C_LINKAGE = re.compile(r'extern(?<!\wextern)\s*"C"')  # A leading \b would be searched for slowly.


def can_share_a_file(unit: Unit) -> bool:
    """Whether a namespace is sure to keep the unit from affecting others. If not, it is built alone."""
    if "\\\n" in unit.cpp or 'R"' in unit.cpp:
        return False
    code = _INERT.sub(" ", _KNOWN_INCLUDE.sub("", unit.cpp))
    directives = _DIRECTIVE.findall(code)
    return (
        not any(text in code for text in _REACHES_OUT)
        and set(directives) <= {"if", "ifdef", "ifndef", "endif"}
        and _is_balanced([directive != "endif" for directive in directives])
        and _is_balanced([brace == "{" for brace in _BRACES.findall(code)])
    )


def join_units(units: Sequence[Unit], *, in_namespaces: bool) -> list[str]:
    """Return the source of each library. Its `ptofuzz_launch` numbers the entries as `entries_of` does.

    A unit with guards has a copy for each kind of core. Outside namespaces, each copy needs its own library.
    """
    calls: dict[tuple[int, Kind], list[tuple[int, Entry]]] = {}
    for number, entry in enumerate(entries_of(units)):
        kind = entry.kind if has_guards(units[entry.unit].cpp) else "both"
        calls.setdefault((entry.unit, kind), []).append((number, entry))
    for index, unit in enumerate(units):
        if not unit.launches:
            calls[index, "both"] = []
    copies = []
    for (index, kind), entries in calls.items():
        scope = f"{_UNIT}{index}_{kind}" if in_namespaces else ""
        cases = [
            f"{_line_mark(index)}case {n}: {_call(units[index], scope, each)} break;" for n, each in entries
        ]
        copies.append((_copy(units[index], index, kind, scope), "\n".join(cases)))
    return [_library(copies)] if in_namespaces else [_library([each]) for each in copies]


def _line_mark(index: int) -> str:
    return f'#line 1 "{_UNIT}{index}"\n'


def _copy(unit: Unit, index: int, kind: Kind, scope: str) -> str:
    cpp = with_local_addresses(_with_empty_bodies(unit), unit.module)
    cpp = f"{_line_mark(index)}{with_checked_guards(cpp, kind, unit.module)}\n"
    if scope:
        cpp = f"namespace {scope} {{\n" + _C_LINKAGE.sub('extern "C++"', cpp) + "}\n"
    for macro in macros_for(kind):
        cpp = f"#define {macro} 1\n{cpp}#undef {macro}\n"
    return cpp


def _call(unit: Unit, scope: str, entry: Entry) -> str:
    block, kernel = block_of(unit.module, entry.kernel), function_named(unit.module, entry.kernel)
    pair = block.pair if entry.kind == "vector" else None
    name = pair.vector.name if pair else entry.kernel
    symbol = _symbols(unit)[name]
    sources = pair.vector_args if pair else range(entry.arity if kernel is None else len(kernel.args))
    arguments = ", ".join(call_arguments(unit.cpp, symbol, kernel, sources))
    is_stale = entry.kind != "cube" and (len(block.kinds) > 1 or must_reset_mask(unit.module, name))
    return "pto::shim::inherit_vector_mask(); " * is_stale + f"{scope}::{symbol}({arguments});"


def _library(copies: Sequence[tuple[str, str]]) -> str:
    return "\n".join(
        [
            *(cpp for cpp, _ in copies),
            "void ptofuzz_launch(int64_t pto_entry, const pto::shim::Argument* pto_args) {",
            "auto& pto_arg = *(const pto::shim::Argument(*)[])pto_args;",  # An array needs less code.
            "switch (pto_entry) {",
            *(cases for _, cases in copies),
            "}}\n",
        ]
    )


def _is_balanced(opens: Sequence[bool]) -> bool:
    depth = 0
    for is_open in opens:
        depth += 1 if is_open else -1
        if depth < 0:
            return False
    return depth == 0


def _symbols(unit: Unit) -> dict[str, str]:
    """A ptoas is handed the safe name, which `ptofuzz compile` in its place mangles once more."""
    names = [function.name for function in unit.module.functions] + [each.kernel for each in unit.launches]
    once = {name: cpp_symbol(name) for name in names}
    twice = {name: cpp_symbol(symbol) for name, symbol in once.items()}
    telling = {*twice.values()} - {*once.values()}
    return twice if telling and telling.intersection(re.findall(r"\w+", unit.cpp)) else once


def _with_empty_bodies(unit: Unit) -> str:
    """Ruling 13: a call to a declaration does nothing."""
    cpp, symbols = unit.cpp, _symbols(unit)
    for function in unit.module.functions:
        if function.is_declaration:
            prototype = rf"(\bvoid\s+{symbols[function.name]}\s*\([^;{{}}()]*\))\s*;"
            cpp = re.sub(prototype, r"\1 {}", cpp, count=1)
    return cpp
