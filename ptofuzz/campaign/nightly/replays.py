"""The start of a run: stored findings are tried again, so that it knows which still fail."""

import logging
import time
from collections import deque
from functools import partial

from ptofuzz.campaign.engine import Campaign
from ptofuzz.campaign.nightly.checkpoints import Checkpoints
from ptofuzz.campaign.nightly.failures import Failures
from ptofuzz.campaign.retest import Retest, retest
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Claim
from ptofuzz.pool.tasks import Lane
from ptofuzz.store import Standing
from ptofuzz.store.reading import Stored
from ptofuzz.support.errors import UsageError
from ptofuzz.support.text import printable
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import Diagnosis
from ptofuzz.triage.record import Record
from ptofuzz.triage.steps import cause_behind

_Replayed = tuple[Retest, Cause | Diagnosis | None]
_SHARE_OF_TIME = 1 / 4

_log = logging.getLogger(__name__)


class Replays:
    def __init__(self, campaign: Campaign, checkpoints: Checkpoints, failures: Failures) -> None:
        self.lane: Lane = []
        self._campaign, self._checkpoints, self._failures = campaign, checkpoints, failures
        self._deadline = campaign.clock.share(_SHARE_OF_TIME)
        # If the time does not do for all, each still gets its turn in some run.
        times, catalog = checkpoints.state.replay_times(), checkpoints.catalog
        stored = [each for name, each in catalog.findings.items() if name in catalog.untried]
        self._waiting = deque(sorted(stored, key=lambda each: times.get(each.record.signature, 0)))

    @property
    def go_first(self) -> bool:
        return bool(self.lane or self._waiting) and not self._deadline.has_passed

    def start(self) -> None:
        tasks = self._campaign.tasks
        while self._waiting and not self._deadline.has_passed and tasks.has_room(self.lane):
            stored = self._waiting.popleft()
            name = stored.record.signature
            self._checkpoints.replayed[name] = time.time()
            try:
                claim = stored.claim()
                self._campaign.settings.target.choose_arch(stored.record.arch)
            except UsageError as error:
                _log.warning("not replayed: %s", printable(str(error)))
                self._checkpoints.catalog.untried.discard(name)
                continue
            standing = self._checkpoints.state.standing(name)
            tasks.start(
                self.lane, partial(self._take_in, stored, standing), _retest, claim, stored.record, standing
            )

    def _take_in(self, stored: Stored, before: Standing, replayed: _Replayed | None) -> None:
        catalog, name = self._checkpoints.catalog, stored.record.signature
        if replayed is None or catalog.findings.get(name) != stored:
            return  # This run has replaced it meanwhile.
        catalog.untried.discard(name)
        result, cause = replayed
        if isinstance(cause, Diagnosis):
            self._failures.add_probes([cause], self._campaign.clock.elapsed)
        elif cause:
            self._failures.active.confirm(stored, cause, self._campaign.clock.elapsed)
        elif result.proof == "intended":
            self._checkpoints.state.mark_intended(name)
        elif result.proof == "fixed":
            catalog.passing.add(name)
            if before.fixed_at is None:
                self._checkpoints.state.mark_fixed(name, result.compiler)
                self._checkpoints.fixed.append(stored)


def _retest(harness: Harness, claim: Claim, record: Record, standing: Standing) -> _Replayed:
    result = retest(harness, claim, record, standing)
    suited = harness.on(harness.target.suited_to(record.compiler, record.runtime))
    cause = cause_behind(suited, record, result.failure) if result.failure else None
    harness.stopwatch.take()
    return result, cause
