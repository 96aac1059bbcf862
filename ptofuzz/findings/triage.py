"""From a failing program to a dossier: reduce, confirm, blame, sign."""

import math
import shlex
import time
from dataclasses import asdict, replace

from compiler.ptoas import default_flags
from oracles.finding import Finding
from ptofuzz.arrays import to_arrays
from ptofuzz.blame import with_blame
from ptofuzz.findings.heat_map import heat_map
from ptofuzz.findings.record import Dossier, Record
from ptofuzz.harness import Harness, Trial
from ptofuzz.reduce import neighbours, reduce
from ptofuzz.signature import sign
from ptoir.query import count_pto_ops

RERUNS = 3
_AFTER_SECONDS = 5.0
"""For the reruns, and again for the neighbours."""


def triage(harness: Harness, trial: Trial, deadline: float) -> Dossier:
    started = time.monotonic()
    trial = reduce(harness, trial, deadline)
    finished = time.monotonic()
    repeats = _rerun(harness, trial, max(deadline, finished) + _AFTER_SECONDS)
    passing = neighbours(harness, trial, time.monotonic() + _AFTER_SECONDS) if finished < deadline else []
    dossier = dossier_of(harness, with_blame(harness.target, trial))
    record = replace(
        dossier.record,
        flaky=not all(repeats),
        reruns=len(repeats),
        reduced=finished < deadline,
        neighbours=passing,
    )
    return replace(dossier, record=record, reduce_seconds=finished - started)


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
