"""What a replay proves about a finding: that it still fails, that it is fixed, or nothing."""

import re
import shlex
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.reproduce import Replay, replay
from ptofuzz.store.rows import Standing
from ptofuzz.targets.ptoas import flags_within
from ptofuzz.targets.target import Target
from ptofuzz.targets.versions import may_descend
from ptofuzz.triage.record import Record

Proof = Literal["fails", "fixed"] | None

_REPLAYS_FOR_A_CHANGE = 3
_INJECTION = re.compile(r"--inject[= ]\S+")


def retest(harness: Harness, folder: Path, record: Record, standing: Standing) -> tuple[Replay, Proof]:
    """A result that would change the finding's state has to repeat."""
    result = replay(harness, folder)
    if not is_evidence(harness.target, record) or result.status not in ("fails", "passes"):
        return result, None
    if result.status == "passes" and (doubt := doubt_of_fix(harness, record, standing)):
        return replace(result, detail=f"that is no proof of a fix: {doubt}"), None
    is_change = (standing.fixed_at is not None) == (result.status == "fails")
    for _ in range(_REPLAYS_FOR_A_CHANGE - 1 if is_change else 0):
        if (again := replay(harness, folder)).status != result.status:
            failure = result if result.status == "fails" else again
            return replace(failure, detail=f"not every time: {failure.detail}"), None
    return result, "fails" if result.status == "fails" else "fixed"


def is_evidence(target: Target, record: Record) -> bool:
    """Whether a replay would use the kind of compiler and runtime on which it was found."""
    is_builtin = record.compiler == "builtin"
    if record.runtime == "simulator":
        return target.pto_isa is not None and (is_builtin or bool(target.ptoas))
    return is_builtin != bool(target.ptoas)


def build_of(harness: Harness, record: Record) -> str:
    """The version of the compiler on which this finding is replayed."""
    return harness.ptoas.version if harness.ptoas and record.compiler != "builtin" else "builtin"


def doubt_of_fix(harness: Harness, record: Record, standing: Standing) -> str | None:
    """Why a pass is no fix. A fix is a later binary, or one fault fewer; other flags only avoid the bug."""
    then, now = record.options, harness.target.as_options()
    if record.flaky:
        return "it is flaky"
    if record.compiler != "builtin" and harness.ptoas:
        if _flags(then) != _flags(now):
            return "it was found with other flags for the compiler"
        for build in filter(None, (record.compiler, standing.fails_with)):
            if not may_descend(harness.ptoas.version, build):
                return f"it fails with {build}, and {harness.ptoas.version} is older or unrelated"
    if record.kind == "bad-cpp" and _value(then, "--cxx") != _value(now, "--cxx"):
        return "it was found with another --cxx"
    return None


def _flags(options: list[str]) -> list[str]:
    given = [each.partition("=")[2] for each in options if each.startswith("--ptoas-flags=")]
    within = flags_within(shlex.split(_value(options, "--ptoas") or ""))
    return sorted(shlex.split(_INJECTION.sub("", " ".join([shlex.join(within), *given]))))


def _value(options: list[str], name: str) -> str | None:
    return dict(pairwise(options)).get(name)
