"""A finding as it is kept."""

from dataclasses import dataclass, field
from typing import Any

from oracles.finding import Blame, Finding, Kind
from ptofuzz.programs.arrays import Arrays
from ptofuzz.triage.signature import Signature
from ptoir.ir import Module
from ptoir.types import Arch

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Record:
    """The fields of `finding.json`."""

    signature: str
    kind: Kind
    key: str
    blame: Blame
    summary: str
    expected: str
    actual: str
    mismatch: dict[str, Any] | None
    suspicion: bool
    flaky: bool
    reruns: int
    """Fewer than three only if the run was stopped or out of time."""
    reduced: bool
    """Whether reduction reached its fixed point within the budget."""
    ops: int
    arch: Arch
    compiler: str
    """`builtin`, or what the ptoas under test gives as its version."""
    options: list[str]
    """The command-line options that chose the target."""
    neighbours: list[str]
    format: int = FORMAT_VERSION
    runtime: str = "shim"
    """Or `simulator`."""
    race: dict[str, Any] | None = None
    formerly: list[str] = field(default_factory=list)
    """The signatures that it had before a later run reduced it further."""
    heat_map: dict[str, Any] | None = None


@dataclass(frozen=True)
class Dossier:
    """All that goes into a finding's folder."""

    finding: Finding
    module: Module
    signature: Signature
    record: Record
    repro: str
    inputs: Arrays
    cpp: str
    reduce_seconds: float = 0.0
