"""Whose bug it is: a wrong result is tried again with the compiler, then the runtime, exchanged."""

from dataclasses import replace

from oracles.finding import RUN_TIME_KINDS, Blame
from ptofuzz.harness import Harness, Trial
from ptofuzz.target import Target


def with_blame(target: Target, trial: Trial) -> Trial:
    if trial.finding is None or trial.finding.kind not in RUN_TIME_KINDS:
        return trial
    exchanged: dict[Blame, Target] = {
        "compiler": replace(target, ptoas=(), ptoas_flags=(), faults=target.shim_faults),
        "simulator": replace(target, faults=target.compiler_faults),
    }
    for blame, other in exchanged.items():
        if other != target:
            (second,) = Harness(other).run([trial.pinned()])
            if second.was_compared and second.finding is None:
                return replace(trial, finding=replace(trial.finding, blame=blame))
    return trial
