"""What a gate is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from ptofuzz.targets.target import Target
from ptoir.types import Arch


@dataclass(frozen=True)
class Settings:
    target: Target
    old_ptoas: tuple[str, ...]
    archs: tuple[Arch, ...]
    seed: int
    programs: int
    jobs: int
    baseline: Path
    """The folder of `baseline.json` and `corpus`."""
    crashes: Path
    state: Path
    new_findings: Path
    updates: bool = False
    renews: bool = False
    stop_at_first: bool = False
