"""`bisect` on small repositories, whose ptoas is a shell script."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from compiler.results import Compilation
from ptofuzz.execute.reproduce import Claim
from ptofuzz.execute.trial import Case
from ptofuzz.store.naming import find_finding
from ptofuzz.store.reading import read_record
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptofuzz.triage.bisection.bisection import Bisection, WrongEnds
from ptofuzz.triage.bisection.building import Builder
from ptofuzz.triage.bisection.journal import Workspace, workspace_for
from ptofuzz.triage.bisection.judging import Judge
from ptofuzz.triage.bisection.repository import Repository, git
from ptofuzz.triage.bisection.work_tree import WorkTree

RELEASED = Path(__file__).parents[2] / "released/crashes"
ESCAPE = "verifier-escape-subtile-bounds-views-op-7cbdeed8"
ON_THE_REPRODUCER = {
    "good": "echo 'error: the sub-tile is too large' >&2; exit 1",
    "bad": ":",
    "crashing": "kill -SEGV $$",
    "illiterate": "echo \"input.pto:6:1: error: expected ':'\" >&2; exit 1",
    "flaky": "echo >> calls; [ $(($(wc -l < calls) % 3)) = 0 ] || { echo 'error: too large' >&2; exit 1; }",
}
PTOAS = """#!/bin/sh
[ "$1" = --version ] && exit
while read -r line; do case $line in *@subset_grows*) {};; esac; done < "$1"
echo '// code' > "$3"
"""
BUILD = "test ! -e broken && mkdir -p out && cp ptoas.sh out/ptoas"


class History:
    """A repository in the making."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, count()
        folder.mkdir()
        self.git("init", "--quiet", "--template=", "--initial-branch=main")

    def git(self, *words):
        return git(self.folder, "-c", "user.name=A", "-c", "user.email=a@example.org", *words)

    def commit(self, state=None, *marks):
        """Commit a compiler in this state, with an empty file for each mark."""
        if state:
            (self.folder / "ptoas.sh").write_text(PTOAS.format(ON_THE_REPRODUCER[state]))
            (self.folder / "ptoas.sh").chmod(0o755)
        for mark in marks:
            (self.folder / mark).touch()
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", f"Change {next(self._numbers)}")
        for mark in marks:
            (self.folder / mark).unlink()
        return self.git("rev-parse", "HEAD")

    def line(self, states):
        return [self.commit(*state.split("+")) for state in states.split()]

    def merge(self, commit):
        self.git("merge", "--quiet", "--no-ff", "-m", "Merge", commit)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "the repo")


