"""Emitted C++ as lines, with the op that each call and loop stands for.

The Nth call of a name is the Nth op of that name. That is trusted only for names that both sides have equally
often, and only if all those come in the same order on both sides.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ptoir.ir import Module, Op

_CALL = re.compile(r"\s+(T[A-Z][A-Z_0-9]+)(<.*>)?\((.*)\);")
_LOOP = re.compile(r"\s+for \(.*\{")
_OBJECT = re.compile(r"\s+((?:Tile|GlobalTensor)<.*?>) (v\d+)(?: = \1)?(?:[({](.*)[)}])?;")
_ALIAS = re.compile(r"\s+using (T\d+) = (.*);")
_NUMBER = re.compile(r"\s+(?:const )?u?int\d+_t (v\d+) = (?:\(\w+\) )?(\w+);")


class Call(NamedTuple):
    line: int
    """An index into `Listing.lines`, as are `function` and the lines of a `Declaration`."""
    function: int
    name: str
    template: str
    args: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name}{self.template}({', '.join(self.args)});"


class Declaration(NamedTuple):
    """A tile or a window."""

    line: int
    function: int
    type: str
    name: str
    args: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.type} {self.name} = {self.type}({', '.join(self.args)});"


class Listing:
    def __init__(self, cpp: str, module: Module) -> None:
        self.lines = cpp.split("\n")
        self.calls: list[Call] = []
        self.loops: list[int] = []
        self.declarations: list[Declaration] = []
        self._bindings: dict[tuple[int, str], list[Call]] = {}
        self._numbers: dict[tuple[int, str], str] = {}
        self._read()
        names = {call.line: call.name for call in self.calls} | dict.fromkeys(self.loops, "FOR")
        self.ops = _matched(dict(sorted(names.items())), module)
        """By line, where it is known."""

    def _read(self) -> None:
        function, aliases = 0, dict[str, str]()
        for at, text in enumerate(self.lines):
            if text[:1].isalpha() or text.startswith("_"):
                function = at
            elif found := _ALIAS.fullmatch(text):
                aliases[found[1]] = found[2]
            elif found := _NUMBER.fullmatch(text):
                self._numbers[function, found[1]] = self._numbers.get((function, found[2]), found[2])
            elif _LOOP.fullmatch(text):
                self.loops.append(at)
            elif found := _CALL.fullmatch(text):
                call = Call(at, function, found[1], found[2] or "", _split(found[3]))
                if call.name == "TASSIGN":
                    self._bindings.setdefault((function, call.args[0]), []).append(call)
                else:
                    self.calls.append(call)
            elif found := _OBJECT.fullmatch(re.sub(r"\bT\d+\b", lambda name: aliases[name[0]], text)):
                self.declarations.append(Declaration(at, function, found[1], found[2], _split(found[3])))

    def users(self, declared: Declaration) -> list[Call]:
        return [c for c in self.calls if c.function == declared.function and declared.name in c.args]

    def declaration(self, call: Call, name: str) -> Declaration | None:
        return next((d for d in self.declarations if (d.function, d.name) == (call.function, name)), None)

    def binding(self, tile: Declaration) -> Call | None:
        """Return a tile's TASSIGN, if it has exactly one."""
        calls = self._bindings.get((tile.function, tile.name), [])
        return calls[0] if len(calls) == 1 else None

    def place(self, tile: Declaration | None) -> tuple[str, int] | None:
        """Return a tile's memory and address, if that is a constant."""
        if tile is None or not (binding := self.binding(tile)):
            return None
        address = self._numbers.get((tile.function, binding.args[1]), binding.args[1])
        return (tile.type.partition(",")[0], int(address)) if address.isdecimal() else None

    def is_visible(self, declared: Declaration, line: int) -> bool:
        """Whether a line comes after a declaration, and before the end of its block."""
        depth = self.depth(declared.line)
        inside = (at for at in range(declared.line, line) if self.lines[at].strip().startswith("}"))
        return declared.line < line and all(self.depth(at) >= depth for at in inside)

    def depth(self, line: int) -> int:
        return len(self.lines[line]) - len(self.lines[line].lstrip())

    def edited(self, changes: Mapping[int, str]) -> str:
        """Return the C++ with other statements on some lines. An empty one removes its line."""
        lines = (
            " " * self.depth(at) + changes[at] if at in changes else text
            for at, text in enumerate(self.lines)
        )
        return "\n".join(text for at, text in enumerate(lines) if changes.get(at) != "")


def _split(arguments: str | None) -> tuple[str, ...]:
    """Split at the commas that no bracket encloses. An operator `<` or `>` has spaces round it."""
    parts = [""]
    for piece in (arguments or "").split(", "):
        parts[-1] += piece
        brackets = Counter(re.sub(r" [<>=]+ |->", "", parts[-1]))
        if all(brackets[opener] == brackets[closer] for opener, closer in ("()", "<>", "{}")):
            parts.append("")
        else:
            parts[-1] += ", "
    return tuple(filter(None, parts))


def _matched(names: Mapping[int, str], module: Module) -> dict[int, Op]:
    ops = [(op.name.partition(".")[2].upper().replace(".", "_"), op) for op in module.walk()]
    in_cpp, in_ir = Counter(names.values()), Counter(name for name, _ in ops)
    lines = [at for at, name in names.items() if in_cpp[name] == in_ir[name]]
    ops = [(name, op) for name, op in ops if in_cpp[name] == in_ir[name]]
    if [names[at] for at in lines] != [name for name, _ in ops]:
        return {}
    return {at: op for at, (_, op) in zip(lines, ops, strict=True)}
