"""What a replay proves about a stored finding: that it still fails, that it is fixed, or nothing."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Answer, Claim, reproduce
from ptofuzz.execute.trial import Trial
from ptofuzz.store import Standing
from ptofuzz.targets.compiler import BUILTIN
from ptofuzz.targets.target import pinned_words
from ptofuzz.targets.versions import may_descend
from ptofuzz.triage.record import Record

_REPLAYS_FOR_A_CHANGE = 3


@dataclass(frozen=True)
class Retest:
    answer: Answer
    detail: str = ""
    proof: Literal["fails", "fixed", "intended"] | None = None
    compiler: str = ""
    """The version that it was replayed with."""
    failure: Trial | None = None


def retest(harness: Harness, claim: Claim, record: Record, standing: Standing | None) -> Retest:
    """Replay a finding. A result that would change its `standing` has to repeat."""
    # The stored command is never run: a finding may come from anyone.
    found_with = record.compiler, record.runtime
    if lack := harness.target.lack(*found_with):
        return Retest("skipped", lack)
    is_witness = harness.target.is_witness_of(*found_with)
    harness = harness.on(harness.target.suited_to(*found_with))
    harness.target.choose_arch(record.arch)
    ((answer, detail, trial),) = reproduce(harness, claim)
    if is_witness and answer == "skipped" and trial.restrictions and record.kind == "false-rejection":
        return Retest(answer, detail, "intended")
    if standing is None or not is_witness or answer not in ("fails", "passes"):
        return Retest(answer, detail)
    if answer == "passes" and (doubt := doubt_of_fix(harness, record, standing)):
        return Retest(answer, f"that is no proof of a fix: {doubt}")
    is_change = (standing.fixed_at is not None) == (answer == "fails")
    for again in reproduce(harness, claim, _REPLAYS_FOR_A_CHANGE - 1 if is_change else 0):
        if again.answer != answer:
            worse = (answer, detail) if answer == "fails" else again
            return Retest(worse[0], f"not every time: {worse[1]}")
    if answer == "passes":
        return Retest(answer, detail, "fixed", harness.compiler.version)
    return Retest(answer, detail, "fails", harness.compiler.version, trial)


def doubt_of_fix(harness: Harness, record: Record, standing: Standing) -> str | None:
    """Say why a pass is no fix. A fix is a later binary or one fault fewer; other flags avoid the bug."""
    then, now, version = record.options, harness.target.as_options(), harness.compiler.version
    if record.flaky:
        return "it is flaky"
    if BUILTIN not in (record.compiler, version):
        if pinned_words(then) != pinned_words(now):
            return "it was found with other flags for the compiler"
        for build in filter(None, (record.compiler, standing.fails_with)):
            if not may_descend(version, build):
                return f"it fails with {build}, and {version} is older or unrelated"
    if record.kind == "bad-cpp" and dict(pairwise(then)).get("--cxx") != dict(pairwise(now)).get("--cxx"):
        return "it was found with another --cxx"
    return None
