"""Planning batches, taking in their results, and keeping to the time."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from compiler.results import ToolError
from ptofuzz.campaign.atheris_engine import AtherisEngine
from ptofuzz.campaign.batch import Batch, BatchResult, try_batch
from ptofuzz.campaign.figures import Figures
from ptofuzz.campaign.guide import Guide
from ptofuzz.campaign.ledger import Ledger, Symptom, symptom
from ptofuzz.campaign.pacing import FIRST_BATCH, UNTIMED_BATCH, next_batch_size
from ptofuzz.campaign.supply import Recipe
from ptofuzz.findings.record import Dossier
from ptofuzz.findings.store import prepare
from ptofuzz.findings.triage import dossier_of, triage
from ptofuzz.harness import Case, Harness, Trial
from ptofuzz.preflight import check_compiler, check_runtime
from ptofuzz.stopwatch import cpu_seconds
from ptofuzz.target import Target
from ptofuzz.workers import Workers
from ptoir.generations import unreadable_part
from ptoir.ir import Module
from ptoir.types import Arch

REDUCE_SECONDS = 40.0
_GRACE_SECONDS = 10.0
"""How far past the campaign's time a reduction may go."""
_LEAST_SECONDS = 2.0
"""Left for fuzzing, however long the start has taken."""
_MOST_INTERNAL_ERRORS = 25

T = TypeVar("T")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    target: Target
    archs: tuple[Arch, ...]
    seed: int
    jobs: int
    crashes: Path
    state: Path
    seconds: float | None = None
    programs: int | None = None
    stop_at_first: bool = False
    is_guided: bool = True
    uses_atheris: bool = False
    own_kernels: tuple[Case, ...] = ()


