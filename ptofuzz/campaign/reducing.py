"""Reductions: of the failures that the ledger picks, and of findings that an earlier run left unreduced."""

import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from compiler.results import ToolError
from ptofuzz.arrays import load_arrays
from ptofuzz.blame import with_blame
from ptofuzz.campaign.clock import Clock, Deadline, limited
from ptofuzz.campaign.crew import Crew, Lane
from ptofuzz.campaign.figures import Figures
from ptofuzz.campaign.ledger import Ledger, Symptom, symptom
from ptofuzz.checking import read_case
from ptofuzz.findings.record import Dossier, Record
from ptofuzz.findings.store import INPUTS, RECORD, REPRO
from ptofuzz.findings.triage import dossier_of, triage
from ptofuzz.harness import Harness, Trial
from ptofuzz.state.catalog import Stored
from ptofuzz.stopwatch import cpu_seconds

REDUCE_SECONDS = 40.0
_SIMULATOR_REDUCE_SECONDS = 300.0
"""A candidate takes some thirty times as long to build there."""
_LAST_BLAME_SECONDS = 3.0
_SECOND_TRY_SHARE, _LONGEST_SECOND_TRY = 1 / 20, 600.0
"""A finding that was too slow to reduce once gets more of a long run."""

Files = dict[str, bytes]
"""A finding's folder, as it travels to a worker that may not share this disk."""


class Reductions:
    def __init__(self, ledger: Ledger, figures: Figures, clock: Clock) -> None:
        self.lane: Lane = []
        self._unreduced: deque[tuple[Record, Files]] = deque()
        self._ledger, self._figures, self._clock = ledger, figures, clock
        self._half_time = clock.share(1 / 2)

    def take_stored(self, stored: Stored, files: Files) -> None:
        """A finding whose replay has failed."""
        self._ledger.entries.confirm(stored, self._clock.elapsed)
        if not stored.record.reduced:
            self._unreduced.append((stored.record, files))

    def start(self, crew: Crew, *, is_over: bool, in_rounds: bool) -> None:
        """A round holds all that are due, and the next waits for it: so nothing depends on timing."""
        if in_rounds and self.lane:
            return
        latest = self._clock.reducing
        while in_rounds or len(self.lane) < crew.slots:
            if self._unreduced and not (is_over or self._half_time.has_passed):
                record, files = self._unreduced.popleft()
                seconds = min(
                    max(REDUCE_SECONDS, self._clock.seconds * _SECOND_TRY_SHARE), _LONGEST_SECOND_TRY
                )
                then = partial(self._improve, record.signature)
                crew.start(self.lane, then, _reduce_stored, record, files, seconds, latest)
            elif trial := self._ledger.next_to_reduce(only_unreported=is_over):
                crew.start(
                    self.lane, partial(self._settle, symptom(trial)), _reduce, trial, REDUCE_SECONDS, latest
                )
            else:
                return

    def _settle(self, key: Symptom, reduced: tuple[Dossier, float] | None) -> None:
        if reduced:
            self._figures.add_cpu({"reducing": reduced[1]})
            self._ledger.settle(key, reduced[0])
        else:
            self._ledger.give_up(key)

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
