"""The flags that a program is compiled with."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ptoir.ir import Module
from ptoir.query import places_own_flags, uses_addresses

_INSERT_SYNC = "--enable-insert-sync"
# ptoas takes only one of these.
_SYNC_FLAG = re.compile(
    r"--?enable-(?:insert-sync|graph-sync-solver|inject-barrier-all-sync|bufid_sync)(?:=(\w+))?"
)
_NEEDED = ("--pto-arch=a5", "--pto-level=level3")
"""Without one of these a program means something else."""


def default_flags(module: Module) -> list[str]:
    """Ruling 10."""
    flags = [f"--pto-arch={module.arch}"]
    if uses_addresses(module):
        flags.append("--pto-level=level3")
    elif module.is_level1:
        flags.append("--pto-level=level1")
    if not places_own_flags(module):
        flags.append(_INSERT_SYNC)
    return flags


def flag_value(words: Sequence[str], name: str) -> str | None:
    values = re.findall(rf"(?:^| )--?{name}[= ](\S+)", " ".join(words))
    return values[-1].lower() if values else None


def flags_within(command: Sequence[str]) -> list[str]:
    """The words of a command that are meant for the compiler, and not for a wrapper in front of it."""

    def is_program(before: str, word: str) -> bool:
        is_known = "ptoas" in word or shutil.which(word) or os.path.isfile(word)  # noqa: PTH113
        return not word.startswith("-") and bool(is_known or not before.startswith("-"))

    programs = [place for place, pair in enumerate(pairwise(command), 1) if is_program(*pair)]
    return list(command[max(programs, default=0) + 1 :])


def _purpose(flag: str) -> str:
    return _INSERT_SYNC if _SYNC_FLAG.fullmatch(flag) else flag.partition("=")[0]


@dataclass
class Flags:
    given: tuple[str, ...]
    """The user's words, those within the command too. Each replaces our flag of the same purpose."""
    unknown: set[str] = field(default_factory=set)
    """Flags of ours that the compiler has refused."""

    def ours(self, module: Module) -> list[str]:
        return [flag for flag in self._wanted(module) if flag not in self.unknown]

    def _wanted(self, module: Module) -> list[str]:
        taken = set(map(_purpose, self.given))
        return [flag for flag in default_flags(module) if _purpose(flag) not in taken]

    def inserts_sync(self, module: Module) -> bool:
        switches = filter(None, map(_SYNC_FLAG.fullmatch, (*self.given, *self.ours(module))))
        return any((switch[1] or "true").lower() in ("true", "1") for switch in switches)

    def conflict(self, module: Module) -> str | None:
        """Why the compiler cannot take this program with these flags, if it cannot."""
        if missing := self.unknown.intersection(_NEEDED, self._wanted(module)):
            return f"this compiler has no {min(missing)}"
        level = flag_value(self.given, "pto-level")
        has_tiles = any(op.name == "pto.alloc_tile" for op in module.walk())
        if level and has_tiles and (level == "level3") != uses_addresses(module):
            return f"at {level}, tiles {'need' if level == 'level3' else 'cannot have'} an addr"
        return None
