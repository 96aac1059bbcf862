"""Refusals that a compiler intends. They are listed, and are no findings."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from compiler.results import Compilation
from oracles.diagnostics import normalize
from ptofuzz.programs.edit.written_out import with_cores, with_tmps
from ptofuzz.targets.compiler import Compiled, Job

_OP = re.compile(r"'(\w+\.[\w.]+)' op ")


class Remedy(NamedTuple):
    """A way to give a compiler what it may have asked for. It returns None where it has nothing to change."""

    words: str
    apply: Callable[[Job, Compiled], Job | None]


def _with_tmps(job: Job, refused: Compiled, *, states_sizes: bool = False) -> Job | None:
    module = with_tmps(job.module, _OP.findall(refused.compilation.diagnostic), states_sizes=states_sizes)
    return Job(module, job.options) if module else None


def _with_cores(job: Job, refused: Compiled) -> Job | None:
    module = with_cores(job.module)
    return Job(module, job.options) if module else None


def _without_declining_pass(job: Job, refused: Compiled) -> Job | None:
    return job._replace(options=job.options - refused.declining) if job.options & refused.declining else None


REMEDIES = (
    Remedy("without the option that it names", _without_declining_pass),
    Remedy("once each `tmp` is written out", _with_tmps),
    Remedy(
        "once each `tmp` is written out, with the sizes that it serves",
        partial(_with_tmps, states_sizes=True),
    ),
    Remedy("once each op's core is stated, by `pto.kernel_kind` or by sections", _with_cores),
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
