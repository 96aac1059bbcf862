"""From a failing program to a dossier: reduce, confirm, blame, sign."""

import math
import shlex
import time
from dataclasses import asdict, replace

from oracles.finding import Finding
from ptofuzz.execute.harness import Harness, Trial
from ptofuzz.programs.arrays import to_arrays
from ptofuzz.reduce import neighbours, reduce
from ptofuzz.targets.ptoas import default_flags
from ptofuzz.triage.blame import with_blame
from ptofuzz.triage.heat_map import heat_map
from ptofuzz.triage.record import Dossier, Record
from ptofuzz.triage.signature import sign
from ptoir.query import count_pto_ops

RERUNS = 3
_AFTER_SECONDS = 5.0
"""For the reruns, and again for the neighbours."""


def triage(harness: Harness, trial: Trial, deadline: float) -> Dossier:
    work = Triage(harness, trial)
    work.run(deadline)
    return work.dossier()


class Triage:
    """The steps for one failure. Wherever `run` is broken off, `dossier` gives what is known by then."""

    def __init__(self, harness: Harness, trial: Trial) -> None:
        self._harness, self._best = harness, trial
        self._is_reduced = False
        self._reduce_seconds = 0.0
        self._repeats: list[bool] = []
        self._neighbours: list[str] = []

    def run(self, deadline: float) -> None:
        """Search until the deadline. What follows the search may go some seconds past it."""
        harness, started = self._harness, time.monotonic()
        trial = reduce(harness, self._best, deadline, self._keep)
        finished = time.monotonic()
        self._reduce_seconds = finished - started
        # Blame is part of the signature, so a reduction without it is not complete.
        self._best, self._is_reduced = with_blame(harness.target, trial), finished < deadline
        self._repeats = _rerun(harness, trial, max(deadline, time.monotonic()) + _AFTER_SECONDS)
        if self._is_reduced:
            self._neighbours = neighbours(harness, trial, time.monotonic() + _AFTER_SECONDS)

    def dossier(self) -> Dossier:
        dossier = dossier_of(self._harness, self._best)
        record = replace(
            dossier.record,
            flaky=not all(self._repeats),
            reruns=len(self._repeats),
            reduced=self._is_reduced,
            neighbours=self._neighbours,
        )
        return replace(dossier, record=record, reduce_seconds=self._reduce_seconds)

    def _keep(self, trial: Trial) -> None:
        self._best = trial


def dossier_of(harness: Harness, trial: Trial) -> Dossier:
    """Of a trial as it stands."""
    found, module = trial.finding, trial.case.module
    assert found is not None
    signature = sign(found, module)
    record = Record(
        signature=str(signature),
        kind=found.kind,
        key=found.key,
        blame=found.blame,
        summary=found.summary,
        expected=found.expected,
        actual=found.actual,
        mismatch=_mismatch(found),
        suspicion=found.is_suspicion,
        flaky=False,
        reruns=0,
        reduced=False,
        ops=count_pto_ops(module),
        arch=module.arch,
        compiler=harness.ptoas.version if harness.ptoas else "builtin",
        options=harness.target.as_options(),
        neighbours=[],
        runtime="simulator" if harness.target.pto_isa else "shim",
        race=asdict(found.race) if found.race else None,
        heat_map=asdict(wrong) if (wrong := heat_map(trial)) else None,
    )
    inputs = to_arrays(module, found.launch) if found.launch else {}
    cpp = trial.compilation.cpp if trial.compilation else ""
    return Dossier(found, module, signature, record, _repro(harness, trial), inputs, cpp)


def _rerun(harness: Harness, trial: Trial, latest: float) -> list[bool]:
    """Whether each rerun fails alike. A compiler that hangs leaves time for fewer."""
    case = replace(trial.pinned(), text=None)
    reruns = harness.run(case for _ in range(RERUNS) if time.monotonic() < latest)
    return [bool(each.finding and trial.finding and each.finding.is_like(trial.finding)) for each in reruns]


def _mismatch(found: Finding) -> dict[str, object] | None:
    if found.mismatch is None:
        return None
    # JSON has no infinity.
    max_diff = found.mismatch.max_diff
    return asdict(found.mismatch) | {"max_diff": max_diff if math.isfinite(max_diff) else None}


def _repro(harness: Harness, trial: Trial) -> str:
    """With a RUN line that upstream's lit suite takes as it is."""
    module = trial.case.module
    flags = harness.ptoas.flags_for(module) if harness.ptoas else default_flags(module)
    tool = "not ptoas" if trial.judgement.verdict == "invalid" else "ptoas"
    run_line = " ".join(f"// RUN: {tool} {shlex.join(flags)} %s".split())
    return f"{run_line}\n{harness.spell(module)}"
