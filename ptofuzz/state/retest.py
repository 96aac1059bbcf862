"""What a replay proves about a finding: that it still fails, that it is fixed, or nothing."""

import re
import shlex
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from ptofuzz.findings.record import Record
from ptofuzz.findings.replay import Replay, replay
from ptofuzz.harness import Harness
from ptofuzz.state.state import State
from ptofuzz.target import Target

Proof = Literal["fails", "fixed"] | None

_REPLAYS_FOR_A_CHANGE = 3
_INJECTION = re.compile(r"--inject[= ]\S+")


def retest(harness: Harness, folder: Path, record: Record, *, is_fixed: bool) -> tuple[Replay, Proof]:
    """A result that would change the finding's state has to repeat."""
    result = replay(harness, folder)
    if not is_evidence(harness.target, record) or result.status not in ("fails", "passes"):
        return result, None
    if result.status == "passes" and (doubt := _doubt(harness.target, record)):
        return replace(result, detail=f"that is no proof of a fix: {doubt}"), None
    is_change = is_fixed == (result.status == "fails")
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


def note_fix(state: State, harness: Harness, record: Record) -> None:
    is_of_ptoas = record.compiler != "builtin"
    state.mark_fixed(record.signature, harness.ptoas.version if harness.ptoas and is_of_ptoas else "builtin")


def _doubt(target: Target, record: Record) -> str | None:
    """Another binary or one fault fewer is how a fix looks. Other flags only avoid the bug."""
    then, now = record.options, target.as_options()
    if record.flaky:
        return "it is flaky"
    if record.compiler != "builtin" and _flags(then) != _flags(now):
        return "it was found with other --ptoas-flags"
    if record.kind == "bad-cpp" and _value(then, "--cxx") != _value(now, "--cxx"):
        return "it was found with another --cxx"
    return None


def _flags(options: list[str]) -> list[str]:
    given = [each.partition("=")[2] for each in options if each.startswith("--ptoas-flags=")]
    return sorted(shlex.split(_INJECTION.sub("", " ".join(given))))


def _value(options: list[str], name: str) -> str | None:
    return dict(pairwise(options)).get(name)
