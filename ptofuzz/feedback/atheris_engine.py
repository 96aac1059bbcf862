"""Edge coverage of the builtin compiler: a child process searches, and the campaign takes what it finds."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from multiprocessing import Pipe
from typing import Self
from zlib import crc32

from compiler.results import ToolError
from ptofuzz.execute.trial import Case
from ptofuzz.feedback.atheris_input import Progress, sample_of
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target
from ptoir.types import Arch


class AtherisEngine:
    """A context manager. `edges` and `executions` stand as they did at the last report that `take` read."""

    def __init__(self, target: Target, archs: Sequence[Arch], seed: str) -> None:
        if target.ptoas:
            raise UsageError("--engine atheris sees inside the builtin compiler only: drop it, or --ptoas")
        if find_spec("atheris") is None:
            raise UsageError("--engine atheris needs the package atheris, which exists for Linux on x86-64")
        self._archs = tuple(archs)
        self._settings = {
            "archs": self._archs,
            "faults": target.compiler_faults,
            "seed": crc32(seed.encode()),
        }
        self.edges = 0
        self.executions = 0

    def __enter__(self) -> Self:
        self._reports, theirs = Pipe(duplex=False)
        with theirs:
            settings = self._settings | {"pipe": theirs.fileno(), "parent": os.getpid()}
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "ptofuzz.feedback.atheris_child", json.dumps(settings)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the campaign to handle.
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.wait()
        self._reports.close()

    def take(self, limit: int) -> list[Case]:
        """Programs that reached new edges, or on which the compiler crashed or disagreed with the rules.

        It does not wait for any. Raises ToolError if the child has ended.
        """
        cases: list[Case] = []
        while len(cases) < limit and self._reports.poll():
            self.executions, self.edges, find = self._next_report()
            if find is not None:
                sample = sample_of(find, self._archs)
                cases.append(Case(sample.module, sample.suggestions, seed=crc32(find)))
        return cases

    def _next_report(self) -> Progress:
        try:
            report = self._reports.recv()
        except EOFError:
            report = f"its exit status is {self._child.wait()}"
        if not isinstance(report, Progress):
            raise ToolError(f"Atheris has stopped; run without --engine atheris to go on: {report}")
        return report
