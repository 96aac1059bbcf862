"""A campaign from start to end: it proves the tools, hands out tasks, and gives their results to a policy."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

from compiler.results import ToolError
from ptofuzz.campaign.aiming import aim_notes, require_reachable
from ptofuzz.campaign.batch import BatchResult
from ptofuzz.campaign.clock import Clock, limited
from ptofuzz.campaign.figures import Figures
from ptofuzz.campaign.own_kernels import OwnKernels
from ptofuzz.campaign.planner import Planner
from ptofuzz.campaign.policy import Policy, Settings
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.preflight import check_compiler, check_runtime, old_harness
from ptofuzz.feedback.atheris_engine import AtherisEngine
from ptofuzz.feedback.guide import Guide
from ptofuzz.pool.cluster import Cluster
from ptofuzz.pool.local import Workers
from ptofuzz.pool.tasks import LONGEST_SILENCE, Lane, TaskQueue, require_room
from ptofuzz.pool.temporary import temporary_folder

T = TypeVar("T")

_TICK_SECONDS = 0.25
_LEAST_SILENCE = 15.0
_FIRST_BUILD_SECONDS = 300.0


class _Stopped(KeyboardInterrupt):
    pass


class Campaign:
    harness: Harness
    tasks: TaskQueue

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.clock = Clock(settings.seconds)
        self.figures = Figures()
        self.guide = Guide(settings.seed, follows_edges=settings.is_guided and settings.follows_edges)
        self.atheris: AtherisEngine | None = None
        self._own: OwnKernels | None = None
        self.stall = ""
        """What became of the workers, if they stopped answering."""
        self.is_stopped = self._is_starting = False

    def stop(self) -> None:
        """For a signal handler. Only the start is broken off: later, a write might be under way."""
        self.is_stopped = True
        if self._is_starting:
            self._is_starting = False
            raise _Stopped

    def run(self, policy: Policy, on_progress: Callable[[], None] = lambda: None) -> None:
        with temporary_folder():
            try:
                with suppress(_Stopped), ExitStack() as running:
                    planner = self._start(policy, running)
                    policy.begin()
                    self._work(policy, planner, on_progress)
                    policy.end()
            finally:
                policy.finish()

    def notes(self) -> list[str]:
        """Say what came of its aim and of the user's kernels."""
        return [
            *aim_notes(self.settings.aim, self.figures.features),
            *(self._own.notes() if self._own else ()),
        ]

    def map(self, task: Callable[..., T], arguments: Iterable[Any]) -> Iterator[T]:
        """Yield `task(harness, argument)` for each argument in order, from the workers."""
        lane: Lane = []
        results: list[tuple[T] | None] = []
        for argument in arguments:
            self.tasks.start(lane, results.append, _boxed, task, argument)
        while lane:
            self._wait()
            self.tasks.collect(lane, keeps_order=True)
            while results:
                if (result := results.pop(0)) is None:
                    raise ToolError("a task was given up, so there is no verdict")
                yield result[0]

    def _start(self, policy: Policy, running: ExitStack) -> Planner:
        settings, clock, cluster = self.settings, self.clock, None
        try:
            self._is_starting = True
            if self.is_stopped:
                raise _Stopped
            if settings.scheduler is not None:
                cluster = running.enter_context(Cluster(settings.scheduler))
            require_room()
            latest = max(clock.end, time.monotonic() + _FIRST_BUILD_SECONDS)
            with limited(
                latest, f"the time ran out while {settings.target.cxx} built the runtime. Check --cxx."
            ):
                self.harness = Harness(settings.target, old_harness(settings.old) if settings.old else None)
                check_runtime(settings.target)
            clock.restart_if_late()
            advice = "Give more --time, or a shorter --compile-timeout."
            with (
                limited(clock.end, f"the time ran out while the compiler was being checked. {advice}"),
                self.guide.edges.starting(self.harness.compiler),
            ):
                plan = policy.prepare(check_compiler(self.harness.without_old()))
                require_reachable(settings, plan, self.harness)
            self._own = own = OwnKernels(settings, plan, self.guide.own_kernels)
            own.open_first(self.harness)
            require_room()
            if cluster:
                cluster.brief(self.harness)
        finally:
            self._is_starting = False
        clock.leave_time_to_fuzz()
        if settings.uses_atheris:
            self.atheris = running.enter_context(AtherisEngine(settings.target, settings.archs, plan.stream))
        pool = cluster or running.enter_context(Workers(self.harness, settings.jobs))
        self.tasks = TaskQueue(pool, self.figures.count_error)
        return Planner(settings, plan, clock, self.guide, own, self.atheris)

    def _work(self, policy: Policy, planner: Planner, on_progress: Callable[[], None]) -> None:
        clock, is_timed = self.clock, self.settings.seconds is not None
        lanes: list[Lane] = []
        while not (clock.end.has_passed or self.tasks.silence > LONGEST_SILENCE):
            lanes = policy.start_tasks()
            if policy.wants_batches and not clock.fuzzing.has_passed:
                planner.start_batches(self.tasks, self.figures, policy.known, partial(self._take_in, policy))
            lanes += [planner.lane] if planner.lane and not policy.has_enough else []
            if not lanes:
                return
            self._wait()
            # Without a time, a batch is taken in only once all that went before it is settled.
            for lane in lanes[: None if is_timed else 1]:
                if not self.is_stopped:  # A signal for us may have hit the compilers too.
                    self.tasks.collect(lane, keeps_order=not is_timed)
            on_progress()
            if self.is_stopped:
                raise _Stopped
        self.figures.unfinished_tasks = sum(map(len, lanes))
        if self.tasks.silence > max(min(clock.seconds / 2, LONGEST_SILENCE), _LEAST_SILENCE):
            self.stall = f"no worker has ended a task in the last {self.tasks.silence:.0f} s"

    def _wait(self) -> None:
        self.tasks.wait(_TICK_SECONDS)
        if self.is_stopped:
            raise _Stopped

    def _take_in(self, policy: Policy, result: BatchResult) -> None:
        self.figures.add(result)
        self.guide.add(result.features, result.novel)
        self.guide.edges.add(result.earnings)
        policy.take_in(result)


def _boxed(harness: Harness, task: Callable[..., T], argument: Any) -> tuple[T]:
    """Tell a task that returns None from one that was given up."""
    return (task(harness, argument),)
