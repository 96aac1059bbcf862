"""Trying programs on the workers. Results come in the order of the programs, whatever the order of work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ptofuzz.coverage.features import Features, program_features, rule_features
from ptofuzz.external import unknown_op
from ptofuzz.gate.subject import Subject
from ptofuzz.harness import Case, Harness, Trial
from ptofuzz.placement import with_placement_tried
from ptofuzz.tables import Status
from ptofuzz.workers import Workers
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


@dataclass(frozen=True)
class Tried:
    stage: str
    name: str
    new: Attempt
    old: Attempt | None = None
    is_unspecified: bool = False
    is_dropped: bool = False
    """Whether NEW no longer knows an op of a program that OLD passes."""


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
    earlier: Sequence[Trial | None] = subject.old.run(cases) if subject.old else [None] * len(cases)
    trials, results = with_placement_tried(subject, subject.run_new(cases)), []
    for (stage, name, case), trial, before in zip(programs, trials, earlier, strict=True):
        features = features_of(case.module, trial.judgement)
        new, old = _attempt(trial, features), _attempt(before, features) if before else None
        is_dropped = bool(old and old.status == "OK") and _lacks_an_op(subject, trial)
        tried = Tried(stage, name, new, old, trial.judgement.verdict == "unspecified", is_dropped)
        results.append((tried, features))
    return results


def _attempt(trial: Trial, features: Features) -> Attempt:
    if found := trial.finding:
        return Attempt("FAIL", f"{found.kind}: {found.summary}", trial)
    if trial.skipped:
        return Attempt("SKIP", trial.skipped)
    is_proven = trial.was_compared or trial.judgement.verdict == "invalid"
    return Attempt("OK", reached=features if is_proven else frozenset())


def _lacks_an_op(subject: Subject, trial: Trial) -> bool:
    """One that its syntax generation has."""
    is_foreign = subject.syntax and unreadable_part(trial.case.module, subject.syntax)
    return bool(trial.skipped and trial.compilation and unknown_op(trial.compilation) and not is_foreign)
