"""A real Dask scheduler and its workers, as processes on this machine's loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

_ON_LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


class Loopback(ExitStack):
    """A context manager. Logs and scratch files go to `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self.workers: list[subprocess.Popen[bytes]] = []

    def start(self, workers: int) -> Self:
        file = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port=0", f"--scheduler-file={file}")
        while not (file.exists() and file.read_text().endswith("}")):
            if self.scheduler.poll() is not None:
                raise RuntimeError((self._folder / "dask.log").read_text())
            time.sleep(0.1)
        self.address: str = json.loads(file.read_text())["address"]
        for _ in range(workers):
            self.workers.append(self._start("worker", self.address, "--nthreads=1", "--no-nanny"))
        return self

    def _start(self, role: str, *arguments: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *_ON_LOOPBACK]
        environment = os.environ | {"TMPDIR": str(self._folder), "PYTHONPATH": os.pathsep.join(sys.path)}
        with (self._folder / "dask.log").open("a") as log:
            process = subprocess.Popen(command, cwd=self._folder, env=environment, stdout=log, stderr=log)
        self.enter_context(process)
        self.callback(process.kill)
        return process
