"""Running stored findings again."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from oracles.finding import Finding
from ptofuzz.checking.files import read_case
from ptofuzz.execute.harness import CONFIRMING_REPEATS, Harness
from ptofuzz.execute.placement import with_placement_tried
from ptofuzz.programs.arrays import load_arrays
from ptofuzz.store.folders import INPUTS, REPRO, read_record
from ptofuzz.support.errors import UsageError
from ptofuzz.triage.record import Record
from ptoir.errors import SourceError
from ptoir.ir import Module

Status = Literal["fails", "fails-differently", "passes", "skipped", "unreadable"]


class Failure(NamedTuple):
    finding: Finding
    module: Module


@dataclass(frozen=True)
class Replay:
    path: str
    status: Status
    signature: str = ""
    kind: str = ""
    detail: str = ""
    failure: Failure | None = None


def replay(harness: Harness, folder: Path) -> Replay:
    try:
        record = read_record(folder)
        status, detail, failure = _rerun(harness, folder, record)
    except SourceError as error:
        return Replay(str(folder), "unreadable", detail=error.located(str(folder / REPRO)))
    except (UsageError, OSError) as error:
        return Replay(str(folder), "unreadable", detail=str(error))
    return Replay(str(folder), status, record.signature, record.kind, detail, failure)


def _rerun(harness: Harness, folder: Path, record: Record) -> tuple[Status, str, Failure | None]:
    # The stored command is never run: a finding may come from anyone.
    if record.compiler != "builtin" and harness.ptoas is None:
        return "skipped", f"found with {record.compiler}: pass --ptoas", None
    if record.runtime == "simulator" and harness.target.pto_isa is None:
        return "skipped", "found on the simulator: pass --pto-isa", None
    harness = _on_its_cell(harness, record)
    case = read_case(folder / REPRO, harness.target.choose_arch(record.arch), load_arrays(folder / INPUTS))
    (trial,) = harness.run([replace(case, repeats=CONFIRMING_REPEATS * (record.kind == "nondeterminism"))])
    if record.blame == "compiler":
        (trial,) = with_placement_tried(harness, [trial])
    if found := trial.finding:
        is_same = (found.kind, found.key) == (record.kind, record.key)
        failure = Failure(found, case.module)
        return "fails" if is_same else "fails-differently", f"{found.kind}: {found.summary}", failure
    if trial.skipped or (trial.judgement.verdict == "unspecified" and record.kind not in ("crash", "hang")):
        return "skipped", trial.skipped or f"the program is unspecified: {trial.judgement.reason}", None
    return "passes", "", None


def _on_its_cell(harness: Harness, record: Record) -> Harness:
    """One command replays a folder of findings from several cells of the matrix."""
    target = harness.target
    if record.runtime != "simulator":
        target = replace(target, pto_isa=None)
    elif record.compiler == "builtin":
        target = replace(target, ptoas=(), ptoas_flags=())
    return harness if target == harness.target else Harness(target)
