"""A sentence that takes as many of its circumstances as fit on a line."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ptofuzz.support.text import printable

LONGEST = 100
_LEAST_DETAIL = 44
"""The room that circumstances must leave to a tool's own words."""


class Phrase(NamedTuple):
    preposition: str
    rest: str
    is_setting: bool = False
    """Whether it follows the predicate, as `on a5` does, and not the subject, as `with tmp` does."""


class Sentence(NamedTuple):
    subject: str
    predicate: str
    detail: str = ""
    """What a tool or a rule said. It follows a colon, and is cut if it is too long."""
    told: Collection[str] = ()
    """The traits that it expresses in words of its own."""

    def with_phrases(self, phrases: Iterable[Phrase]) -> str:
        """Return one printable line. Earlier phrases have the first claim to its room."""
        detail = f": {self.detail}" * bool(self.detail)
        kept: list[Phrase] = []
        for phrase in phrases:
            if len(self._clause([*kept, phrase])) + min(len(detail), _LEAST_DETAIL) <= LONGEST:
                kept.append(phrase)
        line = " ".join(printable(self._clause(kept) + detail).split())
        return line if len(line) <= LONGEST else line[: LONGEST - 2].rpartition(" ")[0].rstrip(" ,:") + "..."

    def _clause(self, phrases: Sequence[Phrase]) -> str:
        before, after = (
            [each for each in phrases if each.is_setting == is_late] for is_late in (False, True)
        )
        return " ".join(filter(None, (self.subject, _joined(before), self.predicate, _joined(after))))


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _joined(phrases: Sequence[Phrase]) -> str:
    """Return `with a and b on c` for `with a`, `on c` and `with b`."""
    groups: dict[str, list[str]] = {}
    for phrase in phrases:
        groups.setdefault(phrase.preposition, []).append(phrase.rest)
    return " ".join(f"{preposition} {listed(rests)}" for preposition, rests in groups.items())
