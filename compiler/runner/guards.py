"""Builds C++ for one kind of core, and makes an op under the other kind's guard show when it is run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compiler.runner.entries import Kind
from ptoir.ir import Module

MACROS: dict[Kind, str] = {"cube": "__DAV_CUBE__", "vector": "__DAV_VEC__"}
INERT = r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
"""Comments and literals."""

_TOKEN = re.compile(rf"{INERT}|^[ \t]*#[^\n]*|\)\s*\{{|[{{}}]|\breturn\b", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"#\s*(?:if\s+defined\s*\(\s*(\w+)\s*\)|ifdef\s+(\w+))\s*(?://.*)?")
_DIRECTIVE = re.compile(r"#\s*(if|el|endif)?")
_TILE_OP = re.compile(r"\b(?!TASSIGN|TRESHAPE)[TM][A-Z_0-9]{3,}[<(]")


class _Guard(NamedTuple):
    """Statements of a function between `#if defined(MACRO)` and `#endif`."""

    kind: Kind
    opening: re.Match[str]
    returns: list[re.Match[str]]
    closing: re.Match[str]

    @property
    def argument(self) -> str:
        return "true" if self.kind == "cube" else "false"


def has_guards(cpp: str) -> bool:
    return "__DAV_" in cpp


def macros_for(kind: Kind) -> list[str]:
    return [macro for each, macro in MACROS.items() if kind in (each, "both")]


def with_checked_guards(cpp: str, kind: Kind, module: Module) -> str:
    """Return the C++ with calls of the shim in the place of some guards. Every line keeps its number.

    A core of both kinds tells the shim which guard it is under. Any other traps at ops that are guarded for
    a kind of core which the program never names, since no core would run them.
    """
    if kind == "both":
        return edited(cpp, [edit for guard in _guards(cpp) for edit in _tracked(guard)])
    other: Kind = "cube" if kind == "vector" else "vector"
    if MACROS[other] not in cpp or _names_kind(module, other):
        return cpp
    return edited(
        cpp, [edit for guard in _guards(cpp) if guard.kind == other for edit in _trapped(guard, cpp)]
    )


def _names_kind(module: Module, kind: Kind) -> bool:
    is_stated = any(function.kernel_kind == kind for function in module.functions)
    return is_stated or any(op.name == f"pto.section.{kind}" for op in module.walk())


def _tracked(guard: _Guard) -> Iterator[tuple[int, int, str]]:
    yield *guard.opening.span(), f"pto::shim::enter_guard({guard.argument});"
    for each in guard.returns:
        yield each.start(), each.start(), "for (pto::shim::leave_guard();;) "
    yield *guard.closing.span(), "pto::shim::leave_guard();"


def _trapped(guard: _Guard, cpp: str) -> Iterator[tuple[int, int, str]]:
    start, end = guard.opening.start(), guard.closing.end()
    if _TILE_OP.search(cpp, start, end):
        yield (
            start,
            end,
            f"pto::shim::meet_foreign_guard({guard.argument});" + "\n" * cpp.count("\n", start, end),
        )


def edited(cpp: str, edits: list[tuple[int, int, str]]) -> str:
    """Replace each span by its text. An edit inside an earlier one is dropped."""
    parts, done = [], 0
    for start, end, text in sorted(edits):
        if start >= done:
            parts += [cpp[done:start], text]
            done = end
    return "".join([*parts, cpp[done:]])


def _guards(cpp: str) -> Iterator[_Guard]:
    """Yield the guards that stand where a statement can, and have no other branch."""
    kinds = {macro: kind for kind, macro in MACROS.items()}
    opened: list[tuple[Kind, re.Match[str], list[re.Match[str]]] | None] = []
    are_bodies: list[bool] = []
    for token in _TOKEN.finditer(cpp) if has_guards(cpp) else ():
        text = token[0].strip()
        if directive := _DIRECTIVE.match(text):
            if directive[1] == "if":
                opening = _OPENING.fullmatch(text)
                kind = opening and kinds.get(opening[1] or opening[2])
                opened.append((kind, token, []) if kind and any(are_bodies) else None)
            elif directive[1] == "el" and opened:
                opened[-1] = None
            elif directive[1] == "endif" and opened and (closed := opened.pop()):
                yield _Guard(*closed, token)
        elif text == "return":
            for each in filter(None, opened):
                each[2].append(token)
        elif text == "}":
            del are_bodies[-1:]
        elif text[0] in "){":
            are_bodies.append(text[0] == ")")
