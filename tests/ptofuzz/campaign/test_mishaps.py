import errno
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count, takewhile
from types import SimpleNamespace

import psutil
import pytest
from msgspec import structs

from benchmarks.kills import Audit, kill_and_resume, started, strays
from compiler.results import ToolError
from ptofuzz.campaign import clock, planner
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.sources import read_case
from ptofuzz.store import State
from ptofuzz.store.catalog import Catalog
from ptofuzz.targets.target import Target
from ptofuzz.triage.steps import untriaged
from tests.labelled import CASES

GROWS = CASES["subset-grows"].path
WITH_A_BUG = ("--inject=subset-may-grow", f"--corpus={GROWS}", "--jobs=1", "--seed=1")


def test_kills_at_random_moments(tmp_path):
    audit = kill_and_resume(tmp_path, 2, ["cast-mode-takes-pointer"], seed=1, jobs=1)
    assert audit.signatures and audit.faults == []


def replace_finding(folder, better, last_step, is_killed):
    steps = count(1)

    def stop_there(event, _):
        if (event == "open" or event.startswith("os.")) and next(steps) == last_step:
            if is_killed:
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, "No space left on device")

    catalog = Catalog(folder / "crashes", State.empty())
    sys.addaudithook(stop_there)
    try:
        catalog.keep(better, replacing=next(iter(catalog.findings.values())))
    finally:
        os._exit(next(steps) > last_step)


@pytest.mark.parametrize(("is_killed", "is_renamed"), [(True, True), (True, False), (False, False)])
def test_a_kill_or_a_full_disk_at_any_step_of_a_write_leaves_one_whole_finding(
    tmp_path, monkeypatch, is_killed, is_renamed
):
    monkeypatch.setattr("benchmarks.kills.strays", lambda folder: [])
    monkeypatch.setattr(os, "fsync", lambda file: None)
    harness = Harness(Target(faults=("subset-may-grow",)))
    old = untriaged(harness, harness.run([read_case(GROWS, None, {})])[0])
    name = replace(old.signature, traits=()) if is_renamed else old.signature
    better = replace(
        old,
        cause=replace(old.cause, signature=name),
        record=structs.replace(old.record, signature=str(name), reduced=True),
    )
    outcomes = set()
    for step in count(1):
        folder = tmp_path / str(step)
        (folder / "tmp").mkdir(parents=True)
        Catalog(folder / "crashes", State.empty()).keep(old)
        writer = multiprocessing.get_context("fork").Process(
            target=replace_finding, args=(folder, better, step, is_killed)
        )
        writer.start()
        writer.join()
        audit = Audit(folder)
        audit.signatures = {old.record.signature}
        Catalog(folder / "crashes", State.empty())
        (stored,) = audit.after_a_resume()
        assert audit.faults == []
        if writer.exitcode == 0:
            break
        outcomes.add(stored.record.reduced)
    assert outcomes == {False, True}


def test_a_kill_ends_a_hanging_compiler_and_its_children_and_clears_the_scratch(tmp_path, fake_ptoas):
    hanging = fake_ptoas("setsid sleep 600 & echo hanging > pipe; wait")
    os.mkfifo(tmp_path / "pipe")
    with started(tmp_path, "run", "--time=1h", f"--ptoas={hanging}", "--compile-timeout=600") as run:
        assert (tmp_path / "pipe").read_text() == "hanging\n" and any((tmp_path / "tmp").iterdir())
        run.kill()
    assert (strays(tmp_path), list((tmp_path / "tmp").iterdir())) == ([], [])


def test_a_run_refuses_a_second_outlives_a_worker_and_ends_on_ctrl_c(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    with started(tmp_path, "run", "--time=1h", "--json", *WITH_A_BUG) as run:
        assert run.stderr.readline() == "run 1 on .ptofuzz, seed 1, 0 programs in the corpus\n"
        (worker,) = (each for each in psutil.Process(run.pid).children() if each.name() != "sh")
        worker.kill()
        log = "".join(takewhile(lambda line: not line.startswith("found "), run.stderr))
        second = cli("run")
        os.killpg(run.pid, signal.SIGINT)
        out, err = run.communicate()
    assert "a worker process has died" in log and not {"\x1b", "\r"} & set(log + err)
    assert second.returncode == 2 and f"using the state .ptofuzz (process {run.pid} on" in second.stderr
    summary = json.loads(out)
    assert (run.returncode, summary["internal_errors"], summary["findings"][0]["state"]) == (1, 0, "new")
    audit = Audit(tmp_path)
    assert audit.after_a_resume() and audit.faults == []


def test_a_full_disk_ends_a_run_with_a_message_and_harms_no_finding(tmp_path):
    if subprocess.run(["sh", "-c", "unshare -rm true"], capture_output=True).returncode:
        pytest.skip("needs `unshare -rm`, to mount a small disk")
    (tmp_path / "disk").mkdir()
    (tmp_path / "tmp").mkdir()
    script = """
        mount -t tmpfs -o size=1m none disk && cp -r "$RELEASED/crashes" disk || exit 9
        cat /dev/zero > disk/filler
        "$@"; status=$?
        cp -r disk/crashes . && exit $status
    """
    released, case = CASES["subset-grows"].path.parents[1] / "released", CASES["add-dtypes-differ"].path
    run = [sys.executable, "-m", "ptofuzz", "run", "--programs=1", "--jobs=1", "--crashes=disk/crashes"]
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", *run, "--inject=operands-unchecked", f"--corpus={case}"],
        cwd=tmp_path,
        env=os.environ | {"RELEASED": str(released), "TMPDIR": str(tmp_path / "tmp")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and done.stderr.endswith("error: disk/crashes: No space left on device\n")
    audit = Audit(tmp_path)
    assert (len(audit.after_a_resume()), audit.faults) == (2, [])


def test_what_fails_while_the_scratch_disk_is_full_is_no_finding(night, tmp_path, monkeypatch):
    coordinator = os.getpid()
    monkeypatch.setattr(
        shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 30 if os.getpid() == coordinator else 0)
    )
    with pytest.raises(ToolError, match="No space left on the disk of the temporary files"):
        night("subset-may-grow")
    assert list((tmp_path / "crashes").iterdir()) == []


def never_answer(harness, batch):
    time.sleep(600)


def test_a_stuck_worker_does_not_keep_a_run_past_its_time(night, monkeypatch):
    monkeypatch.setattr(planner, "try_batch", never_answer)
    monkeypatch.setattr(clock, "_OVERTIME_SECONDS", 1.0)
    monkeypatch.setattr(clock, "_LEAST_SECONDS", 0.5)
    summary = night(seconds=1.0)
    assert summary["programs"] == 0 and 2 <= summary["seconds"] < 60
    assert multiprocessing.active_children() == []
