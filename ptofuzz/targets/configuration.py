"""The options with which a program is compiled: one table of them, and what excludes what."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ptoir.ir import Module
from ptoir.query import places_own_flags, uses_addresses

SYNC = "sync"


class Option(NamedTuple):
    word: str
    """What ptoas gets on its command line."""
    axis: str
    """Options on one axis exclude each other, and a user's word for one of them pins the axis."""
    is_default: Callable[[Module], bool] = lambda module: False
    is_essential: bool = False
    """Whether a program that has it by default means something else without it."""
    percent: int = 0
    """The share of a campaign's batches that choose it."""
    excluded_by: tuple[str, ...] = ()
    """Earlier rows with which it cannot be chosen."""


OPTIONS = {
    "a3": Option("--pto-arch=a3", "arch", lambda module: module.arch == "a3"),
    "a5": Option("--pto-arch=a5", "arch", lambda module: module.arch == "a5", is_essential=True),
    "level3": Option("--pto-level=level3", "level", uses_addresses, is_essential=True),
    "level1": Option("--pto-level=level1", "level", percent=25, excluded_by=("level3",)),
    "insert-sync": Option("--enable-insert-sync", SYNC, lambda module: not places_own_flags(module)),
    "graph-sync": Option("--enable-graph-sync-solver", SYNC),
    "barrier-sync": Option("--enable-inject-barrier-all-sync", SYNC),
    "bufid-sync": Option("--enable-bufid_sync", SYNC),
}
"""By the name that signatures and records use. Probes, campaigns, the reducer and replay all go by this."""


def varied_options() -> list[str]:
    return [name for name, option in OPTIONS.items() if option.percent]


@dataclass(frozen=True)
class Configuration:
    names: tuple[str, ...]
    """The options that ptofuzz passes, in the order of the table."""
    chosen: frozenset[str]
    """Those of them that the program does not have by default."""

    @property
    def words(self) -> list[str]:
        return [OPTIONS[name].word for name in self.names]


def configure(
    module: Module, chosen: Collection[str] = (), given: Sequence[str] = (), unknown: Collection[str] = ()
) -> Configuration:
    """Return a program's default options, with the `chosen` ones in their place where nothing excludes them.

    The user's words, `given`, pin their axes. `unknown` names the options that the compiler does not have.
    """
    pinned = {option.axis for option in OPTIONS.values() if value_of(given, option.word) is not None}
    by_axis: dict[str, str] = {}
    for name, option in OPTIONS.items():
        if option.axis in pinned or name in unknown:
            continue
        if option.is_default(module):
            by_axis.setdefault(option.axis, name)
        elif name in chosen and {*by_axis.values(), *named_in(given)}.isdisjoint(option.excluded_by):
            by_axis[option.axis] = name
    names = tuple(by_axis.values())
    return Configuration(names, frozenset(name for name in names if not OPTIONS[name].is_default(module)))


def value_of(words: Sequence[str], option: str) -> str | None:
    """Return the last value that a command line gives an option: `true` for a bare switch, None if absent."""
    name, takes_value, _ = option.lstrip("-").partition("=")
    value = r"[= ](\S+)" if takes_value else r"(?:=(\S+))?(?= |$)"
    values = re.findall(rf"(?:^| )--?{re.escape(name)}{value}", " ".join(words))
    return (values[-1] or "true").lower() if values else None


def named_in(words: Sequence[str]) -> frozenset[str]:
    """Return the options of the table that a command line switches on."""
    return frozenset(
        name
        for name, option in OPTIONS.items()
        if value_of(words, option.word) in (option.word.partition("=")[2] or "true", "1")
    )
