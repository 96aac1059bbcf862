"""A result for each program, as terminals and CI systems are shown it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

Status = Literal["OK", "FAIL", "SKIP"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class Row:
    stage: str
    """Rows of one stage make a test suite."""
    name: str
    status: Status
    info: str = ""
    """Its first line is the message."""
    more: Mapping[str, str] = field(default_factory=dict)
    """Further columns of the TSV."""


def tally(statuses: Iterable[Status]) -> dict[Status, int]:
    counts = Counter(statuses)
    return {status: counts[status] for status in STATUSES}
