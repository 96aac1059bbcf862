import json
import logging
import socket
import subprocess
import sys
from concurrent.futures import Future

import pytest

from benchmarks.loopback import Loopback
from compiler.results import ToolError
from ptofuzz.pool import cluster, tasks
from ptofuzz.support.errors import UsageError


def test_two_dask_workers_find_a_fault_though_one_is_killed_at_work(night, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs the extra `dask`")
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 600)
    monkeypatch.setattr("ptofuzz.campaign.planner.UNTIMED_BATCH", 6)
    with Loopback(tmp_path) as dask, distributed.Client(dask.start(2).address, set_as_default=False) as spy:
        spy.wait_for_workers(2)
        victim = dask.workers[0]

        def kill_one_at_work(nightly):
            if victim.poll() is None and all(spy.processing().values()):
                victim.kill()

        summary = night("subset-may-grow", programs=24, scheduler=dask.address, watch=kill_one_at_work)
        assert [each.poll() for each in dask.workers] == [-9, None]
    (found,) = summary["findings"]
    assert (found["kind"], found["reduced"], found["flaky"]) == ("verifier-escape", True, False)
    assert (summary["programs"], summary["internal_errors"]) == (24, 0) and summary["valid"]
    assert (tmp_path / found["path"] / "repro.pto").exists()


def test_a_dead_address_is_an_error(night, monkeypatch):
    pytest.importorskip("distributed", reason="needs the extra `dask`")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ToolError, match=f"no Dask scheduler answers at '{address}'"):
            night(scheduler=address)
    assert not any(
        logging.getLogger(name).isEnabledFor(logging.ERROR) for name in ("distributed.client", "asyncio")
    )


@pytest.mark.parametrize("scheme", ["tls", "http"])
def test_an_address_that_dask_cannot_use_is_one_line(tmp_path, scheme):
    pytest.importorskip("distributed", reason="needs the extra `dask`")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}"
        command = [sys.executable, "-m", "ptofuzz", "run", "--scheduler", address]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    (line,) = ended.stderr.splitlines()
    assert ended.returncode == 2 and address in line


def test_a_missing_extra_and_an_empty_address_are_named(monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"ptofuzz\[dask\]"):
        cluster.Cluster("tcp://127.0.0.1:8786")
    with pytest.raises(UsageError, match="--scheduler is empty"):
        cluster.Cluster(" ")


def test_workers_that_stop_answering_end_the_run_with_an_error(tmp_path):
    script = (
        "import time; from ptofuzz.campaign import engine, planner\n"
        "def stall(*_): time.sleep(3600)\n"
        "planner.try_batch, engine.LONGEST_SILENCE, engine._LEAST_SILENCE = stall, 0.5, 0.5\n"
        "from ptofuzz.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "run", "--programs", "5", "--jobs", "1", "--json"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ended.returncode == 2 and "no worker has ended a task" in ended.stderr
    assert json.loads(ended.stdout)["unfinished_tasks"] == 1


def test_the_task_of_a_stalled_worker_goes_to_another(monkeypatch):
    class OneStalls:
        slots, calls = 2, 0

        def submit(self, *_):
            future, self.calls = Future(), self.calls + 1
            if self.calls > 1:
                future.set_result("done")
            return future

    monkeypatch.setattr(tasks, "LONGEST_SILENCE", 0)
    queue, lane, results = tasks.TaskQueue(OneStalls(), pytest.fail), [], []
    for _ in range(2):
        queue.start(lane, results.append, print)
    for _ in range(2):
        queue.collect(lane, keeps_order=False)
    assert results == ["done", "done"]
