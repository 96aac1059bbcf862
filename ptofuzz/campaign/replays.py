"""The start of a run: stored findings are tried again, so that it knows which still fail."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ptofuzz.campaign.clock import Clock
from ptofuzz.campaign.memory import Memory
from ptofuzz.campaign.reducing import Files, packed, unpacked
from ptofuzz.campaign.retest import Proof, build_of, retest
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Failure, Replay
from ptofuzz.pool.tasks import Crew, Lane
from ptofuzz.publish.tables import printable
from ptofuzz.store import Standing
from ptofuzz.store.catalog import Stored
from ptofuzz.triage.record import Record

_SHARE_OF_TIME = 1 / 4

_log = logging.getLogger(__name__)


class Replays:
    def __init__(
        self, memory: Memory, harness: Harness, clock: Clock, on_failure: Callable[[Stored, Failure], None]
    ) -> None:
        self.lane: Lane = []
        self._memory, self._harness, self._on_failure = memory, harness, on_failure
        self._deadline = clock.share(_SHARE_OF_TIME)
        # If the time does not do for all, each still gets its turn in some run.
        times = memory.state.replay_times()
        stored = [each for name, each in memory.catalog.findings.items() if name in memory.catalog.untried]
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
            standing = self._memory.state.standing(record.signature)
            then = partial(self._take_in, stored, standing.fixed_at is not None)
            crew.start(self.lane, then, _retest, record, files, standing)

    def _take_in(self, stored: Stored, was_fixed: bool, retested: tuple[Replay, Proof] | None) -> None:
        catalog, name = self._memory.catalog, stored.record.signature
        if retested is None or catalog.findings.get(name) != stored:
            return  # This run has replaced it meanwhile.
        result, proof = retested
        catalog.untried.discard(name)
        if result.status == "unreadable":
            _log.warning("not replayed: %s: %s", stored.folder, printable(result.detail))
        elif proof == "fails" and result.failure:
            self._on_failure(stored, result.failure)
        elif proof == "fixed":
            catalog.passing.add(name)
            if not was_fixed:
                self._memory.state.mark_fixed(name, build_of(self._harness, stored.record))
                self._memory.fixed.append(stored)


def _retest(harness: Harness, record: Record, files: Files, standing: Standing) -> tuple[Replay, Proof]:
    with unpacked(files) as folder:
        result, proof = retest(harness, folder, record, standing)
    harness.stopwatch.take()
    return replace(result, detail=result.detail.replace(f"{folder}/", "")), proof
