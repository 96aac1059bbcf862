"""Emitted C++ as lines, and the same C++ with marks that make the shim keep a journal of them.

Its lines are those of `laid_out`, which for a compiler's C++ are nearly always the file's own.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from compiler.runner.guards import INERT
from ptofuzz.triage.locate.layout import SCOPE, laid_out
from ptoir.cores import Kind

_INERT = re.compile(INERT, re.DOTALL)
_HELPER = re.compile(r"\b(inline|template|constexpr|struct|class|enum|union)\b")
_NO_STATEMENT = re.compile(r"}|;$|(else|case|default|using|typedef)\b|\w+:(?!:)")
_JUMP = re.compile(r"(return|goto|break|continue|if|while|for|do|switch)\b|{")
_DECISION = re.compile(r"(if|while|for)\b")
_COUNTER = re.compile(r"for \([\w: ]*?(\w+) = .*\{$")
_VARIABLE = re.compile(
    r"(?:[\w:]+(?:<[^=;]*>)?[ *&]+)*(\w+) = [^;]*;$|(?:[\w:]+(?:<[^=;]*>)?[ *&]+)+(\w+)[({][^;]+[)}];$"
)
_ELEMENT = re.compile(r"([(*].*?|\w+[\[.][^=]*?) = [^;]*;$")
_CALL = re.compile(r"(?:\[\[.*?\]\]\s*)?([\w:]+)(?:<[^;()=]*>)?\(")
_METHOD = re.compile(r"(\w+)\.(?:template )?([GS]etValue|SetValidShape)\(")
_RESHAPERS = ("TASSIGN", "TRESHAPE")
_RING_CALLS = ("TALLOC", "TPUSH", "TPOP", "TFREE")
_SIDE_EFFECT = re.compile(r"\+\+|--|[^=!<>]=[^=]")
_CONVERTED = re.compile(r"= \(\w+\) \(")
_OPERATOR = re.compile(r" (?:[-+*/%?&|^]|<<|>>|[<>=!]=?|&&|\|\|) ")
_NAMES = re.compile(r"// pto: (%.*)")
_WORD = re.compile(r"[A-Za-z_]\w*")
_NUMBERED = re.compile(r"\b(v|T|label)\d+\b")
_GUARD = re.compile(r"#\s*if(?:def\s+|\s+defined\s*\(\s*)__DAV_(CUBE|VEC)__")
_SHIM = "pto::shim::"
"""Without a leading `::`, which would keep the C++ from sharing a build."""


@dataclass(frozen=True)
class Statement:
    line: int
    function: int
    code: str
    """Without comments and the insides of literals."""

    @cached_property
    def call(self) -> tuple[str, str] | None:
        """The function that it begins by calling, and the arguments."""
        found = None if _JUMP.match(self.code) else _CALL.match(self.code)
        depth = 0
        for position in range(found.end() - 1, len(self.code)) if found else ():
            depth += {"(": 1, ")": -1}.get(self.code[position], 0)
            if found and not depth:
                return found[1].rpartition(":")[2], self.code[found.end() : position]
        return None

    @cached_property
    def variable(self) -> str | None:
        """The one that it gives a value, a tile's address and valid shape included."""
        if _JUMP.match(self.code):
            return counter[1] if (counter := _COUNTER.match(self.code)) else None
        if self.call:
            first = _WORD.match(self.call[1])
            return first[0] if first and self.call[0] in _RESHAPERS else None
        if (method := _METHOD.match(self.code)) and method[2] == "SetValidShape":
            return method[1]
        return (found[1] or found[2]) if (found := _VARIABLE.match(self.code)) else None

    @cached_property
    def element(self) -> str | None:
        """The element of an array or of global memory that it assigns."""
        found = None if self.variable or _JUMP.match(self.code) else _ELEMENT.match(self.code)
        return found[1] if found else None

    @property
    def shape(self) -> str:
        """The code without the numbers of its variables, which differ from one compilation to the next."""
        return _NUMBERED.sub(r"\1", self.code)

    @property
    def decides(self) -> bool:
        return bool(_DECISION.match(self.code))

    @property
    def is_pop(self) -> bool:
        return self.call is not None and self.call[0] == "TPOP"

    @property
    def nests(self) -> bool:
        """Whether it has several operators, or converts what one gives."""
        operators = sum(each != " = " for each in _OPERATOR.findall(self.code))
        return operators > 1 or (operators == 1 and _CONVERTED.search(self.code) is not None)

    def marks(self) -> tuple[str, str]:
        """Return what goes before it and after it."""
        before, after = f"{_SHIM}note_line({self.line});", ""
        if method := _METHOD.search(self.code):
            before += f" {_SHIM}note_tiles({{{method[1]}}});"
        elif self.call and self.call[0].isupper() and not _SIDE_EFFECT.search(self.call[1]):
            # A ring is left out, since the mark would copy it, and the end of a copy closes the ring.
            arguments = self.call[1].partition(",")[2] if self.call[0] in _RING_CALLS else self.call[1]
            tiles = f" {_SHIM}note_tiles({{{arguments}}});"
            if self.is_pop:  # Its tile has no address until afterwards.
                return before, tiles
            before += tiles
        if self.variable:
            after = f"{_SHIM}note_line({self.line}); " * self.decides + f"{_SHIM}note_value({self.variable});"
        elif self.element and not _SIDE_EFFECT.search(self.element):
            after = f"{_SHIM}note_value({self.element}); "
            after += f"{_SHIM}note_stored(&({self.element}), sizeof({self.element}));"
        elif self.decides:
            before += f" {_SHIM}note_words(0, 0);"
        return before, after


