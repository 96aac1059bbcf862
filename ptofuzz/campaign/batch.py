"""A worker's task: try one batch of programs. It keeps nothing from batch to batch."""

import shlex
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import chain, islice
from typing import Any, NamedTuple

from ptofuzz.campaign.pairs import with_some_paired
from ptofuzz.campaign.siblings import try_siblings
from ptofuzz.campaign.variety import (
    suited_supply,
    with_options,
    with_some_repeated,
    without_left_out,
)
from ptofuzz.execute.compiling import Judged
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.omissions import Omissions
from ptofuzz.execute.own_races import without_own_races
from ptofuzz.execute.thorough import try_thoroughly
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.feedback.corpus import Member
from ptofuzz.feedback.edges.credit import Earnings, earning
from ptofuzz.feedback.features import program_features, rule_features
from ptofuzz.feedback.following import followers
from ptofuzz.feedback.supply import SupplySpec, supply
from ptofuzz.targets.compiler import UNTRIED
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.explaining import Explained, explain
from ptoir.dialect import DATA_FAMILIES, OPS
from ptoir.query import fingerprint
from reference.results import Verdict
from reference.tally import Tally, tally

_MADE_TOGETHER = 16
"""Enough to keep the generator in the CPU's caches, and few enough to stop soon after a deadline."""
_ALIKE_TO_RUN = 1
"""Of the programs for which NEW and OLD give one C++: proof that OLD passes some, and can vouch for NEW."""


@dataclass(frozen=True)
class Batch:
    spec: SupplySpec
    given: tuple[Case, ...]
    """Programs to try as they are, before those that the spec makes."""
    size: int
    deadline: float
    """A `Deadline`, if the batch is to cross to another machine."""
    known: tuple[Cause, ...]
    left_out: frozenset[str] = frozenset()
    """The ops that the compiler lacks, or fails on in their simplest use."""
    describe: Callable[[Harness, Trial], object] | None = None
    """As in `Plan`."""
    varies_options: bool = True
    boldness: int = 1
    """How many times as often as usual each option is chosen."""
    leads: tuple[Case, ...] = ()
    """Programs for which NEW differs from OLD. The batch starts with some like each."""


class Outcome(NamedTuple):
    """What one program adds to a campaign's figures."""

    fingerprint: int
    verdict: Verdict
    runs: int
    """Launches that were compared."""
    data_ops: int
    elements: Tally
    code: int | None
    """A hash of its C++, if that was built, run and compared."""
    flags: str | None
    """The compiler's option words, if the compiler got the program."""
    is_sibling: bool = False


@dataclass
class BatchResult:
    outcomes: list[Outcome] = field(default_factory=list)
    features: Counter[str] = field(default_factory=Counter)
    novel: list[Member] = field(default_factory=list)
    """Passing programs with a feature that had not been seen."""
    earnings: Earnings = field(default_factory=Earnings)
    failures: list[Explained] = field(default_factory=list)
    omissions: Omissions = field(default_factory=Omissions)
    reports: list[Any] = field(default_factory=list)
    """What `describe` has made of each program."""
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    wall_seconds: float = 0.0


def try_batch(harness: Harness, batch: Batch) -> BatchResult:
    started = time.monotonic()
    result = BatchResult()
    with earning(harness, batch.spec.steering, batch.deadline, result.earnings) as trials:
        trials += _tried(harness, batch)
    if batch.describe is None:
        result.failures = explain(harness, batch.known, [each for each in trials if each.finding])
    with harness.stopwatch.stage("bookkeeping"):
        for trial in trials:
            _record(harness, trial, batch, result)
            result.reports += [batch.describe(harness, trial)] if batch.describe else []
    result.cpu_seconds = harness.stopwatch.take()
    result.wall_seconds = time.monotonic() - started
    return result


def _tried(harness: Harness, batch: Batch) -> list[Trial]:
    if batch.describe:
        return try_thoroughly(harness, [*_cases(harness, batch)], _ALIKE_TO_RUN)
    judged = Judged()
    trials = harness.execute(harness.compile(_cases(harness, batch), judged))
    if batch.varies_options:
        trials += try_siblings(harness, trials, judged, batch.spec, batch.deadline)
    return without_own_races(harness.without_old(), harness.held_to_old(trials))


def _cases(harness: Harness, batch: Batch) -> Iterator[Case]:
    if batch.varies_options:
        made = suited_supply(harness, batch.spec, batch.boldness)
        made = with_options(made, harness, batch.spec, batch.boldness)
    else:
        made = supply(batch.spec)
    made = without_left_out(made, batch.left_out)
    made = with_some_paired(made, harness.compiler) if batch.describe and harness.old else made
    made = made if batch.describe else with_some_repeated(made, batch.spec.aim)
    cases = islice(chain(batch.given, followers(batch.leads, batch.spec), made), batch.size)
    group: deque[Case] = deque()
    while time.monotonic() < batch.deadline:
        if not group:
            with harness.stopwatch.stage("generating"):
                group += islice(cases, _MADE_TOGETHER)
        if not group:
            return
        yield group.popleft()


def _digest(cpp: str) -> int:
    return int.from_bytes(blake2b(cpp.encode(), digest_size=8).digest(), signed=True)


def _record(harness: Harness, trial: Trial, batch: Batch, result: BatchResult) -> None:
    module, judgement, seen = trial.case.module, trial.judgement, batch.spec.seen
    runs = zip(judgement.expectations, trial.execution.runs if trial.execution else (), strict=False)
    finished = [expectation for expectation, run in runs if run.status == "finished"]
    data_ops = sum(OPS[op.name].family in DATA_FAMILIES for op in module.walk())
    figures = judgement.verdict, len(finished), data_ops, tally(finished)
    code = _digest(trial.compilation.cpp) if trial.compilation and trial.was_compared else None
    was_tried = trial.compilation is not None and trial.compilation is not UNTRIED
    flags = shlex.join(harness.compiler.command_line(trial.case.job)) if was_tried else None
    result.outcomes.append(Outcome(fingerprint(module), *figures, code, flags, trial.case.is_sibling))
    result.omissions.add(Omissions.of(trial))
    if trial.case.is_sibling:
        return

    counted = judgement.expectations if batch.describe else finished
    executed = {op for expectation in counted for op in expectation.executed}
    if judgement.verdict == "valid" and not judgement.expectations:
        executed = set(module.walk())  # NEW and OLD agree on it, so the reference has not run it.
    features = program_features(module, executed) if executed else rule_features(judgement.violations)
    is_passing = executed and (batch.describe or not trial.finding)
    if is_passing and seen is not None and not result.features.keys() >= features.difference(seen):
        result.novel.append(Member(trial.case, features))
    result.features.update(features)
    if trial.case.way:
        result.features[trial.case.way] += 1
