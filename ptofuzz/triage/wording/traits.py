"""The ops and the circumstances of a finding, as a sentence names them."""

import re
from collections.abc import Iterable, Sequence

from ptofuzz.programs.traits import EXTRAS, OPTIONS, PLUMBING
from ptofuzz.targets import configuration
from ptoir.dialect import OPS
from ptoir.op_table import ops_that
from ptoir.types import ARCHS

_CONTROL = frozenset(ops_that("loops", "branches", "nests", "calls"))
_OP_NAME = re.compile(r"(pto|arith|scf|func|cf|math|memref)\.[\w.]+")
_HAS_PREPOSITION = re.compile(
    r"(across|after|at|before|between|by|from|in|inside|on|through|under|with|within|without) "
)
_PHRASES = {
    "tail": "with a partial valid shape",
    "run-time tail": "with a run-time valid shape",
    "integer": "on integers",
    "unsigned": "on unsigned integers",
    "16-bit float": "on 16-bit floats",
    "8-bit float": "on 8-bit floats",
    "addr": "with a given address",
    "run-time addr": "with a run-time address",
    "declaration": "with a function declaration",
    "own flags": "with the kernel's own flags",
    "vector barrier": "",
    "nested expression": "in a nested expression",
    "simulator": "",
}
"""Where a trait's own name would not do. An empty phrase is one that the rest of the title says already."""
_UNCOUNTED = re.compile(
    r"\w*_\w+|\w*[a-z][A-Z]\w*|\S*\d|.*(?<!s)s|(several|two|no|the|an?|rank|event|inferred) .*"
)
"""Identifiers, plurals and what has an article of its own."""


def short(op: str) -> str:
    """Return an op's name as people say it: `tadd`, but `scf.for`."""
    return op.removeprefix("pto.")


def ops_among(traits: Iterable[str]) -> list[str]:
    """Return the ops, with loops and branches last. Loads and stores count only if there is no other."""
    ops = sorted((each for each in traits if _is_op(each)), key=lambda name: name in _CONTROL)
    return [name for name in ops if name not in PLUMBING] or ops


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def qualifiers(traits: Iterable[str]) -> list[str]:
    """Return a phrase such as `with a view argument` for each trait that is no op, options first."""
    details = [each for each in dict.fromkeys(traits) if not _is_op(each) and not each.endswith(" op")]
    details.sort(key=lambda trait: (trait not in configuration.varied_options(), trait in ARCHS))
    return [*filter(None, map(_phrase, details))]


def joined(phrases: Sequence[str]) -> str:
    """Return `with a and b on c` for `with a`, `on c` and `with b`."""
    groups: dict[str, list[str]] = {}
    for phrase in phrases:
        preposition, _, rest = phrase.partition(" ")
        groups.setdefault(phrase if rest in ARCHS else preposition, []).append(rest)
    return " ".join(f"{key.split()[0]} {listed(rests)}" for key, rests in groups.items())


def _is_op(trait: str) -> bool:
    return trait in OPS or (trait != "pto.entry" and bool(_OP_NAME.fullmatch(trait)))


def _phrase(trait: str) -> str:
    if trait in _PHRASES:
        return _PHRASES[trait]
    if trait in ARCHS:
        return f"on {trait}"
    if trait in configuration.OPTIONS:
        return f"under {trait}"
    if _HAS_PREPOSITION.match(trait):
        return trait
    if re.fullmatch(r"[A-Z]\w* to [A-Z]\w*", trait):
        return f"from {trait}"
    if trait in (*OPTIONS, *EXTRAS) or _UNCOUNTED.fullmatch(trait) or " " not in trait:
        return f"with {trait}"
    return f"with {'an' if re.match(r'[aeio]|N[A-Z]', trait) else 'a'} {trait}"
