"""The options with which a program is compiled: one table of them, and what excludes what."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from ptoir.ir import Module
from ptoir.query import has_micro_ops, is_on_tiles, places_own_flags, uses_addresses
from ptoir.types import ARCHS, Arch

SYNC, PLANNER = "sync", "planner"
_EVENT_IDS = "--graph-sync-solver-event-id-max"


class Option(NamedTuple):
    word: str
    """What ptoas gets on its command line."""
    axis: str
    """Options on one axis exclude each other, and a user's word for one of them pins the axis."""
    is_default: Callable[[Module], bool] = lambda module: False
    is_essential: bool = False
    """Whether a program that has it by default means something else without it."""
    percent: int = 0
    """The share of a campaign's programs that choose it, of those that can."""
    excluded_by: tuple[str, ...] = ()
    """Earlier rows with which it cannot be chosen."""
    needs: tuple[str, ...] = ()
    """Earlier rows that the program must have by then. One on the same axis is replaced."""


def _is_for_vpto(module: Module) -> bool:
    return has_micro_ops(module) and not any(map(is_on_tiles, module.walk()))


VPTO = frozenset({"vpto", "emit-vpto"})
"""The options of the back end for micro-ops, which prints IR."""
REPRINTED = "reprinted"
"""The option that takes two calls: the second compiles the IR that the first has printed."""
OPTIONS = {
    "a3": Option("--pto-arch=a3", "arch", lambda module: module.arch == "a3"),
    "a5": Option("--pto-arch=a5", "arch", lambda module: module.arch == "a5", is_essential=True),
    "level3": Option("--pto-level=level3", "level", uses_addresses, is_essential=True),
    "level1": Option("--pto-level=level1", "level", percent=8, excluded_by=("level3",)),
    "insert-sync": Option("--enable-insert-sync", SYNC, lambda module: not places_own_flags(module)),
    "bufid-sync": Option("--enable-bufid_sync", SYNC, percent=16, needs=("a5", "insert-sync")),
    "graph-sync": Option("--enable-graph-sync-solver", SYNC, percent=18, needs=("insert-sync",)),
    "barrier-sync": Option("--enable-inject-barrier-all-sync", SYNC, percent=6, needs=("insert-sync",)),
    "one-event-id": Option(f"{_EVENT_IDS}=1", "event ids", percent=15, needs=("graph-sync",)),
    "two-event-ids": Option(f"{_EVENT_IDS}=2", "event ids", percent=15, needs=("graph-sync",)),
    "modern-planner": Option("--plan-memory-impl=modern", PLANNER, percent=25, excluded_by=("level3",)),
    "largest-first": Option(
        "--plan-memory-order-by-size", "order", percent=10, excluded_by=("level3", "modern-planner")
    ),
    "fusion": Option("--enable-op-fusion", "fusion", percent=25, excluded_by=("level1",), needs=("a5",)),
    "static-fusion": Option("--enable-shape-inference=false", "shapes", percent=20, needs=("fusion",)),
    "vpto": Option("--pto-backend=vpto", "back end", _is_for_vpto),
    "emit-vpto": Option("--emit-vpto", "output", _is_for_vpto),
    REPRINTED: Option("--mlir-print-ir-before-all", "printing", percent=4, excluded_by=("vpto",)),
}
"""By the name that signatures and records use. Probes, campaigns, the reducer and replay all go by this."""


def varied_options() -> list[str]:
    return [name for name, option in OPTIONS.items() if option.percent]


def with_needs(name: str) -> frozenset[str]:
    """Return an option and all that it needs."""
    return frozenset([name]).union(*map(with_needs, OPTIONS[name].needs))


def unsuited(given: Sequence[str], arch: Arch) -> str | None:
    """Return the first of the user's options that only another arch has."""
    others = set(ARCHS) - {arch}
    return next(
        (OPTIONS[name].word for name in sorted(named_in(given)) if others & {*OPTIONS[name].needs}), None
    )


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
    pinned, users = _pins(tuple(given))
    by_axis: dict[str, str] = {}
    for name, option in OPTIONS.items():
        if option.axis in pinned or name in unknown:
            continue
        if option.is_default(module):
            by_axis.setdefault(option.axis, name)
        elif name in chosen:
            has = users.union(by_axis.values())
            if has.isdisjoint(option.excluded_by) and has.issuperset(option.needs):
                by_axis[option.axis] = name
    names = tuple(by_axis.values())
    return Configuration(names, frozenset(name for name in names if not OPTIONS[name].is_default(module)))


@cache
def _pins(given: tuple[str, ...]) -> tuple[frozenset[str], frozenset[str]]:
    """Return the axes that the user's words pin, and the options that they switch on."""
    axes = (option.axis for option in OPTIONS.values() if value_of(given, option.word) is not None)
    return frozenset(axes), named_in(given)


def value_of(words: Sequence[str], option: str) -> str | None:
    """Return the last value that a command line gives an option: `true` for a bare switch, None if absent."""
    name, _, ours = option.lstrip("-").partition("=")
    value = r"[= ](\S+)" if ours not in ("", "false") else r"(?:=(\S+))?(?= |$)"
    values = re.findall(rf"(?:^| )--?{re.escape(name)}{value}", " ".join(words))
    return (values[-1] or "true").lower() if values else None


def named_in(words: Sequence[str]) -> frozenset[str]:
    """Return the options of the table that a command line switches on."""

    def is_on(word: str) -> bool:
        value = word.partition("=")[2]
        return value_of(words, word) in ((value,) if value else ("true", "1"))

    return frozenset(name for name, option in OPTIONS.items() if is_on(option.word))
