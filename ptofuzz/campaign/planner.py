"""Which batch comes next."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial

from ptofuzz.campaign.batch import Batch, BatchResult, try_batch
from ptofuzz.campaign.clock import Clock
from ptofuzz.campaign.pacing import FIRST_BATCH, UNTIMED_BATCH, next_batch_size
from ptofuzz.campaign.settings import Settings
from ptofuzz.campaign.start import Subject
from ptofuzz.execute.harness import Case
from ptofuzz.feedback.atheris_engine import AtherisEngine
from ptofuzz.feedback.guide import Guide
from ptofuzz.feedback.supply import Recipe
from ptofuzz.pool.tasks import Crew, Lane
from ptofuzz.triage.signature import Signature

_LEAST_AHEAD, _MOST_AHEAD = 4, 128


class Planner:
    """Without a time, a batch is planned when a fixed earlier one is taken in, whatever the workers do."""

    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        guide: Guide,
        subject: Subject,
        run: int,
        atheris: AtherisEngine | None,
    ) -> None:
        self.lane: Lane = []
        self._settings, self._clock, self._guide, self._subject = settings, clock, guide, subject
        self._atheris = atheris
        self._is_timed = settings.seconds is not None
        # A nightly job with a fixed seed must not try the same programs each night.
        self._seed = f"{settings.seed}/run {run}" if self._is_timed and run > 1 else str(settings.seed)
        self._given: deque[Case] = deque(guide.own_kernels)
        self._planned: deque[Batch] = deque()
        self._size = FIRST_BATCH if self._is_timed else UNTIMED_BATCH
        self._made = self._taken_in = self._promised = 0

    def start_batches(
        self, crew: Crew, judged: int, known: tuple[Signature, ...], then: Callable[[BatchResult], None]
    ) -> None:
        # The lead grows, so that guidance keeps up in a short run and a long one fills many cores.
        ahead = 0 if self._is_timed else min(_LEAST_AHEAD + self._taken_in // 2, _MOST_AHEAD)
        while self._made - self._taken_in < ahead and self._plan(judged, known):
            pass
        while crew.has_room(self.lane) and (self._planned or (self._is_timed and self._plan(judged, known))):
            batch = self._planned.popleft()
            crew.start(self.lane, partial(self._take_in, batch.size, then), try_batch, batch)

    def _plan(self, judged: int, known: tuple[Signature, ...]) -> bool:
        """Whether there were programs left for one more."""
        size = self._size
        if self._settings.programs is not None:
            size = min(size, self._settings.programs - judged - self._promised)
        if size <= 0:
            return False
        if self._atheris:
            self._given += self._atheris.take(max(size // 2 - len(self._given), 0))
        given = tuple(self._given.popleft() for _ in range(min(len(self._given), -(-size // 2))))
        recipe, left_out = self._recipe(known), self._subject.left_out
        self._planned.append(Batch(recipe, given, size, self._clock.fuzzing, known, left_out))
        self._made += 1
        self._promised += size
        return True

    def _recipe(self, known: tuple[Signature, ...]) -> Recipe:
        settings = self._settings
        arch = settings.archs[self._made % len(settings.archs)]
        return Recipe(
            f"{self._seed}/{self._made}",
            arch,
            self._subject.syntax,
            seen=dict(self._guide.seen) if settings.is_guided else None,
            parents=self._guide.parents(arch),
            # Without a time, a seed must give the same programs again, whatever they find.
            suspects=frozenset().union(*(signature.suspects for signature in known if self._is_timed)),
        )

    def _take_in(self, size: int, then: Callable[[BatchResult], None], result: BatchResult | None) -> None:
        self._taken_in += 1
        self._promised -= size
        if result is None:
            return
        then(result)
        if self._is_timed and (tried := len(result.outcomes)):
            remaining = self._clock.fuzzing - time.monotonic()
            self._size = next_batch_size(tried, result.wall_seconds, self._clock.elapsed, remaining)
