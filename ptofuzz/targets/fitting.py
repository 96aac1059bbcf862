"""Holding given C++ to the kernels of a program, and making it what the runner can call.

Every line keeps its number, so that a finding quotes the user's file.
"""

import re
from pathlib import Path
from typing import NamedTuple

from compiler.emit.cpp import scalar_type
from compiler.runner.guards import INERT
from compiler.symbols import cpp_symbol
from ptofuzz.support.errors import UsageError
from ptoir.ir import Function, Module, Value
from ptoir.pairs import Pair, pairs
from ptoir.types import SCALARS, Pointer, Scalar

_INERT = re.compile(INERT, re.DOTALL)
_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)"([^"\n]+)"', re.MULTILINE)
_DEFINITION = re.compile(r"\bvoid\s+(\w+)\s*\(((?:[^;{}()]|\([^;{}()]*\))*)\)\s*\{")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_PLAIN = re.compile(r"(?:(?:const|volatile|__\w+__)\s+)*(\w+)\s*(\*?)\s*\w*")
_SCALARS = {scalar_type(each): each for each in SCALARS.values() if each.bits >= 8} | {"int": SCALARS["i32"]}
_FLOW_BODY = re.compile(r"\binline(?= void __ptoas_\w+_impl\()")
"""Upstream's npu_validation flow makes a kernel such a function, which would pass for a helper."""
_OF_THE_TOOLKIT = re.compile(r'(?<=\s)\[aicore\](?=\s+void\b)|#[ \t]*include[ \t]*["<]kernel_operator\.h[">]')


class _Definition(NamedTuple):
    parameters: list[str]
    body: int
    """The offset of its opening brace."""


def fitted(text: str, path: Path, module: Module) -> str:
    """Return the C++ to build. Raises UsageError if it is for another kernel or signature."""
    code = _INERT.sub(lambda inert: _blanked(inert[0]), text)
    defined = {each[1]: _Definition(_split(each[2]), each.end() - 1) for each in _DEFINITION.finditer(code)}
    public = [each for each in module.functions if not (each.is_private or each.is_declaration)]
    for function in public:
        _require(function, defined, path)
    text = _without_launches(text, code)
    for pair in pairs(module):
        name = pair.cube.name.removesuffix("_aic")
        if name in defined and all(name != each.name for each in module.functions):
            text = _through_wrapper(text, code, pair, name, defined, path)
    for function in module.functions:
        if cpp_symbol(function.name) not in defined and function.name in defined:
            text = _renamed(text, function.name, cpp_symbol(function.name))
    return _INCLUDE.sub(lambda line: _include(line, path), _OF_THE_TOOLKIT.sub("", _FLOW_BODY.sub("", text)))


def _require(function: Function, defined: dict[str, _Definition], path: Path) -> None:
    name, args = function.name, function.args
    found = defined.get(cpp_symbol(name)) or defined.get(name)
    if found is None:
        others = ", ".join(each for each in defined if "ptoas_" not in each.lower())
        raise UsageError(
            f"{path} is not the C++ of @{name}: it defines no such function"
            + f", but {others}" * bool(others)
        )
    unlike = f"{path} is for another signature of @{name}"
    if len(found.parameters) != len(args):
        raise UsageError(f"{unlike}: the C++ has {len(found.parameters)} parameters, and the IR {len(args)}")
    for number, (parameter, arg) in enumerate(zip(found.parameters, args, strict=True), 1):
        if not _may_stand_for(parameter, arg):
            raise UsageError(f"{unlike}: parameter {number} is `{parameter}`, but %{arg.name} is {arg.type}")


def _may_stand_for(parameter: str, arg: Value) -> bool:
    """Only what is plainly unlike is refused. An alias may be anything, and bytes stand for any element."""
    plain, declared = _PLAIN.fullmatch(parameter), arg.type
    spelled = _SCALARS.get(plain[1]) if plain else None
    if plain is None or spelled is None or not isinstance(declared, Scalar | Pointer):
        return True
    if bool(plain[2]) != isinstance(declared, Pointer):
        return False
    if isinstance(declared, Scalar):
        return spelled.is_float == declared.is_float  # Releases differ in the width of an index.
    element = declared.element
    if spelled.size == 1 or element.kind == "coded":
        return True
    return spelled is element or (spelled.size == element.size and not (spelled.is_float or element.is_float))


def _through_wrapper(
    text: str, code: str, pair: Pair, name: str, defined: dict[str, _Definition], path: Path
) -> str:
    """Start both kinds of core at the function that a board launches. The flow copies the pair into it."""
    count = len(pair.cube.args)
    if len(defined[name].parameters) != count or pair.vector_args[:count] != tuple(range(count)):
        raise UsageError(f"{path}: {name} does not take the arguments that both its functions have")
    names = [f"argument{number}" for number in range(count)]
    parameters = ", ".join([*(f"auto {each}" for each in names), "auto..."])
    for function in pair:
        if function.name in defined and len(re.findall(rf"\b{function.name}\b", code)) == 1:
            start = defined[function.name].body + 1
            end = _end_of_block(code, start)
            text = text[:start] + _blanked(text[start:end]) + text[end:]
    for function in pair:
        text = _renamed(text, function.name, f"{function.name}_")
        text += f"\ninline void {cpp_symbol(function.name)}({parameters}) {{ {name}({', '.join(names)}); }}\n"
    return text


def _without_launches(text: str, code: str) -> str:
    """Empty the host's functions that launch with `<<<>>>`, which is no C++."""
    for each in _DEFINITION.finditer(code) if "<<<" in code else ():
        start, end = each.end(), _end_of_block(code, each.end())
        if "<<<" in code[start:end]:
            text = text[:start] + _blanked(text[start:end]) + text[end:]
    return text


def _end_of_block(code: str, start: int) -> int:
    depth = 1
    for brace in re.finditer(r"[{}]", code[start:]):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return start + brace.start()
    return start


def _renamed(text: str, name: str, other: str) -> str:
    return re.sub(rf"(?<![\w.:]){re.escape(name)}(?=\s*\()", other, text)


def _include(line: re.Match[str], path: Path) -> str:
    """The C++ is built elsewhere, so a header beside it is named by its whole path."""
    header = path.absolute().parent / line[2]
    quoted = f"<{header}>" if '"' in str(header) else f'"{header}"'
    return line[1] + quoted if not line[2].startswith("pto/") and header.is_file() else line[0]


def _split(parameters: str) -> list[str]:
    while _TEMPLATE_ARGUMENTS.search(parameters):
        parameters = _TEMPLATE_ARGUMENTS.sub("", parameters)
    return [" ".join(each.split()) for each in parameters.split(",") if each.strip() not in ("", "void")]


def _blanked(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)
