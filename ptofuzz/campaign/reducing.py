"""Reductions: of the failures that the ledger picks, and of findings that were stored unreduced."""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from compiler.results import ToolError
from ptofuzz.campaign.clock import Clock, Deadline, limited
from ptofuzz.campaign.figures import Figures
from ptofuzz.campaign.ledger import Ledger, symptom
from ptofuzz.checking.files import read_case
from ptofuzz.execute.harness import Harness, Trial
from ptofuzz.pool.tasks import Crew, Lane
from ptofuzz.programs.arrays import load_arrays
from ptofuzz.store.folders import INPUTS, RECORD, REPRO
from ptofuzz.support.stopwatch import cpu_seconds
from ptofuzz.triage.blame import with_blame
from ptofuzz.triage.record import Dossier, Record
from ptofuzz.triage.steps import dossier_of, triage

REDUCE_SECONDS = 40.0
_SIMULATOR_REDUCE_SECONDS = 300.0
"""A candidate takes some thirty times as long to build there."""
_LAST_BLAME_SECONDS = 3.0
_SECOND_TRY_SHARE, _LONGEST_SECOND_TRY = 1 / 20, 600.0
"""A finding that was too slow to reduce once gets more of a long run."""

Files = dict[str, bytes]
"""A finding's folder, as it travels to a worker that may not share this disk."""


class Reductions:
    def __init__(self, ledger: Ledger, figures: Figures, clock: Clock, harness: Harness) -> None:
        self.lane: Lane = []
        self._ledger, self._figures, self._clock, self._harness = ledger, figures, clock, harness
        self._is_timed = math.isfinite(clock.seconds)
        self._half_time = clock.share(1 / 2)
        self._tried_again: set[str] = set()

    def start(self, crew: Crew, *, is_over: bool) -> None:
        """Without a time, a round holds all that are due and the next waits for it, whatever the timing."""
        if self.lane and not self._is_timed:
            return
        while len(self.lane) < crew.slots or not self._is_timed:
            # New failures must not crowd out the unreduced findings for good, nor these a whole run.
            if not (is_over or self._half_time.has_passed) and self._try_again(crew):
                continue
            if trial := self._ledger.next_to_reduce(only_unreported=is_over):
                then = partial(self._settle, trial)
                crew.start(self.lane, then, _reduce, trial, REDUCE_SECONDS, self._clock.reducing)
            elif is_over or not self._try_again(crew, only_new=True):
                return

    def _try_again(self, crew: Crew, *, only_new: bool = False) -> bool:
        """Whether there was an unreduced finding to go on with. Each gets one more try in a run."""
        seconds = self._clock.seconds * _SECOND_TRY_SHARE if self._is_timed else 0
        seconds = min(max(REDUCE_SECONDS, seconds), _LONGEST_SECOND_TRY)
        for entry in self._ledger.entries.values():
            record = entry.record
            is_due = self._is_timed if entry.is_new else not only_new
            if record.reduced or not is_due or self._tried_again & {record.signature, *record.formerly}:
                continue
            self._tried_again.add(record.signature)
            with suppress(FileNotFoundError):  # Its owner has removed it.
                task = record, packed(entry.path), seconds, self._clock.reducing
                crew.start(self.lane, partial(self._improve, record.signature), _reduce_stored, *task)
                return True
        return False

    def _settle(self, trial: Trial, reduced: tuple[Dossier, float] | None) -> None:
        """A failure whose reduction is given up is still a finding."""
        dossier, seconds = reduced or (dossier_of(self._harness, trial), 0.0)
        self._figures.add_cpu({"reducing": seconds})
        self._ledger.settle(symptom(trial), dossier)

    def _improve(self, signature: str, reduced: tuple[Dossier, float] | None) -> None:
        if reduced:
            self._figures.add_cpu({"reducing": reduced[1]})
            self._ledger.entries.improve(signature, reduced[0])


def hasty_dossiers(harness: Harness, trials: list[Trial]) -> list[Dossier]:
    """Of failures that get no reduction. Blame stays unknown where even that takes too long."""
    blamed = list(trials)
    with suppress(ToolError), limited(time.monotonic() + _LAST_BLAME_SECONDS, "no time to blame"):
        for index, trial in enumerate(trials):
            blamed[index] = with_blame(harness.target, trial)
    return [dossier_of(harness, trial) for trial in blamed]


def packed(folder: Path) -> Files:
    return {name: (folder / name).read_bytes() for name in (RECORD, REPRO, INPUTS)}


@contextmanager
def unpacked(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="finding-") as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        yield Path(folder)


def _reduce(harness: Harness, trial: Trial, seconds: float, latest: Deadline) -> tuple[Dossier, float]:
    """The dossier, and the CPU time that it took."""
    started = cpu_seconds()
    if harness.target.pto_isa:
        seconds = max(seconds, _SIMULATOR_REDUCE_SECONDS)
    dossier = triage(harness, trial, min(latest, time.monotonic() + seconds))
    harness.stopwatch.take()
    return dossier, cpu_seconds() - started


def _reduce_stored(
    harness: Harness, record: Record, files: Files, seconds: float, latest: Deadline
) -> tuple[Dossier, float] | None:
    with unpacked(files) as folder:
        (trial,) = harness.run([read_case(folder / REPRO, record.arch, load_arrays(folder / INPUTS))])
    if trial.finding is None or (trial.finding.kind, trial.finding.key) != (record.kind, record.key):
        return None
    return _reduce(harness, trial, seconds, latest)
