"""A bug, as far as experiments have pinned it down."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from oracles.finding import LAST_USE, PLANNED
from oracles.kinds import KINDS
from ptofuzz.programs.traits import PLUMBING, STRUCTURE
from ptofuzz.triage.causes.diagnosis import SIMULATOR, Diagnosis
from ptofuzz.triage.causes.trigger import CONSTRUCTS, OWN_FLAGS, are_among, present_in, trigger_of
from ptofuzz.triage.signature import Signature, family_of, general_key
from ptoir.dialect import OPS
from ptoir.op_table import ops_that

_FLOW = frozenset({*ops_that("loops", "branches"), OWN_FLAGS})
"""With no more than these, a race is told by its pipes."""

Lead = tuple[tuple[str, ...], frozenset[str], frozenset[str]]
"""A place with its marks and mode. Failures that differ in this are looked into separately."""


def lead_of(diagnosis: Diagnosis) -> Lead:
    return diagnosis.place, diagnosis.telling_marks, diagnosis.mode


@dataclass(frozen=True)
class Cause:
    signature: Signature
    """That of the finding which stands for it."""
    place: tuple[str, ...]
    marks: frozenset[str]
    mode: frozenset[str]
    trigger: frozenset[str]
    """The ops, details and options that its program could not do without."""
    is_decisive: bool
    spare: frozenset[str] = frozenset()
    """The details of the trigger that no passing neighbour lacks: a reduction may be stuck with them."""
    remedies: tuple[str, ...] = ()
    """The words of the edits that make its reproducer pass."""

    @classmethod
    def of(cls, diagnosis: Diagnosis, *, is_reduced: bool, suits_any_op: bool = False) -> "Cause":
        """`suits_any_op` says that the culprit's siblings have been seen to fail in its place."""
        if is_reduced and diagnosis.route and STRUCTURE & present_in(diagnosis.trial.case):
            diagnosis = replace(diagnosis, route="")  # An op on the wrong pipe needs no loop or view.
        found, options = diagnosis.finding, diagnosis.trial.case.options
        traits, marks = trigger_of(diagnosis), diagnosis.telling_marks
        if suits_any_op:
            traits = tuple(family_of(each) if each == diagnosis.culprit else each for each in traits)
            marks -= {diagnosis.culprit}
        elif found.kind == "race" and is_reduced and not _FLOW.issuperset(traits):
            marks = marks - {diagnosis.culprit} | diagnosis.racing_ops.intersection(traits)
        elif diagnosis.culprit in PLUMBING and is_reduced and _rare(traits):
            marks -= {diagnosis.culprit}  # A rare operand that the plainest op shows may spoil any op.
        is_decisive = diagnosis.is_decisive or (is_reduced and bool(diagnosis.route))
        shown = marks if found.kind == "race" else marks - {diagnosis.culprit}
        named = *[SIMULATOR] * found.is_in_pto_isa, *traits, *sorted(shown), *sorted(options)
        signature = Signature(found.kind, general_key(found), tuple(dict.fromkeys(named)))
        trigger = options.union(() if is_decisive else traits)
        return cls(signature, diagnosis.place, marks, diagnosis.mode, trigger, is_decisive)

    @property
    def lead(self) -> Lead:
        return self.place, self.marks, self.mode

    def needs_a_rarity_of(self, failure: Diagnosis) -> bool:
        """Whether it needs more than what most programs have, and the failure's program has that too."""
        shared = (
            self.trigger & present_in(failure.trial.case) | self.marks & {PLANNED, LAST_USE} & failure.marks
        )
        return _rare(shared - self.marks.intersection(OPS))

    @property
    def suspect(self) -> str | None:
        """The op to steer round: one that fails all by itself, and that no construct is built of."""
        traits = {*self.signature.traits} - {"a5"}
        name = traits.pop() if len(traits) == 1 else ""
        return name if name in OPS and name not in CONSTRUCTS | STRUCTURE else None

    def fits(self, failure: Diagnosis) -> bool:
        """Whether a failure begins where this bug does, in a program that has all that it needs."""
        is_there = (self.place, self.mode) == (failure.place, failure.mode) and self.marks <= failure.marks
        return is_there and are_among(self.trigger, present_in(failure.trial.case))

    def is_same_as(self, new: "Cause") -> bool:
        """Both are of reduced programs. One that is shown to need more or less than this is another bug."""
        if self.lead != new.lead:
            return False
        # A tool's message says more than any further trait, but a bug that needs less has spread.
        is_quoted = KINDS[self.signature.kind].quotes_a_tool and " " in self.signature.key
        if is_quoted and are_among(self.trigger, new.trigger):
            return True
        if self.trigger <= new.trigger:
            return new.trigger - self.trigger <= new.spare
        return new.trigger < self.trigger and self.trigger - new.trigger <= self.spare.union(
            OPS if is_quoted else ()
        )

    def seen_as(self, failure: Diagnosis) -> "Cause":
        """Return this cause as it showed in a failure that has been reduced to it."""
        marks = self.marks & failure.marks
        if marks != self.marks and not self.needs_a_rarity_of(failure):
            marks = failure.telling_marks
        is_decisive = self.is_decisive and (self.place, self.marks) == (failure.place, marks)
        trigger = self.trigger if is_decisive == self.is_decisive else frozenset(trigger_of(failure))
        return replace(
            self,
            place=failure.place,
            marks=marks,
            mode=failure.mode,
            trigger=trigger,
            is_decisive=is_decisive,
        )


def _rare(traits: Iterable[str]) -> bool:
    return any(each not in CONSTRUCTS and not each.endswith(" op") for each in traits)
