"""A program of the edge corpus, with its options. It is kept as text, so that thousands load at once."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ptofuzz.execute.trial import Case
from ptofuzz.feedback.corpus import case_of, file_name, text_of
from ptofuzz.targets.configuration import OPTIONS
from ptoir.types import ARCHS, Arch

_HEADER = "// Earned edges as: "


@dataclass(frozen=True)
class Entry:
    program: str
    """As the feature corpus spells it."""
    arch: Arch
    options: frozenset[str]
    is_refused: bool

    @classmethod
    def of(cls, case: Case, *, is_refused: bool) -> Self:
        return cls(text_of(case), case.module.arch, case.options, is_refused)

    @classmethod
    def read(cls, text: str) -> Self | None:
        """Return the entry that a file holds; None if its first line is damaged."""
        header, _, program = text.partition("\n")
        try:
            fields = json.loads(header.removeprefix(_HEADER))
            options = frozenset(fields["options"]).intersection(OPTIONS)
            return cls(program, ARCHS[ARCHS.index(fields["arch"])], options, bool(fields["refused"]))
        except (ValueError, TypeError, KeyError):
            return None

    @property
    def text(self) -> bytes:
        fields = {"arch": self.arch, "options": sorted(self.options), "refused": self.is_refused}
        return f"{_HEADER}{json.dumps(fields)}\n{self.program}".encode()

    @cached_property
    def name(self) -> str:
        return file_name(self.text)

    def case(self) -> Case | None:
        """Return None if the program cannot be read."""
        case = case_of(self.program)
        return case and replace(case, options=self.options)
