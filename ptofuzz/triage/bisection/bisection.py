"""One bisection from end to end: the ends, the search, and the check of its answer."""

import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from ptofuzz.support.errors import UsageError
from ptofuzz.triage.bisection.building import Builder
from ptofuzz.triage.bisection.journal import Answer, Verdict, Workspace
from ptofuzz.triage.bisection.judging import Judge
from ptofuzz.triage.bisection.search import Change, Search
from ptofuzz.triage.bisection.work_tree import WorkTree


class WrongEnds(UsageError):
    """The two commits cannot be bisected, so there is nothing to resume."""


class Outcome(NamedTuple):
    commits: list[str]
    """The commit, or all that skips leave in question, the newest first."""
    is_fix: bool


@dataclass(frozen=True)
class Bisection:
    workspace: Workspace
    tree: WorkTree
    builder: Builder
    judge: Judge
    good: str
    bad: str
    say: Callable[[str], None]
    """Shows a line of progress."""

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return self.workspace.journal.verdicts

    def subject(self, commit: str) -> str:
        return self.tree.git("rev-list", "--max-count=1", "--format=%s", commit).partition("\n")[2]

    def run(self) -> Outcome:
        self.tree.set_up()
        fork = self.tree.git_if_any("merge-base", self.good, self.bad)
        if not fork:
            raise WrongEnds("--good and --bad have no history in common; is the clone shallow?")
        while True:
            self._check_ends()
            # Of ends on two branches, the one that differs from their fork has the change.
            if (before := self._answer_at(fork, "where the ends forked")) == "skipped":
                raise self._unfit(
                    fork, "the fork of the ends", ". Give ends of which one descends from the other"
                )
            is_fix = before == "fails"
            search = Search(self.tree, before, self._step, self.verdicts.__contains__)
            change = search.between(fork, self.good if is_fix else self.bad)
            if self._holds(change):
                return Outcome(change.commits, is_fix)

    def _check_ends(self) -> None:
        if self._answer_at(self.bad, "the bad end") != "fails":
            advice = (
                ". --bad is the commit that has the bug, also when it is the older one; "
                "and --ptoas must name what --build makes"
            )
            passes = self.verdicts[self.bad].answer == "passes"
            raise self._unfit(self.bad, "the bad end", advice * passes)
        if self._answer_at(self.good, "the good end") != "passes":
            advice = ". --good is a commit without the bug; and --ptoas must name what --build makes"
            fails = self.verdicts[self.good].answer == "fails"
            raise self._unfit(self.good, "the good end", advice * fails)

    def _unfit(self, commit: str, role: str, advice: str) -> UsageError:
        verdict = self.verdicts[commit]
        if verdict.answer == "skipped":
            log = f"; see {verdict.log}" if verdict.log else ""
            account = f"{role}, {commit[:12]}, cannot be judged: {verdict.detail}{log}"
        else:
            shows = "does not reproduce" if verdict.answer == "passes" else "also reproduces"
            account = f"the finding {shows} at {role}, {commit[:12]}"
        return (UsageError if verdict.may_be_chance else WrongEnds)(account + advice)

    def _holds(self, change: Change) -> bool:
        """Build a commit that may have been judged by a stale compiler again, right after its opposite."""
        pair = [change.commits[0], change.parent] if change.parent else []
        for doubted, opposite in zip(pair, reversed(pair), strict=True):
            if not self.verdicts[doubted].may_be_stale:
                continue
            for commit in (opposite, doubted):
                first = self.verdicts[commit]
                if self._tried(commit, "again, as a build wrote nothing").answer != first.answer:
                    self._keep(commit, Verdict("skipped", "its answer depends on what was built before it"))
                    return False
            self._keep(doubted, replace(self.verdicts[doubted], may_be_stale=False))
        return True

    def _step(self, commit: str, left: int) -> Answer:
        steps = (left - 1).bit_length()
        role = f"{left} commits left, about {steps} step{'s' * (steps > 1)}"
        return self._answer_at(commit, role if left > 1 else "to check the answer")

    def _answer_at(self, commit: str, role: str) -> Answer:
        if commit not in self.verdicts:
            self._keep(commit, self._tried(commit, role))
        return self.verdicts[commit].answer

    def _keep(self, commit: str, verdict: Verdict) -> None:
        self.verdicts[commit] = verdict
        self.workspace.save()

    def _tried(self, commit: str, role: str) -> Verdict:
        journal, log, started = self.workspace.journal, self.builder.log_of(commit), time.monotonic()
        self.say(f"{commit[:12]} {self.subject(commit)[:60]} ({role})")
        # After a kill, nobody knows whose compiler is there.
        latest, journal.latest = journal.latest, "skipped"
        build = self.builder.build(commit)
        if build.failure:
            verdict = Verdict("skipped", build.failure, str(log), may_be_chance=build.was_killed)
        else:
            log.unlink()
            verdict = self._judged()
            is_first = not self.verdicts
            could_be_left = latest in (verdict.answer, "skipped") and not is_first
            verdict = replace(verdict, may_be_stale=build.was_idle and could_be_left)
        journal.latest = verdict.answer
        detail = verdict.detail.partition("\n")[0][:200] + f"; see {log}" * bool(verdict.log)
        self.say(f"  {verdict.answer} after {time.monotonic() - started:.0f} s: {detail}".removesuffix(": "))
        return verdict

    def _judged(self) -> Verdict:
        journal = self.workspace.journal
        with chdir(self.tree.folder):
            if journal.symptom:
                return self.judge.judge(journal.symptom)
            verdict, journal.symptom = self.judge.study()
            return verdict
