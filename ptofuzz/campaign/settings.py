"""What a campaign is asked to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ptofuzz.execute.harness import Case
from ptofuzz.targets.target import Target
from ptoir.types import Arch


@dataclass(frozen=True)
class Settings:
    target: Target
    archs: tuple[Arch, ...]
    seed: int
    jobs: int
    crashes: Path
    state: Path
    seconds: float | None = None
    """Without them, nothing that a campaign does depends on timing or on `jobs`."""
    programs: int | None = None
    stop_at_first: bool = False
    is_guided: bool = True
    uses_atheris: bool = False
    own_kernels: Iterable[Case] = ()
    """Read once, on the campaign's time."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the work."""
