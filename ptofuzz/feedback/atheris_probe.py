"""What the Atheris child does with each input, and when it tells its parent."""

import os
import re
import sys
import time
import traceback
from collections import Counter
from multiprocessing.connection import Connection

from compiler.builtin import BuiltinCompiler
from oracles.outcomes import check_compilation
from ptofuzz.feedback.atheris_input import Progress, sample_of
from ptoir.ir import Module
from ptoir.types import Arch
from reference import rules
from reference.results import Judgement, Verdict

_FINDS_PER_SYMPTOM = 3
_REPORT_SECONDS = 0.5
_EDGES = re.compile(rb"\bcov: (\d+)")


def _static_judgement(module: Module) -> Judgement:
    """The verdict as far as the rules give it. The parent asks the interpreter."""
    violations = tuple(rules.check(module))
    grades = {violation.grade for violation in violations}
    verdict: Verdict = "invalid" if grades & rules.INVALIDATING else "unspecified" if grades else "valid"
    return Judgement(verdict, violations=violations)


class Probe:
    def __init__(self, parent: Connection, archs: tuple[Arch, ...], faults: list[str]) -> None:
        self._parent = parent
        self._archs = archs
        self._compiler = BuiltinCompiler(faults)
        self._symptoms: Counter[tuple[str, str]] = Counter()
        self._executions = self._edges = 0
        self._reported_at = 0.0
        self._unreported: bytes | None = None
        # libFuzzer tells of new edges only in its log, just after the input that reached them.
        self._log, into_log = os.pipe()
        os.set_blocking(self._log, False)
        os.dup2(into_log, sys.stderr.fileno())

    def try_input(self, data: bytes) -> None:
        try:
            self._try_input(data)
        except Exception:
            self._parent.send(traceback.format_exc())
            raise

    def _try_input(self, data: bytes) -> None:
        if (edges := self._logged_edges()) > self._edges:
            self._edges = edges
            self._report(self._unreported)
        elif time.monotonic() > self._reported_at + _REPORT_SECONDS:
            self._report(None)
        self._executions += 1
        self._unreported = data
        if self._shows_a_new_fault(sample_of(data, self._archs).module):
            self._report(data)
            self._unreported = None

    def _shows_a_new_fault(self, module: Module) -> bool:
        finding = check_compilation(_static_judgement(module), self._compiler.compile(module))
        if finding is None:
            return False
        self._symptoms[finding.kind, finding.key] += 1
        return self._symptoms[finding.kind, finding.key] <= _FINDS_PER_SYMPTOM

    def _logged_edges(self) -> int:
        try:
            return max(map(int, _EDGES.findall(os.read(self._log, 1 << 16))), default=0)
        except BlockingIOError:
            return 0

    def _report(self, find: bytes | None) -> None:
        """Blocks while the pipe is full, which bounds what waits for the parent."""
        self._parent.send(Progress(self._executions, self._edges, find))
        self._reported_at = time.monotonic()
