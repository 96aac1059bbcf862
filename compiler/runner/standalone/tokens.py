"""Preprocessed C++ as tokens that know their place in the user's files, and their matching brackets."""

import re
from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

FILE_MARK = "ptofuzz_file_"
"""With its number, the name that a user's file has in line directives, and so in diagnostics."""

_TOKEN = re.compile(
    rf'^#line (?P<line>\d+) "{FILE_MARK}(?P<file>\d+)"\n|^#.*'
    r"""|(?P<token>R"(?P<tag>\w*)\((?s:.*?)\)(?P=tag)"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
    r"|\d(?:[\w.]|'\w)*|\w+|<<<|<<|::|->|[<=!]=|\S)",
    re.MULTILINE,
)
_OPENERS = {")": "(", "]": "[", "}": "{"}
_BEFORE_AN_EXPRESSION = ("return", "else", "do")


class Site(NamedTuple):
    """A place in the user's files."""

    file: Path
    line: int
    call: str = ""


class Tokens:
    def __init__(self, text: str, files: list[Path]) -> None:
        self.text = text
        self.words: list[str] = []
        self.starts: list[int] = []
        self.partners: dict[int, int] = {}
        """For each bracket other than an angle, the position of the one that goes with it."""
        self._files = files
        self._marks = [(0, 0, 1)]
        opened: list[int] = []
        for match in _TOKEN.finditer(text):
            if match["line"]:
                self._marks.append((match.end(), int(match["file"]), int(match["line"])))
            elif word := match["token"]:
                position = len(self.words)
                if word in ("(", "[", "{"):
                    opened.append(position)
                elif opened and self.words[opened[-1]] == _OPENERS.get(word):
                    self.partners[position] = opened[-1]
                    self.partners[opened.pop()] = position
                self.words.append(word)
                self.starts.append(match.start())

    def __getitem__(self, position: int) -> str:
        return self.words[position] if 0 <= position < len(self.words) else ""

    def end(self, position: int) -> int:
        return self.starts[position] + len(self.words[position])

    def spelled(self, first: int, stop: int) -> str:
        """Return some tokens on one line."""
        text = self.text[self.starts[first] : self.end(stop - 1)] if first < stop else ""
        return " ".join(re.sub(r"(?m)^#.*", "", text).split())

    def site(self, position: int, call: str = "") -> Site:
        offset = self.starts[position]
        start, file, line = self._marks[bisect_right(self._marks, offset, key=lambda mark: mark[0]) - 1]
        return Site(self._files[file], line + self.text.count("\n", start, offset), call)

    def after(self, position: int) -> int:
        """Return the position after a token, or after all that it opens."""
        return max(self.partners.get(position, position), position) + 1

    def after_angles(self, position: int) -> int:
        """Return the position after the template arguments that start here, or this one if none do."""
        depth, at = 0, position
        while self[position] == "<" and self[at] not in ("", ";", "{", *_OPENERS):
            depth += (self[at] == "<") - (self[at] == ">")
            at = self.after(at)
            if depth == 0:
                return at
        return position

    def before_angles(self, position: int) -> int:
        """Return the position before the template arguments that end here, or this one if none do."""
        depth, at = 0, position
        while self[position] == ">" and self[at] not in ("", ";", "}", *_OPENERS.values()):
            depth += (self[at] == ">") - (self[at] == "<")
            at = min(self.partners.get(at, at), at) - 1
            if depth == 0:
                return at
        return position

    def start_of_callee(self, name: int) -> int:
        """Return where the expression starts that ends in this name, such as `a[i].b` or `pto::c`."""
        at = name
        while True:
            link = at - 2 if self[at - 1] == "template" else at - 1
            if self[link] not in ("::", ".", "->"):
                return at
            at = self.before_angles(link - 1)
            while self[link] != "::" and self[at] in (")", "]") and at in self.partners:
                at = self.partners[at] - 1
            if not self.is_name(at):
                return link if self[link] == "::" else at + 1

    def is_name(self, position: int) -> bool:
        """Whether a token is an identifier, or a keyword that an expression cannot follow."""
        return self[position].isidentifier() and self[position] not in _BEFORE_AN_EXPRESSION

    def pieces(self, first: int, stop: int) -> list[range]:
        """Return the parts of a list of parameters, split at its own commas."""
        found, start, at = [], first, first
        while at < stop:
            if self[at] == ",":
                found.append(range(start, at))
                start = at + 1
            at = max(self.after(at), self.after_angles(at))
        return [*found, range(start, stop)] if first < stop else []
