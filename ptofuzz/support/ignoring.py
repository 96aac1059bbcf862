"""The `[[ignore]]` tables of `ptofuzz.toml`: the bugs that a team has decided to live with."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

_LITERAL = re.compile(r"\\([*?])|\[([][])\]|(\[)")
"""An escaped wildcard, a bracket escaped as a shell would have it, or a bare bracket."""


@dataclass(frozen=True)
class Ignore:
    match: str
    """A glob in which only `*` and `?` are special, since every signature holds square brackets."""
    reason: str

    def matches(self, name: str) -> bool:
        # What is copied from a page or a chat may have other spaces.
        name, match = (" ".join(each.split()) for each in (name, self.match))
        pattern = _LITERAL.sub(lambda found: f"[{found[1] or found[2] or found[3]}]", match)
        return name == match or fnmatchcase(name, pattern)


Ignores = tuple[Ignore, ...]


def reason_to_ignore(ignores: Ignores, names: Iterable[str]) -> str | None:
    """Return the reason of the first table that matches one of a finding's names."""
    names = list(names)
    return next((each.reason for each in ignores if any(map(each.matches, names))), None)


def pattern_for(name: str) -> str:
    """Return the glob that matches this name and no other."""
    return re.sub(r"[*?]", r"\\\g<0>", name)
