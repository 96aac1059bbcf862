"""What a campaign is asked to do, and the hooks by which `run` and `gate` differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ptofuzz.campaign.batch import Batch, BatchResult
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case, Trial
from ptofuzz.feedback.aim import NO_AIM, Aim
from ptofuzz.pool.tasks import Lane
from ptofuzz.support.ignoring import Ignores
from ptofuzz.targets.target import Target
from ptofuzz.triage.causes.cause import Cause
from ptoir.generations import Syntax
from ptoir.types import Arch


@dataclass(frozen=True)
class Settings:
    target: Target
    archs: tuple[Arch, ...]
    seed: int
    jobs: int
    seconds: float | None = None
    programs: int | None = None
    """These two are its budget. Without seconds, nothing that it does depends on timing or on `jobs`."""
    stop_at_first: bool = False
    is_guided: bool = True
    follows_edges: bool = True
    """Without it, features alone guide an instrumented compiler, whose lines are counted all the same."""
    varies_options: bool = True
    uses_atheris: bool = False
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the work."""
    old: Target | None = None
    """The compiler that the target is held to."""
    ignores: Ignores = ()
    aim: Aim = NO_AIM
    kernels: tuple[Path | Case, ...] = ()
    """A user's own, to try, mutate and imitate. A file may be cut down, and a case is taken as it is."""


@dataclass(frozen=True)
class Plan:
    """Which programs a campaign makes."""

    stream: str
    """The seed of all its choices."""
    syntax: Syntax
    left_out: frozenset[str] = frozenset()
    """The ops that the compiler lacks, or fails on in their simplest use."""
    describe: Callable[[Harness, Trial], object] | None = None
    """Makes a report on each program. Neither chance nor a failure then has a say in the programs."""
    adapt: Callable[[Batch], Batch] = lambda batch: batch
    """Has the last word on each batch, as it is planned."""


class Policy:
    """The engine calls these in their order here."""

    def prepare(self, simplest: Trial) -> Plan:
        """Before the workers start, which keep what the harness learns here. A signal breaks it off."""
        raise NotImplementedError

    def begin(self) -> None:
        """Once the workers are there."""

    def start_tasks(self) -> list[Lane]:
        """At each turn of the loop. Returns the policy's lanes that have tasks, the most urgent first."""
        return []

    @property
    def has_enough(self) -> bool:
        """Whether the batches under way no longer matter."""
        return False

    @property
    def wants_batches(self) -> bool:
        return not self.has_enough

    @property
    def known(self) -> Sequence[Cause]:
        """The bugs that may explain a failure."""
        return ()

    def take_in(self, result: BatchResult) -> None:
        raise NotImplementedError

    def end(self) -> None:
        """After the last batch, while the workers are still there. Not called after a stop."""

    def finish(self) -> None:
        """At the very end, however that comes."""
