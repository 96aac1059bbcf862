"""Which batch comes next, and how many programs it holds."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ptofuzz.campaign.batch import Batch, BatchResult, try_batch
from ptofuzz.campaign.clock import Clock
from ptofuzz.campaign.figures import Figures
from ptofuzz.campaign.own_kernels import Opening, OwnKernels, open_kernels
from ptofuzz.campaign.policy import Plan, Settings
from ptofuzz.feedback.atheris_engine import AtherisEngine
from ptofuzz.feedback.guide import Guide
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.pool.tasks import Lane, TaskQueue
from ptofuzz.triage.causes.cause import Cause

_LEAST_AHEAD, _MOST_AHEAD = 4, 128
# g++ costs a third less for each program in a large batch, but a small one tells of a failure sooner and
# overshoots the end by less.
FIRST_BATCH, UNTIMED_BATCH, _LARGEST_BATCH = 12, 64, 280
_SHORTEST_SECONDS, _LONG_SECONDS, _LONGEST_SECONDS = 1.5, 9.0, 24.0
_LONG_RUN_SHARE = 1 / 12


class Planner:
    """Without a time, a batch is planned when a fixed earlier one is taken in, whatever the workers do."""

    def __init__(
        self,
        settings: Settings,
        plan: Plan,
        clock: Clock,
        guide: Guide,
        own: OwnKernels,
        atheris: AtherisEngine | None,
    ) -> None:
        self.lane: Lane = []
        self._settings, self._plan, self._clock, self._guide = settings, plan, clock, guide
        self._own, self._atheris = own, atheris
        self._turns = settings.aim.turns(settings.archs, plan.syntax)
        self._is_timed = settings.seconds is not None
        self._planned: deque[Batch | Opening] = deque()
        self._size = FIRST_BATCH if self._is_timed else UNTIMED_BATCH
        self._made = self._taken_in = self._promised = 0

    def start_batches(
        self,
        tasks: TaskQueue,
        figures: Figures,
        known: Sequence[Cause],
        then: Callable[[BatchResult], None],
    ) -> None:
        # Where each program gets a report, one that comes twice counts twice.
        done = figures.tried if self._plan.describe else figures.programs
        # The lead grows, so that guidance keeps up in a short run and a long one fills many cores.
        ahead = 0 if self._is_timed else min(_LEAST_AHEAD + self._taken_in // 2, _MOST_AHEAD)
        while self._made - self._taken_in < ahead and self._add(done, known):
            pass
        while tasks.has_room(self.lane) and (self._planned or (self._is_timed and self._add(done, known))):
            task = self._planned.popleft()
            if isinstance(task, Opening):
                tasks.start(self.lane, self._own.take_in, open_kernels, task)
            else:
                tasks.start(self.lane, partial(self._take_in, task.size, then), try_batch, task)

    def _add(self, done: int, known: Sequence[Cause]) -> bool:
        """Plan one more batch, and return whether the budget had programs left for it."""
        settings, plan, size = self._settings, self._plan, self._size
        if settings.programs is not None:
            size = min(size, settings.programs - done - self._promised)
        if size <= 0:
            return False
        given, seed = self._own.take(size), f"{plan.stream}/{self._made}"
        if self._atheris:
            found = self._atheris.take(max(size // 2 - len(given), 0))
            given += [case for case in found if settings.aim.admits(case.module)]
        arch, aim = self._turns[self._made % len(self._turns)]
        spec = SupplySpec(
            seed,
            arch,
            plan.syntax,
            seen=dict(self._guide.seen) if settings.is_guided else None,
            parents=tuple(case for case in self._guide.parents(arch) if aim.admits(case.module)),
            steering=self._guide.edges.steering(arch, size),
            # Without a time, a seed must give the same programs again, whatever they find.
            suspects=frozenset(each.suspect for each in known if self._is_timed and each.suspect),
            aim=aim,
            likenesses=self._own.likenesses(arch, f"{seed}/likenesses"),
        )
        batch = Batch(
            spec, tuple(given), size, self._clock.fuzzing, tuple(known), plan.left_out, plan.describe
        )
        self._planned.append(plan.adapt(replace(batch, varies_options=settings.varies_options)))
        self._made += 1
        self._promised += size
        is_last = settings.programs is not None and done + self._promised >= settings.programs
        if not is_last and (opening := self._own.next_opening(size)):
            self._planned.append(opening)
        return True

    def _take_in(self, size: int, then: Callable[[BatchResult], None], result: BatchResult | None) -> None:
        self._taken_in += 1
        self._promised -= size
        if result is None:
            return
        then(result)
        if self._is_timed and (tried := len({each.fingerprint for each in result.outcomes})):
            remaining = self._clock.fuzzing - time.monotonic()
            self._size = next_batch_size(tried, result.wall_seconds, self._clock.elapsed, remaining)


def next_batch_size(tried: int, took: float, elapsed: float, remaining: float) -> int:
    """Size a batch from how many programs the last one tried, and how long it took."""
    by_now = max(min(elapsed / 2, _LONG_SECONDS), elapsed * _LONG_RUN_SHARE)
    seconds = max(_SHORTEST_SECONDS, min(by_now, remaining / 3, _LONGEST_SECONDS))
    return max(1, min(int(tried * seconds / took), 4 * tried, _LARGEST_BATCH))
