"""What `gate` does with a campaign: replay, hold to the baseline, and rule on each failure."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path

from ptofuzz.campaign.batch import Batch, BatchResult
from ptofuzz.campaign.clock import Deadline
from ptofuzz.campaign.engine import Campaign
from ptofuzz.campaign.policy import Plan, Policy, Settings
from ptofuzz.execute.defaults import changed_saturation
from ptofuzz.execute.trial import SAME_CPP, Trial
from ptofuzz.feedback.following import Leads
from ptofuzz.gate import corpus, coverage
from ptofuzz.gate.attempts import FINDINGS, Program, Tried, describe, lost_forms, try_all
from ptofuzz.gate.baseline import Baseline, read_baseline
from ptofuzz.gate.comparison import compare
from ptofuzz.gate.coverage import CorpusReplay, shows_a_fix
from ptofuzz.gate.result import Result, row_of
from ptofuzz.gate.rulings import Rulings
from ptofuzz.gate.selection import choose
from ptofuzz.gate.stored import Findings, load_findings
from ptofuzz.store import State
from ptofuzz.support.errors import UsageError
from ptofuzz.support.rows import Row
from ptofuzz.targets.versions import maker_of
from ptoir.generations import Syntax

PROGRAMS, PROGRAMS_WITH_OLD = 1000, 4000
"""The defaults. With OLD, most programs cost only two compilations."""
_PLENTY_OF_FAILURES = 32
_BOLDNESS_WITH_OLD = 2
"""A change to a pass that an option brings in shows only under that option."""
_FUZZING_SHARE = 0.85
"""Of a time limit. The rest is for the last failures."""
_CANDIDATES_PER_PROGRAM = 2
_SAY_EVERY = 200
_MOST_NEW_DOUBT = 0.01


@dataclass(frozen=True)
class Folders:
    baseline: Path
    """That of `baseline.json` and `corpus`."""
    crashes: Path
    state: Path
    new_findings: Path


class Gate(Policy):
    def __init__(
        self,
        settings: Settings,
        folders: Folders,
        say: Callable[[str], None],
        *,
        updates: bool = False,
        renews: bool = False,
    ) -> None:
        """Without a number of programs, a gate with OLD ends early once it has failed."""
        self._may_end_early = settings.old is not None and settings.programs is None
        if settings.programs is None and settings.seconds is None:
            settings = replace(settings, programs=PROGRAMS_WITH_OLD if settings.old else PROGRAMS)
        self.campaign, self._leads = Campaign(settings), Leads(settings.seed)
        self._settings, self._folders, self._say = settings, folders, say
        self._updates, self._renews = updates, renews
        self._file, self._corpus = folders.baseline / "baseline.json", folders.baseline / "corpus"
        self.result, self._digest = Result(settings.seed), blake2b(digest_size=8)
        self._tried: list[Tried] = []
        self._findings, self._rulings = Findings({}, [], []), Rulings(self.campaign, {}, folders.new_findings)
        self._replays: CorpusReplay | None = None
        self._lost_forms: list[Row] = []
        self._has_ended = self._has_dropped = False

    def run(self) -> Result:
        self.campaign.run(self)
        return self.result

    def prepare(self, simplest: Trial) -> Plan:
        settings, folders, harness = self._settings, self._folders, self.campaign.harness
        maker = maker_of(harness.compiler.version)
        self._target = f"{maker} on the {settings.target.runtime}, {' and '.join(settings.archs)}"
        self._baseline = None if settings.old else self._read_baseline()
        with State.read(folders.state, settings.ignores) as state:
            self._findings = load_findings(
                folders.crashes, state, harness, settings.archs, self._baseline, accepts=self._updates
            )
        self._rulings = Rulings(self.campaign, self._findings.bugs, folders.new_findings)
        self._simplest, self._syntax = simplest, harness.capabilities.syntax
        self._compare_forms(self._syntax, (harness.old or harness).capabilities.syntax)
        if note := changed_saturation(harness.capabilities, (harness.old or harness).capabilities):
            self.result.notes.append(note)
        return Plan(f"gate/{settings.seed}", self._syntax, describe=describe, adapt=self._following)

    def _following(self, batch: Batch) -> Batch:
        if self._settings.old is None:
            return batch
        return replace(
            batch, leads=self._leads.next(batch.spec.arch, batch.size), boldness=_BOLDNESS_WITH_OLD
        )

    def begin(self) -> None:
        if self._simplest.finding:
            self._take(try_all(self.campaign, [Program("start", "simplest kernel", self._simplest.case)]))
            self._rulings.settle()
        if self._rulings.has_failed:  # The rest would fail alike, each perhaps after a hang.
            self.result.notes.append("The simplest kernel fails, so nothing else was tried.")
            return
        if self._renews or (self._updates and not corpus.files_in(self._corpus)):
            count = (
                PROGRAMS if self._settings.programs is None else self._settings.programs
            ) * _CANDIDATES_PER_PROGRAM
            self._say(f"choosing a corpus from {count} programs")
            corpus.renew(self._corpus, choose(self.campaign, count, self._syntax))
        kept, stored = corpus.load(self._corpus, self._settings.archs), self._findings.programs
        self._say(f"replaying {len(kept)} corpus programs and {len(stored)} findings")
        self._replays = CorpusReplay(self.campaign, [*stored, *kept])
        self._take(self._replays.run())
        if self._baseline and not self._updates:
            self._replays.hold_to(self._baseline, self.result)
        clock = self.campaign.clock
        clock.fuzzing = clock.share(_FUZZING_SHARE)
        clock.leave_time_to_fuzz()
        clock.end = Deadline(math.inf)  # A batch that is late may hold the very hang to be found.

    @property
    def has_enough(self) -> bool:
        if self._replays is None:  # The simplest kernel has failed.
            return True
        is_far = self.result.programs >= PROGRAMS or self._rulings.waiting >= _PLENTY_OF_FAILURES
        may_end = self._settings.stop_at_first or (
            self._may_end_early and (is_far or self._rulings.has_failed)
        )
        # Failures that are left to the end would take their time after the limit.
        if may_end or self._settings.seconds is not None:
            self._rulings.settle()
        has_lost = bool(self._lost_forms) or self._has_dropped
        return may_end and (has_lost or self._rulings.has_failed or self.result.has_failed)

    def take_in(self, result: BatchResult) -> None:
        before = self.result.programs
        for number, tried in enumerate(result.reports, before):
            self._digest.update(tried.text_hash)
            self._take([replace(tried, stage="fuzz", name=f"program-{number:04} {tried.name}".rstrip())])
        self.result.programs += len(result.reports)
        if self.result.programs // _SAY_EVERY > before // _SAY_EVERY:
            of_all = f" of {self._settings.programs}" if self._settings.programs else ""
            self._say(f"fuzzed {self.result.programs}{of_all} programs")

    def end(self) -> None:
        if self._rulings.waiting:
            self._say(f"looking into {self._rulings.waiting} failures")
        self._rulings.settle()
        if unfinished := self._rulings.audit():
            self.result.notes.append(
                f"{unfinished} failures seem known, but the reductions that were to prove it did not finish."
            )
        if self._settings.old:
            self.result.comparison = compare(self.campaign, self._tried, self._rows())
            if not self.result.comparison.differed:
                # The same C++ is no worse, even if the few that were run meet bugs that both builds have.
                self.result.omissions.judged["valid"] += sum(it.new.detail == SAME_CPP for it in self._tried)
        if self._replays and self._updates and not self.result.omissions.is_everything:
            self._replays.accept(self._file, self._target, self._findings.bugs, self._baseline, self.result)
        self._has_ended = True

    def finish(self) -> None:
        result, rulings, campaign = self.result, self._rulings, self.campaign
        result.digest = self._digest.hexdigest()
        if not self._has_ended or campaign.stall or campaign.figures.internal_errors:
            result.is_stopped = True
            result.notes.append("It did not get through all of its work, and these are the results so far.")
        result.notes += campaign.notes()
        rulings.abandon()
        result.rows = [*self._findings.skipped, *self._rows(), *result.rows]
        result.bugs = [bug for bug in rulings.bugs if bug.hits]
        result.flaky = ["/".join(key) for key, ruling in rulings.by_program.items() if ruling == "flaky"]
        if left := sum(ruling == "not reduced" for ruling in rulings.by_program.values()):
            result.notes.append(f"{left} more failures were not reduced, and may be further bugs.")
        replayed = [
            (tried, self._findings.bugs[tried.name]) for tried in self._tried if tried.stage == FINDINGS
        ]
        fixed = sum(shows_a_fix(it, bug) and bug.standing == "known" and not bug.hits for it, bug in replayed)
        if fixed and not (self._updates or self._settings.old):
            result.notes.append(f"{fixed} known findings pass now: --update-baseline keeps them fixed.")

    def _rows(self) -> list[Row]:
        # A harmless change moves a few launches in or out of doubt, and following would multiply those.
        doubtful = [tried.is_newly_doubtful for tried in self._tried if not tried.is_followed]
        holds, rulings = sum(doubtful) > _MOST_NEW_DOUBT * len(doubtful), self._rulings.by_program
        rows = (row_of(it, rulings.get((it.stage, it.name)), holds_doubt=holds) for it in self._tried)
        return [*self._lost_forms, *rows]

    def _take(self, batch: Iterable[Tried]) -> None:
        for tried in batch:
            self._leads.add(tried.lead, tried.difference, is_followed=tried.is_followed)
            self._tried.append(replace(tried, lead=None))
            self._has_dropped |= tried.is_dropped
            self.result.omissions.add(tried.new.omissions)
            self._rulings.add(tried)

    def _read_baseline(self) -> Baseline | None:
        if not self._file.exists():
            reason = f"There is no {self._file}, so coverage is not held. Make one with --update-baseline."
        elif (baseline := read_baseline(self._file)).target == self._target:
            return baseline
        else:
            reason = f"{self._file} is for {baseline.target}, and this is {self._target}"
            if self._updates:
                raise UsageError(f"{reason}: give this target a --baseline folder of its own")
            reason += ", so coverage is not held. Give this target a --baseline folder of its own."
        if not self._updates:
            self.result.notes.append(reason)
            self.result.rows.append(Row(coverage.STAGE, "baseline", "SKIP", reason))
        return None

    def _compare_forms(self, new: Syntax, old: Syntax) -> None:
        """Fail the gate for each form that NEW has lost, whether or not a program comes to use it."""
        self._lost_forms = [
            Row("forms", form, "FAIL", "OLD reads this form, and NEW reads neither it nor a successor")
            for form in sorted(lost_forms(self.campaign.harness))
        ]
        if differing := sorted(new.forms ^ old.forms):
            self.result.notes.append(
                f"Only one of NEW and OLD reads {', '.join(differing)}: "
                "a program that one has no spelling for is SKIP there, and is not compared."
            )