@pytest.fixture
def bisected(tmp_path, history, monkeypatch):
    """Bisects in this process, without the cost of probes, and returns the outcome with the verdicts."""
    monkeypatch.setattr("ptofuzz.triage.bisection.judging.probe", lambda ptoas: Capabilities())

    def run(good, bad, build=BUILD, ptoas="out/ptoas", repo=history.folder):
        (tmp_path / "work").mkdir()
        stored, target, workspace = (
            find_finding(ESCAPE, RELEASED),
            Target((ptoas,)),
            Workspace(tmp_path / "work"),
        )
        tree = WorkTree(workspace.tree, Repository.at(repo))
        builder, judge = Builder(workspace, tree, build, target), Judge(target, stored.claim(), stored.record)
        bisection = Bisection(workspace, tree, builder, judge, good, bad, print)
        return bisection.run(), bisection.verdicts

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_command_resumes_after_signals_records_the_commit_and_leaves_nothing(tmp_path, history):
    commits = history.line("good good good good+broken good bad bad bad")
    history.git("bisect", "start", commits[7], commits[0])
    history.git("config", "core.hooksPath", str(history.folder))
    (history.folder / "post-checkout").write_text(f"#!/bin/sh\ntouch '{history.folder}/hooked'\n")
    (history.folder / "post-checkout").chmod(0o755)
    (history.folder / "ptoas.sh").write_text("an edit that is not committed")
    before, builds = contents(history.folder), tmp_path / "builds"
    folder = shutil.copytree(RELEASED / ESCAPE, tmp_path / "crashes" / ESCAPE)
    # The second build stops ptofuzz, and the fourth kills it.
    stops = f"case $(wc -l < '{builds}') in 2) kill $PPID; sleep 9;; 4) kill -9 $PPID; sleep 9;; esac"
    build = f"git rev-parse HEAD >> '{builds}'; {stops}; echo compiling; {BUILD}"
    command = [
        sys.executable,
        "-m",
        "ptofuzz",
        "bisect",
        "subtile-bounds",
        "--repo",
        history.folder,
        "--json",
    ]
    command += ["--good", "main~7", "--bad", "main", "--build", build, "--ptoas", "out/ptoas"]
    environment = os.environ | {"GIT_INDEX_FILE": str(history.folder / ".git/index")}
    stopped, killed, done = (
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        for _ in range(3)
    )
    assert (stopped.returncode, killed.returncode, done.returncode) == (2, -signal.SIGKILL, 0), done.stderr
    assert "same command" in stopped.stderr and "resuming, with 2 commits" in done.stderr
    result, built = json.loads(done.stdout), builds.read_text().split()
    assert (result["commit"], result["subject"], result["change"]) == (commits[5], "Change 5", "brought")
    assert built.count(commits[7]) == 1 and built.count(commits[0]) == 2
    assert read_record(folder).commit == commits[5]
    assert contents(history.folder) == before
    (log,) = (Path(step["log"]) for step in result["steps"] if step["log"])
    assert log.read_text().endswith("compiling\n")
    assert {path.name for path in log.parents[1].rglob("*")} == {"lock", "logs", log.name}
    shutil.rmtree(log.parents[1])


def test_with_the_bad_end_older_it_finds_the_fix_in_a_bare_repository(tmp_path, history, bisected):
    commits = history.line("bad bad good good good")
    history.git("clone", "--quiet", "--bare", ".", str(tmp_path / "bare"))
    build = f"{BUILD} && echo >> out/builds"
    outcome, verdicts = bisected(commits[-1], commits[0], build, repo=tmp_path / "bare")
    assert outcome == ([commits[2]], True)
    assert (tmp_path / "work/tree/out/builds").read_text() == "\n" * len(verdicts)


def test_commits_that_cannot_tell_leave_a_range(history, bisected):
    commits = history.line("good good+broken crashing illiterate bad")
    outcome, verdicts = bisected(commits[0], commits[-1])
    assert outcome.commits == commits[:0:-1]
    reasons = "the build failed", "it fails in another way: crash", "this compiler cannot read"
    assert all(verdicts[each].detail.startswith(why) for each, why in zip(commits[1:4], reasons, strict=True))


@pytest.mark.parametrize(
    ("build", "ptoas"),
    [
        ("test -e idle || cp ptoas.sh linked; cp linked ptoas; true", "./ptoas"),
        ("test -e idle || cp ptoas.sh ../outside", "../outside"),
    ],
)
def test_a_build_that_does_nothing_does_not_borrow_an_answer(history, bisected, build, ptoas):
    commits = history.line("good bad+idle bad")
    outcome, _ = bisected(commits[0], commits[-1], build, ptoas)
    assert outcome.commits == commits[:0:-1]


def test_a_bug_that_shows_now_and_then_is_tried_until_chance_is_ruled_out(history, bisected):
    commits = history.line("good flaky flaky flaky")
    outcome, verdicts = bisected(commits[0], commits[-1], f"{BUILD}; rm -f calls")
    assert outcome.commits == [commits[1]]
    assert "in 8 of" in verdicts[commits[-1]].detail


