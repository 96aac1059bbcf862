"""Markdown in which text from a kernel or a diagnostic stays text: unless it is plain, it stands in code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

CUT = "[cut here]"
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = re.compile(
    r"""(?!.*(://|www\.|\b_|_\b|:\w+:))[a-z][\w ,.:;()/'"=+%?!-]*""", re.ASCII | re.IGNORECASE
)
_ROW_CHARACTERS = 100


def printable(text: str) -> str:
    """Without what would steer a terminal, reverse a line or fail to encode."""
    return _UNPRINTABLE.sub("\ufffd", re.sub(r"\r\n?", "\n", text))


def one_line(value: object) -> str:
    return " ".join(printable(str(value)).split())


def _fence(text: str, least: int) -> str:
    """Longer than any run of backticks in the text, which therefore cannot close it."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


@dataclass(frozen=True)
class Markdown:
    limit: int | None = None
    """On the characters of each text. It is cut before it is fenced, so a fence is always closed."""

    def block(self, text: str, language: str = "text") -> str:
        text = self._cut(printable(text).rstrip(), "\n")
        return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"

    def phrase(self, value: object) -> str:
        """Return it as prose if nothing in it could format, link or mention, and else as code."""
        text = one_line(value)
        return text if _PLAIN.fullmatch(text) and text == self._cut(text, " ") else self.span(text)

    def span(self, value: object) -> str:
        text = self._cut(one_line(value), " ") or " "
        padding = " " * ("`" in text)
        return f"{_fence(text, 1)}{padding}{text}{padding}{_fence(text, 1)}"

    def table(self, header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
        kept = rows[: self.limit and self.limit // _ROW_CHARACTERS]
        lines = [header, ["---"] * len(header), *([*map(self._cell, row)] for row in kept)]
        lines += [[CUT]] * (len(kept) < len(rows))
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def _cell(self, value: object) -> str:
        # Renderers differ on whether a backslash of the text would undo the escape of a bar after it.
        return self.span(value).replace("\\|", "\\ |").replace("|", "\\|")

    def _cut(self, text: str, separator: str) -> str:
        return text if self.limit is None or len(text) <= self.limit else text[: self.limit] + separator + CUT