class Listing:
    def __init__(self, cpp: str) -> None:
        lines = laid_out(cpp)
        self.lines, self._origins = [each.text for each in lines], [each.origin for each in lines]
        self.statements = {each.line: each for each in _statements("\n".join(self.lines))}

    def in_file(self, line: int) -> int:
        """Return the number that a line has in the user's file."""
        return self._origins[line - 1] if 0 < line <= len(self.lines) else line

    def from_file(self, line: int) -> int:
        """Return the first line that has code of this one of the user's file."""
        return (
            line
            if line > self._origins[-1]
            else bisect_right(self._origins, line - 1) + (line in self._origins)
        )

    def marked(self, replaced: dict[int, str] | None = None) -> str:
        """Return the C++ with its marks, and with other code for some statements."""
        lines = list(self.lines)
        for line, statement in self.statements.items():
            before, after = statement.marks()
            lines[line - 1] = "\n".join((before, (replaced or {}).get(line, lines[line - 1]), after))
        return "\n".join(lines)

    def quote(self, line: int) -> str:
        return self.lines[line - 1].strip() if 0 < line <= len(self.lines) else ""

    def names_at(self, line: int) -> list[str]:
        """Return the values of the IR that a comment above the line says it computes."""
        above = (text for text in map(self.quote, (line - 1, line - 2)) if text != ";")
        found = _NAMES.match(next(above, ""))
        return [name.strip(" %") for name in found[1].split(",")] if found else []

    @cached_property
    def guards(self) -> dict[int, Kind]:
        """The kind of core for which each guarded line is compiled."""
        found: dict[int, Kind] = {}
        open_guards: list[Kind | None] = []
        for line, text in enumerate(map(str.strip, self.lines), 1):
            if text.startswith("#if"):
                guard = _GUARD.match(text)
                open_guards.append(None if not guard else "cube" if guard[1] == "CUBE" else "vector")
            elif text.startswith("#endif"):
                del open_guards[-1:]
            elif kind := next(filter(None, open_guards), None):
                found[line] = kind
        return found

    def first_guarded_op(self, after: int) -> int | None:
        """Return the next line that calls an op on tiles under another guard than that line's."""
        calls = ((line, each.call[0]) for line, each in self.statements.items() if line > after and each.call)
        ops = (line for line, name in calls if name.isupper() and name not in _RESHAPERS)
        return next(
            (line for line in ops if self.guards.get(line) not in (None, self.guards.get(after))), None
        )

    def setters(self, statement: Statement) -> Iterator[int]:
        """Yield the lines that give a value to a variable which this one names."""
        for word in dict.fromkeys(_WORD.findall(statement.code)):
            yield from self._setters.get((statement.function, word), ())

    def sets_alone(self, line: int) -> bool:
        """Whether all that a line does is to give a variable a value, and no other line does so."""
        statement = self.statements[line]
        return not statement.decides and self._setters.get(
            (statement.function, statement.variable or "")
        ) == [line]

    def users(self, statement: Statement, variable: str | None = None) -> list[int]:
        """Return the other lines of its function that name a variable: by default, the one that it sets."""
        others = (
            each
            for each in self.statements.values()
            if each.function == statement.function and each is not statement
        )
        return [each.line for each in others if (variable or statement.variable) in _WORD.findall(each.code)]

    def feeding(self, lines: Iterable[int]) -> set[int]:
        """Return these lines, and all from which a number may flow into them."""
        found = {line for line in lines if line in self.statements}
        pending = list(found)
        while pending:
            new = set(self.setters(self.statements[pending.pop()])) - found
            found |= new
            pending += new
        return found

    @cached_property
    def _setters(self) -> dict[tuple[int, str], list[int]]:
        found = defaultdict(list)
        for each in self.statements.values():
            if name := _WORD.search(each.variable or each.element or ""):
                found[each.function, name[0]].append(each.line)
        return found


def _statements(cpp: str) -> Iterator[Statement]:
    """Yield the lines that begin a statement in a function. A helper's work counts as its caller's."""
    bare = _INERT.sub(lambda inert: '""' * (inert[0][0] != "/") + "\n" * inert[0].count("\n"), cpp)
    depth, function, head, is_kernel, is_between = 0, 0, "", False, True
    for line, text in enumerate(bare.split("\n"), 1):
        code = text.strip()
        if not code or code.startswith("#"):
            continue
        if depth <= 0 and (code == "}" or SCOPE.fullmatch(code)):
            is_between = True
            continue
        if depth <= 0:
            head = code if is_between else f"{head} {code}"
            function, is_kernel = line, "(" in head and not _HELPER.search(head)
        elif is_kernel and is_between and not _NO_STATEMENT.match(code):
            yield Statement(line, function, code)
        depth += code.count("{") - code.count("}")
        is_between = code[-1] in ";{}:" and code.count("(") <= code.count(")")