class Campaign:
    def __init__(self, settings: Settings) -> None:
        self._started = time.monotonic()
        self.settings = settings
        self.figures = Figures()
        self.ledger = Ledger(settings.crashes)
        self.guide = Guide(settings.seed)
        self.internal_errors = 0
        self.atheris: AtherisEngine | None = None
        self._given: deque[Case] = deque()
        self._deadline = self._started + (math.inf if settings.seconds is None else settings.seconds)
        self._harness = Harness(settings.target)
        self._batches: dict[Future[BatchResult], int] = {}
        self._reductions: dict[Future[tuple[Dossier, float]], Symptom] = {}
        self._batch_numbers = count()
        self._batch_size = FIRST_BATCH if settings.seconds else UNTIMED_BATCH

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def run(self, on_progress: Callable[[], None] = lambda: None) -> None:
        prepare(self.settings.crashes)
        check_runtime(self.settings.target)
        if (probe := check_compiler(self._harness)).finding:
            self.ledger.add(BatchResult(failures=[probe]), self.elapsed)
        self.guide.own_kernels = [case for case in self.settings.own_kernels if self._suits(case.module)]
        self._given += self.guide.own_kernels
        if self.settings.uses_atheris:
            self.atheris = AtherisEngine(self.settings.target, self.settings.archs, self.settings.seed)
        engine = self.atheris or nullcontext()
        with self._kept_failures(), self._kept_corpus(), engine:
            self._deadline = max(self._deadline, time.monotonic() + _LEAST_SECONDS)
            with Workers(self._harness, self.settings.jobs) as workers:
                while self._start_work(workers):
                    self._collect()
                    on_progress()

    @contextmanager
    def _kept_failures(self) -> Iterator[None]:
        """If the run is cut short, a symptom that has no finding yet is stored as it is."""
        try:
            yield
        except (KeyboardInterrupt, ToolError, BrokenExecutor):
            for trial in self.ledger.abandon():
                self.ledger.settle(symptom(trial), dossier_of(self._harness, trial))
            raise

    def _suits(self, module: Module) -> bool:
        syntax = self._harness.syntax
        return module.arch in self.settings.archs and not (syntax and unreadable_part(module, syntax))

    @contextmanager
    def _kept_corpus(self) -> Iterator[None]:
        """One for each choice of syntax and archs, since a run can use no other's programs."""
        if not self.settings.is_guided:
            yield
            return
        folder = (
            self.settings.state / "corpus" / "-".join([self._harness.syntax or "any", *self.settings.archs])
        )
        prepare(folder)
        self.guide.corpus.load(folder)
        try:
            yield
        finally:
            self.guide.corpus.save(folder)

    def _start_work(self, workers: Workers) -> bool:
        """Whether any is under way."""
        self._start_reductions(workers)
        self._start_batches(workers)
        return bool(self._batches or self._reductions)

    def _recipe(self) -> Recipe:
        settings = self.settings
        # Without a time, a seed must give the same programs again, whenever reductions happen to end.
        known = self.ledger.known if settings.seconds is not None else ()
        number = next(self._batch_numbers)
        arch = settings.archs[number % len(settings.archs)]
        return Recipe(
            f"{settings.seed}/{number}",
            arch,
            self._harness.syntax,
            seen=dict(self.guide.seen) if settings.is_guided else None,
            parents=self.guide.parents(arch),
            suspects=frozenset().union(*(signature.suspects for signature in known)),
        )

    def _start_reductions(self, workers: Workers) -> None:
        is_over = time.monotonic() >= self._deadline or (
            self.settings.stop_at_first and bool(self.ledger.entries)
        )
        while len(self._reductions) < self.settings.jobs:
            trial = self.ledger.next_to_reduce(only_unreported=is_over)
            if trial is None:
                return
            self._reductions[workers.submit(_reduce, trial, self._deadline + _GRACE_SECONDS)] = symptom(trial)

    def _start_batches(self, workers: Workers) -> None:
        settings = self.settings
        if time.monotonic() >= self._deadline or (settings.stop_at_first and self.ledger.has_failures):
            return
        # Finding faster than reducing would leave a heap of long reproducers when the time is up.
        if settings.seconds is not None and self.ledger.has_unreported:
            return
        while len(self._batches) < (settings.jobs + 1 if settings.seconds else max(4, 2 * settings.jobs)):
            size = self._batch_size
            if settings.programs is not None:
                size = min(size, settings.programs - self.figures.programs - sum(self._batches.values()))
            if size <= 0:
                return
            if self.atheris:
                self._given += self.atheris.take(max(size // 2 - len(self._given), 0))
            given = tuple(self._given.popleft() for _ in range(min(len(self._given), -(-size // 2))))
            batch = Batch(self._recipe(), given, size, self._deadline, self.ledger.known)
            self._batches[workers.submit(try_batch, batch)] = size

    def _collect(self) -> None:
        # Without a time, one batch at a time and in order, so that the next does not depend on timing.
        batches = list(self._batches)[: None if self.settings.seconds else 1]
        awaited: list[Future[Any]] = [*batches, *self._reductions]
        wait(awaited, timeout=0.25, return_when=FIRST_COMPLETED)
        for batch in filter(Future.done, batches):
            del self._batches[batch]
            if result := self._result(batch):
                self._take_in(result)
        for future in [future for future in self._reductions if future.done()]:
            key = self._reductions.pop(future)
            if reduced := self._result(future):
                self.figures.add_cpu({"reducing": reduced[1]})
                self.ledger.settle(key, reduced[0])
            else:
                self.ledger.give_up(key)

    def _take_in(self, result: BatchResult) -> None:
        self.figures.add(result)
        self.guide.add(result)
        self.ledger.add(result, self.elapsed)
        if self.settings.seconds is not None and (tried := len(result.outcomes)):
            remaining = self._deadline - time.monotonic()
            self._batch_size = next_batch_size(tried, result.wall_seconds, self.elapsed, remaining)

    def _result(self, future: Future[T]) -> T | None:
        """A bug of our own on one rare program must not end a night's run, nor pass unnoticed."""
        try:
            return future.result()
        except (ToolError, OSError, BrokenExecutor):
            raise
        except Exception:
            self.internal_errors += 1
            if self.internal_errors >= _MOST_INTERNAL_ERRORS:
                raise
            _log.exception("ptofuzz failed on one of its own tasks, and goes on. Please report this:")
            return None


def _reduce(harness: Harness, trial: Trial, latest: float) -> tuple[Dossier, float]:
    """The dossier, and the CPU time that it took."""
    started = cpu_seconds()
    dossier = triage(harness, trial, min(latest, time.monotonic() + REDUCE_SECONDS))
    harness.stopwatch.take()
    return dossier, cpu_seconds() - started
