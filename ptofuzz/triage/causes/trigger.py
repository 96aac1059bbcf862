"""The traits of a reduced program that a bug may need, without those that only come along."""

from collections.abc import Iterable, Set

from oracles.finding import LAST_USE, PLANNED
from ptofuzz.execute.trial import Case
from ptofuzz.programs.edit.flow import is_data
from ptofuzz.programs.traits import PLUMBING, RUN_TIME, STRUCTURE, detail_traits, op_traits
from ptofuzz.triage.causes.diagnosis import Diagnosis, is_meeting
from ptofuzz.triage.signature import ARCH, family_of, ops_named_in
from ptoir.dialect import OPS
from ptoir.ir import Module
from ptoir.op_table import ops_that
from ptoir.query import places_own_flags

OWN_FLAGS = "own flags"
CONSTRUCTS = frozenset(
    {
        *ops_that("loops", "branches", "nests", "calls"),
        *(name for name, op in OPS.items() if op.family == "cube"),
        *PLUMBING,
        *(f"pto.{name}" for name in ("tadd", "texpands", "tmov", "textract", "barrier")),
        "a5",
    }
)
"""What so many programs have that it sets no bug apart."""

_STANDS_FOR = {
    "integer": {"unsigned"},
    "16-bit float": {"8-bit float"},
    "pto.subset": {"pto.subview"},
    "pto.treshape": {"pto.bitcast"},
}
"""The traits that each may have been before reduction."""
_CUBE_INPUTS = frozenset({"left", "right", "bias", "scaling"})
_IMPLIED = {
    "acc tile": ("mat tile", "NZ tile", "left tile", "right tile", "bias tile", "scaling tile"),
    **dict.fromkeys(("pto.tmatmul", "pto.tmatmul.acc", "pto.tmatmul.bias"), ("acc tile", "integer")),
    "pto.mte_l0c_gm": ("pto.castptr", "addr", "a5"),
    "pre_quant": ("pto.tmatmul", "pto.mte_l0c_gm", "integer", "unsigned", "16-bit float", "8-bit float"),
}
"""What a program with each trait has for that trait's sake."""


def present_in(case: Case) -> set[str]:
    """Return every trait that a trigger may ask of a program of any size."""
    ops = op_traits(case.module).keys()
    own = [OWN_FLAGS] * places_own_flags(case.module)
    return {*ops, *map(family_of, ops), *detail_traits(case.module), *case.options, *own}


def are_among(traits: Iterable[str], present: Set[str]) -> bool:
    return all(present & {trait, *_STANDS_FOR.get(trait, ())} for trait in traits)


def trigger_of(diagnosis: Diagnosis) -> tuple[str, ...]:
    """Return the ops, then the details. Until the program is reduced, that is all that might matter."""
    found, module = diagnosis.finding, diagnosis.trial.case.module
    manner = diagnosis.site.manner if diagnosis.site else None
    ops: set[str] = set(op_traits(module))
    details: set[str] = set()
    if found.kind == "verifier-escape":  # A missing check is not told by how the rule was broken.
        ops = {diagnosis.culprit} - {""}
    elif found.kind == "nondeterminism" or diagnosis.route or (manner == "scalar" and diagnosis.is_decisive):
        ops = set()
    elif found.kind == "race" and places_own_flags(module):
        ops, details = set(), {OWN_FLAGS}
    elif found.kind == "race":
        ops = {name for name in ops if name in STRUCTURE or _is_unusual(name)}
    elif (is_meeting(diagnosis.site) or {PLANNED, LAST_USE} & diagnosis.facts) and not _is_one_op(module):
        ops &= STRUCTURE  # Which ops and types make two tiles meet is chance.
    elif manner == "scalar":  # So is the op that happens to use the number.
        ops = {name for name in _essentials(module)[0] if OPS[name].family in ("scalar", "control", "array")}
    else:
        ops, details = _essentials(module)
        if (found.kind == "fault" and ops - PLUMBING) or ARCH.search(found.key):
            details.discard("a5")  # Each arch has its own checks, so the arch is part of the symptom.
        named = ops_named_in(found.key)
        ops = {family_of(name) if name in named else name for name in ops}
        if named & PLUMBING:
            ops -= PLUMBING  # Whether the message came from the load or from the store is chance.
    return *sorted(ops), *sorted(details)


def _is_unusual(name: str) -> bool:
    """A race cannot do without some op on each of its pipes."""
    is_plain = name in CONSTRUCTS and (OPS[name].family != "cube" or name == "pto.tmatmul")
    return name.startswith("pto.") and not is_plain


def _essentials(module: Module) -> tuple[set[str], set[str]]:
    ops, details = set(op_traits(module)), set(detail_traits(module))
    if any(name.startswith("scf.") for name in ops):
        # Which arithmetic steers a loop or a branch is chance.
        ops = {name for name in ops if OPS[name].family != "scalar"}
    moved_to = {op["dst"].tile.loc for op in module.walk() if op.name == "pto.tmov"}
    if "acc tile" in details and moved_to <= _CUBE_INPUTS:
        ops.discard("pto.tmov")
    implied = {each for trait in ops | details for each in _IMPLIED.get(trait, ())}
    implied |= {trait.removeprefix(RUN_TIME) for trait in details if trait.startswith(RUN_TIME)}
    ops -= implied
    return ops - PLUMBING or (set() if "pre_quant" in details else ops), details - implied


def _is_one_op(module: Module) -> bool:
    """Whether one op has all the tiles. Which of its operands may share bytes is a matter of that op."""
    tiles = {op.result for op in module.walk() if op.name == "pto.alloc_tile"}
    working = [op for op in module.walk() if is_data(op) and op.name not in PLUMBING]
    return len(working) == 1 and tiles <= {*working[0].operands} and STRUCTURE.isdisjoint(op_traits(module))
