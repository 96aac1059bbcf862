"""What reductions have taught a run, kept so that the next one need not make them again."""

from collections import Counter
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import msgspec

from ptofuzz.triage.causes.audits import Doubt
from ptofuzz.triage.causes.cause import Cause, Lead

_MOST_HALVINGS = 4
"""A new run looks again at a lead that has brought only repeats, by its sixteenth failure."""


@dataclass
class Lessons:
    guises: dict[str, list[Cause]] = field(default_factory=dict)
    """How each finding has shown before reduction. That counts only in a run where its replay fails."""
    build: str = ""
    findings: list[str] = field(default_factory=list)
    """The rest holds only for this compiler, and while these are stored: else a repeat may be news."""
    repeats: list[tuple[Lead, int]] = field(default_factory=list)
    """How many reductions of each lead have brought nothing new."""
    audited: list[tuple[Doubt, int]] = field(default_factory=list)
    audit_seconds: float = 0.0
    second_tries: dict[str, float] = field(default_factory=dict)
    """The time that each unreduced finding has had. Another try needs twice as much, or it ends alike."""

    @classmethod
    def read(cls, stored: bytes, build: str, findings: Set[str]) -> Self:
        """Lessons that another release has written otherwise are learnt again."""
        with suppress(msgspec.DecodeError):
            lessons = msgspec.json.decode(stored, type=cls)
            holds = lessons.build == build and findings >= {*lessons.findings}
            return lessons if holds else cls(lessons.guises, build)
        return cls(build=build)

    def encoded(self) -> bytes:
        return msgspec.json.encode(self)

    def repeats_to_start_with(self) -> Counter[Lead]:
        return Counter({lead: min(times, _MOST_HALVINGS) for lead, times in self.repeats})
