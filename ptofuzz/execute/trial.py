"""A program to try, and what has come of trying it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from compiler.results import Compilation, Execution
from oracles.finding import Finding
from ptofuzz.execute.restrictions import Restriction
from ptofuzz.targets.compiler import Job
from ptoir.ir import Module
from reference.inputs import Suggestion
from reference.results import Judgement
from reference.tally import writes_only_undefined

CONFIRMING_REPEATS = 16
"""Enough to see again a difference that shows in one compilation of four."""
NOT_RUNNABLE = "only its micro-ops were compiled, by a back end whose output cannot be run"
OLD_FAILS = "OLD does not pass it"
"""The reason to skip a program that fails, where only what NEW broke is wanted."""
SAME_CPP = "NEW and OLD give the same C++, so it was not run"


@dataclass(frozen=True)
class Case:
    """A program, with what is known of its inputs and how it is to be compiled."""

    module: Module
    suggestions: Sequence[Suggestion] = ()
    fixed: Suggestion = field(default_factory=dict)
    seed: int = 0
    text: str | None = None
    """A user's own spelling of the module, which a compiler that reads text gets unedited."""
    options: frozenset[str] = frozenset()
    """The compiler's options that are chosen for it."""
    origin: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    """For edge guidance: where the program comes from, and then its toggles."""
    repeats: int = 0
    """How many more times to compile it, in search of a difference."""
    is_alone: bool = False
    """Whether it must have a call of the compiler to itself."""
    way: str = ""
    """Of a near miss or a variant, the feature that counts its kind."""
    is_followed: bool = False
    """Whether it was made after a program for which NEW differs from OLD."""
    is_sibling: bool = False
    """Whether its program has been tried, and counted, under other options."""
    file: str = field(default="", compare=False)
    """The kernel of `--corpus` that it is, or was cut from."""

    @property
    def job(self) -> Job:
        return Job(self.module, self.options, self.text, self.is_alone or self.repeats > 0)


@dataclass(frozen=True)
class Trial:
    case: Case
    judgement: Judgement
    compilation: Compilation | None = None
    execution: Execution | None = None
    finding: Finding | None = None
    skipped: str = ""
    """Why the compiler was not judged on this program."""
    unchecked: tuple[tuple[str, ...], ...] = ()
    """For each launch that ran, sentences on what could not be checked of it."""
    restrictions: tuple[Restriction, ...] = ()
    """The intended refusals that the program met. `case` has what the compiler asked for written out."""
    is_runnable: bool = True
    """Whether it went to a back end that writes C++."""
    orders_gm: bool = True
    was_respelled: bool = False
    was_joined: bool = False
    """These three are as in `Compiled`."""
    old: Trial | None = None
    """The same case on the compiler that this one is held to."""
    difference: frozenset[str] = frozenset()
    """How the answer of this compiler differs from that one's; empty if it does not, or only by chance."""
    has_varied: bool = False
    """Whether it has differed, and did not do so in each call of its own."""

    @property
    def is_rightly_accepted(self) -> bool:
        return self.judgement.verdict == "valid" and bool(
            self.compilation and self.compilation.status == "accepted"
        )

    @property
    def was_run(self) -> bool:
        return self.execution is not None and any(run.status == "finished" for run in self.execution.runs)

    @property
    def was_compared(self) -> bool:
        """Whether it ran, and a wrong result could have shown."""
        return self.was_run and not writes_only_undefined(self.judgement.expectations)

    @property
    def was_judged(self) -> bool:
        """Whether it shows anything of the compiler: a finding, a run, or a verdict where nothing can run."""
        is_rightly_refused = self.judgement.verdict == "invalid" and not self.skipped
        is_verified = self.is_rightly_accepted and not self.is_runnable
        return bool(self.finding) or self.was_run or is_rightly_refused or is_verified

    @property
    def passes(self) -> bool:
        return self.finding is None and not self.skipped

    @property
    def failure(self) -> Finding:
        """The finding of a trial that is known to have one."""
        assert self.finding is not None
        return self.finding

    def pinned(self) -> Case:
        """Return the case as it best shows its finding again: alone, on the inputs of the failing launch."""
        is_unstable = self.finding is not None and self.finding.kind == "nondeterminism"
        case = replace(self.case, repeats=CONFIRMING_REPEATS * is_unstable, is_alone=True)
        if self.finding is None or (launch := self.finding.launch) is None:
            return case
        inputs = launch.by_name(self.case.module)
        if len(self.case.module.kernels) > 1:
            return replace(case, suggestions=[inputs])
        return replace(case, suggestions=(), fixed=inputs)
