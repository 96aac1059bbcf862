"""C++ laid out as a compiler would emit it: a statement to a line, and braces round every body.

Code that was edited or reformatted by hand can then be marked line by line.
"""

import re
from typing import NamedTuple

from compiler.runner.guards import INERT

SCOPE = re.compile(r'\b(?:namespace\b[\w:\s]*|extern\s*"[^"]*"\s*)\{')
"""A brace whose inside is still outside every function."""
_UNREAD = re.compile(rf"{INERT}|^[ \t]*#(?:\\\n|[^\n])*", re.DOTALL | re.MULTILINE)
_OUTER = re.compile(rf"{SCOPE.pattern}|(\)\s*)?(\{{)")
_CODE = re.compile(r"\S")
_BRACKET = re.compile(r"[][(){};]")
_HEADER = re.compile(r"(if|for|while|switch)\b\s*(?:constexpr\s*)?\(")
_LABEL = re.compile(r"(?:case\b(?:::|[^:;])*|\w+\s*):(?!:)")
_ELSE, _DO, _IF = re.compile(r"\s*else\b"), re.compile(r"do\b"), re.compile(r"if\b")
_BREAK, _JOINT = "\ue000", "\ue001"
"""They stand for a line break that is added, and for one that is taken out."""


class Line(NamedTuple):
    text: str
    origin: int
    """The line of the user's file on which it begins."""


def laid_out(cpp: str) -> list[Line]:
    lines, origin = [], 1
    for written in _Layout(cpp).text().split("\n"):
        for part in written.split(_BREAK):
            lines.append(Line(re.sub(rf"\s*{_JOINT}[\s{_JOINT}]*", " ", part), origin))
            origin += part.count(_JOINT)
        origin += 1
    return lines


class _Layout:
    def __init__(self, cpp: str) -> None:
        self._cpp, self._pieces = cpp, [*cpp, ""]
        self._code = _UNREAD.sub(_blanked, cpp)

    def text(self) -> str:
        position = 0
        while found := _OUTER.search(self._code, position):
            if found[1]:
                position = self._block(found.start(2))
            else:
                position = self._past_brackets(found.start(2)) if found[2] else found.end()
        return "".join(self._pieces)

    def _block(self, brace: int) -> int:
        """Lay out the statements between two braces. Like the other steps, it returns where it stopped."""
        position = self._next(brace + 1)
        while position < len(self._code) and self._code[position] != "}":
            self._begin_line(position)
            position = self._next(self._statement(position))
        self._begin_line(position)
        return position + 1

    def _statement(self, start: int) -> int:
        if self._code.startswith("{", start):
            return self._block(start)
        if header := _HEADER.match(self._code, start):
            end = self._body(self._joined(start, self._past_brackets(header.end() - 1)))
            if header[1] == "if" and (other := _ELSE.match(self._code, end)):
                arm = self._next(other.end())
                return self._statement(arm) if _IF.match(self._code, arm) else self._body(other.end())
            return end
        if loop := _DO.match(self._code, start):
            condition = self._body(loop.end())
            return self._joined(condition, self._past_semicolon(condition))
        if label := _LABEL.match(self._code, start):
            return label.end()
        return self._joined(start, self._past_semicolon(start))

    def _body(self, after: int) -> int:
        """Lay out what a header governs, with its opening brace on the header's line."""
        start = self._next(after)
        if self._code.startswith("{", start):
            return self._block(self._joined(after, start))
        if start >= len(self._code):
            return start
        self._pieces[after - 1] += " {"
        self._begin_line(start)
        end = self._statement(start)
        self._pieces[min(end, len(self._code)) - 1] += f"{_BREAK}}}"
        return end

    def _begin_line(self, position: int) -> None:
        if self._code[self._code.rfind("\n", 0, position) + 1 : position].strip():
            self._pieces[position] = _BREAK + self._pieces[position]

    def _joined(self, start: int, end: int) -> int:
        """Put some code on one line, without the comments that would swallow the rest of it."""
        unread = [*_UNREAD.finditer(self._cpp, start, end)] if "\n" in self._code[start:end] else None
        if unread is None or any(each[0].lstrip().startswith("#") for each in unread):
            return end
        for comment in (each for each in unread if each[0].startswith("/")):
            self._pieces[comment.start() : comment.end()] = self._code[comment.start() : comment.end()]
        self._pieces[start:end] = [each.replace("\n", _JOINT) for each in self._pieces[start:end]]
        return end

    def _next(self, position: int) -> int:
        return found.start() if (found := _CODE.search(self._code, position)) else len(self._code)

    def _past_brackets(self, opening: int) -> int:
        depth = 0
        for found in _BRACKET.finditer(self._code, opening):
            depth += (found[0] in "([{") - (found[0] in ")]}")
            if not depth:
                return found.end()
        return len(self._code)

    def _past_semicolon(self, position: int) -> int:
        """A macro may stand for a statement without one, and then ends with its block."""
        while (found := _BRACKET.search(self._code, position)) and found[0] not in ";}":
            position = self._past_brackets(found.start()) if found[0] in "([{" else found.end()
        return found.start() + (found[0] == ";") if found else len(self._code)


def _blanked(unread: re.Match[str]) -> str:
    """A literal keeps its quotes, so that it still counts as code."""
    blank = re.sub(r"[^\n]", " ", unread[0])
    return f'"{blank[2:]}"' if unread[0][0] in "\"'" else blank
