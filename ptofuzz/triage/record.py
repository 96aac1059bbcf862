"""A finding as it is kept."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, structs

from oracles.finding import Blame, Finding, Mismatch, Race
from oracles.kinds import KINDS, RUN_TIME_KINDS, Kind, Severity
from ptofuzz.programs.arrays import Arrays
from ptofuzz.support.ignoring import Ignores, reason_to_ignore
from ptofuzz.triage.causes.cause import Cause
from ptofuzz.triage.causes.diagnosis import Diagnosis
from ptofuzz.triage.heat_map import HeatMap
from ptofuzz.triage.signature import Signature
from ptofuzz.triage.site import Site
from ptofuzz.triage.titles import title_of
from ptoir.ir import Module
from ptoir.types import Arch

FORMAT_VERSION = 2


class Record(Struct, frozen=True, kw_only=True):
    """The fields of `finding.json`."""

    format: int = FORMAT_VERSION
    id: Annotated[str, Meta(pattern="^[0-9a-f]{12}$")]
    """It stays when a later reduction gives the finding another signature."""
    signature: str
    formerly: list[str] = []
    """The signatures that it had before."""
    kind: Kind
    key: str
    blame: Blame
    summary: str
    expected: str
    actual: str
    suspicion: bool
    ruling: str = ""
    """The ruling of ours that it rests on, with the reason."""
    flaky: bool = False
    reruns: int = 0
    """Fewer than three only if the run was stopped or out of time."""
    reduced: bool = False
    """Whether reduction reached its fixed point within the budget."""
    ops: int
    arch: Arch
    compiler: str
    """`builtin`, or what the ptoas under test gives as its version."""
    runtime: Literal["shim", "simulator"] = "shim"
    options: list[str]
    """The options of ptofuzz that chose the target."""
    flags: list[str]
    """Its configuration: every option word that the compiler got."""
    cause: str | None = None
    pass_name: str | None = field(name="pass", default=None)
    line: int | None = None
    commit: str | None = None
    """These four say where the bug lies, where that has been established."""
    site: Site | None = None
    frames: list[str] = []
    """Of a crash, the compiler's own functions at the top of the stack."""
    neighbours: list[str] = []
    spare: list[str] = []
    """The details of the reproducer that no experiment has shown the bug to need."""
    mismatch: Mismatch | None = None
    race: Race | None = None
    heat_map: HeatMap | None = None

    def as_json(self, *keys: str) -> dict[str, Any]:
        """Return what every command's JSON says of a finding, and these fields too."""
        shown = ("id", "kind", "blame", "signature", "summary", "ops", "flags", "ruling", "line")
        fields = {key: getattr(self, key) for key in (*shown, *keys)}
        fields["cause"] = self.cause or self.id  # Format 1 had none.
        return fields | {"title": self.title, "severity": self.severity, "pass": self.pass_name}

    @property
    def title(self) -> str:
        return title_of(self)

    @property
    def severity(self) -> Severity:
        return KINDS[self.kind].severity

    @property
    def symptom(self) -> tuple[Kind, str]:
        return self.kind, self.key

    @property
    def parsed_signature(self) -> Signature:
        return Signature.parse(self.kind, self.signature)

    @property
    def names(self) -> list[str]:
        """Its signatures, the present one last."""
        return [*self.formerly, self.signature]

    def ignored_by(self, ignores: Ignores) -> str | None:
        """Return the reason of the `[[ignore]]` table that matches a signature of it, its cause or its id."""
        return reason_to_ignore(ignores, filter(None, (*self.names, self.cause, self.id)))

    def begins_elsewhere(self, other: "Record | Diagnosis") -> bool:
        """Whether a failure is seen to begin at another place. Builds differ in what they let be seen."""
        if self.frames and other.frames and {*self.frames}.isdisjoint(other.frames):
            return True
        if self.kind not in RUN_TIME_KINDS:
            return bool(self.pass_name and other.pass_name) and self.pass_name != other.pass_name
        return bool(self.site and other.site and self.site.gist != other.site.gist)

    def replaces(self, old: "Record") -> bool:
        """Whether this was written to take that one's place."""
        may_go = not old.reduced or old.signature == self.signature
        return len(self.names) > len(old.names) and may_go and old.signature in self.formerly


def first_id(signature: str) -> str:
    """Return the id of a finding that is first stored under this signature."""
    return hashlib.sha256(signature.encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class Triaged:
    """A failure after triage: all that goes into a finding's folder."""

    finding: Finding
    module: Module
    cause: Cause
    record: Record
    repro: str
    inputs: Arrays
    cpp: str
    reduce_seconds: float = 0.0

    @property
    def signature(self) -> Signature:
        return self.cause.signature

    def apart_from(self, failing: Collection[Record], stored: Collection[Record]) -> "Triaged":
        """Return a new bug with a cause of its own, and a name that no other bug has.

        A stored finding that does not fail now, and began at the same place, is this bug come back.
        """
        signature, cause = self.signature, self.record.cause
        others = [*failing, *(each for each in stored if each.begins_elsewhere(self.record))]
        if any(str(signature) == each.signature for each in others):
            signature = replace(signature, traits=(*signature.traits, f"cause {cause}"))
        if any(each.cause == cause and str(signature) not in each.names for each in stored):
            cause = first_id(f"{cause} {signature}")
        record = structs.replace(
            self.record, id=first_id(str(signature)), signature=str(signature), cause=cause
        )
        return replace(self, cause=replace(self.cause, signature=signature), record=record)
