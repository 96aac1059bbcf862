"""Joins complete C++ files into one, so that a single compiler call builds them all."""

import re
from collections.abc import Iterator, Sequence

from compiler.runner.arguments import call_arguments
from compiler.runner.local_pointers import with_local_addresses
from compiler.runner.unit import Unit
from compiler.runner.vector_mask import must_reset_mask
from compiler.symbols import cpp_symbol

_UNIT = "ptofuzz_unit_"
UNIT_MARK = re.compile(rf"{_UNIT}(\d+)")
"""How a unit's position shows in diagnostics: in its file name, and in its namespace."""

_INERT = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""", re.DOTALL)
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


def join_units(units: Sequence[Unit], *, in_namespaces: bool) -> str:
    """The units, then `ptofuzz_launch`, which numbers the kernels as `kernels_of` does."""
    parts = []
    for index, unit in enumerate(units):
        cpp = _with_empty_bodies(unit)
        cpp = with_local_addresses(cpp, unit.module)
        cpp = f'#line 1 "{_UNIT}{index}"\n{cpp}\n'
        if in_namespaces:
            cpp = f"namespace {_UNIT}{index} {{\n" + _C_LINKAGE.sub('extern "C++"', cpp) + "}\n"
        parts.append(cpp)
    parts.append("void ptofuzz_launch(int64_t pto_kernel, const pto::shim::Argument* pto_args) {")
    parts.append("auto& pto_arg = *(const pto::shim::Argument(*)[])pto_args;")  # An array needs less code.
    parts.append("switch (pto_kernel) {")
    symbols = [_symbols(unit) for unit in units]
    for number, (index, kernel, arity) in enumerate(kernels_of(units)):
        scope = f"{_UNIT}{index}" if in_namespaces else ""
        symbol = symbols[index][kernel]
        function = next((each for each in units[index].module.functions if each.name == kernel), None)
        arguments = ", ".join(call_arguments(units[index].cpp, symbol, function, arity))
        parts.append(f'#line 1 "{_UNIT}{index}"')
        start = "pto::shim::inherit_vector_mask(); " if must_reset_mask(units[index].module, kernel) else ""
        parts.append(f"case {number}: {start}{scope}::{symbol}({arguments}); break;")
    return "\n".join([*parts, "}}\n"])


def kernels_of(units: Sequence[Unit]) -> Iterator[tuple[int, str, int]]:
    """The unit's position, the name and the number of arguments of each kernel that is launched."""
    for index, unit in enumerate(units):
        for kernel, arity in dict.fromkeys((launch.kernel, len(launch.args)) for launch in unit.launches):
            yield index, kernel, arity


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
