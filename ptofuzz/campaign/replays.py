"""The start of a run: stored findings are tried again, so that it knows which still fail."""

import logging
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from ptofuzz.campaign.clock import Clock
from ptofuzz.campaign.crew import Crew, Lane
from ptofuzz.campaign.memory import Memory
from ptofuzz.campaign.reducing import Files, packed, unpacked
from ptofuzz.findings.record import Record
from ptofuzz.harness import Harness
from ptofuzz.state.catalog import Stored
from ptofuzz.state.retest import Proof, is_evidence, note_fix, retest

_SHARE_OF_TIME = 1 / 4

_log = logging.getLogger(__name__)


class Replays:
    def __init__(
        self, memory: Memory, harness: Harness, clock: Clock, on_failure: Callable[[Stored, Files], None]
    ) -> None:
        self.lane: Lane = []
        self._memory, self._harness, self._on_failure = memory, harness, on_failure
        self._deadline = clock.share(_SHARE_OF_TIME)
        # If the time does not do for all, each still gets its turn in some run.
        times = memory.state.replay_times()
        stored = [
            each for each in memory.catalog.findings.values() if is_evidence(harness.target, each.record)
        ]
        self._waiting = deque(sorted(stored, key=lambda each: times.get(each.record.signature, 0)))

    @property
    def go_first(self) -> bool:
        return bool(self.lane or self._waiting) and not self._deadline.has_passed

    def start(self, crew: Crew) -> None:
        while self._waiting and not self._deadline.has_passed and crew.has_room(self.lane):
            stored = self._waiting.popleft()
            record = stored.record
            self._memory.replayed[record.signature] = time.time()
            try:
                files = packed(stored.folder)
            except OSError as error:
                _log.warning("not replayed: %s: %s", error.filename, error.strerror)
                continue
            is_fixed = self._memory.state.standing(record.signature).fixed_at is not None
            crew.start(
                self.lane, partial(self._take_in, stored, files, is_fixed), _retest, record, files, is_fixed
            )

    def _take_in(
        self, stored: Stored, files: Files, was_fixed: bool, result: tuple[Proof, str] | None
    ) -> None:
        proof, complaint = result or (None, "")
        if complaint:
            _log.warning("not replayed: %s: %s", stored.folder, complaint)
        elif self._memory.catalog.findings.get(stored.record.signature) != stored:
            return  # This run has replaced it meanwhile.
        elif proof == "fails":
            self._on_failure(stored, files)
        elif proof == "fixed" and not was_fixed:
            note_fix(self._memory.state, self._harness, stored.record)
            self._memory.fixed.append(stored)


def _retest(harness: Harness, record: Record, files: Files, is_fixed: bool) -> tuple[Proof, str]:
    """With the reason, if the finding cannot be read."""
    with unpacked(files) as folder:
        result, proof = retest(harness, folder, record, is_fixed=is_fixed)
    harness.stopwatch.take()
    return proof, result.detail.replace(f"{folder}/", "") if result.status == "unreadable" else ""
