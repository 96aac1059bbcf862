"""`ptofuzz reduce` ends when it is told to or its time is up, and keeps the best program so far."""

import json
import signal
import sys
from pathlib import Path

import psutil
import pytest

from compiler.results import ToolError
from ptofuzz.cli.app import run_app
from ptofuzz.execute.harness import Harness
from ptofuzz.reduce.problem import Problem
from ptoir.parser import parse_file
from ptoir.query import count_pto_ops
from tests.labelled import CASES

KERNEL = CASES["subset-grows"].path


@pytest.fixture
def reduce(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, and gives its exit code and what it said."""
    monkeypatch.chdir(tmp_path)
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)}
    # Without the command's own handler, a signal must fail the test and not end pytest.
    for number in handlers:
        signal.signal(number, lambda *_: pytest.fail("the signal was not handled"))
    monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: [])  # Those of other tests.

    def run(*more):
        options = ["--inject=subset-may-grow", "-o", "small.pto", "--crashes", "found", *more]
        monkeypatch.setattr(sys, "argv", ["ptofuzz", "reduce", str(KERNEL), *options])
        with pytest.raises(SystemExit) as ended:
            run_app()
        return ended.value.code, capsys.readouterr().err

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


def fail():
    raise ToolError("the compiler is gone")


def stored():
    (folder,) = Path("found").iterdir()
    assert (folder / "repro.pto").read_text() == Path("small.pto").read_text()
    return json.loads((folder / "finding.json").read_text())


@pytest.mark.parametrize(
    ("stop", "code", "said"),
    [
        (lambda: signal.raise_signal(signal.SIGTERM), 1, "it was stopped"),
        (lambda: signal.raise_signal(signal.SIGINT), 1, "it was stopped"),
        (lambda: signal.raise_signal(signal.SIGALRM), 1, "the time ran out"),
        (fail, 2, "an error ended it"),
    ],
    ids=["SIGTERM", "Ctrl-C", "time", "error"],
)
def test_the_best_so_far_is_kept(reduce, monkeypatch, stop, code, said):
    adopt, first, best = Problem.adopt, count_pto_ops(parse_file(KERNEL)), []

    def adopt_and_stop(problem, trial):
        adopt(problem, trial)
        if (ops := count_pto_ops(trial.case.module)) < first:
            best.append(ops)
            stop()

    monkeypatch.setattr(Problem, "adopt", adopt_and_stop)
    ended, err = reduce()
    assert ended == code and f"not fully reduced: {said}" in err
    assert ([stored()["ops"]], stored()["reduced"]) == (best, False)


@pytest.mark.parametrize(
    ("step", "is_reduced"),
    [
        ("reduce.search.propose", False),
        ("triage.steps.with_blame", False),
        ("triage.steps.neighbours", True),
    ],
)
def test_the_limit_breaks_off_a_step_that_never_ends(reduce, monkeypatch, step, is_reduced):
    def wait(*_):
        assert 0 < signal.getitimer(signal.ITIMER_REAL)[0] <= 100
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        while True:
            signal.pause()

    monkeypatch.setattr(f"ptofuzz.{step}", wait)
    assert reduce("--time", "100")[0] == 1 and stored()["reduced"] == is_reduced


def test_a_first_run_that_outlasts_the_limit_is_named(reduce, monkeypatch):
    monkeypatch.setattr(Harness, "run", lambda *_: signal.raise_signal(signal.SIGALRM))
    code, err = reduce("--time", "50")
    assert code == 2 and "one run of it takes over 50 s" in err and not Path("small.pto").exists()


def test_a_first_run_that_leaves_no_time_to_search_is_named(reduce):
    code, err = reduce("--time", "0.000001")
    assert code == 1 and "not fully reduced: one run of it took" in err and not stored()["reduced"]


def test_a_stop_leaves_no_compiler_running(cli, fake_ptoas, tmp_path):
    compiler = fake_ptoas("setsid sleep 600 & echo $! > pid; kill -TERM $PPID; wait")
    done = cli("reduce", KERNEL, "--ptoas", compiler)
    assert done.returncode == 2 and "stopped in its first run" in done.stderr
    left = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(left) or psutil.Process(left).status() == psutil.STATUS_ZOMBIE