def test_a_branch_that_never_had_the_bug_is_not_taken_for_the_fix(history, bisected):
    root = history.commit("good")
    side = [history.commit() for _ in range(4)]
    history.git("checkout", "--quiet", root)
    bad = history.commit("bad")
    merged = history.merge(side[-1])
    fix = history.commit("good")
    history.git("checkout", "--quiet", merged)
    outcome, verdicts = bisected(history.merge(fix), bad)
    assert verdicts[side[0]].answer == "passes"
    assert outcome == ([fix], True)


def test_ends_on_two_branches_are_held_to_their_fork(history, bisected):
    fork, fix, good = history.line("bad good good")
    history.git("checkout", "--quiet", fork)
    assert bisected(good, history.commit(None, "other"))[0] == ([fix], True)


def test_a_submodule_is_at_the_commit_that_is_pinned(tmp_path, history, bisected):
    inner = History(history.folder / "inner")
    commits = []
    for state in ("good", "good"):
        inner.commit(state)
        commits.append(history.commit())
    history.git("update-index", "--cacheinfo", f"160000,{'1' * 40},inner")
    history.git("commit", "--quiet", "-m", "Pin a commit that nobody has")
    inner.commit("bad")
    commits += [history.git("rev-parse", "HEAD"), history.commit()]
    outcome, verdicts = bisected(commits[0], commits[-1], "true", "inner/ptoas.sh")
    assert outcome.commits == [commits[3], commits[2]]
    assert "does not have this commit's submodule inner" in verdicts[commits[2]].detail


@pytest.mark.parametrize(
    ("states", "complaint"),
    [
        ("bad good", "does not reproduce at the bad end"),
        ("bad bad", "also reproduces at the good end"),
        ("good+broken bad", r"the good end, \w+, cannot be judged: the build failed .*\.log"),
    ],
)
def test_ends_that_are_not_as_claimed_are_named(history, bisected, states, complaint):
    with pytest.raises(WrongEnds, match=complaint):
        bisected(*history.line(states))


def test_another_wrong_result_is_not_this_bug(scripted):
    def with_output(cpp):
        scripted(lambda text, compilation: replace(compilation, cpp=cpp(compilation.cpp)))

    record = find_finding("divergence", RELEASED).record
    judge = Judge(Target(("true",)), Claim(Case(simple_kernel("pto.tabs")), record.symptom), record)
    with_output(lambda cpp: cpp.replace("TABS", "TNEG"))
    verdict, symptom = judge.study()
    assert verdict.answer == "fails"
    with_output(lambda cpp: cpp.replace("TABS", "TRELU"))
    assert judge.judge(symptom).detail.startswith("it fails in another way: divergence")


def test_each_build_is_probed_though_its_files_are_the_same_and_gets_its_own_syntax(scripted):
    def lacking(op):
        def meddle(text, _):
            if op in text:
                return Compilation("rejected", diagnostic=f"error: custom op '{op}' is unknown")
            return Compilation("accepted", "// code")

        return scripted(meddle).calls

    stored = find_finding(ESCAPE, RELEASED)
    judge = Judge(Target(("true",)), stored.claim(), stored.record)
    calls = lacking("pto.subview")
    verdict, symptom = judge.study()
    assert verdict.answer == "fails" and "pto.subset" in calls[-1]
    calls = lacking("pto.subset")
    assert judge.judge(symptom).answer == "fails" and "pto.subview" in calls[-1]


def test_the_same_arguments_run_once_at_a_time_and_others_start_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with workspace_for("these") as first:
        first.journal.outputs = ["out/ptoas"]
        first.save()
        with pytest.raises(UsageError, match="running already"), workspace_for("these"):
            pass
        with workspace_for("others") as other:
            assert other.journal.outputs == []
            other.finish()
    with workspace_for("these") as again:
        assert again.journal.outputs == ["out/ptoas"]
    assert [*(tmp_path / "ptofuzz/bisect").iterdir()] == [first.folder]
