"""The ops and the circumstances of a finding, as a sentence names them."""

import re
from collections.abc import Iterable

from oracles.finding import PLANNED
from oracles.races.circumstances import HAZARDS, OF_GM
from ptofuzz.programs.traits import PLUMBING
from ptofuzz.targets.configuration import OPTIONS
from ptofuzz.triage.wording.sentence import Phrase
from ptoir.dialect import OPS
from ptoir.op_table import PLAINER_OPS, ops_that
from ptoir.types import ARCHS

CONTROL = frozenset(ops_that("loops", "branches", "nests", "calls"))
_STAND_INS = frozenset(name for names in PLAINER_OPS.values() for name in names)
"""The reducer puts these in the place of ops that do not matter."""
_OP_NAME = re.compile(r"(pto|arith|scf|func|cf|math|memref)\.[\w.]+")
_PATH = re.compile(r"(across|after|before|between|inside|through|under|within) (.+)")
_ATTRIBUTE = re.compile(r"(at|by|from|in|of|on|with|without) (.+)")
_SPELLED_OUT = {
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
    "two allocations": "between two allocations",
    "into or out of a loop": "across the start or end of a loop",
    "into or out of a section": "across the start or end of a section",
    "global memory": "through global memory",
}
"""Where a trait's own name would not do."""
_UNCOUNTED = re.compile(r"\S+|.*\d|.*(?<!s)s|(several|two|no|the|an?|event|inferred|to) .*")
"""Identifiers, plurals, and what has an article of its own."""


def short(op: str) -> str:
    """Return an op's name as people say it: `tadd`, but `scf.for`."""
    return op.removeprefix("pto.")


def ops_among(traits: Iterable[str]) -> list[str]:
    """Return the ops, the most telling first. Loads and stores count only if there is no other."""
    ops = sorted(filter(_is_op, traits), key=lambda name: (name in _STAND_INS, name in CONTROL))
    return [name for name in ops if name not in PLUMBING] or ops


def phrases_for(traits: Iterable[str]) -> list[Phrase]:
    """Return a phrase such as `with a view argument` for each trait but ops, families and causes."""
    return [_phrase(each) for each in traits if not (_is_op(each) or re.fullmatch(r"\w+ op|cause \w+", each))]


def _is_op(trait: str) -> bool:
    return trait in OPS or (trait != "pto.entry" and bool(_OP_NAME.fullmatch(trait)))


def _phrase(trait: str) -> Phrase:
    trait = _SPELLED_OUT.get(trait, trait)
    if trait in OPTIONS:
        return Phrase("on" if trait in ARCHS else "under", trait, is_setting=True)
    if trait == PLANNED:
        return Phrase("with", trait, is_setting=True)
    if trait.removesuffix(OF_GM) in HAZARDS:
        return Phrase("in", f"a {trait}", is_setting=True)
    if re.fullmatch(r"[A-Z]\w* to [A-Z]\w*", trait):
        return Phrase("from", trait, is_setting=True)
    if found := _PATH.fullmatch(trait) or _ATTRIBUTE.fullmatch(trait):
        return Phrase(found[1], found[2], is_setting=found.re is _PATH)
    article = "" if _UNCOUNTED.fullmatch(trait) else "an " if re.match(r"[aeio]|N[A-Z]", trait) else "a "
    return Phrase("with", article + trait)
