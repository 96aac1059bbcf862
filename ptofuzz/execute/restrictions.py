"""Refusals that a compiler intends. They are listed, and are no findings."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from compiler.results import Compilation
from oracles.diagnostics import normalize
from ptofuzz.programs.edit.written_out import with_cores, with_tmps
from ptoir.ir import Module

_OP = re.compile(r"'(\w+\.[\w.]+)' op ")


class Remedy(NamedTuple):
    """A way to write out what a program has left implicit."""

    words: str
    apply: Callable[[Module, Compilation], Module | None]


REMEDIES = (
    Remedy(
        "each `tmp` is written out",
        lambda module, refusal: with_tmps(module, _OP.findall(refusal.diagnostic)),
    ),
    Remedy(
        "each op's core is stated, by `pto.kernel_kind` or by sections", lambda module, _: with_cores(module)
    ),
)


class Restriction(NamedTuple):
    message: str
    """The diagnostic's first clause, without its numbers."""
    reason: str
    """Why it is taken to be intended."""

    @classmethod
    def of(cls, refusal: Compilation, reason: str) -> "Restriction":
        return cls(gist_of(refusal), reason)

    @property
    def op(self) -> str:
        return found[1] if (found := _OP.match(self.message)) else ""

    @property
    def wording(self) -> str:
        """The message without its op, since one restriction may hold for many."""
        return _OP.sub("", self.message).replace(f" {self.op.rpartition('.')[2]} ", " ")


def gist_of(refusal: Compilation) -> str:
    return normalize(refusal.diagnostic).partition("; ")[0]


def listed(counts: Mapping[Restriction, int]) -> list[dict[str, Any]]:
    """Return each restriction once, with the ops that it was met on, the most frequent first."""
    rows: dict[str, dict[str, Any]] = {}
    for each in sorted(counts):
        row = rows.setdefault(
            each.wording, {"message": each.message, "count": 0, "reason": each.reason, "ops": []}
        )
        row["count"] += counts[each]
        row["ops"] += {each.op} - {"", "func.func", *row["ops"]}
    return sorted(rows.values(), key=lambda row: -row["count"])


def in_words(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return [f"{row['message']}{_others(row['ops'])}. {row['reason']}" for row in rows]


def _others(ops: list[str]) -> str:
    return f" (also {', '.join(ops[1:])})" if ops[1:] else ""
