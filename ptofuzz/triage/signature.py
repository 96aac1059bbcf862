"""The name of a finding."""

import hashlib
import re
from dataclasses import dataclass

from oracles.finding import Finding
from oracles.kinds import Kind
from ptoir.dialect import OPS

_SLUG_WORDS = 5
_WORD = re.compile(r"[A-Za-z][A-Za-z\d]*(?:[._][A-Za-z\d]+)*")
ARCH = re.compile(r"\b(A2/A3|[aA][35])\b")
_OP_SPELLINGS = {name: name for name in OPS} | {
    name.removeprefix("pto.").replace(".", "_").upper(): name for name in OPS if name.startswith("pto.")
}
"""How a diagnostic names an op: as in the IR, or as in the ISA."""


@dataclass(frozen=True, slots=True)
class Signature:
    kind: Kind
    key: str
    """The broken rule, or the normalized diagnostic with each op's family for its name."""
    traits: tuple[str, ...]
    """The ops, details, facts and options without which the program passes."""

    @classmethod
    def parse(cls, kind: Kind, text: str) -> "Signature":
        head, _, traits = text.removesuffix("]").rpartition(" [")
        return cls(kind, head.partition(": ")[2], tuple(filter(None, traits.split(", "))))

    def __str__(self) -> str:
        return f"{self.kind}{f': {self.key}' if self.key else ''} [{', '.join(self.traits)}]"

    @property
    def slug(self) -> str:
        text = re.sub(r"\b(pto|arith|scf|func)\.", "", " ".join((self.key, *self.traits)).lower())
        words = list(dict.fromkeys(re.findall(r"[a-z0-9]{2,16}", text)))[:_SLUG_WORDS]
        return "-".join((self.kind, *words, hashlib.sha256(str(self).encode()).hexdigest()[:8]))


def family_of(op_name: str) -> str:
    return f"{OPS[op_name].family} op"


def ops_named_in(key: str) -> set[str]:
    return {_OP_SPELLINGS[word] for word in _WORD.findall(key) if word in _OP_SPELLINGS}


def general_key(finding: Finding) -> str:
    """One check or lowering serves a family of ops, and its message names whichever op and arch it met."""
    if finding.kind == "race":
        return finding.on_any_route().key
    return _WORD.sub(
        lambda word: f"<{OPS[_OP_SPELLINGS[word[0]]].family}>" if word[0] in _OP_SPELLINGS else word[0],
        ARCH.sub("<arch>", finding.key),
    )
