"""When two signatures are taken for one bug."""

from dataclasses import replace

from oracles.finding import LAST_USE, PLANNED, Finding
from oracles.kinds import KINDS, WRONG_RUN_KINDS
from ptofuzz.programs.traits import PLUMBING
from ptofuzz.triage.race_traits import common_cause
from ptofuzz.triage.signature import SIMULATOR, Signature, are_among, general_key, sign
from ptoir.ir import Module


def is_twin(known: Signature, new: Signature) -> bool:
    """Both are of reduced programs."""
    return shows_as(known, new) or _differ_by_chance(known, new)


def shows_as(known: Signature, new: Signature) -> bool:
    """Whether the new one is another symptom of the known bug."""
    if _proven(known) != _proven(new):
        return False
    if known.has_symptom(new.kind, new.key):
        return known.kind == "race" and common_cause(known.traits) == common_cause(new.traits)
    if not (known.is_distinctive and new.kind in WRONG_RUN_KINDS):
        return False
    # One that does without an op of the known bug is another bug.
    lacks_only_details = new.is_distinctive and len(new.suspects) == len(known.suspects)
    return are_among(known.traits, {*new.traits}) or (
        lacks_only_details and are_among(new.traits, {*known.traits})
    )


def resembles(known: Signature, finding: Finding, module: Module) -> bool:
    """Whether a reduction would probably end at that bug or a twin, for when there is no time for one."""
    if not known.suits(finding):
        return False
    if known.kind == finding.kind == "race":
        # A circumstance is a fact about this very race, whereas most programs have a loop.
        has_its_cause = bool(causes := {*known.traits} - known.options) and causes <= finding.circumstances
        is_alike = known.has_symptom(finding.kind, general_key(finding))
        return is_alike and (has_its_cause or shows_as(known, sign(finding, module)))
    same_symptom = replace(known, kind=finding.kind, key=general_key(finding))
    return (
        known.is_distinctive and finding.kind in WRONG_RUN_KINDS and same_symptom.may_explain(finding, module)
    )


def _differ_by_chance(known: Signature, new: Signature) -> bool:
    """Whether one reduction got stuck with more traits than the other, or with others."""
    if known.kind in ("verifier-escape", "race") or not known.has_symptom(new.kind, new.key):
        return known == new
    if _proven(known) != _proven(new):
        return False
    if KINDS[known.kind].quotes_a_tool and " " in known.key:  # A bare signal says nothing.
        return not (known.suspects and new.suspects and known.suspects.isdisjoint(new.suspects))
    mine, theirs = ({*each.traits} - PLUMBING - {PLANNED} for each in (known, new))
    return bool(mine and theirs) and (are_among(mine, theirs) or are_among(theirs, mine))


def _proven(signature: Signature) -> set[str]:
    """A second run has shown these traits, so no reduction is merely stuck with them."""
    return {SIMULATOR, PLANNED, LAST_USE}.intersection(signature.traits) | signature.options
