"""Trying programs on the workers. Results come in the order of the programs, whatever the order of work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ptofuzz.execute.harness import Case, Harness, Trial
from ptofuzz.execute.omissions import Omissions
from ptofuzz.execute.own_races import without_own_races
from ptofuzz.execute.placement import with_placement_tried
from ptofuzz.feedback.features import Features, program_features, rule_features
from ptofuzz.gate.subject import Subject, run_every
from ptofuzz.pool.local import Workers
from ptofuzz.publish.tables import Status
from ptoir.generations import unreadable_part
from ptoir.ir import Module
from reference.results import Judgement

_CHUNK = 32


class Program(NamedTuple):
    stage: str
    name: str
    case: Case


@dataclass(frozen=True)
class Attempt:
    """What one compiler made of one program."""

    status: Status
    detail: str = ""
    failure: Trial | None = None
    reached: Features = frozenset()
    """Empty unless the program was built, ran and matched, or was rightly refused."""
    was_judged: bool = False
    omissions: Omissions = field(default_factory=Omissions)


@dataclass(frozen=True)
class Tried:
    stage: str
    name: str
    new: Attempt
    old: Attempt | None = None
    is_unspecified: bool = False
    is_dropped: bool = False
    """Whether NEW cannot be judged on a program that OLD passes, and that its syntax has."""


def features_of(module: Module, judgement: Judgement) -> Features:
    """By the reference alone."""
    if judgement.verdict == "invalid":
        return rule_features(judgement.violations)
    return program_features(module, {op for each in judgement.expectations for op in each.executed})


def subject_of(harness: Harness) -> Subject:
    """A worker's harness is the one that the gate forked it with."""
    assert isinstance(harness, Subject)
    return harness


def try_all(workers: Workers, programs: Sequence[Program]) -> Iterator[Tried]:
    chunks = [programs[start : start + _CHUNK] for start in range(0, len(programs), _CHUNK)]
    for future in [workers.submit(try_programs, chunk) for chunk in chunks]:
        yield from (tried for tried, _ in future.result())


def try_programs(harness: Harness, programs: Sequence[Program]) -> list[tuple[Tried, Features]]:
    """Each with the features that it has whatever a compiler makes of it."""
    subject, cases = subject_of(harness), [program.case for program in programs]
    earlier: Sequence[Trial | None] = [None] * len(cases)
    if subject.old:
        earlier = without_own_races(subject.old.target, run_every(subject.old.run, cases))
    trials = with_placement_tried(subject, without_own_races(subject.target, subject.run_new(cases)))
    results = []
    for (stage, name, case), trial, before in zip(programs, trials, earlier, strict=True):
        features = features_of(case.module, trial.judgement)
        new, old = _attempt(trial, features), _attempt(before, features) if before else None
        is_dropped = bool(old and old.status == "OK" and old.was_judged) and _is_dropped(subject, trial)
        tried = Tried(stage, name, new, old, trial.judgement.verdict == "unspecified", is_dropped)
        results.append((tried, features))
    return results


def _attempt(trial: Trial, features: Features) -> Attempt:
    figures = trial.was_judged, Omissions.of(trial)
    if found := trial.finding:
        return Attempt("FAIL", f"{found.kind}: {found.summary}", trial, frozenset(), *figures)
    if trial.skipped:
        return Attempt("SKIP", trial.skipped, None, frozenset(), *figures)
    return Attempt("OK", "", None, features if trial.was_judged else frozenset(), *figures)


def _is_dropped(subject: Subject, trial: Trial) -> bool:
    """A compiler that has moved to another syntax generation need not read the one that it left."""
    has_moved = subject.syntax and (subject.external is None or subject.external.learned.has_sub_tiles)
    is_foreign = subject.syntax and has_moved and unreadable_part(trial.case.module, subject.syntax)
    return bool(trial.skipped and not is_foreign)
