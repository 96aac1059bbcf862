"""A campaign from start to end: it hands out replays, batches and reductions, and takes in their results."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from ptofuzz.campaign.batch import BatchResult
from ptofuzz.campaign.clock import Clock
from ptofuzz.campaign.figures import Figures
from ptofuzz.campaign.ledger import Ledger
from ptofuzz.campaign.memory import Memory
from ptofuzz.campaign.planner import Planner
from ptofuzz.campaign.reducing import Reductions, hasty_dossiers
from ptofuzz.campaign.replays import Replays
from ptofuzz.campaign.settings import Settings
from ptofuzz.campaign.start import Subject, examine, own_kernels
from ptofuzz.execute.reproduce import Failure
from ptofuzz.feedback.atheris_engine import AtherisEngine
from ptofuzz.feedback.guide import Guide
from ptofuzz.pool.cluster import Cluster
from ptofuzz.pool.local import Workers
from ptofuzz.pool.tasks import LONGEST_SILENCE, Crew, Pool
from ptofuzz.pool.temporary import scratch_folder
from ptofuzz.store import State
from ptofuzz.store.catalog import Stored
from ptofuzz.store.lock import run_lock

__all__ = ["Campaign", "Settings"]

_TICK_SECONDS = 0.25
_LEAST_SILENCE = 60.0


class _Stopped(KeyboardInterrupt):
    pass


class Campaign:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.figures = Figures()
        self.ledger = Ledger()
        self.guide = Guide(settings.seed)
        self.memory: Memory | None = None
        self.subject: Subject | None = None
        self.atheris: AtherisEngine | None = None
        self.stall = ""
        """What became of the workers, if they stopped answering."""
        self._clock = Clock(settings.seconds)
        self._is_timed = settings.seconds is not None
        self._is_stopped = self._is_starting = False

    @property
    def elapsed(self) -> float:
        return self._clock.elapsed

    def stop(self) -> None:
        """For a signal handler. Only the start is broken off: later, a write might be under way."""
        self._is_stopped = True
        if self._is_starting:
            self._is_starting = False
            raise _Stopped

    def run(self, on_progress: Callable[[], None] = lambda: None) -> None:
        settings = self.settings
        with State.open(settings.state) as state, run_lock(settings.state), scratch_folder():
            self.memory = memory = Memory(settings, state, self.guide, self._clock)
            self.ledger.entries.keep_in(memory.catalog, state)
            try:
                with suppress(_Stopped), ExitStack() as running:
                    self._work(memory, *self._start(memory, running), on_progress)
            finally:
                self._finish(memory)

    def _start(self, memory: Memory, running: ExitStack) -> tuple[Subject, Pool]:
        settings, cluster = self.settings, None
        try:
            self._is_starting = True
            if self._is_stopped:
                raise _Stopped
            if settings.scheduler is not None:
                cluster = running.enter_context(Cluster(settings.scheduler))
            self.subject = subject = examine(settings, self._clock)
            self.ledger.entries.compiler = (
                subject.harness.ptoas.version if subject.harness.ptoas else "builtin"
            )
            self.ledger.add_probes(subject.failures, self.elapsed)
            memory.resume(subject.syntax)
            self.guide.own_kernels = own_kernels(settings, self._clock, subject.syntax)
            if cluster:
                cluster.brief(subject.harness)
        finally:
            self._is_starting = False
        self._clock.leave_time_to_fuzz()
        if settings.uses_atheris:
            seed = settings.seed + (memory.run - 1 if self._is_timed else 0)
            self.atheris = running.enter_context(AtherisEngine(settings.target, settings.archs, seed))
        return subject, cluster or running.enter_context(Workers(subject.harness, settings.jobs))

    def _work(self, memory: Memory, subject: Subject, pool: Pool, on_progress: Callable[[], None]) -> None:
        clock, ledger = self._clock, self.ledger
        crew = Crew(pool, self.figures, keeps_order=not self._is_timed)
        planner = Planner(self.settings, clock, self.guide, subject, memory.run, self.atheris)
        reductions = Reductions(ledger, self.figures, clock, subject.harness)
        replays = Replays(memory, subject.harness, clock, self._confirm)
        while not (self._is_stopped or clock.end.has_passed):
            replays.start(crew)
            if not replays.go_first:
                is_over = clock.fuzzing.has_passed or (self.settings.stop_at_first and ledger.has_finding)
                reductions.start(crew, is_over=is_over)
                if self._wants_batches:
                    planner.start_batches(crew, self.figures.programs, ledger.known, self._take_in)
            lanes = [each for each in (replays.lane, reductions.lane) if each]
            lanes += [planner.lane] if planner.lane and not self._has_enough else []
            if not lanes:
                return
            crew.wait(_TICK_SECONDS)
            # Without a time, a batch is taken in only once all that went before it is settled.
            for lane in lanes[: None if self._is_timed else 1]:
                if not self._is_stopped:  # A signal for us may have hit the compilers too.
                    crew.collect(lane)
            if memory.is_due:
                self._checkpoint(memory)
            on_progress()
            if crew.silence > LONGEST_SILENCE:
                break
        if not self._is_stopped:
            self.figures.unfinished_tasks = len(replays.lane) + len(reductions.lane) + len(planner.lane)
            if crew.silence > max(min(clock.seconds / 2, LONGEST_SILENCE), _LEAST_SILENCE):
                self.stall = f"no worker has ended a task in the last {crew.silence:.0f} s of the run"

    @property
    def _has_enough(self) -> bool:
        return self.settings.stop_at_first and self.ledger.has_failures

    @property
    def _wants_batches(self) -> bool:
        # Finding faster than reducing would leave a heap of long reproducers when the time is up.
        is_behind = self._is_timed and self.ledger.has_unreported
        return not (self._clock.fuzzing.has_passed or self._has_enough or is_behind)

    def _confirm(self, stored: Stored, failure: Failure) -> None:
        self.ledger.entries.confirm(stored, failure, self.elapsed)

    def _take_in(self, result: BatchResult) -> None:
        self.figures.add(result)
        self.guide.add(result)
        self.ledger.add(result, self.elapsed)

    def _checkpoint(self, memory: Memory) -> None:
        self.ledger.entries.save_hits()
        memory.checkpoint(self.figures.programs, self.figures.features)

    def _finish(self, memory: Memory) -> None:
        """If the run is cut short, a symptom that has no finding yet is stored as it is."""
        if abandoned := self.ledger.abandon():
            assert self.subject is not None
            for dossier in hasty_dossiers(self.subject.harness, abandoned):
                self.ledger.settle((dossier.finding.kind, dossier.finding.key), dossier)
        self.guide.corpus.prune()
        self._checkpoint(memory)
