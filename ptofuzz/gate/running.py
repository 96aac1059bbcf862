"""The gate from start to verdict."""

from collections.abc import Callable, Iterable

from ptofuzz.execute.harness import Trial
from ptofuzz.execute.preflight import check_compiler, check_runtime
from ptofuzz.gate import corpus, holding
from ptofuzz.gate.attempts import Program, Tried, try_all
from ptofuzz.gate.baseline import Baseline, read_baseline
from ptofuzz.gate.comparison import compare, old_harness
from ptofuzz.gate.docket import Docket
from ptofuzz.gate.fuzzing import Fuzzing
from ptofuzz.gate.holding import Replays, shows_a_fix
from ptofuzz.gate.result import Result, row_of
from ptofuzz.gate.selection import choose
from ptofuzz.gate.settings import Settings
from ptofuzz.gate.stored import STAGE as STORED
from ptofuzz.gate.stored import Findings, load_findings, maker_and_runtime
from ptofuzz.gate.subject import Subject
from ptofuzz.pool.local import Workers
from ptofuzz.publish.tables import Row
from ptofuzz.store import State
from ptofuzz.support.errors import UsageError
from ptoir.ir import Syntax

_CANDIDATES_PER_PROGRAM = 2
_SAY_EVERY = 200


class Gate:
    def __init__(self, settings: Settings, say: Callable[[str], None]) -> None:
        self._settings, self._say = settings, say
        self._result = Result(settings.seed)
        self._tried: list[Tried] = []
        self._is_concluded = False
        self._file, self._corpus = settings.baseline / "baseline.json", settings.baseline / "corpus"
        old = old_harness(settings.target, settings.old_ptoas) if settings.old_ptoas else None
        self._subject = Subject(settings.target, old)
        maker, runtime = maker_and_runtime(self._subject)
        self._target = f"{maker} on the {runtime}, {' and '.join(settings.archs)}"

    def run(self) -> Result:
        settings, subject = self._settings, self._subject
        baseline = None if subject.old else self._read_baseline()
        with State.read(settings.state) as state:
            findings = load_findings(
                settings.crashes, state, subject, settings.archs, baseline, accepts=settings.updates
            )
        workers = Workers(subject, settings.jobs)
        docket = Docket(workers, findings.bugs, settings.new_findings, compares=bool(subject.old))
        try:
            check_runtime(settings.target)
            probe, syntax = check_compiler(subject), self._common_syntax()
            with workers:
                self._work(workers, docket, probe, syntax, findings, baseline)
        except KeyboardInterrupt:
            docket.abandon(subject)
            self._conclude(docket, findings)
            self._result.is_stopped = True
            self._result.notes.append("It was stopped early, and these are the results so far.")
        return self._result

    def _work(
        self,
        workers: Workers,
        docket: Docket,
        probe: Trial,
        syntax: Syntax | None,
        findings: Findings,
        baseline: Baseline | None,
    ) -> None:
        settings, replays = self._settings, None
        if probe.finding:
            self._take(docket, try_all(workers, [Program("start", "simplest kernel", probe.case)]))
            docket.settle()
        if docket.has_failed:  # The rest would fail alike, each perhaps after a hang.
            self._result.notes.append("The simplest kernel fails, so nothing else was tried.")
        else:
            replays = self._replay(workers, findings, syntax)
            self._take(docket, replays.run())
            if baseline and not settings.updates:
                replays.hold_to(baseline, self._result)
            self._fuzz(workers, docket, Fuzzing(settings.seed, settings.programs, settings.archs, syntax))
        self._conclude(docket, findings)
        if self._subject.old:
            self._result.comparison = compare(workers, self._tried, self._result.rows)
        if replays and settings.updates and self._result.judged:
            replays.accept(self._file, self._target, findings.bugs, baseline, self._result)

    def _read_baseline(self) -> Baseline | None:
        if not self._file.exists():
            reason = f"There is no {self._file}, so coverage is not held. Make one with --update-baseline."
        elif (baseline := read_baseline(self._file)).target == self._target:
            return baseline
        else:
            reason = f"{self._file} is for {baseline.target}, and this is {self._target}"
            if self._settings.updates:
                raise UsageError(f"{reason}: give this target a --baseline folder of its own")
            reason += ", so coverage is not held. Give this target a --baseline folder of its own."
        if not self._settings.updates:
            self._result.notes.append(reason)
            self._result.rows.append(Row(holding.STAGE, "baseline", "SKIP", reason))
        return None

    def _common_syntax(self) -> Syntax | None:
        """NEW's, where the two have none in common. Asked before the workers are forked, which keep it."""
        new, old = self._subject.syntax, (self._subject.old or self._subject).syntax
        if self._subject.external and not self._subject.external.learned.has_sub_tiles:
            return old
        if new != old:
            self._result.notes.append(
                f"NEW reads {new or 'either'} syntax and OLD {old or 'either'}: "
                "a program that one has no spelling for is SKIP there, and is not compared."
            )
        return new or old

    def _replay(self, workers: Workers, findings: Findings, syntax: Syntax | None) -> Replays:
        settings, subject = self._settings, self._subject
        if settings.renews or (settings.updates and not corpus.files_in(self._corpus)):
            count = settings.programs * _CANDIDATES_PER_PROGRAM
            self._say(f"choosing a corpus from {count} programs")
            corpus.renew(self._corpus, choose(subject, workers, settings.seed, count, settings.archs, syntax))
        kept = corpus.load(self._corpus, settings.archs)
        self._say(f"replaying {len(kept)} corpus programs and {len(findings.programs)} findings")
        return Replays(workers, [*findings.programs, *kept], subject.reruns)

    def _fuzz(self, workers: Workers, docket: Docket, fuzzing: Fuzzing) -> None:
        batches, result = fuzzing.batches(workers), self._result
        while not self._should_stop(docket) and (batch := next(batches, None)):
            self._take(docket, batch)
            result.programs += len(batch)
            if result.programs % _SAY_EVERY == 0:
                self._say(f"fuzzed {result.programs} of {self._settings.programs} programs")
        result.digest = fuzzing.digest.hexdigest()
        if docket.waiting:
            self._say(f"looking into {docket.waiting} failures")
        docket.settle()

    def _should_stop(self, docket: Docket) -> bool:
        if not self._settings.stop_at_first:
            return False
        docket.settle()
        return docket.has_failed or not self._result.has_passed or any(it.is_dropped for it in self._tried)

    def _take(self, docket: Docket, batch: Iterable[Tried]) -> None:
        for tried in batch:
            self._tried.append(tried)
            self._result.omissions.add(tried.new.omissions)
            self._result.judged += tried.new.was_judged and (not tried.old or tried.old.status == "OK")
            docket.add(tried)

    def _conclude(self, docket: Docket, findings: Findings) -> None:
        result = self._result
        if self._is_concluded:
            return
        self._is_concluded = True
        rows = [row_of(tried, docket.rulings.get((tried.stage, tried.name))) for tried in self._tried]
        result.rows = [*findings.skipped, *rows, *result.rows]
        result.bugs = [bug for bug in docket.bugs if bug.hits]
        result.flaky = ["/".join(key) for key, ruling in docket.rulings.items() if ruling == "flaky"]
        if left := sum(ruling == "not reduced" for ruling in docket.rulings.values()):
            result.notes.append(f"{left} more failures were not reduced, and may be further bugs.")
        replayed = [(tried, findings.bugs[tried.name]) for tried in self._tried if tried.stage == STORED]
        fixed = sum(shows_a_fix(it, bug) and bug.standing == "known" and not bug.hits for it, bug in replayed)
        if fixed and not (self._settings.updates or self._subject.old):
            result.notes.append(f"{fixed} known findings pass now: --update-baseline keeps them fixed.")
