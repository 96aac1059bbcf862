"""What the gate learns of each program: what NEW made of it, and OLD."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import NamedTuple, TypeVar

from ptofuzz.campaign.engine import Campaign
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.omissions import Omissions
from ptofuzz.execute.thorough import try_thoroughly
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.feedback.features import Features, program_features, rule_features
from ptofuzz.support.rows import Status
from ptoir.generations import Form, Syntax, unreadable_part
from ptoir.ir import Module
from ptoir.printer import print_module
from reference.results import Judgement

FINDINGS = "findings"
"""The stage of the stored findings."""
_CHUNK = 32

Item = TypeVar("Item")


class Program(NamedTuple):
    stage: str
    name: str
    case: Case


@dataclass(frozen=True)
class Attempt:
    """What one compiler made of one program."""

    status: Status
    detail: str
    failure: Trial | None
    was_judged: bool
    omissions: Omissions


@dataclass(frozen=True)
class Tried:
    new: Attempt
    old: Attempt | None
    is_dropped: bool
    """Whether NEW cannot be judged on a program that OLD passes, and that NEW ought to read."""
    text_hash: bytes
    difference: frozenset[str]
    has_varied: bool
    """These two are as in `Trial`."""
    lead: Case | None
    """The program, if NEW's C++ for it differs from OLD's and passes. One like it may not."""
    is_followed: bool
    stage: str = ""
    name: str = ""
    trial: Trial | None = None
    """Of a stored finding, whatever its outcome."""
    reached: Features = frozenset()
    """Of a replayed program, if NEW's output was built, ran and matched, or NEW rightly refused it."""

    @property
    def is_newly_restricted(self) -> bool:
        is_taken_by_old = (
            self.old is not None and self.old.status == "OK" and not self.old.omissions.restrictions
        )
        return is_taken_by_old and bool(self.new.omissions.restrictions)

    @property
    def is_newly_doubtful(self) -> bool:
        is_sure_on_old = self.old is not None and self.old.status == "OK" and not self.old.omissions.launches
        return is_sure_on_old and self.new.status == "OK" and self.new.omissions.launches > 0


def try_all(campaign: Campaign, programs: Sequence[Program]) -> Iterator[Tried]:
    return (tried for chunk in campaign.map(_try_programs, chunks(programs, _CHUNK)) for tried in chunk)


def chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _try_programs(harness: Harness, programs: Sequence[Program]) -> list[Tried]:
    trials = try_thoroughly(harness, [program.case for program in programs])
    return [
        replace(
            describe(harness, trial),
            stage=stage,
            name=name,
            trial=trial if stage == FINDINGS else None,
            reached=features_of(trial.case.module, trial.judgement)
            if trial.passes and trial.was_judged
            else frozenset(),
        )
        for (stage, name, _), trial in zip(programs, trials, strict=True)
    ]


def lost_forms(harness: Harness) -> frozenset[Form]:
    """Return the forms that OLD reads, and that NEW has neither kept nor replaced."""
    if harness.old is None or not harness.capabilities.compiles:
        return frozenset()
    return harness.capabilities.syntax.lost_since(harness.old.capabilities.syntax)


def describe(harness: Harness, trial: Trial) -> Tried:
    module, old = trial.case.module, trial.old
    owed = Syntax(harness.capabilities.syntax.forms | lost_forms(harness))
    # What NEW accepts and is skipped all the same is lost to a gap of the runtime.
    is_lost = trial.skipped and not trial.is_rightly_accepted and not unreadable_part(module, owed)
    return Tried(
        _attempt(trial),
        _attempt(old) if old else None,
        bool(is_lost and old and old.passes and old.was_judged),
        blake2b(print_module(module).encode(), digest_size=8).digest(),
        trial.difference,
        trial.has_varied,
        trial.case if trial.difference and trial.passes and trial.was_run else None,
        trial.case.is_followed,
        name=trial.case.file,
    )


def features_of(module: Module, judgement: Judgement) -> Features:
    """Return the features that a program has by the reference alone, whatever a compiler makes of it."""
    if judgement.verdict == "invalid":
        return rule_features(judgement.violations)
    return program_features(module, {op for each in judgement.expectations for op in each.executed})


def _attempt(trial: Trial) -> Attempt:
    figures = trial.was_judged, Omissions.of(trial)
    if found := trial.finding:
        return Attempt("FAIL", f"{found.kind}: {found.summary}", replace(trial, old=None), *figures)
    return Attempt("SKIP" if trial.skipped else "OK", trial.skipped, None, *figures)
