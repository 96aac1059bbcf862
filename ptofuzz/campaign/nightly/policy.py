"""What `run` does with a campaign's results."""

from collections.abc import Callable, Sequence
from hashlib import blake2b
from pathlib import Path

from ptofuzz.campaign.batch import BatchResult
from ptofuzz.campaign.engine import Campaign
from ptofuzz.campaign.nightly.checkpoints import Checkpoints
from ptofuzz.campaign.nightly.failures import Failures
from ptofuzz.campaign.nightly.lessons import Lessons
from ptofuzz.campaign.nightly.reducing import Reductions, hastily_triaged
from ptofuzz.campaign.nightly.replays import Replays
from ptofuzz.campaign.policy import Plan, Policy, Settings
from ptofuzz.execute.survey import Survey, survey_conversions, survey_ops
from ptofuzz.execute.trial import Trial
from ptofuzz.pool.tasks import Lane
from ptofuzz.store import State
from ptofuzz.store.lock import run_lock
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import diagnose

_SURVEY_SHARE, _CONVERSIONS_SHARE = 1 / 4, 1 / 20


class Nightly(Policy):
    checkpoints: Checkpoints

    def __init__(self, settings: Settings, crashes: Path, state: Path) -> None:
        self.campaign, self.failures, self.survey = Campaign(settings), Failures(), Survey()
        self.state_folder = state
        self._settings, self._crashes = settings, crashes
        self._build = ""
        """A hash of all that is under test, once the run has resumed."""

    def run(self, on_progress: Callable[[], None] = lambda: None) -> None:
        with State.open(self.state_folder, self._settings.ignores) as state, run_lock(self.state_folder):
            self.checkpoints = Checkpoints(self.campaign, self._crashes, self.state_folder, state)
            self.failures.active.keep_in(self.checkpoints.catalog, state)
            self.campaign.run(self, on_progress)

    def prepare(self, simplest: Trial) -> Plan:
        settings, harness, clock = self._settings, self.campaign.harness, self.campaign.clock
        syntax = harness.capabilities.syntax
        if not simplest.finding:
            self.survey = survey_ops(harness, settings.archs, clock.share(_SURVEY_SHARE))
        if not simplest.finding and "a5" in settings.archs:
            # A run without a time has no deadline, so its number of programs bounds the cells too.
            failed = survey_conversions(harness, clock.share(_CONVERSIONS_SHARE), settings.programs)
            self.failures.add_probes(diagnose(harness, failed), clock.elapsed)
        self.failures.active.compiler = harness.compiler.version
        failed = [simplest] if simplest.finding else list(self.survey.failed.values())
        self.failures.add_probes(diagnose(harness, failed), clock.elapsed)
        run = self.checkpoints.resume(syntax)
        build = (
            harness.compiler.build,
            settings.target.as_options(),
            harness.old and harness.old.compiler.build,
        )
        self._build = blake2b(ascii(build).encode(), digest_size=8).hexdigest()
        stored, findings = (
            self.checkpoints.state.lessons(self.checkpoints.target),
            self.checkpoints.catalog.findings,
        )
        self.failures.recall(Lessons.read(stored, self._build, findings.keys()))
        # A nightly job with a fixed seed must not try the same programs each night.
        stream = (
            f"{settings.seed}/run {run}" if settings.seconds is not None and run > 1 else str(settings.seed)
        )
        return Plan(stream, syntax, self.survey.left_out)

    def begin(self) -> None:
        self._replays = Replays(self.campaign, self.checkpoints, self.failures)
        self._reductions = Reductions(self.campaign, self.failures)

    def start_tasks(self) -> list[Lane]:
        if self.checkpoints.is_due:
            self._checkpoint()
        self._replays.start()
        if not self._replays.go_first:
            has_its_one = self._settings.stop_at_first and self.failures.has_finding
            self._reductions.start(is_over=self.campaign.clock.fuzzing.has_passed or has_its_one)
        return [each for each in (self._replays.lane, self._reductions.lane) if each]

    @property
    def has_enough(self) -> bool:
        return self._settings.stop_at_first and self.failures.has_any

    @property
    def wants_batches(self) -> bool:
        # Finding faster than reducing would leave a heap of long reproducers when the time is up.
        is_behind = self._settings.seconds is not None and self.failures.has_unreported
        return not (self._replays.go_first or self.has_enough or is_behind)

    @property
    def known(self) -> Sequence[Cause]:
        return self.failures.active.known

    def take_in(self, result: BatchResult) -> None:
        self.failures.add(result.failures, self.campaign.clock.elapsed)

    def end(self) -> None:
        self.checkpoints.count_lines()

    def finish(self) -> None:
        """If the run is cut short, a failure that nothing explains is stored as it is."""
        if abandoned := self.failures.abandon():
            findings = hastily_triaged(self.campaign.harness, [each.failure for each in abandoned])
            for suspect, triaged in zip(abandoned, findings, strict=True):
                self.failures.settle(suspect, triaged)
        self.campaign.guide.corpus.prune()
        self._checkpoint()

    def _checkpoint(self) -> None:
        self.failures.active.save_hits()
        self.checkpoints.save()
        if self._build:
            lessons = self.failures.lessons(self._build, self.checkpoints.catalog.findings)
            self.checkpoints.state.set_lessons(self.checkpoints.target, lessons.encoded())
