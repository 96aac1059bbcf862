"""Where the compiler stopped on a program, or should have."""

from typing import NamedTuple

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptofuzz.targets.compiler import Halt
from ptofuzz.targets.lines import line_of, op_on, quoted
from ptofuzz.targets.stages import VERIFIER
from ptofuzz.triage.site import Site, Spot


class Stop(NamedTuple):
    pass_name: str | None = None
    frames: tuple[str, ...] = ()
    site: Site | None = None


def stopped_at(harness: Harness, trial: Trial) -> Stop:
    """Return what can be seen of a crash, a hang, a refusal or an escape, in at most one call."""
    found, job = trial.failure, trial.case.job
    text, name = harness.capabilities.text_of(job), ""
    if found.kind == "verifier-escape":
        op = next((each.op for each in trial.judgement.violations if each.rule == found.key), None)
        halt, name = Halt(VERIFIER, line=line_of(op, job.module, text)), op.name if op else ""
    elif trial.compilation and trial.compilation.status != "accepted":
        halt = harness.compiler.halt(job, trial.compilation, harness.target.cxx)
    else:
        return Stop()
    line = quoted(text, halt.line)
    spot = Spot(name or op_on(line), halt.line if line else None, line)
    return Stop(halt.pass_name, halt.frames, Site("compiles", (spot,)) if spot != Spot() else None)
